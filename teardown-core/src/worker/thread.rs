//! A thread with a stop token.

use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::{fmt, io, mem};

use super::ending::read_and_log;
use super::stop::{StopToken, Stopped};
use super::unowned::{self, Kind, Running, WhileRunning};
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::Plan;
use crate::engine::plan::body::Body;
use crate::foundation::thread_state::{OsThread, describe_threads};
use crate::foundation::unwind::catch;
use crate::report::StuckAt;
use crate::step::outcome::Outcome;
use crate::step::value::StepValue;

/// A thread with a [`StopToken`].
///
/// An error or a panic is logged when it happens. Dropping a worker does not signal it: the thread
/// goes on, until the last `run` of an installed `Lifecycle` stops it.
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
    name: String,
    stop: StopToken,
    /// `None` once it has been taken to be joined.
    thread: Option<JoinHandle<Outcome>>,
    while_running: WhileRunning,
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
        let (running, own_name) = (Running::default(), name.clone());
        let while_running = running.watch();
        let body = move || {
            own.get_or_init(OsThread::current);
            let end = catch(|| Stopped::read_as_done(work(token).into_outcome()));
            running.finish(read_and_log(own_name, end))
        };
        let thread = thread::Builder::new().name(name.clone()).spawn(body)?;
        Ok(Self {
            name,
            stop,
            thread: Some(thread),
            while_running,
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
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if self.thread.is_none() || self.stop.is_stopped() {
            return;
        }
        self.while_running.keep(|| {
            let worker = Self {
                name: mem::take(&mut self.name),
                stop: self.stop.clone(),
                thread: self.thread.take(),
                while_running: self.while_running.clone(),
                os_thread: Arc::clone(&self.os_thread),
            };
            unowned::register(Kind::Single, worker.name.clone(), || worker.into_plan())
        });
    }
}

impl BoundedTeardown for Worker {
    fn into_plan(mut self) -> Plan {
        BoundedShutdown::new(self.name.clone())
            .shutdown_with(self.stop.stopping_step())
            .await_with(Body::sync(move |context| {
                let os_thread = Arc::clone(&self.os_thread);
                match os_thread.get() {
                    Some(&Some(thread)) => context.inspect_thread(thread),
                    // It has not started yet, or the OS does not show it.
                    _ => context.inspect_with(move || {
                        let activity = describe_threads(&[(*os_thread.get()?)?]).pop()?;
                        activity.map(StuckAt::described)
                    }),
                }
                if let Some(thread) = self.thread.take() {
                    context.read_ended(thread.join().unwrap_or_else(Outcome::panic));
                }
            }))
            .into_plan()
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker")
            .field("name", &self.name)
            .field("stopped", &self.stop.is_stopped())
            .field("finished", &self.is_finished())
            .finish()
    }
}
