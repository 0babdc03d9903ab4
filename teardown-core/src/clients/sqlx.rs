use std::sync::Arc;

use sqlx::{Database, Pool};

use super::wait::{counted, describing, pending};
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::derive_support::role::{HasRole, SharedClient};
use crate::derive_support::shared_handle::SharedHandle;
use crate::engine::plan::{OnGiveUp, Plan};

/// Closes the pool for every clone, and waits for the connections that are in use.
///
/// A clean entry proves that every connection came back and was closed. It does not prove that
/// every query has ended: one whose future was dropped runs on in the server, and may commit.
///
/// New queries fail at once, so put the pool `after` whatever serves requests.
impl<DB: Database> BoundedTeardown for Pool<DB> {
    fn into_plan(self) -> Plan {
        let pool = Arc::new(self);
        BoundedShutdown::named("Pool")
            .await_with(pending(describing(&pool, describe), async move {
                pool.close().await;
            }))
            .on_give_up(OnGiveUp::Cancel)
            .into_plan()
    }
}

impl<DB: Database> HasRole for Pool<DB> {
    type Role = SharedClient;
}

impl<DB: Database> SharedHandle for Pool<DB> {}

fn describe<DB: Database>(pool: &Pool<DB>) -> String {
    match (pool.size() as usize).saturating_sub(pool.num_idle()) {
        0 => "closing its idle connections".to_owned(),
        in_use => format!("waiting for {} in use", counted(in_use, "connection")),
    }
}
