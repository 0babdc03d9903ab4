use std::sync::Arc;

use tokio::runtime::{Runtime, RuntimeFlavor};
use tokio::sync::oneshot;

use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::context::StepContext;
use crate::engine::plan::Plan;
use crate::engine::plan::body::Body;
use crate::foundation::sync::Mutex;
use crate::step::outcome::Outcome;

const NOT_DRIVEN: &str = "nothing drove this current-thread runtime before its turn, because it is \
    behind a lock or `via`, so any task on it that was given up could not have ended; hold it in a plain field, or use a \
    multi-thread runtime";

/// Drops the runtime on a worker, which is allowed even when the caller is async code.
///
/// That cancels its tasks and waits for its blocking ones, so put it `after` the clients that use
/// it. A current-thread runtime runs only while some thread drives it, so a worker does that from
/// the start of the teardown until the runtime's turn.
impl BoundedTeardown for Runtime {
    fn into_plan(self) -> Plan {
        let steps = BoundedShutdown::named("Runtime");
        if self.handle().runtime_flavor() != RuntimeFlavor::CurrentThread {
            return steps
                .shutdown_with(Body::sync(|context| shut_down(self, context)))
                .into_plan();
        }
        // The driver holds the lock while it drives, so the shutdown waits for it to stop.
        let runtime = Arc::new(Mutex::new(Some(self)));
        let driven = Arc::clone(&runtime);
        let (keep_driving, turn_has_come) = oneshot::channel::<()>();
        let shutdown = Body::sync(move |context| {
            drop(keep_driving);
            let runtime = runtime.lock().take().expect("the shutdown runs once");
            shut_down(runtime, context);
            if context.follows_a_give_up() {
                context.read_ended(Outcome::text(NOT_DRIVEN.to_owned()));
            }
        });
        steps.shutdown_with(shutdown).into_plan().at_start(move || {
            if let Some(runtime) = &*driven.lock() {
                _ = runtime.block_on(turn_has_come);
            }
        })
    }
}

fn shut_down(runtime: Runtime, context: &mut StepContext) {
    context.note_runtime_dropped();
    context.guard(|_| drop(runtime));
}
