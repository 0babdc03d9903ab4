//! Moves nodes through their phases as time passes.

use std::cmp::Reverse;
use std::ops::Range;

use super::node::{EdgeId, Limit, NodeId, Phase, ROOT};
use super::policy::{
    DROP_PATIENCE, FEW_ITEMS, FROZEN, LONGEST_INSPECTION_LEAD, inspection_lead, usable_grace,
};
use super::state::{Effect, Schedule, Transition};
use crate::foundation::time::{MILLISECOND, Nanos};

impl Schedule {
    /// Starts the root. The deadline counts from zero, however late `now` is.
    pub(crate) fn start(&mut self, now: Nanos) {
        self.now = now;
        self.due.push_back(Transition::Start(ROOT));
        self.run_due();
    }

    /// Starts children that were added to a node after it had begun.
    pub(crate) fn start_children(&mut self, children: Range<NodeId>) {
        let ready = children.filter(|&child| self.nodes[child].waiting_on == 0);
        self.due.extend(ready.map(Transition::Start));
        self.run_due();
    }

    /// Does all that is due by `now`. Call it before telling the schedule anything else.
    #[inline]
    pub(crate) fn advance(&mut self, now: Nanos) {
        self.now = self.now.max(now);
        while let Some(&Reverse((at, next))) = self.timers.peek().filter(|t| t.0.0 <= self.now) {
            self.timers.pop();
            if self.is_live(next) {
                self.notice_freeze(at, next);
                self.due.push_back(next);
                self.run_due();
            }
        }
    }

    /// Like [`advance`](Self::advance), for a `now` before the [next change](Self::next_change).
    #[inline]
    pub(crate) fn advance_before_next_change(&mut self, now: Nanos) {
        self.now = self.now.max(now);
        debug_assert!(self.next_timer().is_none_or(|at| at > self.now));
    }

    /// Moves the give-up of the node, and of all that is in it, to now. For the root that is the
    /// deadline.
    pub(crate) fn interrupt(&mut self, top: NodeId) {
        if self.is_retired || self.now >= self.deadline {
            return;
        }
        if top == ROOT {
            self.deadline = self.now;
        }
        let expiry = self.now + usable_grace(self.grace);
        let mut left = vec![top];
        while let Some(id) = left.pop() {
            let node = &mut self.nodes[id];
            node.is_interrupted |= node.phase <= Phase::Running;
            if matches!(node.phase, Phase::Waiting | Phase::Settled) {
                continue;
            }
            node.give_up = node.give_up.min(self.now);
            node.expiry = node.expiry.min(expiry);
            self.due.push_back(match node.phase {
                Phase::Delayed => Transition::Begin(id),
                _ => Transition::GiveUp(id),
            });
            left.extend(node.children().rev());
        }
        self.run_due();
    }

    /// The next instant at which [`advance`](Self::advance) has something to do.
    #[inline]
    pub(super) fn next_timer(&mut self) -> Option<Nanos> {
        while let Some(&Reverse((at, next))) = self.timers.peek() {
            if self.is_live(next) {
                return Some(at);
            }
            self.timers.pop();
        }
        None
    }

    /// Whether the node's steps, or its releases and drops, are so close to their give-up that an
    /// inspection should look at them.
    pub(crate) fn is_due_soon(&self, id: NodeId) -> bool {
        self.nodes[id].give_up <= self.now + LONGEST_INSPECTION_LEAD + MILLISECOND
    }

    /// The instant by which `close` must return.
    pub(crate) fn bound(&self) -> Nanos {
        self.deadline.max(self.thawed_at.unwrap_or(0)) + self.grace
    }

    #[inline]
    fn is_live(&self, timer: Transition) -> bool {
        match timer {
            Transition::StopWaiting(edge) => self.edges[edge].is_open,
            Transition::Begin(id) => self.is_delayed(id),
            Transition::Start(id)
            | Transition::GiveUp(id)
            | Transition::Expire(id)
            | Transition::Settle(id)
            | Transition::Inspect(id) => !self.is_settled(id),
            Transition::ShowProgress => self.settled_at.is_none(),
            Transition::Retire => true,
        }
    }

    /// Releases get their grace from when the process runs again. A freeze within the grace counts
    /// once, or a process that is throttled again and again would never be done.
    fn notice_freeze(&mut self, due_at: Nanos, timer: Transition) {
        let counts = match timer {
            Transition::GiveUp(_) => true,
            Transition::Expire(_) => self.thawed_at.is_none_or(|at| at < self.deadline),
            _ => false,
        };
        if counts && self.now >= due_at + FROZEN {
            self.thawed_at = Some(self.now);
        }
    }

