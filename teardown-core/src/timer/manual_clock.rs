//! A clock that tests move by hand.

use std::fmt;
use std::sync::{Arc, Weak};
use std::thread::{self, ThreadId};
use std::time::{Duration, SystemTime};

use super::clock::Clock;
use super::scheduler::Scheduler;
use crate::foundation::sync::{Condvar, Mutex};

/// A clock that moves only when told to, for testing timers without sleeps.
///
/// Clones are the same clock, and several services may share it.
///
/// # Examples
///
/// ```
/// use std::time::{Duration, UNIX_EPOCH};
/// use teardown_core::timer::{ManualClock, TimerService};
///
/// let clock = ManualClock::new(UNIX_EPOCH);
/// let timers = TimerService::with_clock(clock.clone());
/// let timer = timers.register_timer(UNIX_EPOCH + Duration::from_secs(60), |_| ())?;
///
/// clock.advance(Duration::from_secs(59));
/// assert!(!timer.is_done());
/// clock.advance(Duration::from_secs(1));
/// assert!(timer.is_done());
/// # Ok::<(), teardown_core::timer::TimerError>(())
/// ```
#[derive(Clone)]
pub struct ManualClock {
    shared: Arc<Shared>,
}

struct Shared {
    /// Shared with the services that read this clock.
    time: Arc<Mutex<SystemTime>>,
    state: Mutex<State>,
    firing_ended: Condvar,
}

struct State {
    schedulers: Vec<Weak<Scheduler>>,
    /// The thread that is running callbacks. There is one at most, so they run one at a time.
    firing: Option<ThreadId>,
}

impl ManualClock {
    /// Creates a clock that reads `start`.
    #[must_use]
    pub fn new(start: SystemTime) -> Self {
        let state = Mutex::new(State {
            schedulers: Vec::new(),
            firing: None,
        });
        Self {
            shared: Arc::new(Shared {
                time: Arc::new(Mutex::new(start)),
                state,
                firing_ended: Condvar::new(),
            }),
        }
    }

    /// The clock's time.
    #[must_use]
    pub fn now(&self) -> SystemTime {
        *self.shared.time.lock()
    }

    /// Moves the clock in one jump, then runs on this thread every callback that is due.
    ///
    /// That includes each tick that a repeating timer missed, and timers that callbacks register
    /// for a time already reached. `Duration::ZERO` fires those without moving the clock, which
    /// stops at the last time that `SystemTime` can hold. Every tick is run, so cancel repeating
    /// timers before a jump of centuries.
    ///
    /// Called from a callback, it only moves the clock; the outer call fires what became due.
    pub fn advance(&self, duration: Duration) {
        let this_thread = Some(thread::current().id());
        let mut time = self.shared.time.lock();
        *time = saturating_add(*time, duration);
        drop(time);
        let mut state = self.shared.state.lock();
        if state.firing == this_thread {
            return;
        }
        while state.firing.is_some() {
            state = self.shared.firing_ended.wait(state);
        }
        state.firing = this_thread;
        drop(state);

        while let Some(scheduler) = self.earliest_due() {
            scheduler.fire_next();
        }
        self.shared.state.lock().firing = None;
        self.shared.firing_ended.notify_one();
    }

    pub(super) fn as_clock(&self) -> Clock {
        Clock::Manual(Arc::clone(&self.shared.time))
    }

    /// Makes `advance` fire the scheduler's timers.
    pub(super) fn drive(&self, scheduler: &Arc<Scheduler>) {
        let mut state = self.shared.state.lock();
        state
            .schedulers
            .retain(|scheduler| scheduler.strong_count() > 0);
        state.schedulers.push(Arc::downgrade(scheduler));
    }

    fn earliest_due(&self) -> Option<Arc<Scheduler>> {
        let schedulers = self.shared.state.lock().schedulers.clone();
        schedulers
            .iter()
            .filter_map(Weak::upgrade)
            .filter_map(|scheduler| Some((scheduler.first_due()?, scheduler)))
            .min_by_key(|(at, _)| *at)
            .map(|(_, scheduler)| scheduler)
    }
}

impl fmt::Debug for ManualClock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ManualClock")
            .field("now", &self.now())
            .finish()
    }
}

/// `SystemTime` has no maximum to saturate at, so this adds ever smaller parts of the duration.
fn saturating_add(mut time: SystemTime, mut duration: Duration) -> SystemTime {
    if let Some(sum) = time.checked_add(duration) {
        return sum;
    }
    while !duration.is_zero() {
        duration /= 2;
        time = time.checked_add(duration).unwrap_or(time);
    }
    time
}
