use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::critical::Critical;
use super::installed::Installed;
use super::reason::{Origin, Reason};
use super::shutdown::{Request, Settings, Shutdown};
use crate::foundation::time::deadline_after;
use crate::report::Progress;

const FORKED: &str = "the process forked after `Lifecycle::install`, and would hear no signal; \
    fork or become a daemon first, and install afterwards";

/// Waits for a request to shut down, tears a value down, and sees to it that the process ends.
///
/// Clones share everything. See the [module](super) for an example and the guarantee.
pub struct Lifecycle {
    pub(super) shutdown: Arc<Shutdown>,
    pub(super) installed: Option<Arc<Installed>>,
    /// Whether `install` returned this very value. `main` keeps that one until it ends, so its
    /// drop shows that no longer `run` is still to come.
    pub(super) is_original: bool,
}

impl Lifecycle {
    /// One that leaves the process alone, for tests and for a service inside another. It has no
    /// signals, watchdog or standby threads, and tells no supervisor or terminal anything.
    ///
    /// ```
    /// use teardown_core::BoundedShutdown;
    /// use teardown_core::lifecycle::Lifecycle;
    ///
    /// let lifecycle = Lifecycle::new();
    /// lifecycle.request("the test is over");
    /// let ended = lifecycle.run(BoundedShutdown::new("client").shutdown(|| ()));
    /// assert_eq!(ended.exit_code(), 0);
    /// ```
    pub fn new() -> Self {
        Self {
            shutdown: Arc::new(Shutdown::new(Settings::default())),
            installed: None,
            is_original: false,
        }
    }

    /// Starts the shutdown, and returns without waiting.
    ///
    /// The first request wins, and lasts: a listener that comes later sees it too. It is not a
    /// first signal, so one Ctrl-C after it interrupts nothing.
    pub fn request(&self, why: impl fmt::Display) {
        self.shutdown
            .make_request(Reason::new(Origin::Request, why));
    }

    /// Like [`request`](Self::request), and if it is the first, the exit code is 1.
    ///
    /// A later one changes nothing, since the shutdown may be its cause. So also return the error from
    /// the task that met it, which fails that task's entry.
    pub fn request_failure(&self, why: impl fmt::Display) {
        self.shutdown
            .make_request(Reason::new(Origin::Failure, why));
    }

    /// Whether the shutdown has been requested, for a start-up loop or a readiness probe.
    pub fn is_requested(&self) -> bool {
        self.first_request().is_some()
    }

    /// The first request, if there has been one.
    pub fn reason(&self) -> Option<Reason> {
        self.first_request().map(|request| request.reason.clone())
    }

    /// Blocks until the shutdown is requested.
    pub fn wait(&self) -> Reason {
        self.shutdown.requested.wait(|| self.reason())
    }

    /// Like [`wait`](Self::wait), with `None` once the timeout has passed. Use it as the pause of a
    /// loop that retries.
    pub fn wait_timeout(&self, timeout: Duration) -> Option<Reason> {
        (self.shutdown.requested).wait_until(deadline_after(timeout), || self.reason())
    }

    /// The async form of [`wait`](Self::wait), for any executor. The future borrows nothing, and
    /// loses nothing when it is cancelled.
    pub fn wait_async(&self) -> impl Future<Output = Reason> + Send + use<> {
        let this = self.clone();
        async move { this.shutdown.requested.wait_async(|| this.reason()).await }
    }

    /// A guard to move into a task or thread that must not end. See [`Critical`].
    pub fn critical(&self, name: impl Into<String>) -> Critical {
        Critical::new(name.into(), Arc::clone(&self.shutdown))
    }

    /// How far the teardowns under way are, all together, for an admin endpoint. `None` before the
    /// request, and while there is none. It answers at once, and runs no client code.
    pub fn progress(&self) -> Option<Progress> {
        self.shutdown.progress()
    }

    /// `None` also in the child of a fork, where its threads are gone.
    pub(super) fn installed(&self) -> Option<&Arc<Installed>> {
        self.installed.as_ref().filter(|it| it.is_in_this_process())
    }

    /// In the child of a fork no signal would be heard, so that is a failure at once.
    pub(super) fn first_request(&self) -> Option<&Request> {
        if self.installed.is_some() && self.installed().is_none() {
            self.request_failure(FORKED);
        }
        self.shutdown.request()
    }
}

impl Clone for Lifecycle {
    fn clone(&self) -> Self {
        Self {
            shutdown: Arc::clone(&self.shutdown),
            installed: self.installed.clone(),
            is_original: false,
        }
    }
}

impl Drop for Lifecycle {
    fn drop(&mut self) {
        if self.is_original {
            self.shutdown.end_start_up();
            self.installed().inspect(|it| it.give_back_terminal());
        }
    }
}

impl Default for Lifecycle {
    /// The same as [`new`](Self::new).
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Lifecycle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lifecycle")
            .field("is_installed", &self.installed.is_some())
            .field("reason", &self.reason())
            .finish_non_exhaustive()
    }
}
