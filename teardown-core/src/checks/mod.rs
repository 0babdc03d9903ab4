//! Tests that reach inside the crate.

#[cfg(teardown_model)]
pub(crate) mod model;
mod simulation;
