//! The handle that cancels a timer.

use std::fmt;
use std::sync::{Arc, Weak};

use super::queue::Number;
use super::registration::Registration;
use super::scheduler::Scheduler;

/// A handle to a registered timer. Dropping it does not cancel the timer.
///
/// # Examples
///
/// ```
/// use std::time::Duration;
/// use teardown_core::timer::TimerService;
///
/// let timers = TimerService::new();
/// let in_an_hour = timers.now() + Duration::from_secs(3600);
/// let expiry = timers.register_timer(in_an_hour, |_| println!("the lease expired"))?;
///
/// assert!(expiry.cancel());
/// assert!(expiry.is_cancelled() && expiry.is_done());
/// # Ok::<(), teardown_core::timer::TimerError>(())
/// ```
#[derive(Clone)]
pub struct Timer {
    pub(super) registration: Arc<Registration>,
    pub(super) number: Number,
    pub(super) scheduler: Weak<Scheduler>,
}

impl Timer {
    /// Makes sure that the callback does not begin again, and drops it.
    ///
    /// It does not wait for a call that is running. Returns `true` if this call cancelled the
    /// timer, and `false` if it was cancelled already or its only call has begun.
    pub fn cancel(&self) -> bool {
        // A service that is gone has cancelled all its timers.
        let scheduler = self.scheduler.upgrade();
        scheduler.is_some_and(|scheduler| scheduler.cancel(self.number, &self.registration))
    }

    /// Whether the timer is cancelled, or its only call has returned.
    #[must_use]
    pub fn is_done(&self) -> bool {
        self.registration.is_done()
    }

    /// Whether [`cancel`](Self::cancel) stopped the timer, or the service did on leaving its
    /// running state.
    #[must_use]
    pub fn is_cancelled(&self) -> bool {
        self.registration.is_cancelled()
    }
}

impl fmt::Debug for Timer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timer")
            .field("done", &self.is_done())
            .field("cancelled", &self.is_cancelled())
            .finish()
    }
}
