//! A tokio task with a stop token.

use std::convert::identity;
use std::fmt;
use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use super::stop::{StopToken, Stopped};
use super::task_probe::TaskProbe;
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::Plan;
use crate::engine::plan::body::Body;
use crate::foundation::escape::Escaped;
use crate::impls::tokio::join::join_or_abort;
use crate::step::outcome::Outcome;
use crate::step::value::StepValue;

const NO_RUNTIME: &str = "the task never ran, because `Task::spawn` was called outside a tokio \
    runtime; call it from async code, or while holding the guard of `Runtime::enter`";

/// A tokio task with a [`StopToken`]: one field in place of a token and a `JoinHandle`.
///
/// Dropping it detaches the task and does not signal it. A [`Guard`](crate::Guard) does.
///
/// # Teardown
///
/// Signals the token and awaits the task. The work's error or panic is in the report, except that
/// [`Stopped`] is a clean end. When its time is up, the release aborts the task and waits until it
/// is gone, so the fields after it find its sockets closed and its locks free.
///
/// # Examples
///
/// ```
/// use std::time::Duration;
/// use teardown_core::BoundedTeardown;
/// use teardown_core::worker::Task;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
/// let heartbeat = Task::spawn("heartbeat", |stop| async move {
///     loop {
///         tokio::select! {
///             () = stop.stopped() => break,
///             () = tokio::time::sleep(Duration::from_secs(10)) => println!("alive"),
///         }
///     }
/// });
/// assert!(heartbeat.start_teardown().await.is_clean());
/// # }
/// ```
#[must_use = "dropping a task leaves it running"]
pub struct Task {
    name: String,
    stop: StopToken,
    probe: Arc<TaskProbe>,
    /// `None` if there was no runtime to spawn it on.
    handle: Option<JoinHandle<Outcome>>,
}

impl Task {
    /// Calls `work`, and spawns its future on the current tokio runtime.
    ///
    /// Outside a runtime `work` is dropped without being called. That is logged as an error at
    /// once, and the task's entry is `Failed`.
    pub fn spawn<F>(name: impl Into<String>, work: impl FnOnce(StopToken) -> F) -> Self
    where
        F: Future<Output: StepValue> + Send + 'static,
    {
        let (name, stop) = (name.into(), StopToken::new());
        let probe = Arc::<TaskProbe>::default();
        let handle = Handle::try_current().ok().map(|runtime| {
            // Boxed, since each wrapper around a large future would double its size.
            let work = Arc::clone(&probe).run(Box::pin(work(stop.clone())));
            runtime.spawn(async move { Stopped::read_as_done(work.await.into_outcome()) })
        });
        if handle.is_none() {
            tracing::error!(target: "teardown_core", "{}: {NO_RUNTIME}", Escaped(&name));
        }
        Self {
            name,
            stop,
            probe,
            handle,
        }
    }

    /// The token that the work was given, for other code that should end with it.
    #[must_use]
    pub fn stop_token(&self) -> StopToken {
        self.stop.clone()
    }

    /// Whether the work has returned, panicked or been cancelled with its runtime.
    #[must_use]
    pub fn is_finished(&self) -> bool {
        self.handle.as_ref().is_none_or(JoinHandle::is_finished)
    }
}

impl BoundedTeardown for Task {
    fn into_plan(self) -> Plan {
        let steps = BoundedShutdown::new(self.name).shutdown(move || self.stop.stop());
        match self.handle {
            Some(handle) => join_or_abort(steps, handle, identity, move |_, context| {
                context.inspect_with(move || self.probe.stuck_at());
            }),
            None => steps.await_with(Body::sync(|context| {
                context.read_ended(Outcome::text(NO_RUNTIME.to_owned()));
            })),
        }
        .into_plan()
    }
}

impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task")
            .field("name", &self.name)
            .field("stopped", &self.stop.is_stopped())
            .field("finished", &self.is_finished())
            .finish()
    }
}
