use std::panic::Location;
use std::time::Duration;
use std::{fmt, iter};

use super::error::TeardownError;
use super::failure::Failure;
use super::path::EntryPath;
use super::status::{Status, Step};
use super::stuck_at::StuckAt;
use super::worker_name::WorkerName;
use crate::foundation::time::Nanos;

/// What happened to one client, up to its give-up. What ends later is only logged.
#[derive(Clone)]
pub struct Entry {
    path: EntryPath,
    /// By [`Step`], counted from the start of the teardown.
    began: [Time; 4],
    ended: [Time; 4],
    worker: Option<&'static WorkerName>,
    location: Option<&'static Location<'static>>,
    trouble: Option<Box<Trouble>>,
    is_best_effort: bool,
    /// Whether a report shows it even if it has no trouble.
    is_always_shown: bool,
}

/// An `Option<Nanos>` in half the room.
#[derive(Clone, Copy)]
struct Time(Nanos);

impl Time {
    const NONE: Self = Self(Nanos::MAX);

    fn get(self) -> Option<Nanos> {
        Some(self.0).filter(|&time| time != Nanos::MAX)
    }
}

#[derive(Clone)]
struct Trouble {
    error: TeardownError,
    may_be_alive: bool,
    counted: bool,
}

impl Entry {
    /// Where the client sits in the value that was torn down.
    pub fn path(&self) -> &EntryPath {
        &self.path
    }

    /// The first thing that went wrong, or [`Status::Completed`].
    pub fn status(&self) -> Status {
        let first = self.failures().next();
        first.map_or(Status::Completed, |failure| failure.cause.status)
    }

    /// The step in which it first went wrong.
    pub fn step(&self) -> Option<Step> {
        self.error()?.step()
    }

    /// The first failure, with any later ones [`suppressed`](TeardownError::suppressed) in it in
    /// the order in which they happened. `None` only if the entry completed.
    pub fn error(&self) -> Option<&TeardownError> {
        self.trouble.as_ref().map(|trouble| &trouble.error)
    }

    /// Whether the client may still be alive: it ran out of time, or it declared a wait that failed
    /// or was skipped.
    pub fn was_incomplete(&self) -> bool {
        (self.trouble.as_ref()).is_some_and(|trouble| trouble.may_be_alive)
    }

    /// Whether it is in a field marked `best_effort`, whose failure does not make the exit code 1.
    pub fn is_best_effort(&self) -> bool {
        self.is_best_effort
    }

    /// The worker on which it first went wrong, or else the last that ran its steps, such as
    /// `teardown-3`. Look for that name in a thread dump. `None` if no worker had begun it.
    pub fn thread(&self) -> Option<&str> {
        match self.failures().next() {
            Some(failure) => failure.thread,
            None => self.worker.map(WorkerName::as_str),
        }
    }

    /// When the step began, counted from the start of the teardown. `None` if it had not.
    pub fn began(&self, step: Step) -> Option<Duration> {
        self.began_at(step).map(Duration::from_nanos)
    }

    /// When the step ended, counted from the start of the teardown. `None` if it was given up or
    /// never began.
    pub fn ended(&self, step: Step) -> Option<Duration> {
        self.ended[step as usize].get().map(Duration::from_nanos)
    }

    /// The time from the beginning of its first step to its last end or give-up. Zero if no worker
    /// had begun it.
    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(self.extent().map_or(0, |(start, end)| end - start))
    }

    /// Your line of code for the step that first went wrong, or else for the field: the attribute,
    /// or the call that took the closure. `None` for a value that is not a field and brings its own
    /// steps.
    pub fn location(&self) -> Option<&'static Location<'static>> {
        let of_step = self.failures().next().and_then(|failure| failure.location);
        of_step.or(self.location)
    }

    /// What it was doing shortly before it ran out of time, if that could be found out.
    pub fn stuck_at(&self) -> Option<&StuckAt> {
        self.failures().find_map(Failure::stuck_at)
    }
}

