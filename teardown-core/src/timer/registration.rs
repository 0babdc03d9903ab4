//! The state of one registered timer.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::tick::Tick;
use crate::foundation::sync::Mutex;
use crate::step::outcome::Outcome;

/// A user's callback. It must never be called or dropped under a lock.
pub(super) enum Callback {
    Once(Box<dyn FnOnce(Tick) -> Outcome + Send>),
    Repeating(Duration, Box<dyn FnMut(Tick) -> Outcome + Send>),
}

/// A timer is in the queue exactly while it is `Pending`. Only a repeating one goes back from
/// `Running` to `Pending`, and nothing follows `Fired` or `Cancelled`.
enum Phase {
    Pending(Callback),
    /// The thread that runs the callback has taken it.
    Running {
        repeats: bool,
    },
    Fired,
    Cancelled,
}

/// A timer's state. It changes only under the scheduler's lock, which is taken first.
pub(super) struct Registration {
    phase: Mutex<Phase>,
}

/// What cancelling a timer did.
pub(super) enum Cancellation {
    /// It was cancelled already, or its only call has begun.
    TooLate,
    /// The tick that is running is its last.
    AfterThisTick,
    /// It was pending. The caller drops the callback once it holds no lock.
    Withdrawn(Callback),
}

impl Registration {
    pub(super) fn new(callback: Callback) -> Arc<Self> {
        let phase = Mutex::new(Phase::Pending(callback));
        Arc::new(Self { phase })
    }

    pub(super) fn is_cancelled(&self) -> bool {
        matches!(*self.phase.lock(), Phase::Cancelled)
    }

    pub(super) fn is_done(&self) -> bool {
        matches!(*self.phase.lock(), Phase::Fired | Phase::Cancelled)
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

    /// Takes the callback of a timer that has just left the queue.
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
