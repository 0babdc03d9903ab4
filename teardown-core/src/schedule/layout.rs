//! Builds the tree of nodes, the waits between siblings, and the reserves along those waits.

use std::borrow::Cow;

use super::item::Item;
use super::node::{Edge, KeptBack, Link, Node, NodeId, NodeSpec, Phase, Role};
use super::policy::default_reserve;
use super::state::Schedule;
use crate::foundation::number_map::NumberMap;
use crate::foundation::time::{LONGEST, Nanos};

impl Schedule {
    pub(crate) fn new(timeout: Nanos, grace: Nanos, skips_delays: bool) -> Self {
        Self {
            deadline: timeout,
            grace,
            skips_delays,
            ..Self::default()
        }
    }

    /// Adds a node as the last child of one that has not settled. The first node is the root.
    pub(crate) fn add_node(&mut self, parent: Option<NodeId>, spec: &NodeSpec) -> NodeId {
        let (id, first_item) = (self.nodes.len(), self.items.len());
        let mut item = Item::new(id, spec.role.steps());
        if matches!(spec.role, Role::Empty) {
            item.end_elsewhere();
        }
        self.items.resize(first_item + spec.items, item);
        self.nodes.push(Node::new(first_item, spec));
        if let Some(parent) = parent {
            self.attach(id, parent);
        }
        id
    }

    /// Keeps a node from settling until [`start_expected_child`](Self::start_expected_child).
    pub(crate) fn expect_child(&mut self, parent: NodeId) {
        self.nodes[parent].open_children += 1;
    }

    /// Keeps a node from starting while its descendants are added to a schedule that is running.
    pub(crate) fn hold(&mut self, id: NodeId) {
        self.nodes[id].waiting_on += 1;
    }

    /// Ends a [`hold`](Self::hold). An unannotated node then waits for its siblings, and
    /// `followed_by`, which must be held too, waits for the node in place of that hold.
    pub(crate) fn start_expected_child(&mut self, id: NodeId, followed_by: Option<NodeId>) {
        let parent = self.nodes[id].parent.get().expect("it is a child");
        self.nodes[parent].open_children -= 1;
        if self.nodes[id].role.is_unannotated() {
            self.order_unannotated(&Vec::from_iter(self.children(parent)));
        }
        if let Some(later) = followed_by {
            self.add_edge(id, later);
            self.end_one_wait(later);
        }
        self.end_one_wait(id);
        self.make_due_transitions();
    }

    /// Adds the waits among a struct's fields. `after` has the positions that each waits for, and
    /// must have no cycle.
    pub(crate) fn order_fields(&mut self, fields: &[NodeId], after: &[Cow<'static, [usize]>]) {
        if after.iter().any(|positions| !positions.is_empty()) {
            let parent = self.nodes[fields[0]].parent.get().expect("a field has one");
            self.nodes[parent].extra_mut().latest_first = self.add_waits(fields, after);
        }
        self.order_unannotated(fields);
    }

    pub(super) fn attach(&mut self, id: NodeId, parent: NodeId) {
        self.nodes[id].parent = Link::to(parent);
        let parent = &mut self.nodes[parent];
        parent.open_children += 1;
        match std::mem::replace(&mut parent.last_child, Link::to(id)).get() {
            Some(previous) => self.nodes[previous].next_sibling = Link::to(id),
            None => parent.first_child = Link::to(id),
        }
    }

    /// Adds the declared waits, and returns the fields, each after all that wait for it.
    fn add_waits(&mut self, fields: &[NodeId], after: &[Cow<'static, [usize]>]) -> Vec<NodeId> {
        let mut unlisted_dependents = vec![0; fields.len()];
        // Backwards, so that a node's list of edges is in declaration order.
        for (position, after) in after.iter().enumerate().rev() {
            for &earlier in after.iter() {
                self.add_edge(fields[earlier], fields[position]);
                unlisted_dependents[earlier] += 1;
            }
        }
        let is_last = |position: &usize| unlisted_dependents[*position] == 0;
        let mut ready: Vec<_> = (0..fields.len()).filter(is_last).collect();
        let mut listed = Vec::with_capacity(fields.len());
        while let Some(position) = ready.pop() {
            listed.push(fields[position]);
            for &earlier in after[position].iter() {
                unlisted_dependents[earlier] -= 1;
                if unlisted_dependents[earlier] == 0 {
                    ready.push(earlier);
                }
            }
        }
        listed
    }

    /// Chains the unannotated among the siblings in declaration order, behind all the others.
    fn order_unannotated(&mut self, siblings: &[NodeId]) {
        let mut first: Option<NodeId> = None;
        for &id in siblings.iter().rev() {
            let node = &self.nodes[id];
            if node.role.is_unannotated() && node.phase == Phase::Waiting {
                if let Some(next) = first.replace(id) {
                    self.add_edge(id, next);
                }
            }
        }
        let Some(first) = first else { return };
        for &id in siblings {
            let node = &self.nodes[id];
            if !node.role.is_unannotated() && node.phase < Phase::Overdue {
                self.add_edge(id, first);
            }
        }
    }

    fn add_edge(&mut self, earlier: NodeId, dependent: NodeId) {
        let edge = Link::to(self.edges.len());
        let next = std::mem::replace(&mut self.nodes[earlier].first_edge, edge);
        self.nodes[dependent].waiting_on += 1;
        self.edges.push(Edge {
            earlier,
            dependent,
            next,
            is_open: true,
        });
    }

    /// Works out how much of the parent's window each child keeps back: the largest sum of reserves
    /// along a chain behind it. All are cut in proportion, so that they fit in half the window.
    pub(super) fn set_reserves(&mut self, parent: NodeId) {
        let window = self.nodes[parent].give_up.saturating_sub(self.now);
        let Some(extra) = &mut self.nodes[parent].extra else {
            return;
        };
        let children = std::mem::take(&mut extra.latest_first);
        let usual = (extra.timing.reserve_of_children).unwrap_or(default_reserve(window));
        // Wide enough for a chain of reserves that are each as long as they can be.
        let mut chains: NumberMap<NodeId, (u128, NodeId)> = NumberMap::default();
        for &id in &children {
            let through = |edge: usize| {
                let dependent = self.edges[edge].dependent;
                let node = &self.nodes[dependent];
                let default = if node.role.needs_reserve() { usual } else { 0 };
                let own = node.timing().reserve.unwrap_or(default);
                let behind = chains.get(&dependent).map_or(0, |chain| chain.0);
                (behind + u128::from(own), dependent)
            };
            let longest = self.edges_from(id).map(through).max_by_key(|chain| chain.0);
            chains.extend(longest.filter(|chain| chain.0 > 0).map(|chain| (id, chain)));
        }

        let longest = chains.values().map(|chain| chain.0).max().unwrap_or(0);
        let half = u128::from(window / 2);
        // Drops as many low bits as it takes for the product below to fit.
        let shift = (longest / u128::from(LONGEST)).checked_ilog2();
        let shift = shift.map_or(0, |bits| bits + 1);
        for (id, (chain, dependent)) in chains {
            let is_cut = longest > half;
            let time = match is_cut {
                true => (chain >> shift) * half / (longest >> shift),
                false => chain,
            };
            self.nodes[id].extra_mut().kept_back = Some(KeptBack {
                time: time as Nanos,
                dependent,
                is_cut,
            });
        }
    }
}
