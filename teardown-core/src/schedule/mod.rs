//! Who starts, and who is given up, at which instant.
//!
//! This is a pure state machine: it is told the time and what the workers did, and answers with
//! [`Effect`]s. It reads no clock, takes no lock and never recurses.

mod graph;
mod item;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::ops::Range;

use graph::{Edge, EdgeId, Node, Phase};
pub(crate) use graph::{ItemId, NodeId, Role, Spec};
use item::Item;
pub(crate) use item::Track;

use crate::foundation::time::{MILLISECOND, Nanos};
use crate::step::kind::StepKind;

pub(crate) const ROOT: NodeId = 0;

/// The most of the grace that is kept for the warning about a release that is given up.
const TIME_TO_WARN: Nanos = 10 * MILLISECOND;
/// The longest that one plain field's drop holds up the next.
const PLAIN_PATIENCE: Nanos = 50 * MILLISECOND;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Run the main track of each of the node's items.
    Start(NodeId),
    /// Run the item's release on its second track.
    Release(ItemId),
    /// Report that the track ran out of time: in a stage, or before it began.
    GiveUp {
        item: ItemId,
        track: Track,
        stage: Option<StepKind>,
        interrupted: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Start(NodeId),
    GiveUp(NodeId),
    Expire(NodeId),
    Settle(NodeId),
    StopWaiting(EdgeId),
}

#[derive(Debug)]
pub(crate) struct Schedule {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    items: Vec<Item>,
    /// Events that are due, in place of recursion.
    pending: VecDeque<Event>,
    timers: BinaryHeap<Reverse<(Nanos, Event)>>,
    now: Nanos,
    deadline: Nanos,
    grace: Nanos,
    pub(crate) effects: Vec<Effect>,
}

impl Schedule {
    /// A schedule whose root has `root.cap` as its budget.
    pub(crate) fn new(root: &Spec<'_>, grace: Nanos) -> Self {
        let mut schedule = Self {
            nodes: Vec::new(),
            edges: Vec::new(),
            items: Vec::new(),
            pending: VecDeque::new(),
            timers: BinaryHeap::new(),
            now: 0,
            deadline: 0,
            grace,
            effects: Vec::new(),
        };
        schedule.add_node(None, root);
        schedule.deadline = schedule.nodes[ROOT].cap;
        schedule
    }

    /// Starts the root, at time zero.
    pub(crate) fn start(&mut self) {
        self.pending.push_back(Event::Start(ROOT));
        self.run_pending();
    }

    /// Starts the children that were added to a node after its own start.
    pub(crate) fn start_children(&mut self, id: NodeId) {
        self.queue_children(id);
        self.run_pending();
    }

    /// Does all that is due by `now`. Call it before telling the schedule anything else.
    #[inline]
    pub(crate) fn advance(&mut self, now: Nanos) {
        self.now = self.now.max(now);
        while let Some(&Reverse((_, event))) = self.timers.peek().filter(|t| t.0.0 <= self.now) {
            self.timers.pop();
            self.pending.push_back(event);
            self.run_pending();
        }
    }

    /// Moves the deadline to now.
    pub(crate) fn interrupt(&mut self) {
        if self.now >= self.deadline {
            return;
        }
        self.deadline = self.now;
        let expiry = self.now + self.usable_grace();
        for (id, node) in self.nodes.iter_mut().enumerate() {
            node.cut_short = matches!(node.phase, Phase::Waiting | Phase::Running);
            if matches!(node.phase, Phase::Running | Phase::Overdue) {
                node.give_up = node.give_up.min(self.now);
                node.expiry = node.expiry.min(expiry);
                self.pending.push_back(Event::GiveUp(id));
            }
        }
        self.run_pending();
    }

    /// The next instant at which [`advance`](Self::advance) has something to do.
    #[inline]
    pub(crate) fn next_timer(&mut self) -> Option<Nanos> {
        while let Some(&Reverse((at, event))) = self.timers.peek() {
            let is_live = match event {
                Event::StopWaiting(edge) => self.edges[edge].open,
                Event::Start(id) | Event::GiveUp(id) | Event::Expire(id) | Event::Settle(id) => {
                    !self.is_settled(id)
                }
            };
            if is_live {
                return Some(at);
            }
            self.timers.pop();
        }
        None
    }

    pub(crate) fn now(&self) -> Nanos {
        self.now
    }

    /// The instant by which `close` must return.
    pub(crate) fn bound(&self) -> Nanos {
        self.deadline + self.grace
    }

    /// Whether everything under the node has ended or been given up.
    pub(crate) fn is_settled(&self, id: NodeId) -> bool {
        self.nodes[id].phase == Phase::Settled
    }

    pub(crate) fn started_at(&self, id: NodeId) -> Nanos {
        self.nodes[id].start
    }

    /// How long until the node is given up.
    pub(crate) fn time_left(&self, id: NodeId) -> Nanos {
        self.nodes[id].give_up.saturating_sub(self.now)
    }

