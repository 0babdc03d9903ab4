use std::future::pending;
use std::time::Duration;

use teardown_core::role::{HasRole, SharedClient};
use teardown_core::{BoundedShutdown, BoundedTeardown, Plan, SharedHandle, StepClock};

use super::line::{database::Database, pool::Pool};
use super::wait::counted;

const PAUSE: Duration = Duration::from_millis(5);

/// Waits for the connections that are in use, and closes the pool for every clone.
///
/// A clean entry means that every connection came back and was closed. Only an open pool waits for
/// a query whose future was dropped, so the pool stays open until it is idle. After half of the
/// time it is closed all the same, since a `PgListener` or a user of `close_event` lets go only then.
///
/// Put the pool `after` whatever uses it.
impl<DB: Database> BoundedTeardown for Pool<DB> {
    fn into_plan(self) -> Plan {
        let (described, released) = (self.clone(), self.clone());
        BoundedShutdown::new("Pool")
            .describe(move || match in_use(&described) {
                0 => "waiting for its connections to close".to_owned(),
                count => format!("waiting for {} in use", counted(count, "connection")),
            })
            .await_with_clock(async move |clock| close(&self, &clock).await)
            // The call marks the pool as closed. Its future only waits.
            .release(move || drop(released.close()))
            .into_plan()
    }
}

impl<DB: Database> HasRole for Pool<DB> {
    type Role = SharedClient;
}

impl<DB: Database> SharedHandle for Pool<DB> {}

async fn close<DB: Database>(pool: &Pool<DB>, clock: &StepClock) {
    let idle = clock.until(|| in_use(pool) == 0);
    clock.timeout(clock.remaining() / 2, idle).await;
    pool.close().await;
    // In sqlx 0.8, each idle connection that `close` closes adds a permit, so it can return early.
    while pool.size() > 0 {
        clock.timeout(PAUSE, pending::<()>()).await;
        pool.close().await;
    }
}

fn in_use<DB: Database>(pool: &Pool<DB>) -> usize {
    (pool.size() as usize).saturating_sub(pool.num_idle())
}
