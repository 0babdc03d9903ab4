//! What a teardown is waiting for, and where a client is stuck.
//!
//! Ask with [`Teardown::progress`](crate::Teardown::progress), or listen with
//! [`Options::on_event`](crate::Options::on_event). An entry that ran out of time says what it was
//! doing in [`Entry::stuck_at`](crate::Entry::stuck_at).

pub use crate::report::{Event, Progress, Running, StuckAt};
