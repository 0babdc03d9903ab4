//! The entries while they are still being written, and their turning into a report.

use std::mem;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::layout::Lot;
use super::sparse::Sparse;
use crate::engine::plan::batch::Kind;
use crate::foundation::time::Nanos;
use crate::report::{Entry, Name, Record, Report, Status, TeardownError};
use crate::schedule::{ItemId, NodeId, ROOT, Schedule};

pub(crate) struct Ledger {
    name: Name,
    timeout: Nanos,
    /// By node.
    pub(crate) lots: Vec<Option<Arc<Lot>>>,
    /// By item, until the report takes them.
    entries: Vec<Entry>,
    /// Reports of other teardowns that stand in for a node, and how far their clocks are behind.
    adopted: Sparse<(Report, i64)>,
    has_trouble: bool,
    pub(crate) interrupted: bool,
    /// Whether dropping this could run a client's code.
    pub(crate) holds_foreign_values: bool,
    pub(crate) report: Option<Report>,
}

impl Ledger {
    pub(crate) fn new(name: Name, timeout: Nanos) -> Self {
        Self {
            name,
            timeout,
            lots: Vec::new(),
            entries: Vec::new(),
            adopted: Sparse::new(),
            has_trouble: false,
            interrupted: false,
            holds_foreign_values: false,
            report: None,
        }
    }

    pub(crate) fn open(&mut self, entries: impl Iterator<Item = Entry>) {
        if self.report.is_none() {
            self.entries.extend(entries);
        }
    }

    #[inline]
    pub(crate) fn entry(&mut self, item: ItemId) -> Option<&mut Entry> {
        self.entries.get_mut(item)
    }

    pub(crate) fn fail(&mut self, item: ItemId, error: TeardownError, may_be_alive: bool) {
        self.has_trouble = true;
        self.holds_foreign_values |= std::error::Error::source(&error).is_some();
        if let Some(entry) = self.entry(item) {
            entry.fail(error, may_be_alive);
        }
    }

    pub(crate) fn adopt(&mut self, node: NodeId, report: Report, shift: i64) {
        self.has_trouble |= !report.is_clean();
        self.holds_foreign_values |= !report.is_clean();
        *self.adopted.slot(node) = Some((report, shift));
    }

    /// Makes the report and raises the counters.
    pub(crate) fn close(&mut self, schedule: &Schedule) {
        let mut entries = mem::take(&mut self.entries);
        let mut shown: Vec<Range<usize>> = Vec::new();
        let mut troubled = Vec::new();
        let mut left = vec![ROOT];
        while let Some(node) = left.pop() {
            left.extend(schedule.children(node).rev());
            let Some(lot) = self.lots[node].as_ref().filter(|lot| lot.scope.reported) else {
                continue;
            };
            let own = schedule.items(node);
            let range = if let Some((report, shift)) = self.adopted.get(node) {
                let start = entries.len();
                let rebase = |entry: &Entry| entry.rebase(&lot.scope.path, *shift);
                entries.extend(report.entries().map(rebase));
                start..entries.len()
            } else if is_shown(
                lot,
                &entries[own.clone()],
                !schedule.children(node).is_empty(),
            ) {
                own
            } else {
                continue;
            };

            for index in range.clone().take_while(|_| self.has_trouble) {
                if entries[index].error().is_some() {
                    troubled.push(index);
                    if let Some(counter) = &lot.scope.counter {
                        entries[index].count(counter);
                    }
                }
            }
            match shown.last_mut() {
                Some(last) if last.end == range.start => last.end = range.end,
                _ => shown.push(range),
            }
        }
        self.report = Some(Report::new(Record {
            name: mem::take(&mut self.name),
            interrupted: self.interrupted && !troubled.is_empty(),
            entries,
            shown,
            troubled,
            elapsed: schedule.now(),
            timeout: self.timeout,
            by_path: OnceLock::new(),
        }));
    }
}

fn is_shown(lot: &Lot, entries: &[Entry], has_children: bool) -> bool {
    match (&lot.batch.kind, entries.first().map(Entry::status)) {
        (Kind::Clients, _) => true,
        (_, Some(Status::Completed)) => false,
        // It made its plan within the grace, and that plan's entries tell the rest.
        (Kind::Deferred { .. }, Some(Status::NotStarted)) => !has_children,
        _ => true,
    }
}
