//! Makes the transitions that are due, a bounded number at a time.
//!
//! A teardown may have millions of nodes, and its lock is held meanwhile. So what does not fit in
//! `WORK_AT_ONCE` stays behind as a backlog, which a worker has the schedule work off.

use std::cmp::Reverse;

use super::node::{NodeId, Phase, ROOT};
use super::policy::{FEW_MEMBERS, FROZEN, WORK_AT_ONCE, usable_grace};
use super::state::{Effect, Schedule, Transition, Unvisited};
use crate::foundation::time::{MILLISECOND, Nanos, earliest};

impl Schedule {
    /// Does what is due by `now`. Call it before telling the schedule anything else.
    pub(crate) fn advance(&mut self, now: Nanos) {
        // A timer that waited in the backlog is late for that reason, and not for a freeze.
        if self.work_left > 0 && now >= self.now.saturating_add(FROZEN) {
            self.notice_freeze(now);
        }
        self.now = self.now.max(now);
        self.work_left = WORK_AT_ONCE;
        self.make_due_transitions();
    }

    pub(crate) fn is_behind(&self) -> bool {
        !self.due.is_empty() || !self.unvisited.is_empty() || self.has_due_timer()
    }

    /// Visits some members of large nodes.
    pub(crate) fn work_off_backlog(&mut self) {
        while self.work_left > 0 {
            let Some(unvisited) = self.unvisited.pop_front() else {
                break;
            };
            self.work_left -= 1;
            if let Some(rest) = self.visit_first(unvisited) {
                self.unvisited.push_back(rest);
            }
            self.make_due_transitions();
        }
        self.has_unvisited_give_ups &= !self.unvisited.is_empty();
    }

    /// Once the grace is over, lets the report be made without waiting for the backlog. All that is
    /// still open then counts as given up. Call it when there are no effects left.
    pub(crate) fn cut_off_backlog(&mut self) {
        if self.settled_at.is_none() && self.is_grace_over() {
            self.settled_at = Some(self.now);
            self.has_interrupted_work |= self.nodes[ROOT].is_interrupted;
        }
    }

    pub(crate) fn is_grace_over(&self) -> bool {
        self.now >= self.expiry(ROOT)
    }

    /// The instant by which `close` must return.
    pub(super) fn bound(&self) -> Nanos {
        self.deadline.max(self.thawed_at.unwrap_or(0)) + self.grace
    }

    /// When the node's releases and drops are given up, allowing for a freeze.
    pub(super) fn expiry(&self, id: NodeId) -> Nanos {
        let own = |id: NodeId| {
            let node = &self.nodes[id];
            let thawed = self.thawed_at.filter(|_| node.phase < Phase::Expired);
            (node.expiry).max(thawed.map_or(0, |at| at + usable_grace(self.grace)))
        };
        own(id).min(own(ROOT))
    }

    /// The next instant at which [`advance`](Self::advance) has something new to do.
    pub(super) fn next_timer(&mut self) -> Option<Nanos> {
        while self.work_left > 0 && self.timers.peek().is_some_and(|it| !self.is_live(it.0.1)) {
            self.work_left -= 1;
            self.timers.pop();
        }
        let timer = self.timers.peek().map(|timer| timer.0.0);
        let cut_off = self.settled_at.is_none().then(|| self.expiry(ROOT));
        earliest(timer.filter(|&at| at > self.now), cut_off)
    }

    pub(super) fn at(&mut self, time: Nanos, transition: Transition) {
        if time <= self.now {
            self.due.push_back(transition);
        } else {
            self.timers.push(Reverse((time, transition)));
        }
    }

    pub(super) fn make_due_transitions(&mut self) {
        while self.work_left > 0 {
            let transition = match self.due.pop_front() {
                Some(transition) => transition,
                None if self.has_due_timer() => self.timers.pop().expect("it is due").0.1,
                None => return,
            };
            self.work_left -= 1;
            if self.is_live(transition) {
                self.make(transition);
            }
        }
    }

