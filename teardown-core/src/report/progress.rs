//! What a teardown is doing now.

use std::cmp::Reverse;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use super::entry::Entry;
use super::path::EntryPath;
use super::record::Report;
use super::status::Step;
use super::stuck_at::StuckAt;
use crate::foundation::escape::Escaped;
use crate::foundation::time::{LONGEST, Nanos, Rounded};

/// The most entries that the one line names.
const NAMED: usize = 10;

/// A teardown at one instant: how far it has come, and what it is waiting for.
///
/// `Display` gives one line, such as `still waiting for events (shutdown, 6.00s); 5 of 7 ended,
/// 9.00s left`. With the `serde` feature it serializes.
///
/// ```
/// use teardown_core::{BoundedShutdown, BoundedTeardown, Step};
///
/// let stuck = BoundedShutdown::new("events").shutdown_async(std::future::pending::<()>());
/// let teardown = stuck.start_teardown();
///
/// let progress = teardown.progress();
/// assert_eq!((progress.ended(), progress.total()), (0, 1));
/// let waiting_for = progress.running().next().unwrap();
/// assert!(waiting_for.path() == "events" && waiting_for.step() == Step::Shutdown);
/// # teardown.detach();
/// ```
#[derive(Debug, Clone)]
pub struct Progress {
    elapsed: Nanos,
    remaining: Nanos,
    until_next_give_up: Nanos,
    ended: usize,
    total: usize,
    running: Arc<[Running]>,
}

impl Progress {
    pub(crate) fn new(
        (elapsed, remaining): (Nanos, Nanos),
        (ended, total): (usize, usize),
        mut running: Vec<Running>,
    ) -> Self {
        running.sort_by_key(|running| Reverse(running.waited));
        Self {
            elapsed,
            remaining,
            until_next_give_up: remaining,
            ended,
            total,
            running: running.into(),
        }
    }

    /// That of several teardowns as one. `None` if there are none.
    #[cfg(feature = "lifecycle")]
    pub(crate) fn combined(all: impl Iterator<Item = Self>) -> Option<Self> {
        let mut running = Vec::new();
        let all = all.inspect(|one| running.extend_from_slice(&one.running));
        let mut sum = all.reduce(|mut sum, one| {
            sum.elapsed = sum.elapsed.max(one.elapsed);
            sum.remaining = sum.remaining.max(one.remaining);
            sum.until_next_give_up = sum.until_next_give_up.min(one.until_next_give_up);
            sum.ended += one.ended;
            sum.total += one.total;
            sum
        })?;
        running.sort_by_key(|running| Reverse(running.waited));
        sum.running = running.into();
        Some(sum)
    }

    /// The time since the start. It stops when the last entry has ended or been given up.
    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(self.elapsed)
    }

    /// The time until the deadline, without the release grace.
    pub fn remaining(&self) -> Duration {
        Duration::from_nanos(self.remaining)
    }

    /// The time until the next step is given up.
    #[cfg_attr(
        not(feature = "lifecycle"),
        expect(dead_code, reason = "the live line shows it")
    )]
    pub(crate) fn until_next_give_up(&self) -> Duration {
        Duration::from_nanos(self.until_next_give_up)
    }

    pub(crate) fn with_next_give_up(mut self, time_left: Nanos) -> Self {
        self.until_next_give_up = time_left;
        self
    }

    /// How many entries have ended or been given up.
    pub fn ended(&self) -> usize {
        self.ended
    }

    /// How many entries are known so far. A field whose entries are found only at its turn, as
    /// with `via`, `each .. in` and a lock in an `Arc`, counts as one until then.
    pub fn total(&self) -> usize {
        self.total
    }

    /// What has had its turn and has not ended, the longest wait first.
    pub fn running(&self) -> impl Iterator<Item = &Running> + Clone {
        self.running.iter()
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, running) in self.running().take(NAMED).enumerate() {
            let joint = if position == 0 {
                "still waiting for "
            } else {
                ", "
            };
            write!(f, "{joint}{running}")?;
        }
        match self.running.len() {
            0 => {}
            1..=NAMED => f.write_str("; ")?,
            all => write!(f, " and {} more; ", all - NAMED)?,
        }
        write!(f, "{} of {} ended", self.ended, self.total)?;
        if self.elapsed + self.remaining < LONGEST {
            write!(f, ", {} left", Rounded(self.remaining))?;
        }
        Ok(())
    }
}

/// One step that a teardown is waiting for. A field's `delay` counts as its first step.
#[derive(Debug, Clone)]
pub struct Running {
    pub(crate) path: EntryPath,
    pub(crate) step: Step,
    pub(crate) waited: Nanos,
    pub(crate) location: Option<&'static Location<'static>>,
    pub(crate) is_delayed: bool,
    /// Never a chain of awaits.
    pub(crate) stuck_at: Option<StuckAt>,
}

impl Running {
    /// Where the client sits in the value that is being torn down.
    pub fn path(&self) -> &EntryPath {
        &self.path
    }

    /// The step that is under way, or that is about to begin.
    pub fn step(&self) -> Step {
        self.step
    }

    /// How long the step has been running, or waiting to begin.
    pub fn waited(&self) -> Duration {
        Duration::from_nanos(self.waited)
    }

    /// Your line of code for the step, or else for the field.
    pub fn location(&self) -> Option<&'static Location<'static>> {
        self.location
    }
}

/// `events (shutdown, 6.00s)`, with where it is stuck if that is known.
impl fmt::Display for Running {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let delay = if self.is_delayed { "delay before " } else { "" };
        write!(
            f,
            "{} ({delay}{}, {}",
            self.path,
            self.step,
            Rounded(self.waited)
        )?;
        if let Some(description) = self.stuck_at.as_ref().and_then(StuckAt::description) {
            write!(f, ", {}", Escaped(description))?;
        }
        f.write_str(")")
    }
}

/// What [`Options::on_event`](crate::Options::on_event) is told, in the order in which it happens.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Event {
    /// The first event.
    #[non_exhaustive]
    Started {
        /// The name of the value that is being torn down.
        name: String,
        /// Its budget.
        timeout: Duration,
    },
    /// An entry has ended or been given up. It comes once for each entry of the report.
    EntryEnded(Entry),
    /// The teardown is taking a while; see
    /// [`Options::progress_every`](crate::Options::progress_every).
    StillWaiting(Progress),
    /// The last event.
    Finished(Report),
}
