//! Carries out what the schedule decides, up to the making of the report.

use std::ops::Range;
use std::sync::Arc;

use super::job_queue::Job;
use super::placed_batch::PlacedBatch;
use super::report_builder::declaration_order;
use super::state::{HOUSEKEEPING, State};
use crate::engine::events::{Sink, TeardownEvent};
use crate::foundation::time::Nanos;
use crate::pool::{Lane, pool};
use crate::report::{Entries, Entry, Report, Summary};
use crate::schedule::{Effect, Importance, ItemId, NodeId};

/// How many items are visited before the lock is let go.
pub(super) const ITEMS_A_VISIT: usize = 256;

impl State {
    /// Acts on all that the schedule has decided.
    #[inline]
    pub(super) fn absorb(&mut self) {
        self.apply_effects();
        if !self.has_sent_finished {
            if let Some(elapsed) = self.schedule.settled_at() {
                self.conclude(elapsed);
            }
        }
    }

    /// Call it before anything else is done for the item.
    #[inline]
    pub(crate) fn catch_up(&mut self, item: ItemId) {
        self.schedule.catch_up(item);
        self.apply_effects();
    }

    #[inline]
    fn apply_effects(&mut self) {
        if self.schedule.may_have_effects() {
            self.apply_each_effect();
        }
    }

    // Apart, so that the check above is inlined into every step.
    #[inline(never)]
    fn apply_each_effect(&mut self) {
        while let Some(effect) = self.schedule.next_effect() {
            self.apply(effect);
        }
    }

    fn apply(&mut self, effect: Effect) {
        match effect {
            Effect::Start(node) => self.queue_clients(node),
            Effect::Release(item) => self.queue_release(self.batch_of(item), item),
            Effect::GiveUp {
                item,
                track,
                step,
                at,
            } => self.give_up(item, track, step, at),
            Effect::ItemSettled(item) => {
                for entry in self.builder.entries_of_item(item, &self.schedule).to_vec() {
                    self.emit(&TeardownEvent::EntryEnded(entry), None);
                }
            }
            Effect::NodeSettled(node) => self.settle_subtree(node),
            Effect::Visit { node, is_urgent } => self.queue_visit(node, is_urgent),
            Effect::Inspect | Effect::ShowProgress => {
                let shows_progress = effect == Effect::ShowProgress;
                if self.inspections.try_queue(shows_progress) {
                    self.jobs(Lane::Steps)
                        .push(HOUSEKEEPING, Job::Inspect { shows_progress });
                }
            }
            Effect::Retire => self.jobs(Lane::Releases).push(HOUSEKEEPING, Job::Retire),
        }
    }

    pub(super) fn batch_of(&self, item: ItemId) -> Arc<PlacedBatch> {
        let batch = self.builder.batch(self.schedule.node_of(item));
        Arc::clone(batch.expect("a node with items has a batch"))
    }

    fn queue_clients(&mut self, node: NodeId) {
        let items = self.schedule.items(node);
        let placed = self.batch_of(items.start);
        let lane = match placed.batch.steps.has_steps() {
            true => Lane::Steps,
            false => Lane::Releases,
        };
        self.jobs(lane)
            .push(placed.owner, Job::Clients(placed, items));
    }

    pub(super) fn queue_release(&mut self, placed: Arc<PlacedBatch>, item: ItemId) {
        if let Some(watch) = &placed.scope.watch {
            watch.add(1);
        }
        self.live_tracks += 1;
        self.jobs(Lane::Releases)
            .push(placed.owner, Job::Release(placed, item));
    }

    fn queue_visit(&mut self, node: NodeId, is_urgent: bool) {
        self.was_interrupted |= self.schedule.is_interrupted(node);
        self.large_give_ups.push(node);
        // Otherwise it would only compete with `close` for the lock. The report's first reader, or
        // the retirement, visits what is left.
        if is_urgent
            || self.schedule.settled_at().is_none()
            || self.events.sinks().any(Sink::is_awaited)
        {
            self.open_visits += 1;
            for sink in 0..self.events.sinks().len() {
                self.schedule.sink_given(sink, Importance::Essential);
            }
            let items = self.schedule.items(node);
            self.jobs(Lane::Releases)
                .push(HOUSEKEEPING, Job::Visit(items));
        }
    }

    /// Visits the first of the items, and queues the rest.
    pub(crate) fn continue_visit(&mut self, mut items: Range<ItemId>) {
        items
            .by_ref()
            .take(ITEMS_A_VISIT)
            .for_each(|item| self.catch_up(item));
        for sink in 0..self.events.sinks().len() {
            self.schedule.sink_took(sink, Importance::Essential);
            if !items.is_empty() {
                self.schedule.sink_given(sink, Importance::Essential);
            }
        }
        if items.is_empty() {
            self.open_visits -= 1;
        } else {
            self.jobs(Lane::Releases)
                .push(HOUSEKEEPING, Job::Visit(items));
        }
    }

    /// The items that may not know of their give-up yet.
    pub(crate) fn unvisited_items(&self) -> Vec<Range<ItemId>> {
        self.large_give_ups
            .iter()
            .map(|&node| self.schedule.items(node))
            .collect()
    }

    /// The entries of a lazy report, once none of its items is unvisited.
    pub(crate) fn take_entries(&mut self) -> Entries {
        self.builder.take_entries()
    }

    /// Hands those who have joined the node its entries.
    fn settle_subtree(&mut self, top: NodeId) {
        let Some((subtree, base)) = self.subtrees.remove(&top) else {
            return;
        };
        let mut entries = Vec::new();
        for node in Vec::from_iter(declaration_order(top, &self.schedule)) {
            self.schedule
                .items(node)
                .for_each(|item| self.catch_up(item));
            let own = self.builder.entries_of(node, &self.schedule).iter();
            entries.extend(own.map(|entry| entry.moved(entry.path().relative_to(&base), 0)));
        }
        let is_clean = entries.iter().all(|entry: &Entry| entry.error().is_none());
        let summary = self.summary(self.schedule.now(), is_clean);
        let all = 0..entries.len();
        let (report, started) = (
            Report::new(summary, Entries::new(entries, vec![all])),
            self.started,
        );
        self.after_unlock(move || {
            subtree.settle(report, started);
            if !is_clean {
                pool().discard(subtree);
            }
        });
    }

    /// Makes the report, and sends it to the sinks once they have been sent every entry.
    #[cold]
    fn conclude(&mut self, elapsed: Nanos) {
        if self.total_entries.is_none() {
            let (total, is_clean) = self.builder.close(&self.schedule, !self.is_late_plan);
            let summary = self.summary(elapsed, is_clean);
            self.total_entries = Some(total);
            self.report = Some(if self.large_give_ups.is_empty() {
                Report::new(summary, self.take_entries())
            } else {
                let run = self.run.upgrade();
                Report::lazy(summary, || {
                    run.map(|run| run.fetch_entries()).unwrap_or_default()
                })
            });
        }
        if self.open_visits == 0 {
            self.has_sent_finished = true;
            if let Some(report) = self.report.clone() {
                self.emit(&TeardownEvent::Finished(report), None);
            }
        }
    }

    fn summary(&self, elapsed: Nanos, is_clean: bool) -> Summary {
        Summary {
            name: self.name.clone(),
            elapsed,
            timeout: self.timeout,
            timeout_source: self.timeout_source,
            is_clean,
            was_interrupted: self.was_interrupted && !is_clean,
        }
    }
}