impl Entry {
    #[inline]
    pub(crate) fn new(
        path: EntryPath,
        location: Option<&'static Location<'static>>,
        is_always_shown: bool,
    ) -> Self {
        Self {
            path,
            began: [Time::NONE; 4],
            ended: [Time::NONE; 4],
            worker: None,
            location,
            trouble: None,
            is_best_effort: false,
            is_always_shown,
        }
    }

    pub(crate) fn is_shown(&self) -> bool {
        self.is_always_shown || self.trouble.is_some()
    }

    /// Takes it out of the report.
    pub(crate) fn withdraw(&mut self) {
        (self.is_always_shown, self.trouble) = (false, None);
    }

    /// Whether dropping it could run a client's code.
    pub(crate) fn has_client_error(&self) -> bool {
        self.failures()
            .any(|failure| failure.cause.source.is_some())
    }

    pub(crate) fn set_best_effort(&mut self, is_best_effort: bool) {
        self.is_best_effort = is_best_effort;
    }

    #[inline]
    pub(crate) fn begin(&mut self, step: Step, now: Nanos) {
        self.began[step as usize] = Time(now);
    }

    #[inline]
    pub(crate) fn end(&mut self, step: Step, now: Nanos) {
        self.ended[step as usize] = Time(now);
    }

    pub(crate) fn began_at(&self, step: Step) -> Option<Nanos> {
        self.began[step as usize].get()
    }

    pub(crate) fn set_worker(&mut self, worker: Option<&'static WorkerName>) {
        self.worker = worker;
    }

    pub(crate) fn worker(&self) -> Option<&'static WorkerName> {
        self.worker
    }

    pub(crate) fn fail(&mut self, error: TeardownError, may_be_alive: bool) {
        if let Some(trouble) = &mut self.trouble {
            trouble.error.suppress(error);
            trouble.may_be_alive |= may_be_alive;
        } else {
            self.trouble = Some(Box::new(Trouble {
                error,
                may_be_alive,
                counted: false,
            }));
        }
    }

    pub(crate) fn failures(&self) -> impl Iterator<Item = &Failure> {
        (self.error().into_iter())
            .flat_map(|first| iter::once(first).chain(first.suppressed()))
            .filter_map(TeardownError::failure)
    }

    /// Whether it ran out of time and has not raised a counter yet. From here on it has.
    pub(crate) fn take_count(&mut self) -> bool {
        let out_of_time = (self.failures()).any(|failure| failure.cause.status.is_out_of_time());
        let trouble = self.trouble.as_mut().filter(|_| out_of_time);
        trouble.is_some_and(|trouble| !std::mem::replace(&mut trouble.counted, true))
    }

    /// This entry under another path, in a teardown whose clock reads `shift` more.
    pub(crate) fn moved(&self, path: EntryPath, shift: i64) -> Self {
        let mut entry = self.clone();
        entry.path = path;
        for time in entry.began.iter_mut().chain(&mut entry.ended) {
            *time = time
                .get()
                .map_or(Time::NONE, |it| Time(it.saturating_add_signed(shift)));
        }
        if let (Some(trouble), Some(error)) = (&mut entry.trouble, self.error()) {
            let mut errors = error.flatten_at(&entry.path);
            if let Some(first) = errors.next() {
                trouble.error = first;
                errors.for_each(|later| trouble.error.suppress(later));
            }
        }
        entry
    }

    /// From the first step's beginning to the last end or give-up.
    pub(crate) fn extent(&self) -> Option<(Nanos, Nanos)> {
        let start = self.began.into_iter().filter_map(Time::get).min()?;
        let mut end = self
            .ended
            .map(Time::get)
            .into_iter()
            .fold(Some(start), Option::max);
        for failure in self.failures() {
            if failure.cause.status == Status::Abandoned {
                end = end.max(
                    self.began_at(failure.step)
                        .map(|began| began + failure.waited),
                );
            }
        }
        Some((start, end?))
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entry")
            .field("path", &self.path)
            .field("status", &self.status())
            .field("error", &self.error())
            .finish_non_exhaustive()
    }
}
