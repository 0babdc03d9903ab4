//! Hears what the OS sends to ask a process to stop.
//!
//! Each platform has a `Caught`, which tells at once whether a signal has come, and a `listen`,
//! which starts a thread that passes on the name of every signal.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(super) use unix::{Caught, listen};
#[cfg(windows)]
pub(super) use windows::{Caught, listen};
