//! Background work that a teardown stops, and waits for.
//!
//! | for | use |
//! |---|---|
//! | one thread | [`Worker`] |
//! | one tokio task, or something to do periodically | `Task` |
//! | tasks that are spawned from anywhere | `Tasks` |
//! | jobs that must all be done | `Queue` |
//!
//! All but the first need the feature `tokio`.

// The model checker runs without that feature, and needs only what synchronises.
#[cfg(any(feature = "tokio", all(test, teardown_model)))]
#[cfg_attr(not(feature = "tokio"), allow(dead_code))]
pub(crate) mod backlog;
#[cfg(feature = "tokio")]
mod drain;
mod ending;
#[cfg(any(feature = "tokio", all(test, teardown_model)))]
#[cfg_attr(not(feature = "tokio"), allow(dead_code))]
mod failures;
#[cfg(any(feature = "tokio", all(test, teardown_model)))]
#[cfg_attr(not(feature = "tokio"), allow(dead_code))]
mod live_tasks;
#[cfg(feature = "tokio")]
mod queue;
pub(crate) mod stop;
#[cfg(feature = "tokio")]
mod task;
#[cfg(feature = "tokio")]
mod task_probe;
#[cfg(any(feature = "tokio", all(test, teardown_model)))]
#[cfg_attr(not(feature = "tokio"), allow(dead_code))]
pub(crate) mod task_set;
#[cfg(feature = "tokio")]
mod tasks;
mod thread;
pub(crate) mod total;
pub(crate) mod unowned;

#[cfg(feature = "tokio")]
pub use self::queue::{Queue, QueueBuilder, SendError};
pub use self::stop::{StopToken, Stopped};
#[cfg(feature = "tokio")]
pub use self::task::Task;
#[cfg(feature = "tokio")]
pub use self::tasks::{Refused, Tasks};
pub use self::thread::Worker;
