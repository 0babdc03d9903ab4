//! Lets an installed `Lifecycle` hear of every teardown in the process.

use std::sync::OnceLock;

use super::handle::RunHandle;

static OBSERVER: OnceLock<fn(&RunHandle)> = OnceLock::new();

/// The observer is called on the thread that starts each teardown. Only the first one is kept.
#[cfg(feature = "lifecycle")]
pub(crate) fn observe_teardowns(observer: fn(&RunHandle)) {
    _ = OBSERVER.set(observer);
}

pub(super) fn tell_observer(teardown: &RunHandle) {
    OBSERVER.get().inspect(|observer| observer(teardown));
}
