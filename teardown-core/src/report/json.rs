//! The report's stored form, which `docs/reports.md` describes. Users keep these, so a field may
//! be added but never removed, renamed or given another meaning.

use std::panic::Location;
use std::time::Duration;

use serde::ser::{Serialize, SerializeSeq, SerializeStruct, Serializer};

use super::entry::Entry;
use super::failure::Failure;
use super::progress::{Progress, Running};
use super::record::Report;
use super::status::{Status, Step};
use super::stuck_at::StuckAt;
use crate::foundation::time::{MICROSECOND, nanos};

const FORMAT_VERSION: u32 = 1;
const STEPS: [Step; 4] = [
    Step::Shutdown,
    Step::AwaitTermination,
    Step::Release,
    Step::Drop,
];

/// The manual's page on reports describes the format.
impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut report = serializer.serialize_struct("Report", 9)?;
        report.serialize_field("format_version", &FORMAT_VERSION)?;
        report.serialize_field("name", self.name())?;
        report.serialize_field("clean", &self.is_clean())?;
        report.serialize_field("incomplete", &self.was_incomplete())?;
        report.serialize_field("interrupted", &self.was_interrupted())?;
        report.serialize_field("timeout_us", &micros(self.timeout()))?;
        report.serialize_field("elapsed_us", &micros(self.elapsed()))?;
        report.serialize_field("entries", &List(|| self.entries().map(Stored)))?;
        report.serialize_field("timeout_source", &self.timeout_source())?;
        report.end()
    }
}

/// Keeps the parts' formats from being public apart from the version that describes them.
struct Stored<T>(T);

impl Serialize for Stored<&Entry> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let entry = self.0;
        let steps = || {
            let timing = |step| Some(Stored((step, entry.began(step)?, entry.ended(step))));
            STEPS.into_iter().filter_map(timing)
        };
        let mut stored = serializer.serialize_struct("Entry", 10)?;
        stored.serialize_field("path", &entry.path().raw())?;
        stored.serialize_field("status", status_name(entry.status()))?;
        stored.serialize_field("step", &entry.step().map(step_name))?;
        stored.serialize_field("incomplete", &entry.was_incomplete())?;
        stored.serialize_field("thread", &entry.thread())?;
        stored.serialize_field("steps", &List(steps))?;
        stored.serialize_field("failures", &List(|| entry.failures().map(Stored)))?;
        stored.serialize_field("location", &entry.location().map(Location::to_string))?;
        stored.serialize_field("stuck_at", &entry.stuck_at().map(StuckAt::raw))?;
        stored.serialize_field("best_effort", &entry.is_best_effort())?;
        stored.end()
    }
}

impl Serialize for Stored<(Step, Duration, Option<Duration>)> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (step, began, ended) = self.0;
        let mut stored = serializer.serialize_struct("Timing", 3)?;
        stored.serialize_field("step", step_name(step))?;
        stored.serialize_field("began_us", &micros(began))?;
        stored.serialize_field("ended_us", &ended.map(micros))?;
        stored.end()
    }
}

impl Serialize for Stored<&Failure> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let failure = self.0;
        let mut stored = serializer.serialize_struct("Failure", 6)?;
        stored.serialize_field("status", status_name(failure.cause.status))?;
        stored.serialize_field("step", step_name(failure.step))?;
        stored.serialize_field("fatal", &failure.cause.fatal)?;
        stored.serialize_field("waited_us", &(failure.waited / MICROSECOND))?;
        stored.serialize_field("thread", &failure.thread)?;
        stored.serialize_field("message", &failure.cause.detail)?;
        stored.end()
    }
}

/// The manual's page on reports describes the format.
impl Serialize for Progress {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut stored = serializer.serialize_struct("Progress", 5)?;
        stored.serialize_field("elapsed_us", &micros(self.elapsed()))?;
        stored.serialize_field("remaining_us", &micros(self.remaining()))?;
        stored.serialize_field("ended", &self.ended())?;
        stored.serialize_field("total", &self.total())?;
        stored.serialize_field("running", &List(|| self.running().map(Stored)))?;
        stored.end()
    }
}

impl Serialize for Stored<&Running> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let running = self.0;
        let mut stored = serializer.serialize_struct("Running", 5)?;
        stored.serialize_field("path", &running.path().raw())?;
        stored.serialize_field("step", step_name(running.step()))?;
        stored.serialize_field("waited_us", &micros(running.waited()))?;
        stored.serialize_field("location", &running.location().map(Location::to_string))?;
        stored.serialize_field("stuck_at", &running.stuck_at.as_ref().map(StuckAt::raw))?;
        stored.end()
    }
}

/// A sequence that states its length first, as binary formats need.
struct List<F>(F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for List<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(Some(self.0().count()))?;
        self.0().try_for_each(|item| list.serialize_element(&item))?;
        list.end()
    }
}

fn micros(time: Duration) -> u64 {
    nanos(time) / MICROSECOND
}

// Spelled out apart from `Display`, whose wording is free to change.
fn status_name(status: Status) -> &'static str {
    match status {
        Status::Completed => "completed",
        Status::Failed => "failed",
        Status::Panicked => "panicked",
        Status::Incomplete => "incomplete",
        Status::Abandoned => "abandoned",
        Status::NotStarted => "not_started",
    }
}

fn step_name(step: Step) -> &'static str {
    match step {
        Step::Shutdown => "shutdown",
        Step::AwaitTermination => "await_termination",
        Step::Release => "release",
        Step::Drop => "drop",
    }
}
