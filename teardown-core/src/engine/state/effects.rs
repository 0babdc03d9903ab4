//! Carries out what the schedule decides.

use std::sync::Arc;

use super::State;
use super::parts::job_queue::{Chore, QueuedJob};
use crate::engine::events::{Sink, TeardownEvent};
use crate::engine::placed::{Conditions, PlacedClients, ScopeId};
use crate::engine::plan::body::Body;
use crate::engine::watch::Hold;
use crate::pool::Lane;
use crate::report::Entry;
use crate::schedule::{Effect, ItemId, NodeId, Track};

impl State {
    /// Call it before anything else is done for the item.
    pub(super) fn catch_up(&mut self, item: ItemId) {
        self.schedule.catch_up(item);
        self.apply_effects();
    }

    pub(super) fn apply_effects(&mut self) {
        while let Some(effect) = self.schedule.next_effect() {
            match effect {
                Effect::Start(node) => self.queue_clients(node),
                Effect::Skip(node) => self.skip_clients(node),
                Effect::Release(item) => {
                    let placed = self.started_clients(self.schedule.node_of(item));
                    let release = self.clients.take_code(item, Track::Release);
                    self.queue_release(
                        placed,
                        item,
                        release.expect("the schedule gives it out once"),
                    );
                }
                Effect::GiveUp {
                    item,
                    track,
                    step,
                    at,
                } => self.give_up(item, track, step, at),
                Effect::ItemSettled(item) => self.settle_entry(item),
                Effect::CloneTurn { item, is_last } => self.note_turn_of_clone(item, is_last),
                Effect::CloneTooLate(item) => self.fail_late_clone(item),
                Effect::ValueTurn(value) => self.run_or_join(value),
                Effect::ValueSettled(value) => self.start_recording(value),
                Effect::Inspect => self.jobs.add_chore(Chore::Inspect {
                    shows_progress: false,
                }),
                Effect::ShowProgress => self.jobs.add_chore(Chore::Inspect {
                    shows_progress: true,
                }),
                Effect::Retire => self.jobs.add_chore(Chore::Retire),
            }
        }
    }

    /// The clients of a node that has had its turn, with their conditions set.
    pub(super) fn started_clients(&mut self, node: NodeId) -> Arc<PlacedClients> {
        let placed = self
            .clients
            .placed(node)
            .expect("a node with open items has clients");
        placed.set_conditions(|| {
            let settings = self.scopes.settings(placed.site.scope);
            Conditions {
                runtime: settings
                    .runtime
                    .clone()
                    .expect("the outermost scope has one"),
                cancels: placed.description.can_be_cancelled() && self.schedule.cancels(node),
                is_best_effort: settings.is_best_effort == Some(true),
            }
        });
        Arc::clone(placed)
    }

    fn queue_clients(&mut self, node: NodeId) {
        let (placed, items) = (self.started_clients(node), self.schedule.items(node));
        let lane = match placed.description.steps.has_steps() {
            true => Lane::Steps,
            false => Lane::Releases,
        };
        self.jobs
            .push(lane, placed.site.owner, QueuedJob::Clients(placed, items));
    }

    pub(super) fn queue_release(
        &mut self,
        placed: Arc<PlacedClients>,
        item: ItemId,
        release: Body,
    ) {
        self.clients.add_track(&placed);
        let owner = placed.site.owner;
        self.jobs.push(
            Lane::Releases,
            owner,
            QueuedJob::Release(Box::new((placed, item, release))),
        );
    }

    fn skip_clients(&mut self, node: NodeId) {
        let watch = self.started_clients(node).site.watch.clone();
        for item in self.schedule.items(node) {
            self.entries.withdraw(item);
            self.clients.end_track(item, Track::Main);
            let code = [Track::Main, Track::Release].map(|it| self.clients.take_code(item, it));
            self.jobs.discard((code, watch.clone().map(Hold)));
        }
    }

    fn settle_entry(&mut self, item: ItemId) {
        let placed = self.started_clients(self.schedule.node_of(item));
        let scope = placed.site.scope;
        let is_counted =
            placed.description.always_has_entries() && self.scopes.settle_client(scope);
        if let Some(entry) = self.entries.settle(item, &placed.description.kind) {
            entry.set_best_effort(placed.conditions().is_best_effort);
            self.scopes
                .count(scope, entry, is_counted || self.identity.is_late_plan);
            self.emit_entry(item);
        }
    }

    /// Adds an entry that another teardown made.
    pub(super) fn add_ended_entry(&mut self, scope: ScopeId, mut entry: Entry) {
        let is_best_effort = self.scopes.settings(scope).is_best_effort == Some(true);
        entry.set_best_effort(is_best_effort || entry.is_best_effort());
        self.scopes
            .count(scope, &mut entry, self.identity.is_late_plan);
        self.entries.add_ended(entry);
        self.emit_entry(self.entries.len() - 1);
    }

    fn emit_entry(&mut self, item: ItemId) {
        let is_wanted = self.sinks.iter().any(Sink::wants_entries);
        if let Some(entry) = self.entries.get(item).filter(|_| is_wanted) {
            self.emit(&TeardownEvent::EntryEnded(entry.clone()), None);
        }
    }
}
