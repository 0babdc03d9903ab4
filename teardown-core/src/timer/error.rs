//! What can go wrong when a timer is registered, and when it fires.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use crate::foundation::escape::Escaped;
use crate::report::cause::{Cause, chain, find};
use crate::report::{ErrorKind, Status};
use crate::step::kind::StepKind;
use crate::step::outcome::Outcome;
use crate::worker::stop::Stopped;

/// Why a timer was not registered. Its callback has been dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum TimerError {
    /// The period of a repeating timer was zero.
    #[error("the period is zero; give a positive one, or use `register_timer` to fire once")]
    ZeroPeriod,
    /// The service was shut down.
    #[error("the timer service is shut down and takes no new timers")]
    ShutDown,
    /// The OS refused the service's thread. The next registration tries again.
    #[error("the OS refused the timer service's thread; raise the thread limit or try again")]
    NoThread,
}

/// A timer callback's error or panic, as given to [`on_error`](super::TimerService::on_error).
///
/// It is shown on one line, with control characters escaped. [`source`](Error::source) is the
/// callback's own error, if it gave one.
///
/// # Examples
///
/// ```
/// use std::sync::mpsc;
/// use teardown_core::timer::TimerService;
///
/// let (failed, heard) = mpsc::channel();
/// let timers = TimerService::new().on_error(move |error| _ = failed.send(error.clone()));
/// timers.register_timer(timers.now(), |_| Err::<(), _>("the disk is full"))?;
///
/// assert_eq!(heard.recv()?.to_string(), "a timer's callback failed: the disk is full");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct CallbackError(Arc<Cause>);

impl CallbackError {
    pub(super) fn of(outcome: Outcome) -> Option<Self> {
        // Not read as a wait, for which `false` or a timeout error would mean "still running".
        let cause = Stopped::read_as_done(outcome).into_cause(StepKind::Shutdown)?;
        Some(Self(Arc::new(cause)))
    }

    pub(super) fn status(&self) -> Status {
        self.0.status
    }

    /// [`Failed`](ErrorKind::Failed), [`Panicked`](ErrorKind::Panicked) or
    /// [`Fatal`](ErrorKind::Fatal), by the same rules as for a step.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        self.0.kind()
    }

    /// The first `E` in the callback's error and its sources.
    #[must_use]
    pub fn downcast_ref<E: Error + 'static>(&self) -> Option<&E> {
        chain(self.source()?).find_map(find)
    }
}

impl fmt::Display for CallbackError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.0.status {
            Status::Panicked => "panicked",
            _ => "failed",
        };
        write!(f, "a timer's callback {verb}: {}", Escaped(&self.0.detail))
    }
}

impl fmt::Debug for CallbackError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallbackError")
            .field("kind", &self.kind())
            .field("message", &self.0.detail)
            .finish()
    }
}

// By hand, since thiserror takes a source only from a field of this type.
impl Error for CallbackError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self.0.source.as_deref()?.as_ref())
    }
}
