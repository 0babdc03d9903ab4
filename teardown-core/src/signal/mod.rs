//! SIGTERM and SIGINT: the first starts the teardown, and a further SIGINT cuts it short.
//!
//! `Signals` does that alone, on Unix, with no async runtime. The `lifecycle` module does it too,
//! and also sees to it that the process ends.

#[cfg(unix)]
pub(crate) mod hangup;
#[cfg(any(unix, feature = "lifecycle"))]
pub(crate) mod heard;
mod kind;
#[cfg(unix)]
pub(crate) mod listener;
#[cfg(unix)]
mod unix;

pub use kind::Signal;
#[cfg(unix)]
pub use unix::Signals;