    pub(crate) fn items(&self, id: NodeId) -> Range<ItemId> {
        self.nodes[id].items.clone()
    }

    pub(crate) fn children(&self, id: NodeId) -> Range<NodeId> {
        self.nodes[id].children.clone()
    }

    #[inline]
    fn run_pending(&mut self) {
        while let Some(event) = self.pending.pop_front() {
            self.handle(event);
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Start(id) => self.start_node(id),
            Event::GiveUp(id) => self.give_up(id),
            Event::Expire(id) => self.items(id).for_each(|item| self.give_up_all(item)),
            Event::Settle(id) => self.settle(id),
            Event::StopWaiting(edge) => self.stop_waiting(edge),
        }
    }

    fn at(&mut self, time: Nanos, event: Event) {
        if time <= self.now {
            self.pending.push_back(event);
        } else {
            self.timers.push(Reverse((time, event)));
        }
    }

    fn usable_grace(&self) -> Nanos {
        self.grace - TIME_TO_WARN.min(self.grace / 10)
    }

    /// When the node would be given up if it started now.
    fn give_up_from_now(&self, id: NodeId) -> Nanos {
        let node = &self.nodes[id];
        let latest = node.parent.map_or(self.deadline, |parent| {
            let parent = &self.nodes[parent];
            let kept_back = node.levels() * parent.reserve.unwrap_or(0);
            parent.give_up.saturating_sub(kept_back)
        });
        latest.min(self.now + node.cap).max(self.now)
    }

    fn start_node(&mut self, id: NodeId) {
        let give_up = self.give_up_from_now(id);
        let mut expiry = give_up + self.usable_grace();
        if let Some(parent) = self.nodes[id].parent {
            expiry = expiry.min(self.nodes[parent].expiry);
            self.nodes[id].cut_short |= self.nodes[parent].cut_short;
        }
        let window = give_up - self.now;
        let levels = self.children(id).map(|child| self.nodes[child].levels());
        let most = window / 2 / levels.max().unwrap_or(0).max(1);

        let node = &mut self.nodes[id];
        node.phase = Phase::Running;
        (node.start, node.give_up, node.expiry) = (self.now, give_up, expiry);
        node.reserve = Some(node.reserve.unwrap_or(window / 10).min(most));
        if node.open == 0 {
            return self.pending.push_back(Event::Settle(id));
        }
        if !node.items.is_empty() {
            self.effects.push(Effect::Start(id));
        }
        if let (true, Some(next)) = (node.is_plain(), node.first_edge) {
            let share = expiry.saturating_sub(self.now) / (Nanos::from(node.behind) + 1);
            let patience = PLAIN_PATIENCE.min(share);
            self.at(self.now + patience, Event::StopWaiting(next));
        }
        self.queue_children(id);
        self.at(give_up, Event::GiveUp(id));
    }

    fn queue_children(&mut self, id: NodeId) {
        let ready = (self.children(id)).filter(|&child| self.nodes[child].waiting_on == 0);
        self.pending.extend(ready.map(Event::Start));
    }

    /// Harmless to repeat, as an interruption does to shorten the waits that it set.
    fn give_up(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        if node.phase == Phase::Settled {
            return;
        }
        if node.phase == Phase::Running {
            node.phase = Phase::Overdue;
            if node.role.stages().has_steps() {
                self.items(id).for_each(|item| self.give_up_steps(item));
            }
        }
        self.at(self.nodes[id].expiry, Event::Expire(id));

        let node = &self.nodes[id];
        let mut next = node.first_edge.filter(|_| !node.is_plain());
        while let Some(edge) = next {
            let own_time = self.give_up_from_now(self.edges[edge].dependent) - self.now;
            let wait = self.grace.min(own_time / 2);
            self.at(self.now + wait, Event::StopWaiting(edge));
            next = self.edges[edge].next;
        }
    }

    /// One of the node's items or children has settled.
    #[inline]
    fn close_one(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        node.open -= 1;
        if node.open == 0 && node.phase != Phase::Settled {
            self.pending.push_back(Event::Settle(id));
        }
    }

    fn settle(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        node.phase = Phase::Settled;
        // Members that are added from here on have no time at all.
        node.give_up = node.give_up.min(self.now);
        node.expiry = node.expiry.min(self.now);

        let (parent, mut next) = (node.parent, node.first_edge);
        while let Some(edge) = next {
            self.stop_waiting(edge);
            next = self.edges[edge].next;
        }
        if let Some(parent) = parent {
            self.close_one(parent);
        }
    }

    fn stop_waiting(&mut self, edge: EdgeId) {
        let edge = &mut self.edges[edge];
        if std::mem::take(&mut edge.open) {
            let dependent = &mut self.nodes[edge.dependent];
            dependent.waiting_on -= 1;
            if dependent.waiting_on == 0 {
                self.pending.push_back(Event::Start(edge.dependent));
            }
        }
    }
}
