//! The shared values that a teardown has found.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::engine::placed::Site;
use crate::engine::record::{Part, Record};
use crate::foundation::number_map::NumberMap;
use crate::report::EntryPath;
use crate::schedule::{ItemId, NodeId, ValueId};

#[derive(Default)]
pub(crate) struct SharedValues {
    /// Numbered as the schedule numbers them.
    values: Vec<Value>,
    by_record: NumberMap<usize, ValueId>,
    /// The values that this teardown has closed, and whose records do not say so yet.
    unrecorded: VecDeque<Recording>,
}

pub(crate) struct Value {
    pub(crate) record: Arc<Record>,
    /// That of its first clone, where its entries are listed, with a scope of its own.
    pub(crate) site: Site,
    pub(crate) first_clone: ItemId,
    /// The path of its last clone, from that clone's turn on.
    pub(crate) closed_at: Option<EntryPath>,
    /// Whether this teardown has claimed its steps.
    pub(crate) is_claimed: bool,
}

/// How far the copying of a value's entries to its record has come.
pub(crate) struct Recording {
    pub(crate) value: ValueId,
    pub(crate) node: NodeId,
    /// How many of the node's items are done.
    pub(crate) items: usize,
    pub(crate) parts: Vec<Part>,
    pub(crate) has_client_errors: bool,
}

impl SharedValues {
    pub(crate) fn find(&self, record: &Record) -> Option<ValueId> {
        self.by_record.get(&record.id()).copied()
    }

    pub(crate) fn has_claimed(&self, record: &Record) -> bool {
        self.find(record)
            .is_some_and(|id| self.values[id].is_claimed)
    }

    pub(crate) fn add(&mut self, value: Value) {
        self.by_record.insert(value.record.id(), self.values.len());
        self.values.push(value);
    }

    pub(crate) fn get(&self, id: ValueId) -> &Value {
        &self.values[id]
    }

    pub(crate) fn get_mut(&mut self, id: ValueId) -> &mut Value {
        &mut self.values[id]
    }

    pub(crate) fn start_recording(&mut self, value: ValueId, node: NodeId) {
        self.unrecorded.push_back(Recording {
            value,
            node,
            items: 0,
            parts: Vec::new(),
            has_client_errors: false,
        });
    }

    /// The oldest, so that a value is recorded after those inside it.
    pub(crate) fn take_recording(&mut self) -> Option<Recording> {
        self.unrecorded.pop_front()
    }

    pub(crate) fn put_back(&mut self, unfinished: Recording) {
        self.unrecorded.push_front(unfinished);
    }

    pub(crate) fn has_unrecorded(&self) -> bool {
        !self.unrecorded.is_empty()
    }
}
