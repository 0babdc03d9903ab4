//! Puts off a watched plan's end until a warning about it is out. Whoever waits for that end may
//! exit next, and the warning can be the only record of a failure.

use std::sync::Arc;

use crate::engine::plan::watch::Hold;
use crate::foundation::sync::{Mutex, now};
use crate::foundation::time::{Nanos, instant_at};
use crate::pool::{Alarm, AlarmKey, pool};

/// Ends when it is dropped, or by itself if the subscriber is stuck. Drop it with no lock held.
pub(crate) struct Lease {
    held: Arc<Held>,
    expiry: AlarmKey,
}

struct Held(Mutex<Option<Hold>>);

impl Lease {
    /// Follow it with a kick of the pool.
    pub(crate) fn new(hold: Hold, patience: Nanos) -> Self {
        let held = Arc::new(Held(Mutex::new(Some(hold))));
        let expiry = pool().set_alarm(instant_at(now(), patience), Arc::clone(&held) as _);
        Self { held, expiry }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        pool().cancel_alarm(self.expiry);
        let hold = self.held.0.lock().take();
        drop(hold);
    }
}

impl Alarm for Held {
    fn ring(self: Arc<Self>) {
        let hold = self.0.lock().take();
        pool().discard(hold);
    }
}
