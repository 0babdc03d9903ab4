//! The shape of a teardown: nodes in a tree, and the waits between siblings.

use std::ops::Range;

use super::Schedule;
use super::item::Item;
use crate::foundation::time::{LONGEST, Nanos};
use crate::step::kind::StepSet;

pub(crate) type NodeId = usize;
pub(crate) type ItemId = usize;
pub(super) type EdgeId = usize;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Role {
    /// A struct or a collection: only children.
    Fields,
    /// Clients that share their stages and their window.
    Clients(StepSet),
    /// An unannotated field, dropped after its siblings.
    Plain,
    /// Nothing to do, though order passes through it.
    Empty,
}

impl Role {
    pub(crate) fn stages(self) -> StepSet {
        match self {
            Self::Clients(stages) => stages,
            _ => StepSet::default(),
        }
    }

    /// Whether time is kept back for it by those that it comes after.
    fn needs_reserve(self) -> bool {
        matches!(self, Self::Fields) || self.stages().has_steps()
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Spec<'a> {
    pub(crate) role: Role,
    pub(crate) items: usize,
    pub(crate) cap: Option<Nanos>,
    pub(crate) reserve: Option<Nanos>,
    /// Positions among its siblings. There must be no cycle.
    pub(crate) after: &'a [usize],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Waiting,
    Running,
    /// Given up, with a release or a drop still in its grace.
    Overdue,
    Settled,
}

#[derive(Debug)]
pub(super) struct Node {
    pub(super) role: Role,
    pub(super) phase: Phase,
    pub(super) parent: Option<NodeId>,
    pub(super) children: Range<NodeId>,
    pub(super) items: Range<ItemId>,
    /// Items and children that have not settled.
    pub(super) open: usize,
    /// The head of the list of those that wait for this node.
    pub(super) first_edge: Option<EdgeId>,
    pub(super) waiting_on: u32,
    /// The longest chain behind it that needs a reserve. For a plain field, the plain fields left.
    pub(super) behind: u32,
    pub(super) cap: Nanos,
    /// As asked for until the node starts, and as granted from then on.
    pub(super) reserve: Option<Nanos>,
    pub(super) start: Nanos,
    pub(super) give_up: Nanos,
    /// When releases and drops are given up too.
    pub(super) expiry: Nanos,
    /// Whether an interruption brought its give-up forward.
    pub(super) cut_short: bool,
}

#[derive(Debug)]
pub(super) struct Edge {
    pub(super) dependent: NodeId,
    pub(super) next: Option<EdgeId>,
    pub(super) open: bool,
}

impl Schedule {
    pub(super) fn add_node(&mut self, parent: Option<NodeId>, spec: &Spec<'_>) {
        let item = Item::new(self.nodes.len(), spec.role.stages());
        let items = self.items.len()..self.items.len() + spec.items;
        self.items.resize(items.end, item);
        self.nodes.push(Node {
            role: spec.role,
            phase: Phase::Waiting,
            parent,
            children: 0..0,
            items,
            open: spec.items,
            first_edge: None,
            waiting_on: 0,
            behind: 0,
            cap: spec.cap.unwrap_or(LONGEST),
            reserve: spec.reserve,
            start: 0,
            give_up: 0,
            expiry: 0,
            cut_short: false,
        });
    }

    /// Gives a node all its children, which take the next ids. If it has already started, add
    /// their descendants too and then call [`start_children`](Self::start_children).
    pub(crate) fn add_children(&mut self, parent: NodeId, specs: &[Spec<'_>]) {
        let children = self.nodes.len()..self.nodes.len() + specs.len();
        self.nodes.reserve(specs.len());
        for spec in specs {
            self.add_node(Some(parent), spec);
        }
        self.nodes[parent].open += specs.len();
        self.nodes[parent].children = children.clone();

        if specs.iter().any(|spec| !spec.after.is_empty()) {
            self.order(children.start, specs);
        }
        self.order_plain_fields(children);
    }

    /// Adds the declared waits, and measures the chain behind each node from the far end.
    fn order(&mut self, first: NodeId, specs: &[Spec<'_>]) {
        let mut unmeasured_dependents = vec![0; specs.len()];
        // Backwards, so that a node's list of edges is in declaration order.
        for (position, spec) in specs.iter().enumerate().rev() {
            for &earlier in spec.after {
                self.add_edge(first + earlier, first + position);
                unmeasured_dependents[earlier] += 1;
            }
        }
        let is_last = |position: &usize| unmeasured_dependents[*position] == 0;
        let mut measured: Vec<_> = (0..specs.len()).filter(is_last).collect();
        while let Some(position) = measured.pop() {
            let node = &self.nodes[first + position];
            let chain = node.behind + u32::from(node.role.needs_reserve());
            for &earlier in specs[position].after {
                let behind = &mut self.nodes[first + earlier].behind;
                *behind = chain.max(*behind);
                unmeasured_dependents[earlier] -= 1;
                if unmeasured_dependents[earlier] == 0 {
                    measured.push(earlier);
                }
            }
        }
    }

    /// Chains the plain fields in declaration order, behind all the others.
    fn order_plain_fields(&mut self, siblings: Range<NodeId>) {
        let mut first_plain: Option<NodeId> = None;
        for id in siblings.clone().rev() {
            if self.nodes[id].is_plain() {
                if let Some(next) = first_plain.replace(id) {
                    self.nodes[id].behind = self.nodes[next].behind + 1;
                    self.add_edge(id, next);
                }
            }
        }
        let Some(first_plain) = first_plain else {
            return;
        };
        for id in siblings {
            if !self.nodes[id].is_plain() {
                self.add_edge(id, first_plain);
            }
        }
    }

    fn add_edge(&mut self, earlier: NodeId, dependent: NodeId) {
        let next = self.nodes[earlier].first_edge.replace(self.edges.len());
        self.nodes[dependent].waiting_on += 1;
        self.edges.push(Edge {
            dependent,
            next,
            open: true,
        });
    }
}

impl Node {
    pub(super) fn is_plain(&self) -> bool {
        matches!(self.role, Role::Plain)
    }

    /// How many reserves before the end of its parent's window it is given up.
    pub(super) fn levels(&self) -> Nanos {
        if self.is_plain() {
            0
        } else {
            self.behind.into()
        }
    }
}
