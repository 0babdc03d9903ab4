use std::future::poll_fn;
use std::sync::Arc;

use tokio::runtime::Runtime;
use tokio::task::{JoinError, JoinHandle, JoinSet};

use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::Plan;
use crate::engine::plan::batch::Body;
use crate::engine::run::StepContext;
use crate::foundation::sync::Mutex;
use crate::step::outcome::Outcome;
use crate::step::value::StepValue;

/// Awaits the task, and aborts it as the release. Something else must tell it to end.
///
/// Its panic or `Err` is in the report. A task that was already aborted has completed.
impl<T: StepValue + Send + 'static> BoundedTeardown for JoinHandle<T> {
    fn into_plan(self) -> Plan {
        let task = self.abort_handle();
        BoundedShutdown::new("task")
            .await_with(Body::of_async(|context| {
                Box::pin(async move {
                    if let Some(joined) = wait_for(context, self).await {
                        context.read_ended(outcome_of(joined));
                    }
                })
            }))
            .release(move || task.abort())
            .into_plan()
    }
}

/// Awaits every task, and aborts those that are left as the release.
///
/// The set is one entry, which keeps the panic or `Err` of each task that ends in time.
impl<T: StepValue + Send + 'static> BoundedTeardown for JoinSet<T> {
    fn into_plan(self) -> Plan {
        // A set does not list its abort handles, so the release needs the set itself.
        let tasks = Arc::new(Mutex::new(self));
        let left = Arc::clone(&tasks);
        BoundedShutdown::new("JoinSet")
            .await_with(Body::of_async(|context| {
                Box::pin(async move {
                    let next = || poll_fn(|cx| tasks.lock().poll_join_next(cx));
                    while let Some(Some(joined)) = wait_for(context, next()).await {
                        context.read_ended(outcome_of(joined));
                    }
                })
            }))
            .release(move || left.lock().abort_all())
            .into_plan()
    }
}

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

/// `None`, and reported, if the wait itself went wrong.
async fn wait_for<F: Future>(context: &mut StepContext, future: F) -> Option<F::Output> {
    let polled = context.poll_step(future).await?;
    polled.map_err(|panic| context.fail(panic.into())).ok()
}

fn outcome_of<T: StepValue>(joined: Result<T, JoinError>) -> Outcome {
    match joined.map_err(JoinError::try_into_panic) {
        Ok(output) => output.into_outcome(),
        Err(Ok(payload)) => Outcome::panic(payload),
        Err(Err(_cancelled)) => Outcome::done(),
    }
}
