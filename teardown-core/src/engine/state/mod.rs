//! All that a teardown keeps under its one lock.
//!
//! The files in `parts/` each keep one thing, behind private fields. The files beside this one are the
//! changes that need several parts. None of them runs client code, reads a clock of its own or starts
//! a thread, so the simulation drives the same code as the workers do.

mod effects;
mod give_up;
mod lay_out;
pub(crate) mod parts;
pub(crate) mod scan;
mod sharing;
pub(crate) mod tracks;
pub(crate) mod update;

use std::sync::Weak;
use std::time::Instant;

use parts::client_table::ClientTable;
use parts::clock::Clock;
use parts::entries::Entries;
use parts::inspections::Inspections;
use parts::jobs::Jobs;
use parts::layouts::Layouts;
use parts::scopes::Scopes;
use parts::shared_values::SharedValues;

use super::control::Control;
use super::events::Sinks;
use crate::foundation::time::Nanos;
use crate::report::{Name, Report};
use crate::schedule::Schedule;

/// Invariants:
///
/// - The schedule has no effects left whenever the lock is free.
/// - A job or a track needs nothing from `schedule`, `entries` or `scopes` once it is late.
pub(crate) struct State {
    identity: Identity,
    phase: Phase,
    clock: Clock,
    layouts: Layouts,
    schedule: Schedule,
    scopes: Scopes,
    shared_values: SharedValues,
    clients: ClientTable,
    jobs: Jobs,
    entries: Entries,
    inspections: Inspections,
    sinks: Sinks,
    /// Code of the library's own, for whichever thread frees the lock.
    after_unlock: Vec<Box<dyn FnOnce() + Send>>,
}

/// What never changes.
pub(crate) struct Identity {
    pub(crate) name: Name,
    pub(crate) started: Instant,
    pub(crate) timeout: Nanos,
    pub(crate) timeout_source: Option<&'static str>,
    /// For a plan that was made after its place in another teardown had been given up. That give-up
    /// is reported already, so this teardown logs and counts none of its own.
    pub(crate) is_late_plan: bool,
    pub(crate) control: Weak<dyn Control>,
}

/// A teardown goes through these in order. It reaches `Retired` only if something outlasts `close`.
enum Phase {
    /// Some entry has neither ended nor been given up.
    Running,
    /// The report is decided, and the sinks are being waited for. The report gets its entries once
    /// there is no backlog, which may be in the next phase.
    Settled(Report),
    /// `close` may return. Steps that were given up may still run.
    Finished(Report),
    /// Only what such steps need in order to end is left.
    Retired,
}

impl State {
    fn after_unlock(&mut self, code: impl FnOnce() + Send + 'static) {
        self.after_unlock.push(Box::new(code));
    }
}
