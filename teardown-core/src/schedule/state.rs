//! The schedule's data, and what can be read from it.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::ops::Range;

use super::backlog::Backlog;
use super::item::{Item, Track};
use super::node::{Edge, EdgeId, ItemId, Limit, Node, NodeId, Phase};
use crate::foundation::time::Nanos;
use crate::step::kind::StepKind;

/// Something for the engine to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Run the main track of each of the node's items.
    Start(NodeId),
    /// Run the item's release track.
    Release(ItemId),
    /// Report that the track ran out of time at that instant: in a step, or before it began.
    GiveUp {
        item: ItemId,
        track: Track,
        step: Option<StepKind>,
        at: Nanos,
    },
    /// The item's entry is final.
    ItemSettled(ItemId),
    NodeSettled(NodeId),
    /// The node was given up as a whole. Call [`catch_up`](Schedule::catch_up) for each of its
    /// items, at once if releases or cancellations wait for that.
    Visit {
        node: NodeId,
        is_urgent: bool,
    },
    /// Find out where the entries are stuck that are [about to be](Schedule::is_due_soon) given up.
    Inspect,
    /// Say what the teardown is still waiting for.
    ShowProgress,
    /// `close` returned a while ago. Free all that stuck steps do not need.
    Retire,
}

/// A change that is due at some instant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Transition {
    /// The node's turn has come.
    Start(NodeId),
    /// Its delay is over.
    Begin(NodeId),
    GiveUp(NodeId),
    Expire(NodeId),
    Settle(NodeId),
    StopWaiting(EdgeId),
    Inspect(NodeId),
    ShowProgress,
    Retire,
}

/// Invariants:
///
/// - `now` never goes back, and `due` is empty whenever a public method returns.
/// - Every node that has begun and not settled has a timer that gives it up, or an ancestor with the
///   same give-up has. So the root settles by the deadline plus the grace, whatever workers do.
/// - Once `is_retired`, there are no nodes or items, and every track is late.
#[derive(Debug, Default)]
pub(crate) struct Schedule {
    pub(super) nodes: Vec<Node>,
    pub(super) edges: Vec<Edge>,
    pub(super) items: Vec<Item>,
    /// In place of recursion.
    pub(super) due: VecDeque<Transition>,
    pub(super) timers: BinaryHeap<Reverse<(Nanos, Transition)>>,
    pub(super) effects: VecDeque<Effect>,
    /// Nodes that have begun, and whose items wait for the effects before them to be carried out.
    pub(super) starting: VecDeque<NodeId>,
    /// Nodes whose items wait for the log, all until `held_until` at most.
    pub(super) held: Vec<NodeId>,
    pub(super) held_until: Option<Nanos>,
    /// By sink. `None` for one that nothing waits for.
    pub(super) backlogs: Vec<Option<Backlog>>,
    pub(super) now: Nanos,
    pub(super) deadline: Nanos,
    pub(super) grace: Nanos,
    /// When the process was last seen to run again after being frozen across a give-up.
    pub(super) thawed_at: Option<Nanos>,
    pub(super) progress_interval: Nanos,
    pub(super) last_inspection: Option<Nanos>,
    pub(super) wants_settled_items: bool,
    /// When the root settled.
    pub(super) settled_at: Option<Nanos>,
    pub(super) is_retired: bool,
}

impl Schedule {
    #[inline]
    pub(crate) fn now(&self) -> Nanos {
        self.now
    }

    pub(crate) fn deadline(&self) -> Nanos {
        self.deadline
    }

    /// When the last entry ended or was given up.
    #[inline]
    pub(crate) fn settled_at(&self) -> Option<Nanos> {
        self.settled_at
    }

    #[inline]
    pub(crate) fn is_retired(&self) -> bool {
        self.is_retired
    }

    pub(crate) fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Whether everything in the node has ended or been given up.
    pub(crate) fn is_settled(&self, id: NodeId) -> bool {
        self.is_retired || self.nodes[id].phase == Phase::Settled
    }

    pub(crate) fn has_started(&self, id: NodeId) -> bool {
        self.nodes[id].phase > Phase::Waiting
    }

    pub(crate) fn is_delayed(&self, id: NodeId) -> bool {
        self.nodes[id].phase == Phase::Delayed
    }

    pub(crate) fn started_at(&self, id: NodeId) -> Nanos {
        self.nodes[id].start
    }

    pub(crate) fn is_interrupted(&self, id: NodeId) -> bool {
        self.nodes[id].is_interrupted
    }

    pub(crate) fn items(&self, id: NodeId) -> Range<ItemId> {
        self.nodes[id].items()
    }

    pub(crate) fn children(&self, id: NodeId) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        self.nodes[id].children()
    }

    /// How many of the node's items have neither ended nor been given up.
    pub(crate) fn open_items(&self, id: NodeId) -> usize {
        self.nodes[id].open_items as usize
    }

    /// How many of a settled node's items ran out of time.
    pub(crate) fn items_out_of_time(&self, id: NodeId) -> usize {
        self.items(id).len() - self.nodes[id].items_in_time as usize
    }

    /// Why the node is given up before the deadline, unless an interruption is the reason.
    pub(crate) fn limit(&self, id: NodeId) -> Option<Limit> {
        let mut upwards = std::iter::successors(Some(id), |&id| self.nodes[id].parent());
        let limit = upwards.find_map(|id| self.nodes[id].extra.as_ref()?.limit);
        limit.filter(|_| !self.nodes[id].is_interrupted)
    }

    /// Forgets every node and item. All items must have caught up.
    pub(crate) fn retire(&mut self) {
        *self = Self {
            backlogs: std::mem::take(&mut self.backlogs),
            now: self.now,
            deadline: self.deadline,
            settled_at: self.settled_at,
            is_retired: true,
            ..Self::default()
        };
    }
}
