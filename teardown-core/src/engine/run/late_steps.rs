//! Counts the teardowns of this process that have a step which has outlasted `close`.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

static TEARDOWNS: AtomicUsize = AtomicUsize::new(0);

/// Whether one teardown is counted.
#[derive(Default)]
pub(super) struct LateSteps(bool);

impl LateSteps {
    pub(super) fn set(&mut self, has_any: bool) {
        match (std::mem::replace(&mut self.0, has_any), has_any) {
            (false, true) => _ = TEARDOWNS.fetch_add(1, SeqCst),
            (true, false) => _ = TEARDOWNS.fetch_sub(1, SeqCst),
            _ => {}
        }
    }
}

#[cfg(feature = "lifecycle")]
pub(crate) fn given_up_steps_are_running() -> bool {
    TEARDOWNS.load(SeqCst) > 0
}
