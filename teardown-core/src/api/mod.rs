//! The trait, the handle to a running teardown, and the ways to describe one without the derive.

mod arc_records;
pub(crate) mod arc_teardown;
mod bounded_shutdown;
mod bounded_teardown;
mod group;
pub(crate) mod guard;
pub(crate) mod nest;
mod shared;
mod step_clock;
mod teardown;

pub use arc_teardown::ArcTeardown;
pub use bounded_shutdown::BoundedShutdown;
pub use bounded_teardown::BoundedTeardown;
pub use group::{Group, Key};
pub use guard::Guard;
pub use shared::{SharedRef, SharedTeardown};
pub use step_clock::StepClock;
pub use teardown::{Interrupter, Teardown};
