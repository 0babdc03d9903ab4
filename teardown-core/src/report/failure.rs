//! One thing that went wrong for an entry, and the sentence that says so.

use std::fmt;
use std::panic::Location;

use super::cause::Cause;
use super::path::EntryPath;
use super::status::{Status, Step};
use super::stuck_at::StuckAt;
use crate::foundation::escape::Escaped;
use crate::foundation::time::{Nanos, Rounded};

pub(crate) struct Failure {
    pub(crate) cause: Cause,
    pub(crate) step: Step,
    /// How long the step had been running, or waiting for a worker.
    pub(crate) waited: Nanos,
    pub(crate) thread: Option<&'static str>,
    pub(crate) location: Option<&'static Location<'static>>,
    pub(crate) detail: Option<Box<GiveUpDetail>>,
}

/// What else may be known of a step that ran out of time.
pub(crate) struct GiveUpDetail {
    pub(crate) early: Option<EarlyGiveUp>,
    pub(crate) stuck_at: Option<StuckAt>,
}

/// Why a step had less time than the whole teardown.
pub(crate) enum EarlyGiveUp {
    /// That much was kept for the field at that path and those after it.
    Reserve(Nanos, EntryPath),
    /// The field, or a struct around it, has that timeout of its own.
    Timeout(Nanos),
}

impl Failure {
    pub(crate) fn stuck_at(&self) -> Option<&StuckAt> {
        self.detail.as_ref()?.stuck_at.as_ref()
    }

    /// The sentence with the user's line in it. A log has a field for that.
    pub(crate) fn in_table(&self) -> impl fmt::Display {
        Sentence(self, self.location)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Sentence(self, None).fmt(f)
    }
}

struct Sentence<'a>(&'a Failure, Option<&'static Location<'static>>);

impl fmt::Display for Sentence<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(failure, location) = *self;
        let (step, waited, status) = (failure.step, Rounded(failure.waited), failure.cause.status);
        match status {
            Status::Panicked => write!(f, "{step} panicked")?,
            Status::Incomplete => write!(f, "{step} ran out of time after {waited}")?,
            Status::Abandoned => write!(f, "{step} was given up after {waited}")?,
            Status::NotStarted => write!(f, "{step} had not begun when its time ran out")?,
            Status::Failed | Status::Completed => write!(f, "{step} failed")?,
        }
        let early = failure.detail.as_ref().and_then(|it| it.early.as_ref());
        match early {
            Some(EarlyGiveUp::Reserve(kept, path)) => {
                write!(f, ", to keep {} for {path}", Rounded(*kept))?;
            }
            Some(EarlyGiveUp::Timeout(own)) => {
                write!(f, ", under its own timeout of {}", Rounded(*own))?
            }
            None => {}
        }
        let description = failure.stuck_at().and_then(StuckAt::description);
        if let Some(description) = description {
            write!(f, ", {}", Escaped(description))?;
        }
        let thread = failure.thread.filter(|_| status == Status::Abandoned);
        if (early.is_some() || description.is_some()) && (location.is_some() || thread.is_some()) {
            f.write_str(",")?;
        }
        if let Some(location) = location {
            write!(f, " at {}:{}", Escaped(location.file()), location.line())?;
        }
        if let Some(thread) = thread {
            write!(f, " on {thread}")?;
        }
        match failure.cause.detail.as_str() {
            "" => Ok(()),
            detail => write!(f, ": {}", Escaped(detail)),
        }
    }
}