    /// Has the node's children follow it.
    pub(super) fn visit_children(&mut self, id: NodeId) {
        if let Some(first) = self.nodes[id].first_child.get() {
            let count = self.children(id).take(FEW_MEMBERS + 1).count();
            self.visit(Unvisited::Children(first), count);
        }
    }

    /// Visits a few members at once, and leaves more than that to the backlog.
    pub(super) fn visit(&mut self, members: Unvisited, count: usize) {
        if count > FEW_MEMBERS {
            return self.unvisited.push_back(members);
        }
        let mut left = Some(members);
        while let Some(members) = left {
            left = self.visit_first(members);
        }
    }

    /// Returns the members after the first.
    fn visit_first(&mut self, members: Unvisited) -> Option<Unvisited> {
        match members {
            Unvisited::Items(mut items) => {
                self.apply_give_ups(items.next()?);
                (!items.is_empty()).then_some(Unvisited::Items(items))
            }
            Unvisited::Children(child) => {
                self.due.push_back(Transition::FollowParent(child));
                (self.nodes[child].next_sibling.get()).map(Unvisited::Children)
            }
            Unvisited::Clones(value, mut positions) => {
                self.end_wait(self.values[value].clones[positions.next()?]);
                (!positions.is_empty()).then_some(Unvisited::Clones(value, positions))
            }
        }
    }

    fn has_due_timer(&self) -> bool {
        (self.timers.peek()).is_some_and(|timer| timer.0.0 <= self.now)
    }

    fn is_live(&self, transition: Transition) -> bool {
        match transition {
            Transition::StopWaiting(edge) => self.edges[edge].is_open,
            Transition::Begin(id) => self.is_delayed(id),
            Transition::FollowParent(id)
            | Transition::GiveUp(id)
            | Transition::Expire(id)
            | Transition::Settle(id)
            | Transition::Inspect(id) => !self.is_settled(id),
            Transition::ShowProgress | Transition::SearchForCycles => self.settled_at.is_none(),
            Transition::Retire => true,
        }
    }

    fn make(&mut self, transition: Transition) {
        match transition {
            Transition::FollowParent(id) => self.follow_parent(id),
            Transition::Begin(id) => self.begin(id),
            Transition::GiveUp(id) => self.give_up(id),
            Transition::Expire(id) => self.expire(id),
            Transition::Settle(id) => self.settle(id),
            Transition::StopWaiting(edge) => self.stop_waiting(edge),
            Transition::SearchForCycles => self.break_cycles(),
            Transition::Inspect(_) => {
                // Nodes that are given up together share one inspection.
                if (self.last_inspection).is_none_or(|at| self.now > at + MILLISECOND) {
                    self.last_inspection = Some(self.now);
                    self.effects.push_back(Effect::Inspect);
                }
            }
            Transition::ShowProgress => {
                self.effects.push_back(Effect::ShowProgress);
                self.at(self.now.saturating_add(self.progress_interval), transition);
            }
            Transition::Retire => self.effects.push_back(Effect::Retire),
        }
    }

    /// Releases get their grace from when the process runs again. A freeze within the grace counts
    /// once, or a process that is throttled again and again would never be done.
    fn notice_freeze(&mut self, now: Nanos) {
        let is_missed = |timer: &Reverse<(Nanos, _)>| timer.0.0 + FROZEN <= now;
        if self.settled_at.is_some() || !self.timers.peek().is_some_and(is_missed) {
            return;
        }
        let counts = |timer: &Reverse<(Nanos, Transition)>| match timer.0.1 {
            Transition::GiveUp(id) => self.nodes[id].phase == Phase::Running,
            Transition::Expire(id) => {
                !self.is_settled(id) && self.thawed_at.is_none_or(|at| at < self.deadline)
            }
            _ => false,
        };
        if self.timers.iter().any(|it| is_missed(it) && counts(it)) {
            self.thawed_at = Some(now);
        }
    }
}
