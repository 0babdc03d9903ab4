use std::sync::Arc;

use teardown_core::BoundedTeardown;
use tokio::task::JoinHandle;
use tokio_postgres::{Client, Error};

#[derive(BoundedTeardown)]
pub struct Postgres {
    #[teardown(last_owner)]
    pub client: Arc<Client>,
    /// From `tokio::spawn(connection)`.
    #[teardown(after = client)]
    pub connection: JoinHandle<Result<(), Error>>,
}
