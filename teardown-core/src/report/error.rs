//! A failure as an error that users can return.

use std::error::Error;
use std::sync::Arc;
use std::{fmt, iter, mem};

use super::cause::{chain, find};
use super::failure::Failure;
use super::path::EntryPath;
use super::status::{ErrorKind, Step};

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

// By hand, because thiserror cannot reach a source that lies behind an `Arc` and an `Option`.
impl Error for TeardownError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        let source = self.failure()?.cause.source.as_deref()?;
        Some(source.as_ref())
    }
}
