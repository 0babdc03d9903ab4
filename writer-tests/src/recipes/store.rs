use std::sync::Arc;

use redb::Database;
use teardown_core::BoundedTeardown;

#[derive(BoundedTeardown)]
pub struct Store {
    /// An empty commit makes the earlier ones durable, and gives the error that a drop would hide.
    #[teardown(last_owner, shutdown = database.begin_write()?.commit())]
    pub database: Arc<Database>,
}
