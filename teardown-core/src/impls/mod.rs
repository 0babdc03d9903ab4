//! The trait for types from other crates. Those for child processes are in `process`.

mod channels;
mod containers;
pub(crate) mod count;
mod roles;
mod shared_handles;
mod thread;
#[cfg(feature = "tokio")]
pub(crate) mod tokio;
#[cfg(feature = "tokio-util")]
mod tokio_util;
pub(crate) mod writers;
