use tokio::runtime::Runtime;

use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::Plan;

/// Drops the runtime on a worker, which is allowed even when the caller is async code.
///
/// That cancels its tasks and waits for its blocking ones, so put it `after` the clients that use it.
impl BoundedTeardown for Runtime {
    fn into_plan(self) -> Plan {
        BoundedShutdown::new("Runtime")
            .shutdown(move || drop(self))
            .into_plan()
    }
}
