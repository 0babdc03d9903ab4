use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// A count of the entries that ran out of time, for export as a metric.
///
/// It is raised before [`Teardown::close`](crate::Teardown::close) returns, once for each entry
/// whose wait said no, or of which a part was given up or not begun. Where several are set around
/// an entry, only the innermost is raised. Two counters are equal if they raise the same atomic.
///
/// ```
/// use std::sync::atomic::{AtomicU64, Ordering};
/// use teardown_core::{BoundedShutdown, BoundedTeardown};
///
/// static STRAGGLERS: AtomicU64 = AtomicU64::new(0);
///
/// let client = BoundedShutdown::new("client").await_termination(|_| false);
/// let report = client.counter(&STRAGGLERS).start_teardown().close();
/// assert!(report.was_incomplete());
/// assert_eq!(STRAGGLERS.load(Ordering::Relaxed), 1);
/// ```
#[derive(Debug, Clone)]
pub struct Counter(Storage);

#[derive(Debug, Clone)]
enum Storage {
    Static(&'static AtomicU64),
    Shared(Arc<AtomicU64>),
}

impl Counter {
    /// The current count.
    pub fn get(&self) -> u64 {
        // Relaxed: the count guards no other data.
        self.atomic().load(Ordering::Relaxed)
    }

    pub(crate) fn raise(&self, entries: usize) {
        // Relaxed: the lock that hands over the report also publishes the count.
        self.atomic().fetch_add(entries as u64, Ordering::Relaxed);
    }

    fn atomic(&self) -> &AtomicU64 {
        match &self.0 {
            Storage::Static(atomic) => atomic,
            Storage::Shared(atomic) => atomic,
        }
    }
}

impl From<&'static AtomicU64> for Counter {
    fn from(atomic: &'static AtomicU64) -> Self {
        Self(Storage::Static(atomic))
    }
}

impl From<Arc<AtomicU64>> for Counter {
    fn from(atomic: Arc<AtomicU64>) -> Self {
        Self(Storage::Shared(atomic))
    }
}

impl From<&Arc<AtomicU64>> for Counter {
    fn from(atomic: &Arc<AtomicU64>) -> Self {
        Arc::clone(atomic).into()
    }
}

impl PartialEq for Counter {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.atomic(), other.atomic())
    }
}

impl Eq for Counter {}
