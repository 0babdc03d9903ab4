//! Finds the clones whose wait for their value would never end, and has them only let go.
//!
//! The start and the end of each node are the vertices of a graph, in which an arc leads to what has
//! to wait. A clone's wait is a cycle if the clone's end and its value's start each lead to the other.
//! For a clone that was found after its value had begun, the value's end takes the place of its start.
//! Tarjan's algorithm finds all such pairs in one pass.

use super::node::{NodeId, Role};
use super::policy::pause_after_search;
use super::state::{Schedule, Transition};
use crate::foundation::number_map::NumberMap;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Vertex {
    Start(NodeId),
    End(NodeId),
}

impl Schedule {
    /// Any new cycle passes through the end of a new clone, of a value that has several.
    pub(super) fn break_cycles(&mut self) {
        if self.now < self.next_search {
            return self.at(self.next_search, Transition::SearchForCycles);
        }
        let mut search = Search::default();
        for clone in &self.clones[self.unsearched_clones.clone()] {
            if self.values[clone.value].clones.len() > 1 {
                search.explore(Vertex::End(clone.node), |vertex| self.waiting_for(vertex));
            }
        }
        self.unsearched_clones.start = self.unsearched_clones.end;
        self.next_search = self
            .now
            .saturating_add(pause_after_search(search.found.len()));

        for (number, found) in search.found.iter().enumerate() {
            let Vertex::End(node) = found.vertex else {
                continue;
            };
            let Role::Clone(id) = self.nodes[node].role else {
                continue;
            };
            let clone = &mut self.clones[id as usize];
            let awaited = match clone.is_found_late {
                true => Vertex::End(self.values[clone.value].node),
                false => Vertex::Start(self.values[clone.value].node),
            };
            if search.is_in_component_of(number, awaited) {
                clone.only_lets_go = true;
                self.end_wait(id as usize);
            }
        }
    }

    /// What waits for the vertex directly. Nodes that hold no clone are not entered.
    fn waiting_for(&self, vertex: Vertex) -> Vec<Vertex> {
        let mut next = Vec::new();
        match vertex {
            Vertex::Start(id) => {
                next.push(Vertex::End(id));
                if let Some(value) = self.value_of_clone(id) {
                    let value = Some(&self.values[value]).filter(|it| it.began.is_none());
                    next.extend(value.map(|value| Vertex::Start(value.node)));
                } else if self.nodes[id].has_clones {
                    let children = self.children(id).filter(|&it| self.nodes[it].has_clones);
                    next.extend(children.map(Vertex::Start));
                }
            }
            Vertex::End(id) if self.is_settled(id) => {}
            Vertex::End(id) => {
                next.extend(self.nodes[id].parent.get().map(Vertex::End));
                let edges = self.edges_from(id).map(|edge| &self.edges[edge]);
                next.extend((edges.filter(|it| it.is_open)).map(|it| Vertex::Start(it.dependent)));
                if let Role::Value(value) = self.nodes[id].role {
                    let clones = self.values[value as usize].clones.iter();
                    let waiting = clones
                        .map(|&it| &self.clones[it])
                        .filter(|it| !it.only_lets_go);
                    next.extend(waiting.map(|clone| Vertex::End(clone.node)));
                }
            }
        }
        next
    }
}

/// Tarjan's search for strongly connected components, with a list in place of recursion.
#[derive(Default)]
struct Search {
    /// In the order of discovery, which gives each vertex its number.
    found: Vec<Found>,
    numbers: NumberMap<Vertex, usize>,
    /// The vertices that have no component yet.
    open: Vec<usize>,
}

struct Found {
    vertex: Vertex,
    /// The lowest number of an open vertex that this one is known to lead to.
    lowest: usize,
    component: Option<usize>,
}

impl Search {
    fn explore(&mut self, root: Vertex, successors: impl Fn(Vertex) -> Vec<Vertex>) {
        if self.numbers.contains_key(&root) {
            return;
        }
        let mut path = vec![(self.discover(root), successors(root))];
        while let Some((number, unexplored)) = path.last_mut() {
            let number = *number;
            if let Some(next) = unexplored.pop() {
                match self.numbers.get(&next) {
                    Some(&next) => self.note_arc(number, next),
                    None => path.push((self.discover(next), successors(next))),
                }
                continue;
            }
            path.pop();
            if self.found[number].lowest == number {
                let first = self.open.partition_point(|&open| open < number);
                for member in self.open.drain(first..) {
                    self.found[member].component = Some(number);
                }
            }
            if let Some((previous, _)) = path.last() {
                self.note_arc(*previous, number);
            }
        }
    }

    fn discover(&mut self, vertex: Vertex) -> usize {
        let number = self.found.len();
        self.found.push(Found {
            vertex,
            lowest: number,
            component: None,
        });
        self.numbers.insert(vertex, number);
        self.open.push(number);
        number
    }

    fn note_arc(&mut self, from: usize, to: usize) {
        if self.found[to].component.is_none() {
            self.found[from].lowest = self.found[from].lowest.min(self.found[to].lowest);
        }
    }

    fn is_in_component_of(&self, number: usize, other: Vertex) -> bool {
        let other = self.numbers.get(&other);
        other.is_some_and(|&other| self.found[other].component == self.found[number].component)
    }
}
