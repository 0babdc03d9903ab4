//! The entries while they are still being written, and their turning into a report.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use super::placed_batch::{PlacedBatch, Scope};
use crate::foundation::number_map::NumberMap;
use crate::report::{Entries, Entry, EntryPath, Status, TeardownError};
use crate::schedule::{ItemId, NodeId, ROOT, Schedule};
use crate::step::locations::SourceLocation;

/// Invariant: until [`take_entries`](Self::take_entries), `batches` has a place for each node of the
/// schedule and `entries` one for each item.
#[derive(Default)]
pub(crate) struct ReportBuilder {
    batches: Vec<Option<Arc<PlacedBatch>>>,
    entries: Vec<Entry>,
    /// The path and line of the fields that a give-up or the progress may have to name, in the
    /// order of their nodes.
    fields: Vec<(NodeId, (EntryPath, Option<SourceLocation>))>,
    /// Entries from elsewhere that stand in for a node's own.
    included: NumberMap<NodeId, Vec<Entry>>,
    /// By node, as far as the last that has one.
    has_failure: Vec<bool>,
    /// From [`close`](Self::close) on: the entries to show, and those that were counted unseen.
    shown: Vec<Range<usize>>,
    counted: Vec<Range<usize>>,
}

impl ReportBuilder {
    pub(super) fn add_parent(&mut self) {
        self.batches.push(None);
    }

    pub(super) fn add_batch(&mut self, batch: Arc<PlacedBatch>) {
        let entry = |item| {
            let mut entry = Entry::new(batch.path(item), batch.scope.location);
            entry.set_best_effort(batch.scope.is_best_effort);
            entry
        };
        self.entries.extend(batch.items().map(entry));
        self.batches.push(Some(batch));
    }

    pub(super) fn note_field(&mut self, node: NodeId, scope: &Scope) {
        debug_assert!(self.fields.last().is_none_or(|last| last.0 < node));
        self.fields
            .push((node, (scope.path.clone(), scope.location)));
    }

    pub(super) fn field(&self, node: NodeId) -> Option<&(EntryPath, Option<SourceLocation>)> {
        let at = self.fields.binary_search_by_key(&node, |field| field.0);
        Some(&self.fields[at.ok()?].1)
    }

    #[inline]
    pub(super) fn batch(&self, node: NodeId) -> Option<&Arc<PlacedBatch>> {
        self.batches.get(node)?.as_ref()
    }

    pub(super) fn batches(&self) -> impl Iterator<Item = (NodeId, &Arc<PlacedBatch>)> {
        let batches = self.batches.iter().enumerate();
        batches.filter_map(|(node, batch)| Some((node, batch.as_ref()?)))
    }

    pub(super) fn entry(&self, item: ItemId) -> Option<&Entry> {
        self.entries.get(item)
    }

    #[inline]
    pub(super) fn entry_mut(&mut self, item: ItemId) -> Option<&mut Entry> {
        self.entries.get_mut(item)
    }

    pub(super) fn fail(
        &mut self,
        node: NodeId,
        item: ItemId,
        error: TeardownError,
        may_be_alive: bool,
    ) {
        if node >= self.has_failure.len() {
            self.has_failure.resize(node + 1, false);
        }
        self.has_failure[node] = true;
        if let Some(entry) = self.entry_mut(item) {
            entry.fail(error, may_be_alive);
        }
    }

    /// Returns the entries that these replace.
    pub(super) fn include(&mut self, node: NodeId, entries: Vec<Entry>) -> Option<Vec<Entry>> {
        self.included.insert(node, entries)
    }

    /// What the report shows for the node itself, as things stand.
    pub(super) fn entries_of(&self, node: NodeId, schedule: &Schedule) -> &[Entry] {
        match self.included.get(&node) {
            Some(included) => included,
            None if self.shows_own_entries(node, schedule) => &self.entries[schedule.items(node)],
            None => &[],
        }
    }

    /// What the report shows for an item that has settled.
    pub(super) fn entries_of_item(&self, item: ItemId, schedule: &Schedule) -> &[Entry] {
        let node = schedule.node_of(item);
        match schedule.items(node).len() {
            1 => self.entries_of(node, schedule),
            _ => &self.entries[item..=item],
        }
    }

    fn shows_own_entries(&self, node: NodeId, schedule: &Schedule) -> bool {
        let Some(placed) = self.batch(node) else {
            return false;
        };
        placed.batch.kind.always_has_entries()
            || match self.entries[placed.first_item].status() {
                Status::Completed => false,
                // It made its plan within the grace, and that plan's entries tell the rest.
                Status::NotStarted => schedule.children(node).next().is_none(),
                _ => true,
            }
    }

    /// Settles which entries are shown, and raises the counters. It visits no item of a collection,
    /// since those may not have caught up yet. Returns how many there are, and whether all completed.
    pub(super) fn close(&mut self, schedule: &Schedule, raises_counters: bool) -> (usize, bool) {
        let (mut total, mut is_clean) = (0, true);
        for node in declaration_order(ROOT, schedule) {
            let range = if let Some(included) = self.included.remove(&node) {
                let start = self.entries.len();
                self.entries.extend(included);
                start..self.entries.len()
            } else if self.shows_own_entries(node, schedule) {
                schedule.items(node)
            } else {
                continue;
            };

            let counter = self.batches[node]
                .as_ref()
                .and_then(|it| it.scope.counter.as_ref());
            let counter = counter.filter(|_| raises_counters);
            if schedule.items(node).len() > 1 {
                let out_of_time = schedule.items_out_of_time(node);
                is_clean &= out_of_time == 0 && self.has_failure.get(node) != Some(&true);
                if let Some(counter) = counter.filter(|_| out_of_time > 0) {
                    counter.raise(out_of_time);
                    self.counted.push(range.clone());
                }
            } else {
                for entry in &mut self.entries[range.clone()] {
                    is_clean &= entry.error().is_none();
                    if let Some(counter) = counter.filter(|_| entry.take_count()) {
                        counter.raise(1);
                    }
                }
            }
            total += range.len();
            match self.shown.last_mut() {
                Some(last) if last.end == range.start => last.end = range.end,
                _ => self.shown.push(range),
            }
        }
        (total, is_clean)
    }

    /// The report's entries. The builder must be closed, and every item must have caught up.
    pub(super) fn take_entries(&mut self) -> Entries {
        for index in self.counted.drain(..).flatten() {
            self.entries[index].take_count();
        }
        Entries::new(mem::take(&mut self.entries), mem::take(&mut self.shown))
    }
}

/// The node and all that are in it.
pub(super) fn declaration_order(top: NodeId, schedule: &Schedule) -> impl Iterator<Item = NodeId> {
    let mut left = vec![top];
    std::iter::from_fn(move || {
        let node = left.pop()?;
        left.extend(schedule.children(node).rev());
        Some(node)
    })
}
