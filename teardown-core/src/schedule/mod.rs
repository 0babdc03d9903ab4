//! All timing policy: who starts and who is given up when, how much time a step is told that it
//! has, how long warnings are waited for, and when `close` may return.
//!
//! A [`Schedule`] is a pure state machine. It is told the time and what the workers did, and answers
//! with [`Effect`]s. It reads no clock, takes no lock and never recurses.
//!
//! A *node* is a struct, a collection or a field. An *item* is one client of a node.

mod backlog;
mod clones;
mod cycles;
mod item;
mod layout;
mod node;
mod output;
mod phases;
pub(crate) mod policy;
mod shared;
mod state;
mod steps;
mod transitions;

pub(crate) use backlog::Importance;
pub(crate) use item::Track;
pub(crate) use node::{Grace, ItemId, Limit, NodeId, NodeSpec, ROOT, Role};
pub(crate) use output::{LOG, SinkId};
pub(crate) use shared::ValueId;
pub(crate) use state::{Effect, Schedule};
