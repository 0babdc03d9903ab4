//! Threads and tasks that can be asked to stop.
//!
//! A [`Worker`] is a thread. With the feature `tokio`, a `Task` is the same for async work.

mod ending;
pub(crate) mod stop;
#[cfg(feature = "tokio")]
mod task;
#[cfg(feature = "tokio")]
mod task_probe;
mod thread;
pub(crate) mod unowned;

pub use self::stop::{StopToken, Stopped};
#[cfg(feature = "tokio")]
pub use self::task::Task;
pub use self::thread::Worker;
