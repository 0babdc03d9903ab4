use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::critical::Critical;
use super::ended::Ended;
use super::handover::Handover;
use super::installed::Installed;
use super::reason::{Origin, Reason};
use super::shutdown::{Request, Shutdown};
use crate::api::{BoundedTeardown, Teardown};
use crate::engine::plan::Options;
use crate::foundation::time::deadline_after;
use crate::report::{Progress, Report};

/// Waits for a request to shut down, tears a value down, and sees to it that the process ends.
///
/// Clones share everything. See the [module](super) for an example and the guarantee.
#[derive(Clone)]
pub struct Lifecycle {
    pub(super) shutdown: Arc<Shutdown>,
    pub(super) installed: Option<Arc<Installed>>,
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
            shutdown: Arc::new(Shutdown::new(Options::new())),
            installed: None,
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
    pub fn request_failure(&self, why: impl fmt::Display) {
        self.shutdown
            .make_request(Reason::new(Origin::Failure, why));
    }

    /// Whether the shutdown has been requested, for a start-up loop or a readiness probe.
    pub fn is_requested(&self) -> bool {
        self.shutdown.request().is_some()
    }

    /// The first request, if there has been one.
    pub fn reason(&self) -> Option<Reason> {
        (self.shutdown.request()).map(|request| request.reason.clone())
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

    /// How far the teardown is, for an admin endpoint. `None` until it has started, and once `run`
    /// has returned. It answers at once, and runs no client code.
    pub fn progress(&self) -> Option<Progress> {
        self.shutdown.progress()
    }

    /// Blocks until the shutdown is requested, and then tears the value down.
    ///
    /// The value is left untouched until the request, and its timeout counts from there. If a slow
    /// start-up has used that up, the steps still get 250 ms. Async steps are cancelled at their
    /// give-up, unless the value or the options say `leave`.
    ///
    /// In async code, use [`run_async`](Self::run_async).
    pub fn run(&self, value: impl BoundedTeardown) -> Ended {
        self.enter_run();
        let request = self.shutdown.requested.wait(|| self.shutdown.request());
        let report = self.start_teardown(value).close();
        self.leave_run(request, report)
    }

    /// The async form of [`run`](Self::run), for any executor.
    ///
    /// If a task blocks the executor when the request comes, an installed `Lifecycle` starts the
    /// teardown from a thread of its own. That is why the value must be `Send`.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future before the teardown has started drops the value, and runs no steps.
    /// Once started, the teardown goes on.
    pub fn run_async<T>(&self, value: T) -> impl Future<Output = Ended> + Send + use<T>
    where
        T: BoundedTeardown + Send + 'static,
    {
        let this = self.clone();
        async move {
            this.enter_run();
            let starter = this.clone();
            let handover = Arc::new(Handover::new(move || starter.start_teardown(value)));
            if let Some(installed) = &this.installed {
                installed.back_up(&handover);
            }
            let request = (this.shutdown.requested)
                .wait_async(|| this.shutdown.request())
                .await;
            let report = handover.teardown().await.await;
            this.leave_run(request, report)
        }
    }

    fn enter_run(&self) {
        self.shutdown.enter_run();
        if let Some(installed) = &self.installed {
            installed.on_run();
        }
    }

    /// Call it only after the request.
    fn start_teardown(&self, value: impl BoundedTeardown) -> Teardown {
        let request = self
            .shutdown
            .request()
            .expect("the caller has seen the request");
        let teardown = self.shutdown.start_teardown(request, value);
        if let Some(installed) = &self.installed {
            installed.on_teardown_start(request);
        }
        teardown
    }

    fn leave_run(&self, request: &Request, report: Report) -> Ended {
        self.shutdown.leave_run();
        if let Some(installed) = &self.installed {
            installed.on_teardown_end(request, &report);
        }
        Ended {
            reason: request.reason.clone(),
            report,
            shutdown: Arc::clone(&self.shutdown),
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
