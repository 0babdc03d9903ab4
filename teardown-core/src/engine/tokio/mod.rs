//! The tokio runtime around the steps, where there is one.

#[cfg(not(feature = "tokio"))]
mod absent;
#[cfg(feature = "tokio")]
mod clock;
#[cfg(feature = "tokio")]
mod probe;
#[cfg(feature = "tokio")]
mod runtime;

#[cfg(not(feature = "tokio"))]
pub(crate) use absent::{Runtime, RuntimeProbe, TokioClock, waiting_would_stall};
#[cfg(feature = "tokio")]
pub(crate) use {
    clock::TokioClock,
    probe::{RuntimeProbe, waiting_would_stall},
    runtime::Runtime,
};
