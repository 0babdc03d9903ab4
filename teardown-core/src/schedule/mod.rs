//! All timing policy: who starts and who is given up when, how much time a step is told that it
//! has, how long warnings are waited for, and when `close` may return.
//!
//! A [`Schedule`] is a pure state machine. It is told the time and what the workers did, and answers
//! with [`Effect`]s. It reads no clock, takes no lock and never recurses.
//!
//! A *node* is a struct, a collection or a field. An *item* is one client of a node.

mod backlog;
mod deadlines;
mod item;
mod layout;
mod node;
mod output;
pub(crate) mod policy;
mod state;
mod steps;

pub(crate) use backlog::Importance;
pub(crate) use item::Track;
pub(crate) use node::{ItemId, Limit, NodeId, NodeSpec, ROOT, Role, Timing};
pub(crate) use output::{LOG, SinkId};
pub(crate) use state::{Effect, Schedule};
