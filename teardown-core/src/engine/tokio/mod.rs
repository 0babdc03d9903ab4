//! The tokio runtime around the steps, where there is one.

#[cfg(not(feature = "tokio"))]
mod absent;
#[cfg(feature = "tokio")]
mod clock;
#[cfg(feature = "tokio")]
pub(crate) mod own_tasks;
#[cfg(feature = "tokio")]
mod probe;
#[cfg(feature = "tokio")]
mod runtime;

#[cfg(not(feature = "tokio"))]
pub(crate) use absent::{
    Runtime, RuntimeProbe, TokioClock, timeout_on_its_clock, waiting_would_stall,
};
#[cfg(feature = "tokio")]
pub(crate) use {
    clock::{TokioClock, timeout_on_its_clock},
    probe::{RuntimeProbe, waiting_would_stall},
    runtime::Runtime,
};
