//! Ends the process without its exit handlers.

use super::signals;
use crate::signal::Signal;

/// What a shell reports for a process that the signal ended.
pub(super) fn code_of(signal: Signal) -> u8 {
    128 + signals::number(signal)
}

/// Dies of the signal if there is one, and else exits with the code. It flushes nothing.
#[cfg(unix)]
pub(super) fn at_once(code: u8, signal: Option<Signal>) -> ! {
    // The kernel drops a signal that PID 1 sends itself, and signal-hook would then abort.
    if let Some(signal) = signal.filter(|_| std::process::id() != 1) {
        _ = signal_hook::low_level::emulate_default_handler(signal.to_os().as_raw());
    }
    signal_hook::low_level::exit(signal.map_or(code, code_of).into())
}

/// The C runtime's `_exit` takes the lock that a stuck exit handler holds. std calls `ExitProcess`,
/// which does not, but first flushes stdout, which may block.
#[cfg(windows)]
pub(super) fn at_once(code: u8, signal: Option<Signal>) -> ! {
    use std::time::Duration;
    use std::{process, thread};

    const PATIENCE: Duration = Duration::from_millis(100);

    _ = thread::Builder::new().spawn(|| {
        thread::sleep(PATIENCE);
        process::abort();
    });
    process::exit(signal.map_or(code, code_of).into())
}
