//! The last clone closes: a shared value's node becomes a child of the clone whose turn comes last,
//! and so gets that clone's window. The earlier clones wait for it to settle.

use super::node::{NodeId, NodeSpec, Phase, ROOT, Role};
use super::shared::{CloneId, LastEnd, Moment, SharedClone, SharedValue, ValueId};
use super::state::{Effect, Schedule, Transition, Unvisited};
use crate::foundation::time::Nanos;

impl Schedule {
    /// The number that the next shared value gets.
    pub(crate) fn next_value(&self) -> ValueId {
        self.values.len()
    }

    /// Adds a clone of a value that is known, or of the [next](Self::next_value).
    pub(crate) fn add_clone(
        &mut self,
        parent: NodeId,
        value: ValueId,
        timeout_of_value: Option<Nanos>,
    ) -> NodeId {
        let clone = self.clones.len();
        let node = self.add_node(Some(parent), &NodeSpec::new(Role::Clone(clone as u32), 1));
        if value == self.next_value() {
            let node = self.add_node(None, &NodeSpec::new(Role::Value(value as u32), 0));
            self.values.push(SharedValue {
                node,
                content: node,
                clones: Vec::new(),
                awaited_clones: 0,
                began: None,
                ended: None,
            });
        }
        let shared = &mut self.values[value];
        shared.clones.push(clone);
        shared.awaited_clones += 1;
        self.clones.push(SharedClone {
            node,
            value,
            timeout_of_value,
            is_found_late: shared.began.is_some(),
            only_lets_go: false,
        });
        let mut next = Some(node);
        while let Some(holder) = next.filter(|&id| !self.nodes[id].has_clones) {
            self.nodes[holder].has_clones = true;
            next = self.nodes[holder].parent.get();
        }
        node
    }

    pub(crate) fn value_node(&self, value: ValueId) -> NodeId {
        self.values[value].node
    }

    /// The child of the [value's node](Self::value_node) that holds its steps.
    pub(crate) fn content(&self, value: ValueId) -> NodeId {
        self.values[value].content
    }

    /// Names the value's content, and holds it until [`Effect::ValueTurn`] is answered.
    pub(crate) fn set_content(&mut self, value: ValueId, content: NodeId) {
        self.values[value].content = content;
        self.hold(content);
    }

    /// Ends the hold on the value's content.
    pub(crate) fn run_content(&mut self, value: ValueId) {
        self.end_one_wait(self.content(value));
        self.make_due_transitions();
    }

    /// Another teardown runs the value's steps. The content stays held.
    pub(crate) fn skip_content(&mut self, value: ValueId) {
        let content = self.content(value);
        self.nodes[content].is_skipped = true;
    }

    /// The value that the node waits for, if it is a clone.
    pub(crate) fn value_of_clone(&self, id: NodeId) -> Option<ValueId> {
        match self.nodes[id].role {
            Role::Clone(clone) => Some(self.clones[clone as usize].value),
            _ => None,
        }
    }

    /// Call it once a plan's nodes and waits have all been added.
    pub(crate) fn search_new_clones(&mut self) {
        if self.unsearched_clones.end < self.clones.len() {
            self.unsearched_clones.end = self.clones.len();
            self.at(self.next_search, Transition::SearchForCycles);
        }
    }

    pub(super) fn take_turn(&mut self, id: CloneId) {
        let SharedClone { node, value, .. } = self.clones[id];
        let (item, last_end_before) = (self.items(node).start, self.nodes[node].last_end_before);
        let shared = &mut self.values[value];
        shared.awaited_clones -= 1;
        let is_last = shared.began.is_none() && shared.awaited_clones == 0;
        if shared.began.is_none() {
            (self.nodes[shared.node].last_end_before).merge(last_end_before);
            self.effects.push_back(Effect::CloneTurn { item, is_last });
        }
        if is_last {
            self.begin_value(id);
        }
        if is_last || self.clones[id].only_lets_go || self.values[value].ended.is_some() {
            self.end_wait(id);
        }
    }

    fn begin_value(&mut self, last: CloneId) {
        let clone = &self.clones[last];
        let (parent, shared) = (clone.node, &mut self.values[clone.value]);
        self.values_begun += 1;
        shared.began = Some(self.values_begun);

        // The timeout moves up to the value's node, where it also bounds a wait for another teardown.
        let (node, content) = (shared.node, &mut self.nodes[shared.content]);
        let own = (content.extra.as_mut()).and_then(|extra| extra.timing.timeout.take());
        if let Some(timeout) = clone.timeout_of_value.or(own) {
            self.nodes[node].extra_mut().timing.timeout = Some(timeout);
        }
        self.attach(node, parent);
    }

    /// Does nothing for a clone that has not had its turn, or has been given up.
    pub(super) fn end_wait(&mut self, id: CloneId) {
        let clone = &self.clones[id];
        let node = &self.nodes[clone.node];
        if !matches!(node.phase, Phase::Running | Phase::Overdue) || node.open_items == 0 {
            return;
        }
        // Only now are the values known that this one holds behind locks of its own.
        let (item, last_end) = (
            node.items().start,
            node.last_end_before.apart_from(clone.value),
        );
        if clone.is_found_late && last_end >= self.first_begin_of_value(id) {
            self.effects.push_back(Effect::CloneTooLate(item));
        }
        self.end_without_worker(item);
    }

    /// Whether the value is out of time too. Its own entries then say so, and the clone needs none.
    pub(super) fn is_value_out_of_time(&self, id: CloneId) -> bool {
        let shared = &self.values[self.clones[id].value];
        let has_started = self.nodes[shared.node].phase > Phase::Waiting;
        self.now >= self.expiry(if has_started { shared.node } else { ROOT })
    }

    pub(super) fn settle_value(&mut self, value: ValueId) {
        self.values[value].ended = Some(self.values_begun);
        self.effects.push_back(Effect::ValueSettled(value));
        let count = self.values[value].clones.len();
        self.visit(Unvisited::Clones(value, 0..count), count);
    }

    /// When the value began, or one that it holds, if that was closed earlier at another clone.
    pub(super) fn first_begin_of_value(&self, id: CloneId) -> Moment {
        let shared = &self.values[self.clones[id].value];
        (shared.began.unwrap_or(Moment::MAX)).min(self.nodes[shared.node].first_begin_inside)
    }

    pub(super) fn end_of_value(&self, id: CloneId) -> LastEnd {
        let value = self.clones[id].value;
        LastEnd::of_value(value, self.values[value].ended.unwrap_or(0))
    }
}
