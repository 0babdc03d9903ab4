//! What happened in one simulated teardown.

use std::collections::BTreeMap;

use super::scenario::{Client, Scenario};
use crate::foundation::time::Nanos;
use crate::report::{Entry, Report, Status};
use crate::step::kind::StepKind;

pub(super) struct Outcome {
    pub(super) scenario: Scenario,
    pub(super) report: Report,
    pub(super) histories: BTreeMap<String, History>,
    pub(super) log: Vec<(Logged, Nanos)>,
    /// When `close` returned.
    pub(super) closed_at: Nanos,
}

impl Outcome {
    pub(super) fn clients(&self) -> impl Iterator<Item = (&str, &Client, &History)> {
        (self.scenario.clients.iter())
            .map(|(path, client)| (&**path, client, &self.histories[path]))
    }

    pub(super) fn elapsed(&self) -> Nanos {
        self.report.elapsed().as_nanos() as Nanos
    }

    pub(super) fn status(&self, path: &str) -> Status {
        (self.report.entry(path)).map_or(Status::Completed, Entry::status)
    }

    /// When it stopped being waited for, if its first failure was to be given up in mid-step.
    pub(super) fn given_up_at(&self, path: &str) -> Option<Nanos> {
        let entry = self.report.entry(path)?;
        let failure = entry.failures().next()?;
        // A stuck `handle` has a detail, and no time of its own.
        let is_timed = failure.cause.status == Status::Abandoned && failure.cause.detail.is_empty();
        let began = entry.began_at(failure.step).filter(|_| is_timed)?;
        Some(began + failure.waited)
    }
}

/// What one client really went through.
#[derive(Debug, Default)]
pub(super) struct History {
    pub(super) began: Vec<(StepKind, Nanos)>,
    pub(super) returned: Vec<(StepKind, Nanos)>,
}

impl History {
    pub(super) fn times_begun(&self, step: StepKind) -> usize {
        self.began.iter().filter(|began| began.0 == step).count()
    }

    pub(super) fn returned_at(&self, step: StepKind) -> Option<Nanos> {
        let returned = self.returned.iter().find(|returned| returned.0 == step);
        returned.map(|returned| returned.1)
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Logged {
    Started,
    Warning(String),
    Entry(String, Status),
    Finished,
}
