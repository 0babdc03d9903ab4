use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::handle::Lifecycle;
use super::installed::Installed;
use super::shutdown::Shutdown;
use super::signals;
use super::watchdog;
use crate::engine::plan::Options;
use crate::pool::pool;
use crate::signal::Signal;

/// Enough that a stuck step or two leave workers for the other clients and for the releases.
const STANDBY_WORKERS: usize = 4;

static IS_INSTALLED: AtomicBool = AtomicBool::new(false);

impl Lifecycle {
    /// Takes charge of the process's shutdown. Call it first in `main`.
    ///
    /// It catches SIGTERM and SIGINT, or on Windows the console's events, and arms the watchdog.
    /// It also keeps a few idle threads, so that clients still close when the OS refuses new ones.
    /// All of that lasts for as long as the process, even if this value is dropped. Handlers that
    /// were installed before, such as tokio's, still run on Unix.
    ///
    /// The first signal requests the shutdown. A second interrupts the teardown, or before
    /// [`run`](Self::run) ends the process at once. A repeat within 250 ms counts as the first.
    ///
    /// # Errors
    ///
    /// If the process has one already, or the OS refuses a thread or a socket pair.
    pub fn install() -> io::Result<Self> {
        Self::builder().install()
    }

    /// Like [`install`](Self::install), with settings.
    pub fn builder() -> Builder {
        Builder {
            options: Options::new(),
            signals: Vec::new(),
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
#[must_use = "nothing is caught until `install` is called"]
pub struct Builder {
    options: Options,
    signals: Vec<Signal>,
    termination_log: Option<PathBuf>,
}

impl Builder {
    /// The options of the teardown, which override the value's own. A timeout given here also
    /// bounds a start-up that never reaches `run`.
    pub fn options(mut self, options: Options) -> Self {
        self.options = options;
        self
    }

    /// One more signal that requests the shutdown. It has no effect on Windows.
    pub fn signal(mut self, signal: Signal) -> Self {
        self.signals.push(signal);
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
    /// If the process has one already, or the OS refuses a thread or a socket pair.
    pub fn install(self) -> io::Result<Lifecycle> {
        if IS_INSTALLED.swap(true, Ordering::SeqCst) {
            return Err(io::Error::new(
                io::ErrorKind::AlreadyExists,
                "this process has installed a `Lifecycle` already; clone that one, or use \
                 `Lifecycle::new()` for one that leaves the process alone",
            ));
        }
        self.start_threads().map_err(|error| {
            IS_INSTALLED.store(false, Ordering::SeqCst);
            let message = format!("cannot start the threads of a `Lifecycle`: {error}");
            io::Error::new(error.kind(), message)
        })
    }

    fn start_threads(self) -> io::Result<Lifecycle> {
        let shutdown = Arc::new(Shutdown::new(self.options));
        let installed = Arc::new(Installed::new(Arc::clone(&shutdown), self.termination_log)?);
        pool().keep_standby(STANDBY_WORKERS)?;
        watchdog::spawn(&installed)?;
        // Last, so that after an error the signals act as before.
        let receiver = Arc::clone(&shutdown);
        signals::listen(&self.signals, &shutdown.caught, move |name| {
            receiver.receive_signal(name)
        })?;
        Ok(Lifecycle {
            shutdown,
            installed: Some(installed),
        })
    }
}
