//! tokio's tasks and runtime.

mod abort_handle;
pub(crate) mod join;
mod runtime;
