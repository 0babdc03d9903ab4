//! SIGTERM and SIGINT: the first starts the teardown, and the next cuts it short.
//!
//! `Signals` does that alone, on Unix, with no async runtime. The `lifecycle` module does it too,
//! and also sees to it that the process ends.

mod kind;
#[cfg(unix)]
mod unix;

pub use kind::Signal;
#[cfg(unix)]
pub use unix::Signals;
