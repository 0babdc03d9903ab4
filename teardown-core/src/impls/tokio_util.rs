use std::future::poll_fn;

use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::count::waiting_for;
use super::tokio::join::read_aborted;
use super::tokio::join_handle::poll_handle;
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::Plan;
use crate::engine::plan::body::Body;
use crate::step::value::StepValue;

/// Cancels the token. It does not wait for those who watch it.
impl BoundedTeardown for CancellationToken {
    fn into_plan(self) -> Plan {
        BoundedShutdown::named("CancellationToken")
            .shutdown(move || self.cancel())
            .into_plan()
    }
}

/// Closes the tracker and waits until it is empty.
///
/// A tracker cannot abort its tasks or see their results. [`Tasks`](crate::worker::Tasks) does both.
impl BoundedTeardown for TaskTracker {
    fn into_plan(self) -> Plan {
        let tracker = self.clone();
        BoundedShutdown::named("TaskTracker")
            .shutdown(move || tracker.close())
            // Not an ordinary async step, which would be given up when its runtime shuts down.
            .await_with(Body::of_async(|context| {
                let tracker = self.clone();
                context.inspect_with(move || waiting_for(tracker.len(), "task", "tasks"));
                Box::pin(async move { self.wait().await })
            }))
            .into_plan()
    }
}

/// Aborts the task at once, as dropping the handle would, and waits until it is gone.
///
/// If it had already ended, its panic or `Err` is in the report.
impl<T: StepValue + Send + 'static> BoundedTeardown for AbortOnDropHandle<T> {
    fn into_plan(mut self) -> Plan {
        let task = self.abort_handle();
        BoundedShutdown::named("task")
            .shutdown(move || task.abort())
            .await_with(Body::of_async(|context| {
                Box::pin(async move {
                    let joined = poll_fn(|cx| poll_handle(&mut self, cx)).await;
                    read_aborted(joined.result, T::into_outcome, context);
                })
            }))
            .into_plan()
    }
}
