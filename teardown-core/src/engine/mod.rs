//! Runs a teardown. A `plan` describes it, `state` holds all that changes while it runs, and `run`
//! puts that state behind a lock and brings it workers and the time.
//!
//! Four files import each other in a circle, because a step may make a plan that has further steps:
//! `plan/mod.rs`, `plan/clients.rs`, `plan/body.rs` and `context.rs`.

mod cancellation;
pub(crate) mod context;
pub(crate) mod control;
pub(crate) mod cursor;
pub(crate) mod events;
pub(crate) mod inspector;
pub(crate) mod placed;
pub(crate) mod plan;
pub(crate) mod record;
pub(crate) mod run;
pub(crate) mod state;
pub(crate) mod tokio;
pub(crate) mod watch;
