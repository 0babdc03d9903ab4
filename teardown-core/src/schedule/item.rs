//! One client's progress, and who gets to run its release.

use super::graph::{ItemId, NodeId};
use super::{Effect, Schedule};
use crate::foundation::time::Nanos;
use crate::step::kind::{StepKind, StepSet};

/// A client runs on one track, unless a give-up sends its release along a second.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Track {
    Main,
    Aside,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Progress {
    Queued,
    In(StepKind),
    /// Ended, or never needed.
    Idle,
}

/// A release that no track has taken yet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Release {
    AwaitsHandle,
    Ready,
    Gone,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Item {
    node: u32,
    tracks: [Progress; 2],
    release: Release,
    given_up: bool,
    /// The report has its last word on it.
    settled: bool,
}

impl Item {
    pub(super) fn new(node: NodeId, stages: StepSet) -> Self {
        let release = match stages {
            StepSet { handle: true, .. } => Release::AwaitsHandle,
            // On its own, a release is simply the main track's first stage.
            StepSet { release: true, .. } if stages.has_steps() => Release::Ready,
            _ => Release::Gone,
        };
        Self {
            node: node as u32,
            tracks: [Progress::Queued, Progress::Idle],
            release,
            given_up: false,
            settled: false,
        }
    }

    fn is_awaited(&self) -> bool {
        let [main, aside] = self.tracks;
        (main != Progress::Idle && !self.given_up)
            || aside != Progress::Idle
            || self.release != Release::Gone
    }
}

impl Schedule {
    #[inline]
    pub(crate) fn node_of(&self, item: ItemId) -> NodeId {
        self.items[item].node as NodeId
    }

    /// Whether what happens on the track still belongs in the report.
    #[inline]
    pub(crate) fn is_on_time(&self, item: ItemId, track: Track) -> bool {
        let item = &self.items[item];
        !item.settled && (track == Track::Aside || !item.given_up)
    }

    pub(crate) fn stage(&self, item: ItemId, track: Track) -> Option<StepKind> {
        match self.items[item].tracks[track as usize] {
            Progress::In(stage) => Some(stage),
            Progress::Queued | Progress::Idle => None,
        }
    }

    /// Moves the track to a stage, and returns the time that the stage has.
    #[inline]
    pub(crate) fn enter(&mut self, item: ItemId, track: Track, stage: StepKind) -> Nanos {
        self.items[item].tracks[track as usize] = Progress::In(stage);
        let node = &self.nodes[self.node_of(item)];
        let window = node.give_up.saturating_sub(self.now);
        if stage.is_graced() {
            window.max(node.expiry.saturating_sub(self.now.max(node.give_up)))
        } else {
            window
        }
    }

    /// Nothing more will run on the track.
    #[inline]
    pub(crate) fn end(&mut self, item: ItemId, track: Track) {
        let state = &mut self.items[item];
        state.tracks[track as usize] = Progress::Idle;
        if track == Track::Main {
            state.release = Release::Gone;
        }
        self.settle_if_done(item);
        self.run_pending();
    }

    /// The item's handle now exists, or never will.
    pub(crate) fn arm(&mut self, item: ItemId, has_handle: bool) {
        let state = &mut self.items[item];
        state.release = if has_handle {
            Release::Ready
        } else {
            Release::Gone
        };
        if state.given_up {
            self.send_release_aside(item);
            self.settle_if_done(item);
            self.run_pending();
        }
    }

    /// Whether the main track, at the end of its steps, is the one to run the release.
    #[inline]
    pub(crate) fn take_release(&mut self, item: ItemId) -> bool {
        let release = &mut self.items[item].release;
        let is_ready = *release == Release::Ready;
        if is_ready {
            *release = Release::Gone;
        }
        is_ready
    }

    /// The end of the window: steps are given up, while releases and drops go on.
    pub(super) fn give_up_steps(&mut self, item: ItemId) {
        match self.items[item].tracks[Track::Main as usize] {
            Progress::Idle => return,
            Progress::In(stage) if stage.is_graced() => return,
            Progress::In(_) | Progress::Queued => self.abandon(item, Track::Main),
        }
        self.items[item].given_up = true;
        self.send_release_aside(item);
        self.settle_if_done(item);
    }

    /// The end of the grace: whatever is left is given up.
    pub(super) fn give_up_all(&mut self, item: ItemId) {
        let state = self.items[item];
        if state.settled {
            return;
        }
        // Once the steps are given up, all that can be left is the release.
        let track = if state.given_up {
            Track::Aside
        } else {
            Track::Main
        };
        self.abandon(item, track);
        self.settle_item(item);
    }

    fn abandon(&mut self, item: ItemId, track: Track) {
        self.effects.push(Effect::GiveUp {
            item,
            track,
            stage: self.stage(item, track),
            interrupted: self.nodes[self.node_of(item)].cut_short,
        });
    }

    fn send_release_aside(&mut self, item: ItemId) {
        if self.take_release(item) {
            self.items[item].tracks[Track::Aside as usize] = Progress::Queued;
            self.effects.push(Effect::Release(item));
        }
    }

    #[inline]
    fn settle_if_done(&mut self, item: ItemId) {
        let state = &self.items[item];
        if !state.settled && !state.is_awaited() {
            self.settle_item(item);
        }
    }

    #[inline]
    fn settle_item(&mut self, item: ItemId) {
        self.items[item].settled = true;
        self.close_one(self.node_of(item));
    }
}
