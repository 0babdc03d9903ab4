//! Threads and tasks that can be asked to stop.
//!
//! A [`Worker`] is a thread. With the feature `tokio`, a `Task` is the same for async work.

pub(crate) mod stop;
#[cfg(feature = "tokio")]
mod task;
#[cfg(feature = "tokio")]
mod task_probe;

use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::{fmt, io};

pub use self::stop::{StopToken, Stopped};
#[cfg(feature = "tokio")]
pub use self::task::Task;
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::Plan;
use crate::engine::plan::body::Body;
use crate::foundation::thread_state::{OsThread, describe_threads};
use crate::report::StuckAt;
use crate::step::outcome::Outcome;
use crate::step::value::StepValue;

/// A thread with a [`StopToken`].
///
/// Dropping a worker detaches the thread and does not signal it. A [`Guard`](crate::Guard) does.
///
/// # Teardown
///
/// Signals the token and joins the thread. The work's error or panic is in the report, except that
/// [`Stopped`] is a clean end. Work that ignores the token is abandoned on time.
///
/// # Examples
///
/// ```
/// use std::time::Duration;
/// use teardown_core::BoundedTeardown;
/// use teardown_core::worker::{Stopped, Worker};
///
/// let compactor = Worker::spawn("compactor", |stop| -> Result<(), Stopped> {
///     loop {
///         stop.sleep(Duration::from_secs(3600))?;
///         println!("compacting");
///     }
/// })?;
/// assert!(compactor.start_teardown().close().is_clean());
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use = "dropping a worker leaves its thread running"]
pub struct Worker {
    stop: StopToken,
    thread: JoinHandle<Outcome>,
    /// Set by the thread as it starts.
    os_thread: Arc<OnceLock<Option<OsThread>>>,
}

impl Worker {
    /// Runs `work` on a new thread of that name.
    ///
    /// # Errors
    ///
    /// If the OS refuses the thread, or `InvalidInput` if the name has a NUL byte.
    pub fn spawn<V: StepValue>(
        name: impl Into<String>,
        work: impl FnOnce(StopToken) -> V + Send + 'static,
    ) -> io::Result<Self> {
        let name = name.into();
        if name.contains('\0') {
            let why = format!("a thread's name cannot have a NUL byte; remove it from {name:?}");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
        }
        let stop = StopToken::new();
        let token = stop.clone();
        let os_thread = Arc::new(OnceLock::new());
        let own = Arc::clone(&os_thread);
        let body = move || {
            own.get_or_init(OsThread::current);
            Stopped::read_as_done(work(token).into_outcome())
        };
        let thread = thread::Builder::new().name(name).spawn(body)?;
        Ok(Self {
            stop,
            thread,
            os_thread,
        })
    }

    /// The token that the work was given, for other code that should end with it.
    #[must_use]
    pub fn stop_token(&self) -> StopToken {
        self.stop.clone()
    }

    /// Whether the work has returned or panicked.
    #[must_use]
    pub fn is_finished(&self) -> bool {
        self.thread.is_finished()
    }

    fn name(&self) -> &str {
        self.thread.thread().name().unwrap_or_default()
    }
}

impl BoundedTeardown for Worker {
    fn into_plan(self) -> Plan {
        BoundedShutdown::new(self.name())
            .shutdown(move || self.stop.stop())
            .await_with(Body::sync(move |context| {
                match self.os_thread.get() {
                    Some(&Some(thread)) => context.inspect_thread(thread),
                    // It has not started yet, or the OS does not show it.
                    _ => context.inspect_with(move || {
                        let activity = describe_threads(&[(*self.os_thread.get()?)?]).pop()?;
                        activity.map(StuckAt::described)
                    }),
                }
                context.read_ended(self.thread.join().unwrap_or_else(Outcome::panic));
            }))
            .into_plan()
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker")
            .field("name", &self.name())
            .field("stopped", &self.stop.is_stopped())
            .field("finished", &self.is_finished())
            .finish()
    }
}
