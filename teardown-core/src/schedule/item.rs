//! How far one client has come.

use super::node::NodeId;
use crate::step::kind::{StepKind, StepSet};

/// A sequence of one client's steps that runs on one thread at a time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Track {
    /// Every step, and the drop.
    Main,
    /// Only the release, when a give-up has taken it from the main track.
    Release,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Position {
    Queued,
    In(StepKind),
    /// Ended, or never needed.
    Idle,
}

/// A release that no track has taken yet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum PendingRelease {
    AwaitsHandle,
    Ready,
    None,
}

/// Invariants:
///
/// - A release leaves `Ready` once, for one track, which is why it runs once.
/// - The release track is used only if `is_given_up`.
/// - Once `is_settled`, its entry does not change. Its tracks may still be running.
#[derive(Debug, Clone, Copy)]
pub(super) struct Item {
    pub(super) node: u32,
    /// By [`Track`].
    pub(super) tracks: [Position; 2],
    pub(super) release: PendingRelease,
    /// Whether its main track was given up in a step that has no grace, or before it began.
    pub(super) is_given_up: bool,
    pub(super) is_settled: bool,
}

impl Item {
    pub(super) fn new(node: NodeId, steps: StepSet) -> Self {
        let release = match steps {
            StepSet { handle: true, .. } => PendingRelease::AwaitsHandle,
            // On its own, a release is simply the first step of the main track.
            StepSet { release: true, .. } if steps.has_steps() => PendingRelease::Ready,
            _ => PendingRelease::None,
        };
        Self {
            node: node as u32,
            tracks: [Position::Queued, Position::Idle],
            release,
            is_given_up: false,
            is_settled: false,
        }
    }

    /// Makes it stand for an entry that is final already.
    pub(super) fn end_elsewhere(&mut self) {
        (self.tracks, self.is_settled) = ([Position::Idle; 2], true);
    }

    /// Whether the main track has not reached its release or drop, and is not given up yet.
    pub(super) fn is_in_steps(&self) -> bool {
        !self.is_given_up
            && match self.tracks[Track::Main as usize] {
                Position::Queued => true,
                Position::In(kind) => !kind.is_graced(),
                Position::Idle => false,
            }
    }

    /// Whether its release has yet to end, other than on the main track.
    pub(super) fn awaits_release(&self) -> bool {
        self.tracks[Track::Release as usize] != Position::Idle
            || self.release != PendingRelease::None
    }

    pub(super) fn step(&self, track: Track) -> Option<StepKind> {
        match self.tracks[track as usize] {
            Position::In(kind) => Some(kind),
            Position::Queued | Position::Idle => None,
        }
    }

    /// True for the first track to ask while the release is ready.
    pub(super) fn take_release(&mut self) -> bool {
        let is_ready = self.release == PendingRelease::Ready;
        if is_ready {
            self.release = PendingRelease::None;
        }
        is_ready
    }
}
