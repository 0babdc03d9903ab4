//! Awaiting tasks, and aborting those that outlast their time.
//!
//! Joining needs no live runtime, so these steps go on when the teardown's runtime has shut down.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use tokio::task::{JoinError, JoinHandle, JoinSet};

use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::Plan;
use crate::engine::plan::batch::Body;
use crate::engine::run::StepContext;
use crate::foundation::sync::Mutex;
use crate::foundation::unwind::catch;
use crate::impls::count::waiting_for;
use crate::report::StuckAt;
use crate::step::outcome::Outcome;
use crate::step::value::StepValue;

const NOT_ABORTED: &str = "waiting for the abort to take effect; the task is blocking its thread, \
    or nothing is driving its runtime or `LocalSet`";

/// Awaits the task. Something else must tell it to end. The release aborts it, and waits until it
/// is gone.
///
/// Its panic or `Err` is in the report. A task that was already aborted or awaited has completed.
impl<T: StepValue + Send + 'static> BoundedTeardown for JoinHandle<T> {
    fn into_plan(self) -> Plan {
        join_or_abort(
            BoundedShutdown::named("task"),
            self,
            T::into_outcome,
            |_, _| (),
        )
        .into_plan()
    }
}

/// Awaits every task. The release aborts those that are left, and waits until they are gone.
///
/// The set is one entry, which keeps the panic or `Err` of each task.
impl<T: StepValue + Send + 'static> BoundedTeardown for JoinSet<T> {
    fn into_plan(self) -> Plan {
        let steps = BoundedShutdown::named("JoinSet");
        join_or_abort(steps, self, T::into_outcome, |shared, context| {
            let shared = Arc::downgrade(shared);
            context.inspect_with(move || match &shared.upgrade()?.lock().phase {
                Phase::Waiting(set) => waiting_for(set.len(), "task", "tasks"),
                Phase::Aborting | Phase::Ended { .. } => None,
            });
        })
        .into_plan()
    }
}

/// One task or several.
pub(crate) trait Tasks: Send + 'static {
    type Output: Send + 'static;

    fn poll_join(&mut self, cx: &mut Context<'_>) -> Poll<Joined<Self::Output>>;

    fn abort_all(&mut self);
}

/// What joining gave. After `is_last`, the tasks must not be polled again.
pub(crate) struct Joined<T> {
    /// `None` if there was no task, or its result had been taken before.
    pub(crate) result: Option<Result<T, JoinError>>,
    pub(crate) is_last: bool,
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

impl<T: Send + 'static> Tasks for JoinSet<T> {
    type Output = T;

    fn poll_join(&mut self, cx: &mut Context<'_>) -> Poll<Joined<T>> {
        self.poll_join_next(cx).map(|result| Joined {
            result,
            is_last: self.is_empty(),
        })
    }

    fn abort_all(&mut self) {
        JoinSet::abort_all(self);
    }
}

/// Who is joining the tasks. It only moves down this list.
///
/// A task wakes only the last one that polled it. So the release takes the tasks away from the
/// wait, and does not depend on the wait, which a give-up may have cancelled.
enum Phase<T> {
    Waiting(T),
    Aborting,
    /// No task is left.
    Ended {
        was_aborted: bool,
    },
}

pub(crate) struct Shared<T> {
    phase: Phase<T>,
    /// The wait's, for the release to wake it at the end.
    waker: Option<Waker>,
}

/// Adds a wait that joins the tasks, and a release that aborts and joins those that are left.
pub(crate) fn join_or_abort<T: Tasks>(
    steps: BoundedShutdown,
    tasks: T,
    read: fn(T::Output) -> Outcome,
    before_wait: impl FnOnce(&Arc<Mutex<Shared<T>>>, &mut StepContext) + Send + 'static,
) -> BoundedShutdown {
    let shared = Arc::new(Mutex::new(Shared {
        phase: Phase::Waiting(tasks),
        waker: None,
    }));
    let waiting = Arc::clone(&shared);
    steps
        .await_with(Body::of_async(move |context| {
            before_wait(&waiting, context);
            Box::pin(wait(waiting, read, context))
        }))
        .release_with(Body::of_async(move |context| {
            Box::pin(release(shared, read, context))
        }))
}

async fn wait<T: Tasks>(
    shared: Arc<Mutex<Shared<T>>>,
    read: fn(T::Output) -> Outcome,
    context: &mut StepContext,
) {
    loop {
        let joined = poll_fn(|cx| shared.lock().poll_as_wait(cx)).await;
        read_result(joined.result, read, context);
        if joined.is_last {
            break;
        }
    }
    if matches!(shared.lock().phase, Phase::Ended { was_aborted: true }) {
        context.note_aborted();
    }
}

impl<T: Tasks> Shared<T> {
    fn poll_as_wait(&mut self, cx: &mut Context<'_>) -> Poll<Joined<T::Output>> {
        let polled = match &mut self.phase {
            Phase::Waiting(tasks) => tasks.poll_join(cx),
            Phase::Aborting => Poll::Pending,
            Phase::Ended { .. } => {
                return Poll::Ready(Joined {
                    result: None,
                    is_last: true,
                });
            }
        };
        match polled {
            Poll::Pending => self.waker = Some(cx.waker().clone()),
            // The tasks are dropped here, but they have no output left and so run no client code.
            Poll::Ready(Joined { is_last: true, .. }) => {
                self.phase = Phase::Ended { was_aborted: false };
            }
            Poll::Ready(_) => {}
        }
        polled
    }

    fn take_for_release(&mut self) -> Option<T> {
        match std::mem::replace(&mut self.phase, Phase::Aborting) {
            Phase::Waiting(tasks) => Some(tasks),
            unchanged => {
                self.phase = unchanged;
                None
            }
        }
    }
}

async fn release<T: Tasks>(
    shared: Arc<Mutex<Shared<T>>>,
    read: fn(T::Output) -> Outcome,
    context: &mut StepContext,
) {
    let Some(mut tasks) = shared.lock().take_for_release() else {
        return;
    };
    tasks.abort_all();
    context.inspect_with(|| Some(StuckAt::described(NOT_ABORTED.to_owned())));
    let mut was_aborted = false;
    loop {
        let joined = poll_fn(|cx| tasks.poll_join(cx)).await;
        was_aborted |= matches!(&joined.result, Some(Err(error)) if error.is_cancelled());
        read_result(joined.result, read, context);
        if joined.is_last {
            break;
        }
    }
    let waker = {
        let mut shared = shared.lock();
        shared.phase = Phase::Ended { was_aborted };
        shared.waker.take()
    };
    if let Some(waker) = waker {
        waker.wake();
    }
}

pub(crate) fn read_result<T>(
    result: Option<Result<T, JoinError>>,
    read: fn(T) -> Outcome,
    context: &mut StepContext,
) {
    match result.map(|result| result.map_err(JoinError::try_into_panic)) {
        // Converting an error is client code.
        Some(Ok(output)) => context.guard(|context| context.read_ended(read(output))),
        Some(Err(Ok(payload))) => context.read_ended(Outcome::panic(payload)),
        Some(Err(Err(_ /* cancelled */))) | None => {}
    }
}
