//! The chain of awaits that a future is pending in.
//!
//! A pending future has stored a clone of its waker at each leaf. So it is polled once more with a
//! waker whose `clone` captures a backtrace, and each backtrace runs through the futures above that
//! leaf. A leaf that keeps the waker of an earlier poll, or of a task of its own, is not seen.

#[cfg(feature = "await-trace")]
mod backtraces;
#[cfg(not(feature = "await-trace"))]
mod disabled;
#[cfg(feature = "await-trace")]
mod frames;
#[cfg(feature = "await-trace")]
mod recorder;
#[cfg(feature = "await-trace")]
mod waker;

#[cfg(not(feature = "await-trace"))]
pub(crate) use disabled::AwaitChain;
#[cfg(feature = "await-trace")]
pub(crate) use recorder::AwaitChain;
