//! The parts of a teardown's state. None of them knows the whole.

pub(crate) mod client_table;
pub(crate) mod clock;
pub(crate) mod entries;
pub(crate) mod inspections;
pub(crate) mod job_queue;
pub(crate) mod jobs;
pub(crate) mod layouts;
pub(crate) mod scopes;
pub(crate) mod shared_values;
pub(crate) mod task;
