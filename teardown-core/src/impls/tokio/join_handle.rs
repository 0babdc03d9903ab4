//! A service may hold thousands of handles, so this plan is built by hand and not from closures.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use tokio::task::{JoinError, JoinHandle};

use super::join::{Joined, Shared, Tasks, read_result, release_step, wait};
use crate::api::BoundedTeardown;
use crate::engine::plan::batch::Batch;
use crate::engine::plan::body::{Body, Started};
use crate::engine::plan::client_list::TrackCode;
use crate::engine::plan::{Plan, Sequence};
use crate::engine::run::StepContext;
use crate::foundation::sync::Mutex;
use crate::foundation::unwind::catch;
use crate::step::kind::{StepKind, StepSet};
use crate::step::value::StepValue;

/// Awaits the task. Something else must tell it to end. The release aborts it, and waits until it
/// is gone.
///
/// Its panic or `Err` is in the report. A task that was already aborted or awaited has completed.
impl<T: StepValue + Send + 'static> BoundedTeardown for JoinHandle<T> {
    fn into_plan(self) -> Plan {
        Plan::of_batch("task", batch_of([self]))
    }

    fn __plan_of_items<I: Iterator<Item = Self>>(name: &'static str, items: I) -> Result<Plan, I> {
        Ok(Sequence::plan_of_batch(name, batch_of(items)))
    }
}

fn batch_of<T: StepValue + Send + 'static>(
    handles: impl IntoIterator<Item = JoinHandle<T>>,
) -> Batch {
    let steps = StepSet::of(&[StepKind::AwaitTermination, StepKind::Release]);
    Batch {
        is_async: true,
        ..Batch::with_code(steps, AwaitTask, handles.into_iter().map(Handle::Whole))
    }
}

/// Most tasks have ended by their turn, and then need neither a future nor a release.
enum Handle<T> {
    Whole(JoinHandle<T>),
    SharedWithRelease(Arc<Mutex<Shared<JoinHandle<T>>>>),
}

/// It never runs the release itself. The wait ends only when the task has, which leaves nothing to
/// abort, or at a give-up, which starts the release on another track.
struct AwaitTask;

impl<T: StepValue + Send + 'static> TrackCode<Handle<T>> for AwaitTask {
    fn start(&self, handle: Handle<T>, mut context: Box<StepContext>) -> Started {
        let shared = match handle {
            Handle::Whole(mut task) => {
                match poll_handle(&mut task, &mut Context::from_waker(Waker::noop())) {
                    Poll::Ready(joined) => {
                        read_result(joined.result, T::into_outcome, &mut context);
                        return Started::Returned(context);
                    }
                    // It has ended, but this thread has used up its budget of polls with tokio.
                    Poll::Pending => Shared::new(task),
                }
            }
            Handle::SharedWithRelease(shared) => shared,
        };
        Started::Async(Box::pin(async move {
            context
                .run_body(|context| Box::pin(wait(shared, T::into_outcome, context)))
                .await;
            context
        }))
    }

    fn is_same(&self, _: &Self) -> bool {
        true
    }

    fn needs_release_made(&self, handle: &Handle<T>) -> bool {
        matches!(handle, Handle::Whole(task) if !task.is_finished())
    }

    fn make_release(&self, handle: Handle<T>) -> (Handle<T>, Option<Body>) {
        let Handle::Whole(task) = handle else {
            return (handle, None);
        };
        let shared = Shared::new(task);
        let release = release_step(Arc::clone(&shared), T::into_outcome);
        (Handle::SharedWithRelease(shared), Some(release))
    }
}

impl<T: Send + 'static> Tasks for JoinHandle<T> {
    type Output = T;

    fn poll_join(&mut self, cx: &mut Context<'_>) -> Poll<Joined<T>> {
        poll_handle(self, cx)
    }

    fn abort_all(&mut self) {
        self.abort();
    }
}

pub(crate) fn poll_handle<T>(
    handle: &mut (impl Future<Output = Result<T, JoinError>> + Unpin),
    cx: &mut Context<'_>,
) -> Poll<Joined<T>> {
    // A panic is tokio's only way to say that the handle was awaited before, as in a `select!`.
    let polled = catch(|| Pin::new(handle).poll(cx).map(Some)).unwrap_or(Poll::Ready(None));
    polled.map(|result| Joined {
        result,
        is_last: true,
    })
}
