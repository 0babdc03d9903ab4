//! The words in which a report says what happened, and to which step.

use std::fmt;

/// How an entry ended: the first thing that went wrong for it, if anything did.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// Every step and the drop ended in time, with no error.
    Completed,
    /// A step gave an error.
    Failed,
    /// A step or the drop panicked.
    Panicked,
    /// Its wait answered that the client had not terminated.
    Incomplete,
    /// It was given up with a step or the drop still under way.
    Abandoned,
    /// No worker had begun it when its time ran out. It still runs later.
    NotStarted,
}

impl Status {
    pub(crate) fn is_out_of_time(self) -> bool {
        matches!(self, Self::Incomplete | Self::Abandoned | Self::NotStarted)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Panicked => "panicked",
            Self::Incomplete => "incomplete",
            Self::Abandoned => "abandoned",
            Self::NotStarted => "not started",
        })
    }
}

/// A part of one client's teardown. The variants are listed in the order in which they run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Step {
    /// Tells the client to stop.
    Shutdown,
    /// Waits for it to stop.
    AwaitTermination,
    /// The forcible part, which always runs. A `handle` expression is reported as part of it.
    Release,
    /// The client's `Drop`.
    Drop,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Shutdown => "shutdown",
            Self::AwaitTermination => "await_termination",
            Self::Release => "release",
            Self::Drop => "drop",
        })
    }
}

/// What kind of failure a [`TeardownError`](crate::TeardownError) is. The variants are listed by priority, highest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A step's error had a [`Fatal`](crate::Fatal) or an out-of-memory error anywhere in its chain.
    Fatal,
    /// The teardown was interrupted, and gave something up because of it.
    Interrupted,
    /// A step or a drop panicked.
    Panicked,
    /// A step gave an error.
    Failed,
    /// An entry ran out of time.
    Incomplete,
}

impl ErrorKind {
    pub(super) fn outranks(self, other: Self) -> bool {
        (self as u8) < (other as u8)
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Fatal => "fatal",
            Self::Interrupted => "interrupted",
            Self::Panicked => "panicked",
            Self::Failed => "failed",
            Self::Incomplete => "incomplete",
        })
    }
}
