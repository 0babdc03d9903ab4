//! A struct, a collection or a field, and its window of time.

use std::ops::Range;

use super::shared::{LastEnd, Moment};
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
        grace: Grace,
        /// Whether they run even inside a shared value that another teardown has closed.
        are_repeated: bool,
    },
    /// An unannotated field, dropped after its siblings.
    Unannotated,
    /// Nothing to do, though order passes through it. Any items that it has ended elsewhere.
    Empty,
    /// The wait of the clone with that index in `Schedule::clones`.
    Clone(u32),
    /// The shared value with that index in `Schedule::values`.
    Value(u32),
}

/// Whether a step that was given up is waited for during the release grace.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grace {
    Never,
    /// An async step, which ends at once if it is cancelled.
    IfCancelled,
    /// A step that only makes a plan. The releases in that plan need the grace.
    Always,
}

impl Role {
    pub(super) fn steps(self) -> StepSet {
        match self {
            Self::Clients { steps, .. } => steps,
            _ => StepSet::default(),
        }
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

#[derive(Debug, Clone, Copy)]
pub(crate) struct NodeSpec {
    pub(crate) role: Role,
    pub(crate) items: usize,
    pub(crate) timing: Timing,
    /// Whether async steps in it are cancelled at their give-up. `None` follows its parent.
    pub(crate) cancels: Option<bool>,
}

impl NodeSpec {
    pub(crate) fn new(role: Role, items: usize) -> Self {
        Self {
            role,
            items,
            timing: Timing::default(),
            cancels: None,
        }
    }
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

/// An index or none, in four bytes. A teardown may have millions of nodes.
#[derive(Debug, Clone, Copy)]
pub(super) struct Link(u32);

impl Link {
    pub(super) const NONE: Self = Self(u32::MAX);

    pub(super) fn to(index: usize) -> Self {
        Self(index as u32)
    }

    pub(super) fn get(self) -> Option<usize> {
        (self.0 != u32::MAX).then_some(self.0 as usize)
    }
}

/// Invariants:
///
/// - From `Delayed` on, `start <= give_up`, and neither `give_up` nor `expiry` is later than the
///   parent's, unless the node started after that or has yet to hear of an interruption.
/// - `open_items` counts the items that are waited for. A give-up lowers it for all its items at
///   once, and each item learns of that later, in [`catch_up`](super::Schedule::catch_up).
/// - It settles once, when `open_items` and `open_children` are both zero.
#[derive(Debug)]
pub(super) struct Node {
    pub(super) role: Role,
    pub(super) phase: Phase,
    /// From `Delayed` on, it is what the node took over from its parent if it had no choice of its own.
    pub(super) cancels: Option<bool>,
    /// Whether a worker has begun one of its items.
    pub(super) has_begun: bool,
    pub(super) has_expired: bool,
    /// Whether an interruption brought its give-up forward.
    pub(super) is_interrupted: bool,
    /// Whether it is in a shared value whose steps run in another teardown.
    pub(super) is_skipped: bool,
    /// Whether it is, or holds, a clone of a shared value.
    pub(super) has_clones: bool,
    pub(super) parent: Link,
    pub(super) first_child: Link,
    pub(super) last_child: Link,
    pub(super) next_sibling: Link,
    /// The head of the list of those that wait for this node.
    pub(super) first_edge: Link,
    /// The nearest node, from this one upwards, that has a [`Limit`].
    pub(super) limited_by: Link,
    pub(super) items: Range<u32>,
    pub(super) open_items: u32,
    pub(super) open_children: u32,
    /// The items that are queued, or in a step that has no grace.
    pub(super) items_in_steps: u32,
    pub(super) waiting_on: u32,
    pub(super) start: Nanos,
    /// When its steps are given up, or were.
    pub(super) give_up: Nanos,
    /// When its releases and drops are given up, or were.
    pub(super) expiry: Nanos,
    /// Of the clients that it or an ancestor is ordered after.
    pub(super) last_end_before: LastEnd,
    pub(super) last_end_inside: LastEnd,
    /// When the first shared value began of which a clone has settled inside it, at any depth.
    pub(super) first_begin_inside: Moment,
    pub(super) extra: Option<Box<Extra>>,
}

/// What few nodes have.
#[derive(Debug, Default)]
pub(super) struct Extra {
    pub(super) timing: Timing,
    pub(super) kept_back: Option<KeptBack>,
    pub(super) limit: Option<Limit>,
    /// Its children, each after all that wait for it. Empty if none waits for another.
    pub(super) latest_first: Vec<NodeId>,
}

/// The largest sum of reserves along a chain of siblings behind a node.
#[derive(Debug, Clone, Copy)]
pub(super) struct KeptBack {
    pub(super) time: Nanos,
    /// The sibling with which that chain begins.
    pub(super) dependent: NodeId,
    /// Whether the reserves were cut to fit in half of the parent's window.
    pub(super) is_cut: bool,
}

impl Node {
    pub(super) fn new(first_item: ItemId, spec: &NodeSpec) -> Self {
        let (first_item, items) = (first_item as u32, spec.items as u32);
        let has_timing = spec.timing != Timing::default();
        let count_if = |is_counted: bool| if is_counted { items } else { 0 };
        Self {
            role: spec.role,
            phase: Phase::Waiting,
            cancels: spec.cancels,
            has_begun: false,
            has_expired: false,
            is_interrupted: false,
            is_skipped: false,
            has_clones: false,
            parent: Link::NONE,
            first_child: Link::NONE,
            last_child: Link::NONE,
            next_sibling: Link::NONE,
            first_edge: Link::NONE,
            limited_by: Link::NONE,
            items: first_item..first_item + items,
            open_items: count_if(!matches!(spec.role, Role::Empty)),
            open_children: 0,
            items_in_steps: count_if(spec.role.steps().has_steps()),
            waiting_on: 0,
            start: 0,
            give_up: 0,
            expiry: 0,
            last_end_before: LastEnd::default(),
            last_end_inside: LastEnd::default(),
            first_begin_inside: Moment::MAX,
            extra: has_timing.then(|| {
                Box::new(Extra {
                    timing: spec.timing,
                    ..Extra::default()
                })
            }),
        }
    }

    pub(super) fn items(&self) -> Range<ItemId> {
        self.items.start as ItemId..self.items.end as ItemId
    }

    /// Whether a step that is given up is still waited for, until `expiry`.
    pub(super) fn steps_have_grace(&self) -> bool {
        match self.role {
            Role::Clients { grace, .. } => {
                grace == Grace::Always
                    || (grace == Grace::IfCancelled && self.cancels == Some(true))
            }
            _ => false,
        }
    }

    /// Whether anything is still waited for once an item's steps are given up.
    pub(super) fn uses_grace(&self) -> bool {
        self.steps_have_grace() || self.role.steps().release
    }

    pub(super) fn timing(&self) -> Timing {
        (self.extra.as_ref()).map_or_else(Timing::default, |extra| extra.timing)
    }

    pub(super) fn timeout(&self) -> Nanos {
        self.timing().timeout.unwrap_or(LONGEST)
    }

    pub(super) fn kept_back(&self) -> Option<KeptBack> {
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
    pub(super) earlier: NodeId,
    pub(super) dependent: NodeId,
    /// The next of those that wait for the same node.
    pub(super) next: Link,
    pub(super) is_open: bool,
}
