//! Runs a teardown: a plan describes it, and a run carries it out.
//!
//! The two refer to each other, because a plan holds code that talks to its run, and a run can be
//! handed further plans. That circle stays inside this folder.

pub(crate) mod events;
pub(crate) mod plan;
pub(crate) mod run;
mod tokio;
