//! A struct, a collection or a field, and its window of time.

use std::ops::Range;

use crate::foundation::time::{LONGEST, Nanos};
use crate::step::kind::StepSet;

pub(crate) type NodeId = usize;
pub(crate) type ItemId = usize;
pub(super) type EdgeId = usize;

pub(crate) const ROOT: NodeId = 0;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Role {
    /// A struct or a collection: only children.
    Parent,
    /// Clients that share their steps and their window.
    Clients {
        steps: StepSet,
        /// Whether a step that is given up will end by itself, because it is cancelled or only makes
        /// a plan. It then has the grace to do so.
        ends_in_grace: bool,
    },
    /// An unannotated field, dropped after its siblings.
    Unannotated,
    /// Nothing to do, though order passes through it.
    Empty,
}

impl Role {
    #[inline]
    pub(super) fn steps(self) -> StepSet {
        match self {
            Self::Clients { steps, .. } => steps,
            _ => StepSet::default(),
        }
    }

    #[inline]
    pub(super) fn ends_in_grace(self) -> bool {
        matches!(
            self,
            Self::Clients {
                ends_in_grace: true,
                ..
            }
        )
    }

    /// Whether anything is still waited for once an item's steps are given up.
    pub(super) fn uses_grace(self) -> bool {
        self.ends_in_grace() || self.steps().release
    }

    /// Whether those that it comes after keep time back for it, unless it says otherwise.
    pub(super) fn needs_reserve(self) -> bool {
        matches!(self, Self::Parent) || self.steps().has_steps()
    }

    pub(super) fn is_unannotated(self) -> bool {
        matches!(self, Self::Unannotated)
    }
}

/// The times that a user may set for a node.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Timing {
    pub(crate) timeout: Option<Nanos>,
    pub(crate) delay: Option<Nanos>,
    /// The time kept back for this node.
    pub(crate) reserve: Option<Nanos>,
    /// The time kept back for each of its children that sets none.
    pub(crate) reserve_of_children: Option<Nanos>,
}

#[derive(Debug, Clone)]
pub(crate) struct NodeSpec<'a> {
    pub(crate) role: Role,
    pub(crate) items: usize,
    pub(crate) timing: Timing,
    /// Positions among its siblings. There must be no cycle.
    pub(crate) after: &'a [usize],
    /// Whether [`Effect::NodeSettled`](super::Effect::NodeSettled) is wanted for it.
    pub(crate) is_observed: bool,
}

/// What brought a node's give-up ahead of its parent's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Limit {
    Timeout(Nanos),
    /// That much is kept back for that sibling and those after it.
    Reserve(Nanos, NodeId),
}

/// A node goes through these in order, and may skip `Delayed`, `Overdue` and `Expired`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    /// For its parent, or for siblings.
    Waiting,
    /// Its window is set, and its delay is running.
    Delayed,
    Running,
    /// Its steps are given up. Releases and drops are in their grace.
    Overdue,
    /// Those are given up too. Only children can be left.
    Expired,
    /// Everything in it has ended or been given up.
    Settled,
}

/// Invariants:
///
/// - From `Delayed` on, `start <= give_up`, and neither `give_up` nor `expiry` is later than the
///   parent's, unless the node started after that.
/// - `open_items` counts the items that are waited for. A give-up lowers it for all its items at
///   once, and each item learns of that later, in [`catch_up`](super::Schedule::catch_up).
/// - It settles once, when `open_items` and `open_children` are both zero.
#[derive(Debug)]
pub(super) struct Node {
    pub(super) role: Role,
    pub(super) phase: Phase,
    pub(super) has_expired: bool,
    /// Whether an interruption brought its give-up forward.
    pub(super) is_interrupted: bool,
    pub(super) is_observed: bool,
    pub(super) parent: Option<u32>,
    pub(super) children: Range<u32>,
    pub(super) items: Range<u32>,
    pub(super) open_items: u32,
    pub(super) open_children: u32,
    /// The items that are queued, or in a step that has no grace.
    pub(super) items_in_steps: u32,
    /// The items that settled and never ran out of time.
    pub(super) items_in_time: u32,
    /// The head of the list of those that wait for this node.
    pub(super) first_edge: Option<u32>,
    pub(super) waiting_on: u32,
    pub(super) start: Nanos,
    /// When its steps are given up, or were.
    pub(super) give_up: Nanos,
    /// When its releases and drops are given up, or were.
    pub(super) expiry: Nanos,
    pub(super) extra: Option<Box<Extra>>,
}

/// What few nodes have.
#[derive(Debug, Default)]
pub(super) struct Extra {
    pub(super) timing: Timing,
    /// The reserves behind it, and the sibling with which the chain that needs them begins.
    pub(super) kept_back: Option<(Nanos, NodeId)>,
    pub(super) limit: Option<Limit>,
    /// Its children, each after all that wait for it. Empty if none waits for another.
    pub(super) latest_first: Vec<NodeId>,
    /// Children that were added after the first ones.
    pub(super) more_children: Vec<Range<u32>>,
}

impl Node {
    pub(super) fn new(parent: Option<NodeId>, first_item: ItemId, spec: &NodeSpec<'_>) -> Self {
        let (first_item, items) = (first_item as u32, spec.items as u32);
        let has_timing = spec.timing != Timing::default();
        Self {
            role: spec.role,
            phase: Phase::Waiting,
            has_expired: false,
            is_interrupted: false,
            is_observed: spec.is_observed,
            parent: parent.map(|parent| parent as u32),
            children: 0..0,
            items: first_item..first_item + items,
            open_items: items,
            open_children: 0,
            items_in_steps: if spec.role.steps().has_steps() {
                items
            } else {
                0
            },
            items_in_time: 0,
            first_edge: None,
            waiting_on: 0,
            start: 0,
            give_up: 0,
            expiry: 0,
            extra: has_timing.then(|| {
                Box::new(Extra {
                    timing: spec.timing,
                    ..Extra::default()
                })
            }),
        }
    }

    pub(super) fn parent(&self) -> Option<NodeId> {
        self.parent.map(|parent| parent as NodeId)
    }

    pub(super) fn first_edge(&self) -> Option<EdgeId> {
        self.first_edge.map(|edge| edge as EdgeId)
    }

    #[inline]
    pub(super) fn items(&self) -> Range<ItemId> {
        self.items.start as ItemId..self.items.end as ItemId
    }

    pub(super) fn children(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        let more = self.extra.as_ref().map(|extra| extra.more_children.clone());
        let children = self
            .children
            .clone()
            .chain(more.into_iter().flatten().flatten());
        children.map(|child| child as NodeId)
    }

    pub(super) fn timing(&self) -> Timing {
        self.extra
            .as_ref()
            .map(|extra| extra.timing)
            .unwrap_or_default()
    }

    pub(super) fn timeout(&self) -> Nanos {
        self.timing().timeout.unwrap_or(LONGEST)
    }

    pub(super) fn kept_back(&self) -> Option<(Nanos, NodeId)> {
        self.extra.as_ref()?.kept_back
    }

    pub(super) fn extra_mut(&mut self) -> &mut Extra {
        self.extra.get_or_insert_default()
    }

    pub(super) fn is_open(&self) -> bool {
        self.open_items > 0 || self.open_children > 0
    }
}

/// One sibling's wait for another.
#[derive(Debug)]
pub(super) struct Edge {
    pub(super) dependent: NodeId,
    /// The next of those that wait for the same node.
    pub(super) next: Option<EdgeId>,
    pub(super) is_open: bool,
}
