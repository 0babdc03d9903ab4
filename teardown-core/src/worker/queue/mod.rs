//! A bounded queue of jobs whose teardown finishes the backlog.

mod builder;
mod error;
mod handle;
mod workers;

pub use self::builder::QueueBuilder;
pub use self::error::SendError;
pub use self::handle::Queue;
