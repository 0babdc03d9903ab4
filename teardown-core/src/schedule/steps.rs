//! Moves items through their steps, and decides who runs a release.
//!
//! Call [`Schedule::catch_up`] for an item, and carry out the effects, before anything else here.

use super::item::{PendingRelease, Position, Track};
use super::node::{ItemId, NodeId, Phase, ROOT, Role};
use super::state::{Effect, Schedule};
use crate::foundation::time::Nanos;
use crate::step::kind::StepKind;

impl Schedule {
    pub(crate) fn node_of(&self, item: ItemId) -> NodeId {
        self.items[item].node as NodeId
    }

    /// Applies to the item all that is due for its node, which may be ahead of a backlog.
    pub(crate) fn catch_up(&mut self, item: ItemId) {
        if self.is_retired {
            return;
        }
        let id = self.node_of(item);
        if self.is_behind() && self.now >= self.nodes[id].give_up.min(self.expiry(ROOT)) {
            self.give_up(id);
            if self.now >= self.expiry(id) {
                self.expire(id);
            }
        }
        if self.nodes[id].phase > Phase::Running {
            self.apply_give_ups(item);
            self.make_due_transitions();
        }
    }

    /// Whether what happens on the track still belongs in the report.
    pub(crate) fn is_on_time(&self, item: ItemId, track: Track) -> bool {
        let item = self.items.get(item);
        item.is_some_and(|item| !item.is_settled && (track == Track::Release || !item.is_given_up))
    }

    /// Whether the teardown still waits for the track, which may be past its give-up.
    pub(crate) fn is_awaited(&self, id: ItemId, track: Track) -> bool {
        let Some(item) = self.items.get(id).filter(|item| !item.is_settled) else {
            return false;
        };
        let node = &self.nodes[self.node_of(id)];
        let is_past_steps = node.phase > Phase::Running && (item.is_given_up || item.is_in_steps());
        let is_wanted = match track {
            Track::Main if is_past_steps && node.role.steps().has_steps() => {
                node.steps_have_grace() || item.release == PendingRelease::AwaitsHandle
            }
            Track::Main | Track::Release => true,
        };
        let has_code = !matches!(node.role, Role::Clone(_));
        is_wanted
            && has_code
            && node.phase < Phase::Expired
            && item.tracks[track as usize] != Position::Idle
    }

    /// Whether the step under way has used up its time, and its grace if it has one.
    pub(crate) fn has_run_out(&self, item: ItemId, track: Track) -> bool {
        self.items.get(item).is_none_or(|item| {
            let step = item.step(track);
            let has_no_grace =
                matches!(step, Some(StepKind::Shutdown | StepKind::AwaitTermination));
            item.is_settled || (item.is_given_up && has_no_grace)
        })
    }

    /// Whether either track is queued or running, given up or not.
    pub(crate) fn has_live_track(&self, item: ItemId) -> bool {
        self.items[item].tracks != [Position::Idle; 2]
    }

    /// `None` before the track has begun, and after its end.
    pub(crate) fn step(&self, item: ItemId, track: Track) -> Option<StepKind> {
        self.items.get(item)?.step(track)
    }

    /// Moves the track to a step, and returns the time that the step has.
    pub(crate) fn enter(&mut self, item: ItemId, track: Track, step: StepKind) -> Nanos {
        if self.is_retired {
            return 0;
        }
        self.set_position(item, track, Position::In(step));
        let id = self.node_of(item);
        self.nodes[id].has_begun = true;
        let grace_begins = self.now.max(self.nodes[id].give_up);
        match step.is_graced() {
            true => (self.time_left(item)).max(self.expiry(id).saturating_sub(grace_begins)),
            false => self.time_left(item),
        }
    }

    /// The time until the item's steps are given up.
    pub(crate) fn time_left(&self, item: ItemId) -> Nanos {
        let node = self.items.get(item).map(|it| &self.nodes[it.node as usize]);
        node.map_or(0, |node| node.give_up.saturating_sub(self.now))
    }

    /// Nothing more will run on the track.
    pub(crate) fn end(&mut self, item: ItemId, track: Track) {
        if self.is_retired {
            return;
        }
        self.set_position(item, track, Position::Idle);
        if track == Track::Main {
            self.items[item].release = PendingRelease::None;
        }
        self.settle_if_done(item);
        self.make_due_transitions();
    }

