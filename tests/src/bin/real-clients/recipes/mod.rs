//! One client a file. `docs/recipes.md` shows each file whole, and a test keeps the two equal.
//!
//! The tests use `compute`, `plugins` and `sqlite` directly, since those have no server.

pub mod actix;
pub mod blocking_postgres;
pub mod consumer;
pub mod redis;
pub mod service;
pub mod telemetry;
