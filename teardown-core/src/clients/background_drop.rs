//! For a client that is stuck, and whose `Drop` would wait for it again.

use std::thread;

/// Drops the value on a thread of its own, so that the step can answer on time.
pub(super) fn drop_in_background(value: impl Send + 'static) {
    // If the OS refuses the thread, the value is dropped here after all.
    let thread = thread::Builder::new().name("teardown-drop".to_owned());
    _ = thread.spawn(move || drop(value));
}
