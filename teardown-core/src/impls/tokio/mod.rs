//! tokio's tasks, runtime, files and sockets.

mod abort_handle;
pub(crate) mod join;
pub(crate) mod join_handle;
mod join_set;
mod runtime;
mod writers;
