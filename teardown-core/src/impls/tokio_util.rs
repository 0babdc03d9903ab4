use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::Plan;

/// Cancels the token. It does not wait for those who watch it.
impl BoundedTeardown for CancellationToken {
    fn into_plan(self) -> Plan {
        BoundedShutdown::new("CancellationToken")
            .shutdown(move || self.cancel())
            .into_plan()
    }
}

/// Closes the tracker and waits until it is empty.
///
/// A tracker cannot abort its tasks or see their results. A `JoinSet` does both.
impl BoundedTeardown for TaskTracker {
    fn into_plan(self) -> Plan {
        let tracker = self.clone();
        BoundedShutdown::new("TaskTracker")
            .shutdown(move || tracker.close())
            .await_termination_async(|_| async move { self.wait().await })
            .into_plan()
    }
}
