//! What a teardown does at a shared value's turn and at its end. `schedule/clones.rs` decides when.

use std::sync::Arc;

use super::State;
use super::parts::layouts::Position;
use super::parts::shared_values::Value;
use crate::engine::plan::Plan;
use crate::engine::record::{Outcome, Part, Record};
use crate::report::cause::Cause;
use crate::report::{Failure, Status, Step, WaitedIn};
use crate::schedule::{ItemId, ValueId};

impl State {
    pub(crate) fn knows(&self, record: &Record) -> bool {
        self.shared_values.find(record).is_some()
    }

    pub(super) fn note_turn_of_clone(&mut self, item: ItemId, is_last: bool) {
        let clone = self.started_clients(self.schedule.node_of(item));
        let value = self.shared_values.get_mut(self.value_of(item));
        (self.scopes).clone_has_turn(value.site.scope, clone.site.scope, is_last);
        value.closed_at = is_last.then(|| clone.site.path.clone());
        let record = Arc::clone(&value.record);
        let outer = (clone.site.inside_value).map(|outer| self.shared_values.get(outer as ValueId));
        if let Some(outer) = outer.filter(|outer| outer.is_claimed) {
            outer.record.note_wait_for(&record);
        }
    }

    /// Runs the value's steps if no teardown has, and else waits for the one that does, unless that one
    /// waits for this.
    pub(super) fn run_or_join(&mut self, id: ValueId) {
        let (value, node) = (self.shared_values.get_mut(id), self.schedule.value_node(id));
        value.is_claimed = value.is_claimed || value.record.claim();
        if value.is_claimed {
            if value.record.run_at(self.identity.control.clone(), node) {
                self.schedule.interrupt(node);
            }
            return self.schedule.run_content(id);
        }
        let value = self.shared_values.get(id);
        self.schedule.skip_content(id);
        if (value.record).is_in_ring_with(|it| self.shared_values.has_claimed(it)) {
            return self.schedule.run_content(id);
        }
        let position = Position {
            parent: node,
            listed_after: value.first_clone,
            followed_by: Some(self.schedule.content(id)),
        };
        self.queue_layout(
            Plan::joining(Arc::clone(&value.record)),
            value.site.clone(),
            position,
        );
    }

    pub(super) fn fail_late_clone(&mut self, item: ItemId) {
        let value = self.shared_values.get(self.value_of(item));
        if !value.is_claimed {
            return;
        }
        let why = format!(
            "its value was closed {}, before the fields that this clone is ordered after had ended; \
             a clone is found only at its turn if it is behind a lock, `via`, `each` or a \
             `SharedTeardown`, so hold it in a plain field, or order the other clone after those fields too",
            where_closed(value)
        );
        let placed = self.started_clients(self.schedule.node_of(item));
        let failure = Failure {
            cause: Cause::new(Status::Failed, why),
            step: Step::Shutdown,
            waited: 0,
            thread: None,
            waited_in: WaitedIn::Client,
            location: placed.site.location,
            detail: None,
        };
        self.report_failure(&placed, item, failure, false);
    }

    /// What a clone that is given up was waiting for.
    pub(super) fn describe_wait_of_clone(&self, item: ItemId) -> String {
        let value = self.shared_values.get(self.value_of(item));
        match value.closed_at {
            Some(_) => format!("its value was still being closed {}", where_closed(value)),
            None => {
                "its value is closed at the turn of its last clone, which had not come".to_owned()
            }
        }
    }

    pub(super) fn start_recording(&mut self, id: ValueId) {
        if self.shared_values.get(id).is_claimed {
            (self.shared_values).start_recording(id, self.schedule.value_node(id));
        }
    }

    /// Goes on copying a closed value's entries to its record while there is work left. Returns whether
    /// that one is complete.
    pub(super) fn record_value(&mut self, work_left: &mut usize) -> bool {
        let Some(mut recording) = self.shared_values.take_recording() else {
            return false;
        };
        loop {
            if *work_left == 0 {
                self.shared_values.put_back(recording);
                return false;
            }
            *work_left -= 1;
            if let Some(item) = self.schedule.items(recording.node).nth(recording.items) {
                self.catch_up(item);
                let entry = self.entries.get(item).filter(|entry| entry.is_shown());
                recording.has_client_errors |= entry.is_some_and(|it| it.has_client_error());
                recording.parts.extend(entry.cloned().map(Part::Entry));
                recording.items += 1;
                continue;
            }
            if let Some(inner) = self.schedule.value_of_clone(recording.node) {
                let record = Arc::clone(&self.shared_values.get(inner).record);
                if let Some(outcome) = record.outcome() {
                    recording.has_client_errors |= outcome.has_client_errors;
                    let path = self.started_clients(recording.node).site.path.clone();
                    recording.parts.push(Part::Clone(path, record));
                }
            }
            let top = self.schedule.value_node(recording.value);
            match self.schedule.next_inside(top, recording.node) {
                Some(next) => (recording.node, recording.items) = (next, 0),
                None => break,
            }
        }
        let value = self.shared_values.get(recording.value);
        value.record.end(Outcome {
            parts: recording.parts,
            base: value.site.path.clone(),
            started: self.identity.started,
            has_client_errors: recording.has_client_errors,
        });
        let record = Arc::clone(&value.record);
        self.after_unlock(move || record.notify());
        true
    }

    fn value_of(&self, clone: ItemId) -> ValueId {
        let value = self.schedule.value_of_clone(self.schedule.node_of(clone));
        value.expect("the item is a clone's")
    }
}

fn where_closed(value: &Value) -> String {
    let path = value.closed_at.as_ref().unwrap_or(&value.site.path);
    format!("at `{}`", path.raw())
}
