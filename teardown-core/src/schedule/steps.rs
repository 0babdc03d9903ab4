//! Moves items through their steps, and decides who runs a release.
//!
//! Call [`Schedule::catch_up`] for an item, and carry out the effects, before anything else here.

use super::item::{PendingRelease, Position, Track};
use super::node::{ItemId, NodeId, Phase};
use super::state::{Effect, Schedule};
use crate::foundation::time::Nanos;
use crate::step::kind::StepKind;

impl Schedule {
    #[inline]
    pub(crate) fn node_of(&self, item: ItemId) -> NodeId {
        self.items[item].node as NodeId
    }

    /// Applies to the item what has happened to its node as a whole.
    #[inline]
    pub(crate) fn catch_up(&mut self, item: ItemId) {
        if !self.is_retired && self.nodes[self.node_of(item)].phase > Phase::Running {
            self.catch_up_with_give_up(item);
        }
    }

    #[cold]
    fn catch_up_with_give_up(&mut self, item: ItemId) {
        self.apply_give_ups(item);
        self.run_due();
    }

    /// Whether the item could move on, or end, with no effect on anything else: its node has time
    /// left and other items to wait for, and nobody is told of its end.
    #[inline]
    pub(crate) fn is_one_of_many(&self, item: ItemId) -> bool {
        self.items.get(item).is_some_and(|item| {
            let node = &self.nodes[item.node as usize];
            node.phase == Phase::Running && node.open_items > 1 && !self.wants_settled_items
        })
    }

    /// Whether what happens on the track still belongs in the report.
    #[inline]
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
                node.role.ends_in_grace() || item.release == PendingRelease::AwaitsHandle
            }
            Track::Main | Track::Release => true,
        };
        is_wanted && node.phase < Phase::Expired && item.tracks[track as usize] != Position::Idle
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
    #[inline]
    pub(crate) fn enter(&mut self, item: ItemId, track: Track, step: StepKind) -> Nanos {
        if self.is_retired {
            return 0;
        }
        self.set_position(item, track, Position::In(step));
        let id = self.node_of(item);
        let give_up = self.nodes[id].give_up;
        let window = give_up.saturating_sub(self.now);
        if step.is_graced() {
            window.max(self.expiry(id).saturating_sub(self.now.max(give_up)))
        } else {
            window
        }
    }

    /// Nothing more will run on the track.
    #[inline]
    pub(crate) fn end(&mut self, item: ItemId, track: Track) {
        if self.is_retired {
            return;
        }
        self.set_position(item, track, Position::Idle);
        if track == Track::Main {
            self.items[item].release = PendingRelease::None;
        }
        self.settle_if_done(item);
        self.run_due();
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
            self.run_due();
        }
    }

    /// Whether the main track, at the end of its steps, is the one to run the release.
    #[inline]
    pub(crate) fn take_release(&mut self, item: ItemId) -> bool {
        self.items
            .get_mut(item)
            .is_some_and(|item| item.take_release())
    }

    /// The item's wait answered, on time, that its client had not terminated.
    pub(crate) fn mark_out_of_time(&mut self, item: ItemId) {
        self.items[item].is_out_of_time = true;
    }

    #[inline]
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
        let (role, has_expired) = (node.role, node.has_expired);
        let (given_up_at, expired_at) = (node.give_up, node.expiry);
        if role.steps().has_steps() && self.items[id].is_in_steps() {
            self.report_give_up(id, Track::Main, given_up_at);
            self.items[id].is_given_up = true;
            self.start_release_track(id);
            if !role.uses_grace() {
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
        self.items[item].is_out_of_time = true;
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

    #[inline]
    fn settle_if_done(&mut self, id: ItemId) {
        let (item, node) = (&self.items[id], self.node_of(id));
        let awaits_main = item.tracks[Track::Main as usize] != Position::Idle
            && (!item.is_given_up || self.nodes[node].role.ends_in_grace());
        if !item.is_settled && !awaits_main && !item.awaits_release() {
            self.mark_settled(id);
            self.close_items(node, 1);
        }
    }

    #[inline]
    fn mark_settled(&mut self, id: ItemId) {
        let item = &mut self.items[id];
        item.is_settled = true;
        self.nodes[item.node as usize].items_in_time += u32::from(!item.is_out_of_time);
        if self.wants_settled_items {
            self.effects.push_back(Effect::ItemSettled(id));
        }
    }
}
