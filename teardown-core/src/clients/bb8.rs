use bb8::{ManageConnection, Pool};
use teardown_core::role::{HasRole, SharedClient};
use teardown_core::{BoundedShutdown, BoundedTeardown, Plan, SharedHandle, StepClock};

/// Waits until every connection is back in the pool.
///
/// bb8 has no close, so clones go on lending. Put the pool `after` whatever uses it. A `get` that is
/// still connecting is not waited for, since bb8 counts it like one that was cancelled.
impl<M: ManageConnection> BoundedTeardown for Pool<M> {
    fn into_plan(self) -> Plan {
        let pool = self.clone();
        BoundedShutdown::new("Pool")
            .describe(move || format!("waiting for its connections: {} in use", in_use(&pool)))
            .await_with_clock(|clock| until_idle(self, clock))
            .into_plan()
    }
}

impl<M: ManageConnection> SharedHandle for Pool<M> {}

impl<M: ManageConnection> HasRole for Pool<M> {
    type Role = SharedClient;
}

async fn until_idle<M: ManageConnection>(pool: Pool<M>, clock: StepClock) {
    // A connection is idle for a moment on its way to a waiting `get`, so one look is not enough.
    let mut last_look = None;
    let is_idle = || {
        let gets = pool.state().statistics.completed_gets();
        let look = (in_use(&pool) == 0).then_some(gets);
        std::mem::replace(&mut last_look, look) == look && look.is_some()
    };
    clock.until(is_idle).await;
}

fn in_use<M: ManageConnection>(pool: &Pool<M>) -> u32 {
    let state = pool.state();
    state.connections - state.idle_connections
}
