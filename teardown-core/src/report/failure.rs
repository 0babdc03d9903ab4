//! One thing that went wrong for an entry, and the sentence that says so.

use std::error::Error;
use std::fmt;
use std::hash::Hash;
use std::panic::Location;

use super::cause::Cause;
use super::path::EntryPath;
use super::status::{Status, Step};
use super::stuck_at::StuckAt;
use crate::foundation::await_chain::AwaitChain;
use crate::foundation::escape::Escaped;
use crate::foundation::time::{Nanos, Rounded};

pub(crate) struct Failure {
    pub(crate) cause: Cause,
    pub(crate) step: Step,
    /// How long the step had been running, or waiting for a worker.
    pub(crate) waited: Nanos,
    pub(crate) thread: Option<&'static str>,
    pub(crate) waited_in: WaitedIn,
    pub(crate) location: Option<&'static Location<'static>>,
    pub(crate) detail: Option<Box<GiveUpDetail>>,
}

/// Where to look for a step that was given up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WaitedIn {
    /// On its worker's stack.
    Worker,
    /// It was pending, and its worker had gone on to other things.
    Await,
    /// In a thread, a task or a process that it was waiting for.
    Client,
}

/// What else may be known of a step that ran out of time.
pub(crate) struct GiveUpDetail {
    pub(crate) early: Option<EarlyGiveUp>,
    pub(crate) stuck_at: Option<StuckAt>,
}

/// Why a step had less time than the whole teardown.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum EarlyGiveUp {
    /// That much was kept for the field at that path and those after it.
    Reserve(Nanos, EntryPath),
    /// The field, or a struct around it, has that timeout of its own.
    Timeout(Nanos),
}

/// Marks an `Incomplete` step that has ended, as opposed to one that ran out of time.
#[derive(Debug, thiserror::Error)]
#[error("work was left undone")]
struct WorkLeftUndone;

impl Failure {
    /// The cause for a step that saw work end before it was finished.
    pub(crate) fn work_left_undone(detail: String) -> Cause {
        let marker: Box<dyn Error + Send + Sync> = Box::new(WorkLeftUndone);
        Cause {
            source: Some(Box::new(marker)),
            ..Cause::new(Status::Incomplete, detail)
        }
    }

    fn left_work_undone(&self) -> bool {
        let source = self.cause.source.as_deref();
        // A release does not wait, so it is `Incomplete` only for the work that it aborted.
        self.step == Step::Release || source.is_some_and(|it| it.as_ref().is::<WorkLeftUndone>())
    }

    pub(crate) fn stuck_at(&self) -> Option<&StuckAt> {
        self.detail.as_ref()?.stuck_at.as_ref()
    }

    /// What two failures must have in common to be told as one: all but their times and threads.
    pub(super) fn likeness(&self, has_await_chains: bool) -> impl Eq + Hash + use<'_> {
        let stuck_at = self.stuck_at();
        let chain = stuck_at.filter(|_| has_await_chains);
        (
            (self.location, self.step, self.cause.status),
            (&self.cause.detail, stuck_at.and_then(StuckAt::description)),
            chain.map(StuckAt::await_chain),
            self.early(),
        )
    }

    pub(super) fn early(&self) -> Option<&EarlyGiveUp> {
        self.detail.as_ref()?.early.as_ref()
    }

    /// The sentence, with the user's line before it. A log has a field for that.
    pub(crate) fn in_table(&self) -> impl fmt::Display {
        InTable(self)
    }
}

struct InTable<'a>(&'a Failure);

impl fmt::Display for InTable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let failure = self.0;
        if let Some(location) = failure.location {
            write!(f, "{}:{}: ", Escaped(location.file()), location.line())?;
        }
        write!(f, "{failure}")?;
        let says_nothing = failure.stuck_at().is_none() && failure.cause.detail.is_empty();
        if failure.waited_in == WaitedIn::Await && says_nothing && !AwaitChain::IS_ENABLED {
            f.write_str(", in an await (the feature `await-trace` says which)")?;
        }
        Ok(())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (step, waited, status) = (self.step, Rounded(self.waited), self.cause.status);
        match status {
            Status::Panicked => write!(f, "{step} panicked")?,
            Status::Incomplete if self.left_work_undone() => write!(f, "{step} left work undone")?,
            Status::Incomplete => write!(f, "{step} ran out of time after {waited}")?,
            Status::Abandoned => write!(f, "{step} was given up after {waited}")?,
            Status::NotStarted => write!(f, "{step} had not begun when its time ran out")?,
            Status::Failed | Status::Completed => write!(f, "{step} failed")?,
        }
        let early = self.early();
        match early {
            Some(EarlyGiveUp::Reserve(kept, path)) => {
                write!(f, ", to keep {} for {path}", Rounded(*kept))?;
            }
            Some(EarlyGiveUp::Timeout(own)) => {
                write!(f, ", under its own timeout of {}", Rounded(*own))?
            }
            None => {}
        }
        let description = self.stuck_at().and_then(StuckAt::description);
        if let Some(description) = description {
            write!(f, ", {}", Escaped(description))?;
        }
        if let (Status::Abandoned, WaitedIn::Worker, Some(thread)) =
            (status, self.waited_in, self.thread)
        {
            let comma = if early.is_some() || description.is_some() {
                ","
            } else {
                ""
            };
            write!(f, "{comma} on {thread}")?;
        }
        match self.cause.detail.as_str() {
            "" => Ok(()),
            detail => write!(f, ": {}", Escaped(detail)),
        }
    }
}