    /// When the node's releases and drops are given up, allowing for a freeze.
    pub(super) fn expiry(&self, id: NodeId) -> Nanos {
        let node = &self.nodes[id];
        let thawed = self.thawed_at.filter(|_| node.phase < Phase::Expired);
        (node.expiry).max(thawed.map_or(0, |at| at + usable_grace(self.grace)))
    }

    #[inline]
    pub(super) fn run_due(&mut self) {
        if !self.due.is_empty() {
            self.make_each_due();
        }
    }

    // Apart, so that the check above is inlined into every step.
    #[inline(never)]
    fn make_each_due(&mut self) {
        while let Some(transition) = self.due.pop_front() {
            self.make(transition);
        }
    }

    fn make(&mut self, transition: Transition) {
        match transition {
            Transition::Start(id) => self.start_node(id),
            Transition::Begin(id) => self.begin(id),
            Transition::GiveUp(id) => self.give_up(id),
            Transition::Expire(id) => self.expire(id),
            Transition::Settle(id) => self.settle(id),
            Transition::StopWaiting(edge) => self.stop_waiting(edge),
            Transition::Inspect(_) => {
                // Nodes that are given up together share one inspection.
                if self
                    .last_inspection
                    .is_none_or(|at| self.now > at + MILLISECOND)
                {
                    self.last_inspection = Some(self.now);
                    self.effects.push_back(Effect::Inspect);
                }
            }
            Transition::ShowProgress => {
                self.effects.push_back(Effect::ShowProgress);
                self.at(self.now + self.progress_interval, transition);
            }
            Transition::Retire => self.effects.push_back(Effect::Retire),
        }
    }

    pub(super) fn at(&mut self, time: Nanos, transition: Transition) {
        if time <= self.now {
            self.due.push_back(transition);
        } else {
            self.timers.push(Reverse((time, transition)));
        }
    }

    /// When the node would be given up if it started now, and what brings that forward.
    fn give_up_from_now(&self, id: NodeId) -> (Nanos, Option<Limit>) {
        let node = &self.nodes[id];
        let Some(parent) = node.parent() else {
            return (self.deadline.max(self.now), None);
        };
        let (mut give_up, mut limit) = (self.nodes[parent].give_up, None);
        if let Some((kept, dependent)) = node.kept_back() {
            (give_up, limit) = (
                give_up.saturating_sub(kept),
                Some(Limit::Reserve(kept, dependent)),
            );
        }
        if self.now + node.timeout() < give_up {
            (give_up, limit) = (
                self.now + node.timeout(),
                Some(Limit::Timeout(node.timeout())),
            );
        }
        (give_up.max(self.now), limit)
    }

    fn start_node(&mut self, id: NodeId) {
        let (give_up, limit) = self.give_up_from_now(id);
        let mut expiry = give_up + usable_grace(self.grace);
        if let Some(parent) = self.nodes[id].parent() {
            expiry = expiry.min(self.nodes[parent].expiry);
            self.nodes[id].is_interrupted |= self.nodes[parent].is_interrupted;
        }
        let node = &mut self.nodes[id];
        node.phase = Phase::Delayed;
        (node.start, node.give_up, node.expiry) = (self.now, give_up, expiry);
        if limit.is_some() {
            node.extra_mut().limit = limit;
        }
        let delay = node.timing().delay.filter(|_| node.is_open());
        match delay.unwrap_or(0).min((give_up - self.now) / 2) {
            0 => self.begin(id),
            delay => self.at(self.now + delay, Transition::Begin(id)),
        }
    }

    fn begin(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        if node.phase != Phase::Delayed {
            return;
        }
        node.phase = Phase::Running;
        if !node.is_open() {
            return self.due.push_back(Transition::Settle(id));
        }
        if !node.items.is_empty() {
            self.starting.push_back(id);
        }
        let (give_up, parent) = (node.give_up, node.parent());
        let window = give_up.saturating_sub(self.now);
        if node.role.is_unannotated() {
            self.limit_wait_for_drop(id);
        }
        self.set_reserves(id, window);
        let ready = (self.children(id)).filter(|&child| self.nodes[child].waiting_on == 0);
        self.due.extend(ready.map(Transition::Start));

        // A parent passes its give-up on, which saves each item of a large collection a timer.
        if window == 0 {
            self.due.push_back(Transition::GiveUp(id));
        } else if parent.is_none_or(|parent| give_up < self.nodes[parent].give_up) {
            self.at(give_up - inspection_lead(window), Transition::Inspect(id));
            self.at(give_up, Transition::GiveUp(id));
        }
    }

