//! The entries while they are being written, and the counts that a report needs without reading them.

use std::mem;
use std::ops::Range;

use crate::engine::placed::PlacedClients;
use crate::engine::plan::description::Kind;
use crate::foundation::number_map::NumberMap;
use crate::report::{Entry, EntryList, EntryPath, TeardownError};
use crate::schedule::{ItemId, NodeId};
use crate::step::locations::SourceLocation;

/// Invariant: `list` has an entry for each item that has been laid out, until it is [taken](Self::take).
#[derive(Default)]
pub(crate) struct Entries {
    list: EntryList,
    /// The path and line of the fields that a give-up or the progress may have to name, by node.
    fields: Vec<(NodeId, EntryPath, Option<SourceLocation>)>,
    /// The items that will make a plan. Each counts as one entry until it has.
    unplanned: NumberMap<ItemId, ()>,
    shown: usize,
    shown_and_settled: usize,
    /// Clones are left out, since a value that runs out of time has entries of its own.
    unsettled: usize,
    unsettled_clients: usize,
    failed: usize,
    has_failed_client: bool,
    has_client_errors: bool,
    has_run_out_of_time: bool,
}

impl Entries {
    pub(crate) fn len(&self) -> usize {
        self.list.len()
    }

    pub(crate) fn add(&mut self, kind: &Kind, path: EntryPath, location: Option<SourceLocation>) {
        if let Kind::MakesPlan(_) = kind {
            self.unplanned.insert(self.len(), ());
        }
        let entry = Entry::new(path, location, matches!(kind, Kind::Clients));
        self.shown += usize::from(entry.is_shown());
        self.unsettled += usize::from(!matches!(kind, Kind::Clone));
        self.unsettled_clients += usize::from(matches!(kind, Kind::Clients));
        self.list.push(entry);
    }

    /// Adds one that another teardown made.
    pub(crate) fn add_ended(&mut self, entry: Entry) {
        (self.shown, self.shown_and_settled) = (self.shown + 1, self.shown_and_settled + 1);
        self.failed += usize::from(entry.error().is_some());
        self.has_client_errors |= entry.has_client_error();
        self.list.push(entry);
    }

    /// The items were added late, and are listed after `anchor`.
    pub(crate) fn list_after(&mut self, anchor: ItemId, items: Range<ItemId>) {
        self.unplanned.remove(&anchor);
        self.list.list_after(anchor, items);
    }

    /// What is listed under `listed` is also found under `other`.
    pub(crate) fn add_alias(&mut self, other: EntryPath, listed: EntryPath) {
        self.list.add_alias(other, listed);
    }

    pub(crate) fn add_field(
        &mut self,
        node: NodeId,
        path: EntryPath,
        location: Option<SourceLocation>,
    ) {
        self.fields.push((node, path, location));
    }

    pub(crate) fn field(&self, node: NodeId) -> Option<(EntryPath, Option<SourceLocation>)> {
        let at = self.fields.binary_search_by_key(&node, |field| field.0);
        let (_, path, location) = &self.fields[at.ok()?];
        Some((path.clone(), *location))
    }

    pub(crate) fn get(&self, item: ItemId) -> Option<&Entry> {
        self.list.get(item)
    }

    pub(crate) fn get_mut(&mut self, item: ItemId) -> Option<&mut Entry> {
        self.list.get_mut(item)
    }

    pub(crate) fn fail(
        &mut self,
        item: ItemId,
        of: &PlacedClients,
        error: TeardownError,
        may_be_alive: bool,
    ) {
        self.has_failed_client |=
            of.description.always_has_entries() && !of.conditions().is_best_effort;
        if let Some(failure) = error.failure() {
            self.has_client_errors |= failure.cause.source.is_some();
            self.has_run_out_of_time |= failure.cause.status.is_out_of_time();
        }
        self.change(item, |entry| entry.fail(error, may_be_alive));
    }

    /// Shows nothing for the item, whatever it has shown so far.
    pub(crate) fn withdraw(&mut self, item: ItemId) {
        self.change(item, Entry::withdraw);
    }

    /// The item's entry is final. Returns it if the report shows it.
    pub(crate) fn settle(&mut self, item: ItemId, kind: &Kind) -> Option<&mut Entry> {
        if let Kind::MakesPlan(_) = kind {
            self.unplanned.remove(&item);
        }
        self.unsettled -= usize::from(!matches!(kind, Kind::Clone));
        self.unsettled_clients -= usize::from(matches!(kind, Kind::Clients));
        let entry = self.list.get_mut(item).filter(|entry| entry.is_shown())?;
        self.shown_and_settled += 1;
        Some(entry)
    }

    /// How many have ended, and how many are known.
    pub(crate) fn counts(&self) -> (usize, usize) {
        (self.shown_and_settled, self.shown + self.unplanned.len())
    }

    /// For a teardown that has settled. An item that has not settled yet was given up with its node.
    pub(crate) fn are_all_completed(&self) -> bool {
        self.failed == 0 && self.unsettled == 0
    }

    /// Whether a client that has steps, and is not best-effort, has failed.
    pub(crate) fn has_failed_client(&self) -> bool {
        self.has_failed_client
    }

    pub(crate) fn has_unsettled_client(&self) -> bool {
        self.unsettled_clients > 0
    }

    pub(crate) fn has_client_errors(&self) -> bool {
        self.has_client_errors
    }

    pub(crate) fn has_run_out_of_time(&self) -> bool {
        self.has_run_out_of_time
    }

    /// Leaves the counts.
    pub(crate) fn take(&mut self) -> EntryList {
        (self.fields, self.unplanned) = Default::default();
        mem::take(&mut self.list)
    }

    fn change(&mut self, item: ItemId, change: impl FnOnce(&mut Entry)) {
        let Some(entry) = self.list.get_mut(item) else {
            return;
        };
        self.shown -= usize::from(entry.is_shown());
        self.failed -= usize::from(entry.error().is_some());
        change(entry);
        self.shown += usize::from(entry.is_shown());
        self.failed += usize::from(entry.error().is_some());
    }
}
