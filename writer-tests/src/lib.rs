//! The recipes of `docs/writers.md`, which the tests run. Linux only.

#[cfg(feature = "clients")]
#[allow(missing_debug_implementations, reason = "the recipes are kept short")]
pub mod recipes;
