//! Builds the tree of nodes, the waits between siblings, and the reserves along those waits.

use std::ops::Range;

use super::item::Item;
use super::node::{Edge, Node, NodeId, NodeSpec, Phase, ROOT};
use super::policy::default_reserve;
use super::state::Schedule;
use crate::foundation::time::{LONGEST, Nanos};

impl Schedule {
    /// A schedule whose budget is the root's timeout.
    pub(crate) fn new(root: &NodeSpec<'_>, grace: Nanos) -> Self {
        let mut schedule = Self {
            grace,
            ..Self::default()
        };
        schedule.add_node(None, root);
        schedule.deadline = schedule.nodes[ROOT].timeout();
        schedule
    }

    /// Adds children to a node that has not settled, and returns their ids. If it has already begun,
    /// add their descendants too and then call [`start_children`](Self::start_children).
    pub(crate) fn add_children<'a>(
        &mut self,
        parent: NodeId,
        specs: impl ExactSizeIterator<Item = NodeSpec<'a>> + Clone,
    ) -> Range<NodeId> {
        let children = self.nodes.len()..self.nodes.len() + specs.len();
        self.nodes.reserve(specs.len());
        let (mut has_waits, mut has_unannotated) = (false, false);
        for spec in specs.clone() {
            self.add_node(Some(parent), &spec);
            has_waits |= !spec.after.is_empty();
            has_unannotated |= spec.role.is_unannotated();
        }

        let (node, ids) = (
            &mut self.nodes[parent],
            children.start as u32..children.end as u32,
        );
        node.open_children += ids.len() as u32;
        if node.children.is_empty() {
            node.children = ids;
        } else {
            node.extra_mut().more_children.push(ids);
        }
        if has_waits {
            let waits: Vec<_> = specs.map(|spec| spec.after).collect();
            self.nodes[parent].extra_mut().latest_first = self.add_waits(children.start, &waits);
        }
        if has_unannotated {
            self.order_unannotated(parent, children.clone());
        }
        children
    }

    fn add_node(&mut self, parent: Option<NodeId>, spec: &NodeSpec<'_>) {
        let (item, first_item) = (
            Item::new(self.nodes.len(), spec.role.steps()),
            self.items.len(),
        );
        self.items.resize(first_item + spec.items, item);
        self.nodes.push(Node::new(parent, first_item, spec));
    }

    /// Adds the declared waits, and returns the siblings, each after all that wait for it.
    fn add_waits(&mut self, first: NodeId, waits: &[&[usize]]) -> Vec<NodeId> {
        let mut unlisted_dependents = vec![0; waits.len()];
        // Backwards, so that a node's list of edges is in declaration order.
        for (position, after) in waits.iter().enumerate().rev() {
            for &earlier in *after {
                self.add_edge(first + earlier, first + position);
                unlisted_dependents[earlier] += 1;
            }
        }
        let is_last = |position: &usize| unlisted_dependents[*position] == 0;
        let mut ready: Vec<_> = (0..waits.len()).filter(is_last).collect();
        let mut listed = Vec::with_capacity(waits.len());
        while let Some(position) = ready.pop() {
            listed.push(first + position);
            for &earlier in waits[position] {
                unlisted_dependents[earlier] -= 1;
                if unlisted_dependents[earlier] == 0 {
                    ready.push(earlier);
                }
            }
        }
        listed
    }

    /// Chains the unannotated among the new children in declaration order, behind all the others.
    fn order_unannotated(&mut self, parent: NodeId, added: Range<NodeId>) {
        let mut first: Option<NodeId> = None;
        for id in added.rev() {
            if self.nodes[id].role.is_unannotated() {
                if let Some(next) = first.replace(id) {
                    self.add_edge(id, next);
                }
            }
        }
        let Some(first) = first else { return };
        for id in self.children(parent) {
            let node = &self.nodes[id];
            if !node.role.is_unannotated() && node.phase != Phase::Settled {
                self.add_edge(id, first);
            }
        }
    }

    fn add_edge(&mut self, earlier: NodeId, dependent: NodeId) {
        let node = &mut self.nodes[earlier];
        let next = node.first_edge();
        node.first_edge = Some(self.edges.len() as u32);
        self.nodes[dependent].waiting_on += 1;
        self.edges.push(Edge {
            dependent,
            next,
            is_open: true,
        });
    }

    /// The edges of those that wait for the node.
    pub(super) fn edges_from(&self, id: NodeId) -> impl Iterator<Item = usize> {
        std::iter::successors(self.nodes[id].first_edge(), |&edge| self.edges[edge].next)
    }

    /// Works out how much of the parent's window each child keeps back: the largest sum of reserves
    /// along a chain behind it. All are cut in proportion, so that they fit in half the window.
    pub(super) fn set_reserves(&mut self, parent: NodeId, window: Nanos) {
        let Some(extra) = &mut self.nodes[parent].extra else {
            return;
        };
        let children = std::mem::take(&mut extra.latest_first);
        let own = extra.timing.reserve_of_children;
        // A plan that is made at its turn has left its settings on the node that made it.
        let maker = self.nodes[parent].parent().map(|id| &self.nodes[id]);
        let makers = maker
            .filter(|it| !it.items.is_empty())
            .and_then(|it| it.timing().reserve_of_children);
        let usual = own.or(makers).unwrap_or(default_reserve(window));
        let Some(&first) = children.iter().min() else {
            return;
        };
        // Wide enough for a chain of reserves that are each as long as they can be.
        let mut chains: Vec<(u128, NodeId)> = vec![(0, first); children.len()];
        for &id in &children {
            let through = |edge: usize| {
                let dependent = self.edges[edge].dependent;
                let node = &self.nodes[dependent];
                let default = if node.role.needs_reserve() { usual } else { 0 };
                let own = node.timing().reserve.unwrap_or(default);
                (chains[dependent - first].0 + u128::from(own), dependent)
            };
            let longest = self.edges_from(id).map(through).max_by_key(|chain| chain.0);
            chains[id - first] = longest.unwrap_or((0, id));
        }

        let longest = chains.iter().map(|chain| chain.0).max().unwrap_or(0);
        let half = u128::from(window / 2);
        // Drops as many low bits as it takes for the product below to fit.
        let shift = (longest / u128::from(LONGEST))
            .checked_ilog2()
            .map_or(0, |bits| bits + 1);
        for (id, (chain, dependent)) in (first..).zip(chains).filter(|(_, chain)| chain.0 > 0) {
            let kept = match longest > half {
                true => (chain >> shift) * half / (longest >> shift),
                false => chain,
            };
            self.nodes[id].extra_mut().kept_back = Some((kept as Nanos, dependent));
        }
    }
}
