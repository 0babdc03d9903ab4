use std::error::Error;
use std::sync::Arc;
use std::{fmt, io, iter, mem};

use crate::foundation::escape::Escaped;
use crate::foundation::time::{Nanos, Rounded};
use crate::foundation::unwind::Panic;
use crate::report::{EntryPath, Status, Step};
use crate::step::outcome::BoxError;

/// A client's error, held so that anyhow's and eyre's keep their content's type.
pub(crate) type Source = Box<dyn AsRef<dyn Error + Send + Sync> + Send + Sync>;

/// What kind of failure a [`TeardownError`] is. The variants are listed by priority, highest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A step's error had a [`Fatal`] or an out-of-memory error anywhere in its chain.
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
    fn outranks(self, other: Self) -> bool {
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

/// One failure of a teardown, with any that it takes priority over.
///
/// It is shown on one line, with control characters escaped. [`source`](Error::source) is the
/// step's own error, if it gave one.
///
/// ```
/// use std::io;
/// use teardown_core::{BoundedShutdown, BoundedTeardown, ErrorKind};
///
/// let journal = BoundedShutdown::new("journal")
///     .shutdown(|| Err::<(), _>(io::Error::from(io::ErrorKind::StorageFull)));
/// let error = journal.start_teardown().close().into_result().unwrap_err();
///
/// assert_eq!(error.kind(), ErrorKind::Failed);
/// assert_eq!(error.path(), "journal");
/// assert_eq!(error.downcast_ref::<io::Error>().unwrap().kind(), io::ErrorKind::StorageFull);
/// ```
#[derive(Clone)]
pub struct TeardownError {
    path: EntryPath,
    /// `None` for an interruption.
    failure: Option<Arc<Failure>>,
    suppressed: Vec<TeardownError>,
}

/// Something that went wrong for an entry, and where.
pub(crate) struct Failure {
    pub(crate) cause: Cause,
    pub(crate) step: Step,
    /// How long the step had been running, or waiting for a worker.
    pub(crate) waited: Nanos,
    pub(crate) thread: Option<&'static str>,
}

pub(crate) struct Cause {
    pub(crate) status: Status,
    pub(crate) fatal: bool,
    pub(crate) detail: String,
    pub(crate) source: Option<Source>,
}

impl Cause {
    pub(crate) fn new(status: Status, detail: impl Into<String>) -> Self {
        Self {
            status,
            fatal: false,
            detail: detail.into(),
            source: None,
        }
    }

    pub(crate) fn kind(&self) -> ErrorKind {
        match self.status {
            _ if self.fatal => ErrorKind::Fatal,
            Status::Panicked => ErrorKind::Panicked,
            Status::Failed => ErrorKind::Failed,
            _ => ErrorKind::Incomplete,
        }
    }
}

impl From<Panic> for Cause {
    fn from(panic: Panic) -> Self {
        Self::new(Status::Panicked, panic.0)
    }
}

impl TeardownError {
    pub(crate) fn new(path: EntryPath, failure: Failure) -> Self {
        Self {
            path,
            failure: Some(Arc::new(failure)),
            suppressed: Vec::new(),
        }
    }

    pub(crate) fn interruption() -> Self {
        Self {
            path: EntryPath::root(""),
            failure: None,
            suppressed: Vec::new(),
        }
    }

    /// The kind of failure, which decides its priority.
    pub fn kind(&self) -> ErrorKind {
        (self.failure()).map_or(ErrorKind::Interrupted, |failure| failure.cause.kind())
    }

    /// The entry that failed. Empty for an interruption.
    pub fn path(&self) -> &EntryPath {
        &self.path
    }

    /// The step that failed. `None` for an interruption.
    pub fn step(&self) -> Option<Step> {
        self.failure().map(|failure| failure.step)
    }

    /// The first `E` in the step's error and its sources, looking inside a `Box`, an `Arc` and an
    /// `io::Error` too. Suppressed errors are not searched.
    pub fn downcast_ref<E: Error + 'static>(&self) -> Option<&E> {
        chain(self.source()?).find_map(find)
    }

    /// The other failures that this one stands for. They have no suppressed errors of their own.
    pub fn suppressed(&self) -> &[TeardownError] {
        &self.suppressed
    }

    /// The more serious of two errors, with the other and all that it held suppressed in it.
    /// On a tie, `previous` stays in front.
    pub fn prioritize(next: Self, previous: Option<Self>) -> Self {
        let Some(previous) = previous else {
            return next;
        };
        let (mut winner, loser) = if next.kind().outranks(previous.kind()) {
            (next, previous)
        } else {
            (previous, next)
        };
        winner.suppress(loser);
        winner
    }

    pub(crate) fn suppress(&mut self, mut other: Self) {
        let held = mem::take(&mut other.suppressed);
        self.suppressed.push(other);
        self.suppressed.extend(held);
    }

    /// This error and each one suppressed in it, on their own, under the given path.
    pub(crate) fn flatten_at(&self, path: &EntryPath) -> impl Iterator<Item = Self> {
        iter::once(self).chain(&self.suppressed).map(|error| Self {
            path: path.clone(),
            failure: error.failure.clone(),
            suppressed: Vec::new(),
        })
    }

    pub(crate) fn failure(&self) -> Option<&Failure> {
        self.failure.as_deref()
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (step, waited) = (self.step, Rounded(self.waited));
        match self.cause.status {
            Status::Panicked => write!(f, "{step} panicked")?,
            Status::Incomplete => write!(f, "{step} ran out of time after {waited}")?,
            Status::Abandoned => write!(f, "{step} was given up after {waited}")?,
            Status::NotStarted => write!(f, "{step} had not begun when its time ran out")?,
            Status::Failed | Status::Completed => write!(f, "{step} failed")?,
        }
        if let (Status::Abandoned, Some(thread)) = (self.cause.status, self.thread) {
            write!(f, " on {thread}")?;
        }
        match self.cause.detail.as_str() {
            "" => Ok(()),
            detail => write!(f, ": {}", Escaped(detail)),
        }
    }
}

