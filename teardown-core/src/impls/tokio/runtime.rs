use std::sync::Arc;

use tokio::runtime::{Runtime, RuntimeFlavor};
use tokio::sync::oneshot;

use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::Plan;
use crate::foundation::sync::Mutex;

/// Drops the runtime on a worker, which is allowed even when the caller is async code.
///
/// That cancels its tasks and waits for its blocking ones, so put it `after` the clients that use
/// it. A current-thread runtime runs only while some thread drives it, so a worker does that from
/// the start of the teardown until the runtime's turn.
impl BoundedTeardown for Runtime {
    fn into_plan(self) -> Plan {
        let steps = BoundedShutdown::named("Runtime");
        if self.handle().runtime_flavor() != RuntimeFlavor::CurrentThread {
            return steps.shutdown(move || drop(self)).into_plan();
        }
        // The driver holds the lock while it drives, so the shutdown waits for it to stop.
        let runtime = Arc::new(Mutex::new(Some(self)));
        let driven = Arc::clone(&runtime);
        let (keep_driving, turn_has_come) = oneshot::channel::<()>();
        let shutdown = move || {
            drop(keep_driving);
            let runtime = runtime.lock().take();
            drop(runtime);
        };
        steps.shutdown(shutdown).into_plan().at_start(move || {
            if let Some(runtime) = &*driven.lock() {
                _ = runtime.block_on(turn_has_come);
            }
        })
    }
}
