//! The tokio runtime around the steps, where there is one.

#[cfg(not(feature = "tokio"))]
mod absent;
#[cfg(feature = "tokio")]
mod present;

#[cfg(not(feature = "tokio"))]
pub(crate) use absent::*;
#[cfg(feature = "tokio")]
pub(crate) use present::*;

/// The step's runtime has shut down, so polling it could only panic.
pub(crate) struct RuntimeGone;
