use std::sync::Arc;
use std::{fmt, thread};

use super::reason::{Origin, Reason};
use super::shutdown::Shutdown;

/// Marks a task or thread that must not end, from [`Lifecycle::critical`](super::Lifecycle::critical).
///
/// Move it into the task. If it is dropped before any request, by a return, a panic or an abort,
/// it requests a failure that names the task. After a request, dropping it does nothing.
///
/// A signal to the whole process group may end a child that the task reads just before it reaches
/// this process. So under an installed `Lifecycle`, the drop first waits 100 ms for a signal.
///
/// ```
/// use teardown_core::lifecycle::Lifecycle;
///
/// let lifecycle = Lifecycle::new();
/// let critical = lifecycle.critical("consumer");
/// std::thread::spawn(move || {
///     let _critical = critical; // not `let _ =`, which would leave it outside the closure
///     // The loop over messages ends, because the broker went away.
/// });
/// assert_eq!(lifecycle.wait().to_string(), "critical task `consumer` ended");
/// ```
#[must_use = "dropping it requests a failure at once; move it into the task that must not end"]
pub struct Critical {
    name: String,
    /// `None` once disarmed.
    shutdown: Option<Arc<Shutdown>>,
}

impl Critical {
    pub(super) fn new(name: String, shutdown: Arc<Shutdown>) -> Self {
        let shutdown = Some(shutdown);
        Self { name, shutdown }
    }

    /// Drops the guard without a request, for an end that was meant.
    pub fn disarm(mut self) {
        self.shutdown = None;
    }
}

impl Drop for Critical {
    fn drop(&mut self) {
        if let Some(shutdown) = self.shutdown.take().filter(|it| it.request().is_none()) {
            let how = if thread::panicking() {
                "panicked"
            } else {
                "ended"
            };
            let text = format!("critical task `{}` {how}", self.name);
            shutdown.fail_unless_signalled(Reason::new(Origin::Failure, text));
        }
    }
}

impl fmt::Debug for Critical {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Critical")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}
