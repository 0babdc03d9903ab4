//! The schedule's data, and what can be read from it.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::iter::successors;
use std::ops::Range;

use super::backlog::Backlog;
use super::item::{Item, Track};
use super::node::{Edge, EdgeId, ItemId, Limit, Node, NodeId, Phase, Role};
use super::shared::{CloneId, Moment, SharedClone, SharedValue, ValueId};
use crate::foundation::time::Nanos;
use crate::step::kind::StepKind;

/// Something for the engine to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Run the main track of each of the node's items.
    Start(NodeId),
    /// Drop the node's clients unrun, since another teardown runs their steps.
    Skip(NodeId),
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
    /// The clone with that item has its turn before its value has begun.
    CloneTurn {
        item: ItemId,
        is_last: bool,
    },
    /// The clone with that item was ordered after a client that ended once its value had begun.
    CloneTooLate(ItemId),
    /// Answer with [`Schedule::run_content`] or [`Schedule::skip_content`].
    ValueTurn(ValueId),
    ValueSettled(ValueId),
    /// Find out where the entries are stuck that are [about to be](Schedule::is_due_soon) given up.
    Inspect,
    /// Say what the teardown is still waiting for.
    ShowProgress,
    /// `close` returned a while ago. Free all that stuck steps do not need.
    Retire,
}

/// A change that is due at some instant. Each does nothing if it has been overtaken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Transition {
    /// Passes the parent's start, give-up or interruption on to the node.
    FollowParent(NodeId),
    /// The node's delay is over.
    Begin(NodeId),
    GiveUp(NodeId),
    Expire(NodeId),
    Settle(NodeId),
    StopWaiting(EdgeId),
    SearchForCycles,
    Inspect(NodeId),
    ShowProgress,
    Retire,
}

/// The members of a large node that have yet to hear of what happened to it.
#[derive(Debug)]
pub(super) enum Unvisited {
    Items(Range<ItemId>),
    /// That child and the siblings after it.
    Children(NodeId),
    /// Positions in the `clones` of a value that has settled.
    Clones(ValueId, Range<usize>),
}

/// Invariants:
///
/// - `now` never goes back. `due` is empty whenever a public method returns, unless `work_left` is zero.
/// - Every node that has begun and not settled has a timer that gives it up, or an ancestor with the
///   same give-up has. [`cut_off_backlog`](Self::cut_off_backlog) covers those that are too many to
///   reach in time. So `settled_at` is set by the deadline plus the grace, whatever workers do.
/// - Once `is_retired`, there are no nodes or items, and every track is late.
#[derive(Debug, Default)]
pub(crate) struct Schedule {
    pub(super) nodes: Vec<Node>,
    pub(super) edges: Vec<Edge>,
    pub(super) items: Vec<Item>,

    pub(super) values: Vec<SharedValue>,
    pub(super) clones: Vec<SharedClone>,
    pub(super) values_begun: Moment,
    /// The clones that have yet to be searched for cycles, and the earliest time for that.
    pub(super) unsearched_clones: Range<CloneId>,
    pub(super) next_search: Nanos,

    /// In place of recursion.
    pub(super) due: VecDeque<Transition>,
    pub(super) timers: BinaryHeap<Reverse<(Nanos, Transition)>>,
    pub(super) unvisited: VecDeque<Unvisited>,
    /// Whether `unvisited` may still lead to warnings.
    pub(super) has_unvisited_give_ups: bool,
    /// How many more transitions may be made before the next [`advance`](Self::advance).
    pub(super) work_left: usize,

    pub(super) effects: VecDeque<Effect>,
    /// Nodes that have begun, and whose items wait for the effects before them to be carried out.
    pub(super) starting: VecDeque<NodeId>,
    /// Nodes whose items wait for the log, all until `held_until` at most.
    pub(super) held: Vec<NodeId>,
    pub(super) held_until: Option<Nanos>,
    /// By sink. `None` for one that nothing waits for.
    pub(super) backlogs: Vec<Option<Backlog>>,
    pub(super) has_emitted_all: bool,
    pub(super) progress_interval: Nanos,
    pub(super) last_inspection: Option<Nanos>,

