//! A service may hold thousands of handles, so this plan is built by hand and not from closures.

use std::iter;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use tokio::task::{JoinError, JoinHandle};

use super::join::{Joined, Shared, Tasks, read_result, release_step, wait};
use crate::api::BoundedTeardown;
use crate::engine::plan::Plan;
use crate::engine::plan::batch::{Batch, Client, Started};
use crate::engine::run::StepContext;
use crate::foundation::slots::Slots;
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
        let shared = Shared::new(self);
        let release = release_step(Arc::clone(&shared), T::into_outcome);
        let steps = StepSet::of(&[StepKind::AwaitTermination, StepKind::Release]);
        let batch = Batch {
            is_async: true,
            releases: Mutex::new(Slots::One(Some(release))),
            ..Batch::new(steps, iter::once(AwaitedTask(shared)))
        };
        Plan::of_batch("task", batch)
    }
}

struct AwaitedTask<T>(Arc<Mutex<Shared<JoinHandle<T>>>>);

/// It never runs the release itself. The wait ends only when the task has, which leaves nothing to
/// abort, or at a give-up, which starts the release on another track.
impl<T: StepValue + Send + 'static> Client for AwaitedTask<T> {
    fn start(self, mut context: StepContext) -> Started {
        // Most tasks have ended by their turn, and then need no future.
        let mut shared = self.0.lock();
        let polled = match shared.awaited() {
            Some(task) if task.is_finished() => {
                shared.poll_as_wait(&mut Context::from_waker(Waker::noop()))
            }
            _ => Poll::Pending,
        };
        drop(shared);
        if let Poll::Ready(joined) = polled {
            read_result(joined.result, T::into_outcome, &mut context);
            return Started::Returned(context);
        }
        Started::Async(Box::pin(async move {
            context
                .run_body(|context| Box::pin(wait(self.0, T::into_outcome, context)))
                .await;
            context
        }))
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
