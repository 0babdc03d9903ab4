//! The token that asks a thread or a task to stop.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::foundation::notifier::Notifier;
use crate::foundation::sync::atomic::{AtomicBool, Ordering};
use crate::foundation::time::deadline_after;
use crate::step::outcome::Outcome;

/// Tells work that it should end. Once signalled it stays so.
///
/// A [`Worker`](super::Worker) is given one, and so are a `Task` and each timer
/// [`Tick`](crate::timer::Tick). Clones watch the same signal.
///
/// # Examples
///
/// ```
/// use std::time::Duration;
/// use teardown_core::BoundedTeardown;
/// use teardown_core::worker::{Stopped, Worker};
///
/// let worker = Worker::spawn("poller", |stop| stop.sleep(Duration::MAX))?;
/// let stop = worker.stop_token();
/// assert!(!stop.is_stopped());
///
/// assert!(worker.start_teardown().close().is_clean());
/// assert_eq!(stop.check(), Err(Stopped));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct StopToken {
    signal: Arc<Signal>,
}

struct Signal {
    stopped: AtomicBool,
    changed: Notifier,
}

impl StopToken {
    pub(crate) fn new() -> Self {
        let signal = Signal {
            stopped: AtomicBool::new(false),
            changed: Notifier::new(),
        };
        Self {
            signal: Arc::new(signal),
        }
    }

    pub(crate) fn stop(&self) {
        // Release, so work that sees the signal sees what was done before it.
        self.signal.stopped.store(true, Ordering::Release);
        self.signal.changed.notify();
    }

    /// Whether the token was signalled. It is one atomic load, so it can go in an inner loop.
    #[inline]
    #[must_use]
    pub fn is_stopped(&self) -> bool {
        // Acquire pairs with `stop`.
        self.signal.stopped.load(Ordering::Acquire)
    }

    /// [`is_stopped`](Self::is_stopped) in a form for `?`.
    ///
    /// # Errors
    ///
    /// [`Stopped`] once the token is signalled.
    #[inline]
    pub fn check(&self) -> Result<(), Stopped> {
        if self.is_stopped() {
            Err(Stopped)
        } else {
            Ok(())
        }
    }

    /// Blocks for `duration` of real time. `Duration::MAX` waits for the signal.
    ///
    /// # Errors
    ///
    /// [`Stopped`] as soon as the token is signalled, and at once if it already was.
    pub fn sleep(&self, duration: Duration) -> Result<(), Stopped> {
        let deadline = deadline_after(duration);
        self.signal
            .changed
            .wait_until(deadline, || self.check().err())
            .map_or(Ok(()), Err)
    }

    /// Resolves once the token is signalled, on any executor.
    ///
    /// The future borrows nothing, so it can be handed to a server as its shutdown signal. It is
    /// cancel safe.
    pub fn stopped(&self) -> impl Future<Output = ()> + Send + Sync + 'static + use<> {
        let token = self.clone();
        async move {
            let stopped = || token.is_stopped().then_some(());
            token.signal.changed.wait_async(stopped).await;
        }
    }
}

impl fmt::Debug for StopToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StopToken")
            .field("stopped", &self.is_stopped())
            .finish()
    }
}

/// Work ended early because its [`StopToken`] was signalled.
///
/// From a worker, a task or a timer callback this is a clean end, also when it is boxed, wrapped by anyhow
/// or eyre, or the source of another error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stopped;

impl Stopped {
    /// The outcome, or a clean one in place of an error that a stop caused.
    pub(crate) fn read_as_done(outcome: Outcome) -> Outcome {
        if outcome.is_caused_by::<Signalled>() {
            Outcome::done()
        } else {
            outcome
        }
    }
}

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the work was stopped")
    }
}

// By hand, since thiserror takes a source only from a field.
impl Error for Stopped {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&Signalled)
    }
}

/// What `Stopped` is recognised by. anyhow, `io::Error` and transparent variants hide the type of
/// the error they wrap, but pass on its source.
#[derive(Debug, thiserror::Error)]
#[error("its stop token was signalled")]
struct Signalled;
