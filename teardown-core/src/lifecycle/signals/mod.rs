//! Hears what the OS sends to ask a process to stop, and decides what each signal means.
//!
//! Each platform has a `Caught`, which tells at once whether a signal has come, and a `listen`,
//! which passes on every signal with its name.

mod rules;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub(super) use rules::{Response, Rules};
#[cfg(unix)]
pub(super) use unix::{Caught, listen, number, survive_hangup};
#[cfg(windows)]
pub(super) use windows::{Caught, listen, number, survive_hangup};
