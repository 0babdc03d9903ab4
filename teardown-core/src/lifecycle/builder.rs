use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, ThreadId};
use std::{io, process};

use super::environment::Environment;
use super::handle::Lifecycle;
use super::installed::Installed;
use super::shutdown::{Settings, Shutdown};
use super::signals;
use super::watchdog;
use crate::engine::plan::Options;
use crate::engine::run::{RunHandle, observe_teardowns};
use crate::pool::pool;
use crate::signal::Signal;

/// Enough that a stuck step or two leave workers for the other clients and for the releases.
const STANDBY_WORKERS: usize = 4;

/// With the id of its process, so that the child of a fork can install its own.
static INSTALLED: Mutex<Option<(u32, Arc<Shutdown>)>> = Mutex::new(None);

impl Lifecycle {
    /// Takes charge of the process's shutdown. Call it first in `main`.
    ///
    /// It catches SIGTERM and SIGINT, or on Windows the console's events, and arms the watchdog.
    /// It also keeps a few idle threads, so that clients still close when the OS refuses new ones.
    /// All of that lasts for as long as the process, even if this value is dropped. Handlers that
    /// were installed before, such as tokio's, still run on Unix.
    ///
    /// The first signal requests the shutdown. A further SIGINT interrupts the teardown, or before
    /// [`run`](Self::run) ends the process at once, unless it comes within 250 ms of the first.
    ///
    /// # Errors
    ///
    /// If the process has one already, `TEARDOWN_TIMEOUT` is not a duration, or the OS refuses a
    /// thread or a socket pair.
    pub fn install() -> io::Result<Self> {
        Self::builder().install()
    }

    /// Like [`install`](Self::install), with settings.
    pub fn builder() -> Builder {
        Builder {
            options: Options::new(),
            signals: Vec::new(),
            immediate: Vec::new(),
            is_job: false,
            termination_log: None,
        }
    }
}

/// The settings of a [`Lifecycle`] that is about to be installed.
///
/// ```
/// use std::time::Duration;
/// use teardown_core::Options;
/// use teardown_core::lifecycle::{Lifecycle, Signal};
///
/// let lifecycle = Lifecycle::builder()
///     .options(Options::new().timeout(Duration::from_secs(8)))
///     .signal(Signal::Hangup)
///     .install()?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use = "nothing is caught until `install` or `main` is called"]
pub struct Builder {
    options: Options,
    signals: Vec<Signal>,
    immediate: Vec<Signal>,
    is_job: bool,
    termination_log: Option<PathBuf>,
}

impl Builder {
    /// The options of the teardown, which override the value's own. A timeout given here also
    /// bounds a start-up that never reaches `run`. `TEARDOWN_TIMEOUT` overrides it.
    pub fn options(mut self, options: Options) -> Self {
        self.options = options;
        self
    }

    /// One more signal that requests the shutdown. It has no effect on Windows. On Linux, a
    /// SIGHUP that the launcher ignores, as `nohup` does, stays ignored.
    pub fn signal(mut self, signal: Signal) -> Self {
        self.signals.push(signal);
        self
    }

    /// A signal that requests the shutdown and interrupts it at once: nothing is waited for, and
    /// each step gets only the release grace.
    pub fn immediate(mut self, signal: Signal) -> Self {
        self.immediate.push(signal);
        self.signal(signal)
    }

    /// For a program that ends by itself, so that work which a signal cut short is no success.
    ///
    /// If a signal requested the shutdown, [`exit`](super::Ended::exit) makes the process die of it
    /// after the teardown, and a script around it stops too. PID 1 and Windows cannot, and exit with
    /// 128 plus its number.
    pub fn job(mut self) -> Self {
        self.is_job = true;
        self
    }

    /// The file to which a failed shutdown writes its reason and the entries that did not
    /// complete, in place of `/dev/termination-log`. It is written only if it exists.
    pub fn termination_log(mut self, path: impl Into<PathBuf>) -> Self {
        self.termination_log = Some(path.into());
        self
    }

    /// See [`Lifecycle::install`].
    ///
    /// # Errors
    ///
    /// If the process has one already, `TEARDOWN_TIMEOUT` is not a duration, or the OS refuses a
    /// thread or a socket pair.
    pub fn install(self) -> io::Result<Lifecycle> {
        self.install_for(Some(thread::current().id()))
    }

    pub(super) fn install_for(self, main_thread: Option<ThreadId>) -> io::Result<Lifecycle> {
        let mut slot = INSTALLED.lock().unwrap_or_else(PoisonError::into_inner);
        if slot.as_ref().is_some_and(|it| it.0 == process::id()) {
            return Err(io::Error::new(
                io::ErrorKind::AlreadyExists,
                "this process has installed a `Lifecycle` already; clone that one, or use \
                 `Lifecycle::new()` for one that leaves the process alone",
            ));
        }
        let environment = Environment::read()?;
        let lifecycle = (self.start_threads(environment, main_thread)).map_err(|error| {
            let message = format!("cannot start the threads of a `Lifecycle`: {error}");
            io::Error::new(error.kind(), message)
        })?;
        *slot = Some((process::id(), Arc::clone(&lifecycle.shutdown)));
        observe_teardowns(track);
        Ok(lifecycle)
    }

    fn start_threads(
        self,
        environment: Environment,
        main_thread: Option<ThreadId>,
    ) -> io::Result<Lifecycle> {
        let shutdown = Arc::new(Shutdown::new(Settings {
            options: self.options,
            environment,
            immediate: self.immediate,
            is_job: self.is_job,
        }));
        let installed = Installed::new(Arc::clone(&shutdown), self.termination_log, main_thread)?;
        let installed = Arc::new(installed);
        pool().keep_standby(STANDBY_WORKERS)?;
        watchdog::spawn(&installed)?;
        // Last, so that after an error the signals act as before.
        let receiver = Arc::clone(&shutdown);
        signals::listen(&self.signals, &shutdown.caught, move |heard, reason| {
            receiver.receive_signal(heard, reason);
        })?;
        Ok(Lifecycle {
            shutdown,
            installed: Some(installed),
            is_original: true,
        })
    }
}

fn track(run: &RunHandle) {
    let installed = (INSTALLED.lock().unwrap_or_else(PoisonError::into_inner)).clone();
    if let Some((_, shutdown)) = installed.filter(|it| it.0 == process::id()) {
        shutdown.track(run);
    }
}
