//! The runtime's guarantees, through the public API.

mod bounded;
mod caller;
mod cancel;
mod capture;
mod closures;
mod containers;
mod errors;
mod exit;
mod flavour;
mod guard;
mod interruption;
mod json;
mod order;
mod outside_impls;
mod paused_clock;
mod progress;
#[cfg(target_os = "linux")]
mod refused;
mod release;
mod runtimes;
mod shared;
mod shared_order;
mod support;
mod table;
mod tracing;
