//! One registered timer, and the handle that cancels it.

use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};
use std::{fmt, mem};

use super::queue::Number;
use super::scheduler::Scheduler;
use crate::foundation::sync::Mutex;
use crate::step::outcome::Outcome;
use crate::worker::StopToken;

/// A user's callback. It must never be called or dropped under a lock.
pub(super) enum Callback {
    Once(Box<dyn FnOnce(Tick) -> Outcome + Send>),
    Repeating(Duration, Box<dyn FnMut(Tick) -> Outcome + Send>),
}

enum Phase {
    /// In the queue.
    Pending(Callback),
    /// Out of the queue, its callback lent to the thread that runs it.
    Running {
        repeats: bool,
    },
    Fired,
    Cancelled,
}

/// A timer's state. It changes only under the scheduler's lock, which is taken first.
pub(super) struct Registration {
    phase: Mutex<Phase>,
    scheduler: Weak<Scheduler>,
}

/// What cancelling a timer did.
pub(super) enum Cancellation {
    TooLate,
    /// The tick that is running is its last.
    AfterThisTick,
    Withdrawn(Callback),
}

impl Registration {
    pub(super) fn new(scheduler: &Arc<Scheduler>, callback: Callback) -> Arc<Self> {
        let phase = Mutex::new(Phase::Pending(callback));
        Arc::new(Self {
            phase,
            scheduler: Arc::downgrade(scheduler),
        })
    }

    pub(super) fn is_cancelled(&self) -> bool {
        matches!(*self.phase.lock(), Phase::Cancelled)
    }

    pub(super) fn cancel(&self) -> Cancellation {
        let mut phase = self.phase.lock();
        match mem::replace(&mut *phase, Phase::Cancelled) {
            Phase::Pending(callback) => Cancellation::Withdrawn(callback),
            Phase::Running { repeats: true } => Cancellation::AfterThisTick,
            unchanged => {
                *phase = unchanged;
                Cancellation::TooLate
            }
        }
    }

    /// Lends out the callback of a timer that has just left the queue.
    pub(super) fn begin_tick(&self) -> Callback {
        let mut phase = self.phase.lock();
        let repeats = matches!(*phase, Phase::Pending(Callback::Repeating(..)));
        match mem::replace(&mut *phase, Phase::Running { repeats }) {
            Phase::Pending(callback) => callback,
            _ => unreachable!("the queue gives out only pending timers"),
        }
    }

    pub(super) fn rearm(&self, callback: Callback) {
        *self.phase.lock() = Phase::Pending(callback);
    }

    pub(super) fn mark_fired(&self) {
        *self.phase.lock() = Phase::Fired;
    }
}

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
}

impl Timer {
    /// Makes sure that the callback does not begin again, and drops it.
    ///
    /// It does not wait for a call that is running. Returns `true` if this call cancelled the
    /// timer, and `false` if it was cancelled already or its only call has begun.
    pub fn cancel(&self) -> bool {
        // A service that is gone has cancelled all its timers.
        let scheduler = self.registration.scheduler.upgrade();
        scheduler.is_some_and(|scheduler| scheduler.cancel(self))
    }

    /// Whether the timer is cancelled, or its only call has returned.
    #[must_use]
    pub fn is_done(&self) -> bool {
        matches!(
            *self.registration.phase.lock(),
            Phase::Fired | Phase::Cancelled
        )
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

/// What a timer's callback is told.
///
/// # Examples
///
/// ```
/// use std::sync::mpsc;
/// use std::time::Duration;
/// use teardown_core::timer::TimerService;
///
/// let (timers, (began, begun)) = (TimerService::new(), mpsc::channel());
/// let due = timers.now();
/// timers.register_timer(due, move |tick| {
///     _ = began.send(tick.time());
///     tick.stop_token().sleep(Duration::from_secs(3600))
/// })?;
///
/// assert_eq!(begun.recv()?, due);
/// assert!(timers.shutdown_and_await_pending(Duration::from_secs(60)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tick {
    pub(super) time: SystemTime,
    pub(super) stop: StopToken,
}

impl Tick {
    /// The time this call was due, however late it runs.
    #[must_use]
    pub fn time(&self) -> SystemTime {
        self.time
    }

    /// A token that [`TimerService::shutdown`](super::TimerService::shutdown) signals, so that a
    /// long callback can end early.
    #[must_use]
    pub fn stop_token(&self) -> StopToken {
        self.stop.clone()
    }
}