    /// The item's handle now exists, or never will. Not for a retired schedule.
    pub(crate) fn set_handle(&mut self, id: ItemId, has_handle: bool) {
        let item = &mut self.items[id];
        item.release = match has_handle {
            true => PendingRelease::Ready,
            false => PendingRelease::None,
        };
        if item.is_given_up || item.is_settled {
            self.start_release_track(id);
            self.settle_if_done(id);
            self.make_due_transitions();
        }
    }

    /// Whether the main track, at the end of its steps, is the one to run the release.
    pub(crate) fn take_release(&mut self, item: ItemId) -> bool {
        self.items
            .get_mut(item)
            .is_some_and(|item| item.take_release())
    }

    /// The item's wait answered, on time, that its client had not terminated.
    pub(crate) fn note_out_of_time(&mut self, item: ItemId) {
        self.has_interrupted_work |= self.nodes[self.node_of(item)].is_interrupted;
    }

    /// Denies the grace to an item that has just been given up.
    pub(crate) fn stop_waiting_for(&mut self, item: ItemId) {
        if !self.items[item].is_settled {
            self.mark_settled(item);
            self.close_items(self.node_of(item), 1);
            self.make_due_transitions();
        }
    }

    /// Ends an item that no worker runs.
    pub(super) fn end_without_worker(&mut self, item: ItemId) {
        self.set_position(item, Track::Main, Position::Idle);
        self.items[item].release = PendingRelease::None;
        self.settle_if_done(item);
    }

    fn set_position(&mut self, id: ItemId, track: Track, position: Position) {
        let item = &mut self.items[id];
        let was_in_steps = item.is_in_steps();
        item.tracks[track as usize] = position;
        let node = &mut self.nodes[item.node as usize];
        if was_in_steps && !item.is_in_steps() && node.role.steps().has_steps() {
            node.items_in_steps -= 1;
        }
    }

    /// Harmless to repeat. The node is past its give-up.
    pub(super) fn apply_give_ups(&mut self, id: ItemId) {
        let node = &self.nodes[self.node_of(id)];
        let (role, uses_grace, has_expired) = (node.role, node.uses_grace(), node.has_expired);
        let (given_up_at, expired_at) = (node.give_up, node.expiry);
        if role.steps().has_steps() && self.items[id].is_in_steps() {
            self.report_give_up(id, Track::Main, given_up_at);
            self.items[id].is_given_up = true;
            self.start_release_track(id);
            if !uses_grace {
                // The node has already stopped counting it.
                return self.mark_settled(id);
            }
            if !has_expired {
                self.settle_if_done(id);
            }
        }
        let item = self.items[id];
        if has_expired && !item.is_settled {
            if !item.is_given_up {
                self.report_give_up(id, Track::Main, expired_at);
                self.start_release_track(id);
            } else if item.awaits_release() {
                self.report_give_up(id, Track::Release, expired_at);
            }
            self.mark_settled(id);
        }
    }

    fn report_give_up(&mut self, item: ItemId, track: Track, at: Nanos) {
        let step = self.items[item].step(track);
        self.effects.push_back(Effect::GiveUp {
            item,
            track,
            step,
            at,
        });
    }

    fn start_release_track(&mut self, id: ItemId) {
        let item = &mut self.items[id];
        if item.take_release() {
            item.tracks[Track::Release as usize] = Position::Queued;
            self.effects.push_back(Effect::Release(id));
        }
    }

    fn settle_if_done(&mut self, id: ItemId) {
        let (item, node) = (&self.items[id], self.node_of(id));
        let awaits_main = item.tracks[Track::Main as usize] != Position::Idle
            && (!item.is_given_up || self.nodes[node].steps_have_grace());
        if !item.is_settled && !awaits_main && !item.awaits_release() {
            self.mark_settled(id);
            self.close_items(node, 1);
        }
    }

    fn mark_settled(&mut self, id: ItemId) {
        self.items[id].is_settled = true;
        self.effects.push_back(Effect::ItemSettled(id));
    }
}
