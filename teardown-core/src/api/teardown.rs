//! The handle to a running teardown.

use std::fmt;
use std::future::Future;
use std::pin::Pin;
use std::sync::Weak;
use std::task::{Context, Poll};

use crate::engine::control::Control;
use crate::engine::run::RunHandle;
use crate::report::{Progress, Report};
use crate::schedule::ROOT;

/// A teardown that is under way. [`close`](Self::close) it, or `.await` it in async code.
///
/// Either gives the [`Report`] as soon as all work has ended, and no later than the start plus the
/// timeout plus the release grace, whatever any step, `Drop` or tracing subscriber does. Only the
/// OS's scheduling can add to that. Dropping the handle does not stop the teardown.
///
/// # Cancel safety
///
/// The future is `Unpin`, works on any executor, and holds nothing that is lost when a poll is
/// cancelled, so `&mut teardown` can be a branch of `select!`:
///
/// ```
/// use std::time::Duration;
/// use teardown_core::{BoundedShutdown, BoundedTeardown};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let mut teardown = BoundedShutdown::new("client").shutdown(|| ()).start_teardown();
/// let report = loop {
///     tokio::select! {
///         report = &mut teardown => break report,
///         () = tokio::time::sleep(Duration::from_secs(1)) => eprintln!("still shutting down"),
///     }
/// };
/// assert!(report.is_clean());
/// # }
/// ```
#[must_use = "the process may exit before the teardown ends; call `close`, `.await` it, or `detach` it"]
pub struct Teardown {
    pub(crate) run: RunHandle,
    waker_slot: Option<usize>,
}

impl Teardown {
    pub(crate) fn new(run: RunHandle) -> Self {
        Self {
            run,
            waker_slot: None,
        }
    }

    /// Blocks until the report is ready.
    ///
    /// In async code, `.await` the teardown instead. Blocking a current-thread runtime stalls its
    /// timers and I/O; `close` still returns on time, and names that as the cause for any async
    /// step that was given up meanwhile.
    pub fn close(self) -> Report {
        self.run.wait()
    }

    /// Lets the teardown go on with nobody waiting. Its warnings are still logged and its counters
    /// raised, unless the process exits first.
    pub fn detach(self) {}

    /// A way to cut this teardown short from elsewhere.
    pub fn interrupter(&self) -> Interrupter {
        Interrupter::new(self.run.downgrade())
    }

    /// Whether [`close`](Self::close) would return at once. Steps that were given up may still be
    /// running.
    pub fn is_finished(&self) -> bool {
        self.run.is_finished()
    }

    /// How far it has come, and what it is waiting for. It answers at once, and runs no client code.
    pub fn progress(&self) -> Progress {
        self.run.progress()
    }

    /// Whether it waits because no worker is free and the OS refuses a thread.
    pub(crate) fn has_no_worker(&self) -> bool {
        self.run.has_no_worker()
    }

    pub(crate) fn close_on_caller(self) {
        self.run.wait_as_worker();
    }
}

impl Future for Teardown {
    type Output = Report;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Report> {
        let this = self.get_mut();
        this.run.poll(&mut this.waker_slot, cx)
    }
}

impl fmt::Debug for Teardown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Teardown")
            .field("is_finished", &self.is_finished())
            .finish_non_exhaustive()
    }
}

/// Cuts a [`Teardown`] short. It keeps nothing of the teardown alive.
///
/// ```
/// use teardown_core::{BoundedShutdown, BoundedTeardown};
///
/// let stuck = BoundedShutdown::new("stuck").shutdown_async(std::future::pending::<()>());
/// let teardown = stuck.start_teardown();
/// teardown.interrupter().interrupt();
/// assert!(teardown.close().was_interrupted());
/// ```
#[derive(Debug, Clone)]
pub struct Interrupter(Weak<dyn Control>);

impl Interrupter {
    pub(crate) fn new(run: Weak<dyn Control>) -> Self {
        Self(run)
    }

    /// `None` once the teardown is gone.
    #[cfg(feature = "lifecycle")]
    pub(crate) fn progress(&self) -> Option<Progress> {
        Some(self.0.upgrade()?.progress())
    }

    /// False once there is certainly nothing left to interrupt.
    #[cfg(all(feature = "signal", unix))]
    pub(crate) fn is_live(&self) -> bool {
        self.0.strong_count() > 0
    }

    /// Moves the deadline to now, without waiting. Steps under way are given up. Those not yet
    /// begun get the release grace, as releases do. After the deadline it does nothing.
    pub fn interrupt(&self) {
        if let Some(run) = self.0.upgrade() {
            run.interrupt(ROOT);
        }
    }
}
