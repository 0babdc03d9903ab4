//! Awaiting tasks, and aborting those that outlast their time.
//!
//! Joining needs no live runtime, so these steps go on when the teardown's runtime has shut down.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use tokio::task::JoinError;

use crate::api::BoundedShutdown;
use crate::engine::context::StepContext;
use crate::engine::plan::body::Body;
use crate::foundation::sync::Mutex;
use crate::report::StuckAt;
use crate::step::outcome::Outcome;

pub(crate) const NOT_ABORTED: &str = "waiting for the abort to take effect; the task is blocking its thread, \
    or nothing is driving its runtime or `LocalSet`";

const RUNTIME_WAS_DROPPED: &str = "the task was cancelled before it had finished, and the teardown \
    had dropped a tokio `Runtime` by then; order the runtime `after` this field";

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
    /// The wait's, for the release to wake it. It is cleared at the end, since it keeps the teardown
    /// alive.
    waker: Option<Waker>,
}

/// Adds a wait that joins the tasks, and a release that aborts and joins those that are left.
pub(crate) fn join_or_abort<T: Tasks>(
    steps: BoundedShutdown,
    tasks: T,
    read: fn(T::Output) -> Outcome,
    before_wait: impl FnOnce(&Arc<Mutex<Shared<T>>>, &mut StepContext) + Send + 'static,
) -> BoundedShutdown {
    let shared = Shared::new(tasks);
    let waiting = Arc::clone(&shared);
    steps
        .await_with(Body::of_async(move |context| {
            before_wait(&waiting, context);
            Box::pin(wait(waiting, read, context))
        }))
        .release_with(release_step(shared, read))
}

pub(super) fn release_step<T: Tasks>(
    shared: Arc<Mutex<Shared<T>>>,
    read: fn(T::Output) -> Outcome,
) -> Body {
    Body::of_async(move |context| Box::pin(release(shared, read, context)))
}

pub(super) async fn wait<T: Tasks>(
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
    pub(super) fn new(tasks: T) -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(Self {
            phase: Phase::Waiting(tasks),
            waker: None,
        }))
    }

    /// The tasks, unless they have ended or the release has taken them.
    pub(super) fn awaited(&self) -> Option<&T> {
        match &self.phase {
            Phase::Waiting(tasks) => Some(tasks),
            Phase::Aborting | Phase::Ended { .. } => None,
        }
    }

    pub(super) fn poll_as_wait(&mut self, cx: &mut Context<'_>) -> Poll<Joined<T::Output>> {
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
                self.waker = None;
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
        was_aborted |= is_cancelled(&joined.result);
        read_aborted(joined.result, read, context);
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

fn is_cancelled<T>(result: &Option<Result<T, JoinError>>) -> bool {
    matches!(result, Some(Err(error)) if error.is_cancelled())
}

/// Reads a task that was meant to finish.
///
/// tokio does not say who cancelled a task. Its owner may have, on purpose, so that is a failure only
/// where this teardown has dropped a runtime.
pub(crate) fn read_result<T>(
    result: Option<Result<T, JoinError>>,
    read: fn(T) -> Outcome,
    context: &mut StepContext,
) {
    if is_cancelled(&result) && context.has_dropped_runtime() {
        context.read_ended(Outcome::text(RUNTIME_WAS_DROPPED.to_owned()));
    } else {
        read_aborted(result, read, context);
    }
}

/// Reads a task that the teardown has aborted.
pub(crate) fn read_aborted<T>(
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
