//! What happened, and what is happening. Plain data, and its rendering.

pub(crate) mod cause;
mod counter;
mod entry;
mod entry_list;
mod error;
mod failure;
#[cfg(feature = "serde")]
mod json;
mod path;
mod progress;
mod record;
mod status;
mod stuck_at;
mod table;
mod worker_name;

pub use cause::Fatal;
pub use counter::Counter;
pub use entry::Entry;
pub(crate) use entry_list::EntryList;
pub use error::TeardownError;
pub(crate) use failure::{EarlyGiveUp, Failure, GiveUpDetail, WaitedIn};
pub use path::EntryPath;
pub(crate) use path::{Name, Segment};
pub use progress::{Event, Progress, Running};
pub use record::Report;
pub(crate) use record::Summary;
pub use status::{ErrorKind, Status, Step};
pub use stuck_at::StuckAt;
pub(crate) use worker_name::WorkerName;
