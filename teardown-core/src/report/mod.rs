//! What happened. Plain data, and its rendering.

mod counter;
mod entry;
pub(crate) mod error;
#[cfg(feature = "serde")]
mod json;
mod path;
mod table;

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use counter::Counter;
pub use entry::{Entry, Status, Step};
pub use error::{ErrorKind, Fatal, TeardownError};
pub use path::EntryPath;
pub(crate) use path::{Name, Segment};

use crate::foundation::escape::Escaped;
use crate::foundation::time::Nanos;

/// What a teardown did: one [`Entry`] for each client.
///
/// It never changes once made, and is cheap to clone. `Display` gives a table for a log; with the
/// `serde` feature it serializes.
///
/// ```
/// use teardown_core::{BoundedShutdown, BoundedTeardown, Group, Status};
///
/// let mut clients = Group::new();
/// clients.add("cache", BoundedShutdown::new("cache").shutdown(|| ()));
/// clients.add("queue", BoundedShutdown::new("queue").await_termination(|_| false));
///
/// let report = clients.start_teardown().close();
/// eprintln!("{report}");
/// assert_eq!(report.entry("cache").unwrap().status(), Status::Completed);
/// assert_eq!(report.entry("queue").unwrap().status(), Status::Incomplete);
/// assert!(report.into_result().is_err());
/// ```
#[derive(Clone)]
#[must_use = "a report says which clients did not finish; log it or call `into_result`"]
pub struct Report(Arc<Record>);

pub(crate) struct Record {
    pub(crate) name: Name,
    /// As the teardown kept them, so that making a report copies nothing.
    pub(crate) entries: Vec<Entry>,
    /// The entries that the report shows, in declaration order.
    pub(crate) shown: Vec<Range<usize>>,
    /// Those among them that did not complete.
    pub(crate) troubled: Vec<usize>,
    pub(crate) elapsed: Nanos,
    pub(crate) timeout: Nanos,
    pub(crate) interrupted: bool,
    pub(crate) by_path: OnceLock<HashMap<String, usize>>,
}

impl Report {
    pub(crate) fn new(record: Record) -> Self {
        Self(Arc::new(record))
    }

    /// The name of the value that was torn down.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Whether every entry completed.
    pub fn is_clean(&self) -> bool {
        self.0.troubled.is_empty()
    }

    /// Whether any client may still be alive; see [`Entry::was_incomplete`]. Check this before
    /// opening a replacement for one.
    pub fn was_incomplete(&self) -> bool {
        self.troubled().any(Entry::was_incomplete)
    }

    /// Whether an interruption made the teardown give something up.
    pub fn was_interrupted(&self) -> bool {
        self.0.interrupted
    }

    /// The time from the start until the last entry ended or was given up.
    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(self.0.elapsed)
    }

    /// Every entry, in declaration order.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &Entry> + Clone {
        self.indexes().map(|index| &self.0.entries[index])
    }

    /// The entry at a path such as `"brokers[0].producer"`; the first, if several share it.
    pub fn entry(&self, path: &str) -> Option<&Entry> {
        let by_path = self.0.by_path.get_or_init(|| {
            let path_of = |index: usize| (self.0.entries[index].path().to_string(), index);
            self.indexes().rev().map(path_of).collect()
        });
        let index = by_path.get(&Escaped(path).to_string())?;
        Some(&self.0.entries[*index])
    }

    /// `Ok` only for a clean report.
    ///
    /// # Errors
    ///
    /// The failure whose [`ErrorKind`](crate::ErrorKind) has the highest priority, the earlier
    /// entry's on a tie, with all the others suppressed in it.
    pub fn into_result(self) -> Result<(), TeardownError> {
        let interruption = self.0.interrupted.then(TeardownError::interruption);
        let failures = (self.troubled().filter_map(Entry::error))
            .flat_map(|error| error.flatten_at(error.path()));
        let worst = (interruption.into_iter().chain(failures)).fold(None, |previous, next| {
            Some(TeardownError::prioritize(next, previous))
        });
        worst.map_or(Ok(()), Err)
    }

    fn indexes(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        self.0.shown.iter().cloned().flatten()
    }

    fn troubled(&self) -> impl Iterator<Item = &Entry> {
        self.0.troubled.iter().map(|&index| &self.0.entries[index])
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Report")
            .field("name", &self.name())
            .field("elapsed", &self.elapsed())
            .field("interrupted", &self.was_interrupted())
            .field("entries", &self.entries().collect::<Vec<_>>())
            .finish()
    }
}