    pub(super) now: Nanos,
    pub(super) deadline: Nanos,
    pub(super) grace: Nanos,
    pub(super) skips_delays: bool,
    /// When the process was last seen to run again after being frozen across a give-up.
    pub(super) thawed_at: Option<Nanos>,
    pub(super) has_interrupted_work: bool,
    /// When the root settled, or was cut off.
    pub(super) settled_at: Option<Nanos>,
    pub(super) is_retired: bool,
}

impl Schedule {
    pub(crate) fn now(&self) -> Nanos {
        self.now
    }

    pub(crate) fn deadline(&self) -> Nanos {
        self.deadline
    }

    /// When the last entry ended or was given up.
    pub(crate) fn settled_at(&self) -> Option<Nanos> {
        self.settled_at
    }

    pub(crate) fn is_retired(&self) -> bool {
        self.is_retired
    }

    /// Whether something ran out of time because of an interruption.
    pub(crate) fn has_interrupted_work(&self) -> bool {
        self.has_interrupted_work
    }

    pub(crate) fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Whether everything in the node has ended or been given up.
    pub(crate) fn is_settled(&self, id: NodeId) -> bool {
        self.is_retired || self.nodes[id].phase == Phase::Settled
    }

    pub(crate) fn is_delayed(&self, id: NodeId) -> bool {
        self.nodes[id].phase == Phase::Delayed
    }

    /// Whether the node's items have had their turn, and some have neither ended nor been given up.
    pub(crate) fn has_open_items(&self, id: NodeId) -> bool {
        self.nodes[id].phase > Phase::Delayed && self.nodes[id].open_items > 0
    }

    pub(crate) fn started_at(&self, id: NodeId) -> Nanos {
        self.nodes[id].start
    }

    /// Whether async steps are cancelled at their give-up, in a node that has started.
    pub(crate) fn cancels(&self, id: NodeId) -> bool {
        self.nodes[id].cancels == Some(true)
    }

    pub(crate) fn items(&self, id: NodeId) -> Range<ItemId> {
        self.nodes[id].items()
    }

    /// Why the node is given up before the deadline, unless an interruption is the reason.
    pub(crate) fn limit(&self, id: NodeId) -> Option<Limit> {
        let node = Some(&self.nodes[id]).filter(|node| !node.is_interrupted)?;
        self.nodes[node.limited_by.get()?].extra.as_ref()?.limit
    }

    /// The node after `id`, in declaration order, of those in `top`. It does not enter a clone.
    pub(crate) fn next_inside(&self, top: NodeId, id: NodeId) -> Option<NodeId> {
        let node = &self.nodes[id];
        let child = (node.first_child.get()).filter(|_| !matches!(node.role, Role::Clone(_)));
        child.or_else(|| {
            let upwards = successors(Some(id), |&id| self.nodes[id].parent.get());
            let mut inside = upwards.take_while(|&id| id != top);
            inside.find_map(|id| self.nodes[id].next_sibling.get())
        })
    }

    pub(super) fn children(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let next = |&child: &NodeId| self.nodes[child].next_sibling.get();
        successors(self.nodes[id].first_child.get(), next)
    }

    /// The edges of those that wait for the node.
    pub(super) fn edges_from(&self, id: NodeId) -> impl Iterator<Item = EdgeId> {
        let next = |&edge: &EdgeId| self.edges[edge].next.get();
        successors(self.nodes[id].first_edge.get(), next)
    }

    /// Forgets every node and item. It must not be [behind](Self::is_behind).
    pub(crate) fn retire(&mut self) {
        *self = Self {
            backlogs: std::mem::take(&mut self.backlogs),
            has_emitted_all: true,
            now: self.now,
            deadline: self.deadline,
            settled_at: self.settled_at,
            is_retired: true,
            ..Self::default()
        };
    }
}
