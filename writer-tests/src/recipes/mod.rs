//! Each file is a block of `docs/writers.md`.

pub mod mqtt;
pub mod postgres;
pub mod redis;
pub mod store;
pub mod telemetry;