impl fmt::Display for TeardownError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.failure() {
            Some(failure) => write!(f, "{}: {failure}", self.path)?,
            None => f.write_str("the teardown was interrupted")?,
        }
        match self.suppressed.len() {
            0 => Ok(()),
            more => write!(f, " (and {more} more)"),
        }
    }
}

impl fmt::Debug for TeardownError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("TeardownError");
        fields.field("kind", &self.kind());
        if let Some(failure) = self.failure() {
            fields.field("path", &self.path);
            fields.field("message", &failure.to_string());
        }
        if !self.suppressed.is_empty() {
            fields.field("suppressed", &self.suppressed);
        }
        fields.finish()
    }
}

impl Error for TeardownError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        let source = self.failure()?.cause.source.as_deref()?;
        Some(source.as_ref())
    }
}

/// Marks an error as one that the process should not outlive.
///
/// Found anywhere in a step's error, it gives that failure [`ErrorKind::Fatal`], the highest
/// priority.
///
/// ```
/// use teardown_core::{BoundedShutdown, BoundedTeardown, ErrorKind, Fatal};
///
/// let store = BoundedShutdown::new("store").shutdown(|| Err::<(), _>(Fatal::new("corrupt log")));
/// let error = store.start_teardown().close().into_result().unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Fatal);
/// ```
#[derive(Debug)]
pub struct Fatal(BoxError);

impl Fatal {
    /// Wraps the error, which becomes this one's source.
    pub fn new(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(error.into())
    }
}

impl fmt::Display for Fatal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("fatal error")
    }
}

impl Error for Fatal {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&*self.0)
    }
}

/// The error and all beneath it, including those that `source` skips.
pub(crate) fn chain<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    // A chain can be a cycle.
    const LONGEST: usize = 1024;
    iter::successors(Some(error), |&error| {
        if let Some(inner) = find::<io::Error>(error).and_then(io::Error::get_ref) {
            Some(inner)
        } else if let Some(shared) = error.downcast_ref::<Arc<dyn Error + Send + Sync>>() {
            Some(&**shared)
        } else {
            error.source()
        }
    })
    .take(LONGEST)
}

/// This one link of a chain as an `E`.
pub(crate) fn find<'a, E: Error + 'static>(error: &'a (dyn Error + 'static)) -> Option<&'a E> {
    (error.downcast_ref::<E>())
        .or_else(|| error.downcast_ref::<Box<E>>().map(|boxed| &**boxed))
        .or_else(|| error.downcast_ref::<Arc<E>>().map(|shared| &**shared))
}