    /// An unannotated field holds up the next for no more than its share of the time that is left.
    fn limit_wait_for_drop(&mut self, id: NodeId) {
        let Some(next) = self.nodes[id].first_edge() else {
            return;
        };
        let following = |&edge: &EdgeId| self.nodes[self.edges[edge].dependent].first_edge();
        let drops_left = 1 + std::iter::successors(Some(next), following).count() as Nanos;
        let share = self.expiry(id).saturating_sub(self.now) / drops_left;
        self.at(
            self.now + DROP_PATIENCE.min(share),
            Transition::StopWaiting(next),
        );
    }

    /// Harmless to repeat, as an interruption does to shorten the waits that it set.
    fn give_up(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        if !matches!(node.phase, Phase::Running | Phase::Overdue | Phase::Expired) {
            return;
        }
        if node.phase == Phase::Running {
            (node.phase, node.give_up) = (Phase::Overdue, self.now);
            let (given_up, uses_grace) = (node.items_in_steps, node.role.uses_grace());
            let running =
                (node.children()).filter(|&child| self.nodes[child].phase == Phase::Running);
            self.due.extend(running.map(Transition::GiveUp));
            if given_up > 0 {
                if !uses_grace {
                    self.close_items(id, given_up);
                }
                self.visit_items(id, uses_grace);
            }
        }
        if !self.nodes[id].is_open() {
            return;
        }
        if self.nodes[id].open_items > 0 {
            let expiry = self.expiry(id);
            let lead = inspection_lead(expiry.saturating_sub(self.now));
            if lead > 0 {
                self.at(expiry - lead, Transition::Inspect(id));
            }
            self.at(expiry, Transition::Expire(id));
        }
        if !self.nodes[id].role.is_unannotated() {
            for edge in Vec::from_iter(self.edges_from(id)) {
                let own_time = self.give_up_from_now(self.edges[edge].dependent).0 - self.now;
                let wait = self.grace.min(own_time / 2);
                self.at(self.now + wait, Transition::StopWaiting(edge));
            }
        }
    }

    fn expire(&mut self, id: NodeId) {
        let (expiry, node) = (self.expiry(id), &mut self.nodes[id]);
        if node.phase != Phase::Overdue || node.open_items == 0 {
            return;
        }
        if expiry > self.now {
            return self.at(expiry, Transition::Expire(id));
        }
        (node.phase, node.has_expired, node.expiry) = (Phase::Expired, true, self.now);
        let (open, uses_grace) = (node.open_items, node.role.uses_grace());
        self.close_items(id, open);
        self.visit_items(id, uses_grace);
    }

    /// Has the items of a node that was just given up learn of it.
    fn visit_items(&mut self, node: NodeId, is_urgent: bool) {
        if self.items(node).len() <= FEW_ITEMS {
            self.items(node).for_each(|item| self.apply_give_ups(item));
        } else {
            self.effects.push_back(Effect::Visit { node, is_urgent });
        }
    }

    /// That many of the node's items are no longer waited for.
    #[inline]
    pub(super) fn close_items(&mut self, id: NodeId, count: u32) {
        let node = &mut self.nodes[id];
        node.open_items -= count;
        if !node.is_open() {
            self.due.push_back(Transition::Settle(id));
        }
    }

    fn settle(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        node.phase = Phase::Settled;
        // Steps that begin from here on have no time at all.
        node.give_up = node.give_up.min(self.now);
        node.expiry = node.expiry.min(self.now);
        if node.is_observed {
            self.effects.push_back(Effect::NodeSettled(id));
        }

        let (parent, mut next) = (node.parent(), node.first_edge());
        while let Some(edge) = next {
            self.stop_waiting(edge);
            next = self.edges[edge].next;
        }
        let Some(parent) = parent else {
            return self.settled_at = Some(self.now);
        };
        self.nodes[parent].open_children -= 1;
        self.close_items(parent, 0);
    }

    fn stop_waiting(&mut self, edge: EdgeId) {
        let edge = &mut self.edges[edge];
        if std::mem::take(&mut edge.is_open) {
            let dependent = &mut self.nodes[edge.dependent];
            dependent.waiting_on -= 1;
            if dependent.waiting_on == 0 {
                self.due.push_back(Transition::Start(edge.dependent));
            }
        }
    }
}
