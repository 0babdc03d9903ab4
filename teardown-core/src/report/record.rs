//! The finished report.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::entry::Entry;
use super::entry_list::EntryList;
use super::error::TeardownError;
use super::path::Name;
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

struct Record {
    summary: Summary,
    entries: OnceLock<EntryList>,
    /// Has the teardown set `entries`. It may have a backlog of give-ups to write down first.
    catch_up: Box<dyn Fn() + Send + Sync>,
}

/// What is known without a visit to the entries.
pub(crate) struct Summary {
    pub(crate) name: Name,
    pub(crate) elapsed: Nanos,
    pub(crate) timeout: Nanos,
    pub(crate) timeout_source: Option<&'static str>,
    pub(crate) is_clean: bool,
    pub(crate) was_interrupted: bool,
    /// Whether dropping the report could run a client's code.
    pub(crate) has_client_errors: bool,
}

impl Report {
    pub(crate) fn new(summary: Summary, catch_up: impl Fn() + Send + Sync + 'static) -> Self {
        Self(Arc::new(Record {
            summary,
            entries: OnceLock::new(),
            catch_up: Box::new(catch_up),
        }))
    }

    pub(crate) fn set_entries(&self, entries: EntryList) {
        _ = self.0.entries.set(entries);
    }

    pub(crate) fn has_client_errors(&self) -> bool {
        self.0.summary.has_client_errors
    }

    /// The name of the value that was torn down.
    pub fn name(&self) -> &str {
        &self.0.summary.name
    }

    /// Whether every entry completed.
    pub fn is_clean(&self) -> bool {
        self.0.summary.is_clean
    }

    /// Whether any client may still be alive; see [`Entry::was_incomplete`]. Check this before
    /// opening a replacement for one.
    pub fn was_incomplete(&self) -> bool {
        self.troubled().any(Entry::was_incomplete)
    }

    /// Whether an interruption made the teardown give something up.
    pub fn was_interrupted(&self) -> bool {
        self.0.summary.was_interrupted
    }

    /// The time from the start until the last entry ended or was given up.
    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(self.0.summary.elapsed)
    }

    /// The budget that the teardown had, without the release grace.
    pub fn timeout(&self) -> Duration {
        Duration::from_nanos(self.0.summary.timeout)
    }

    /// Every entry, in declaration order. A shared value's are listed once, under the first of its paths.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &Entry> + Clone {
        self.list().shown()
    }

    /// The entry at a path such as `"brokers[0].producer"`; the first, if several share it. A shared
    /// value's entries are found under each of its paths.
    pub fn entry(&self, path: &str) -> Option<&Entry> {
        self.list().find(path)
    }

    /// `Ok` only for a clean report.
    ///
    /// # Errors
    ///
    /// The failure whose [`ErrorKind`](crate::ErrorKind) has the highest priority, the earlier
    /// entry's on a tie, with all the others suppressed in it.
    pub fn into_result(self) -> Result<(), TeardownError> {
        let interruption = self.was_interrupted().then(TeardownError::interruption);
        let failures = (self.troubled().filter_map(Entry::error))
            .flat_map(|error| error.flatten_at(error.path()));
        let worst = (interruption.into_iter().chain(failures)).fold(None, |previous, next| {
            Some(TeardownError::prioritize(next, previous))
        });
        worst.map_or(Ok(()), Err)
    }

    /// Where the timeout came from, if not from the value or its options.
    pub(crate) fn timeout_source(&self) -> Option<&'static str> {
        self.0.summary.timeout_source
    }

    /// Whether an entry that is not `best_effort` did not complete.
    #[cfg(feature = "lifecycle")]
    pub(crate) fn has_required_failure(&self) -> bool {
        self.troubled().any(|entry| !entry.is_best_effort())
    }

    fn list(&self) -> &EntryList {
        if self.0.entries.get().is_none() {
            (self.0.catch_up)();
        }
        self.0.entries.get_or_init(EntryList::default)
    }

    fn troubled(&self) -> impl Iterator<Item = &Entry> {
        let entries = (!self.is_clean()).then(|| self.entries());
        entries
            .into_iter()
            .flatten()
            .filter(|entry| entry.error().is_some())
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
