//! Where a service reads the time.

use std::sync::Arc;
use std::time::SystemTime;

use crate::foundation::sync::Mutex;

pub(super) enum Clock {
    /// A function, so that a test can make the wall clock jump.
    Wall(fn() -> SystemTime),
    /// The time of a `ManualClock`.
    Manual(Arc<Mutex<SystemTime>>),
}

impl Clock {
    pub(super) fn now(&self) -> SystemTime {
        match self {
            Self::Wall(now) => now(),
            Self::Manual(time) => *time.lock(),
        }
    }
}
