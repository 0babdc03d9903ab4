//! Moves a node through its phases: from its turn, through its give-up, until it has settled.

use super::node::{EdgeId, Grace, Limit, Link, NodeId, Phase, ROOT, Role};
use super::policy::{
    DROP_PATIENCE, LONGEST_INSPECTION_LEAD, WORK_AT_ONCE, inspection_lead, shortest_blamed_drop,
    shortest_turn, time_after_interruption, usable_grace,
};
use super::shared::LastEnd;
use super::state::{Effect, Schedule, Transition, Unvisited};
use crate::foundation::time::{MILLISECOND, Nanos};

impl Schedule {
    /// Starts the root. The deadline counts from zero, however late `now` is.
    pub(crate) fn start(&mut self, now: Nanos, is_interrupted: bool) {
        (self.now, self.work_left) = (now, WORK_AT_ONCE);
        self.start_node(ROOT);
        if is_interrupted {
            self.interrupt(ROOT);
        }
        self.make_due_transitions();
    }

    /// Gives up the steps that are under way in the node, and leaves those that have not begun the
    /// grace. For the root, that moves the deadline to now.
    pub(crate) fn interrupt(&mut self, top: NodeId) {
        if self.is_retired || self.now >= self.deadline {
            return;
        }
        if top == ROOT {
            self.deadline = self.now;
        }
        let give_up = self.now + time_after_interruption(self.grace);
        self.interrupt_node(top, give_up, self.now + usable_grace(self.grace));
        self.make_due_transitions();
    }

    /// Whether the node's steps, or its releases and drops, are so close to their give-up that an
    /// inspection should look at them.
    pub(crate) fn is_due_soon(&self, id: NodeId) -> bool {
        self.nodes[id].give_up
            <= self
                .now
                .saturating_add(LONGEST_INSPECTION_LEAD + MILLISECOND)
    }

    pub(crate) fn shortest_blamed_drop(&self) -> Nanos {
        shortest_blamed_drop(self.grace)
    }

    /// When something in the node is next given up.
    pub(crate) fn next_give_up(&self, id: NodeId) -> Nanos {
        match self.nodes[id].phase {
            Phase::Overdue => self.expiry(id),
            _ => self.nodes[id].give_up,
        }
    }

    pub(super) fn follow_parent(&mut self, id: NodeId) {
        let node = &self.nodes[id];
        let parent = &self.nodes[node.parent.get().expect("only children follow")];
        match node.phase {
            Phase::Waiting if node.waiting_on == 0 => self.start_node(id),
            Phase::Delayed | Phase::Running if parent.is_interrupted && !node.is_interrupted => {
                self.interrupt_node(id, self.give_up_from_now(id).0, parent.expiry);
            }
            Phase::Running if parent.phase > Phase::Running => self.give_up(id),
            _ => {}
        }
    }

    fn interrupt_node(&mut self, id: NodeId, give_up: Nanos, expiry: Nanos) {
        let node = &mut self.nodes[id];
        if !matches!(node.phase, Phase::Delayed | Phase::Running) {
            return;
        }
        let is_under_way = node.has_begun && node.items_in_steps > 0;
        node.is_interrupted = true;
        node.give_up = (node.give_up).min(if is_under_way { self.now } else { give_up });
        node.expiry = node.expiry.min(expiry);
        if node.phase == Phase::Delayed {
            self.begin(id);
        } else {
            self.visit_children(id);
            self.set_give_up_timer(id);
        }
    }

    /// When the node would be given up if it started now, and what brings that forward.
    fn give_up_from_now(&self, id: NodeId) -> (Nanos, Option<Limit>) {
        let node = &self.nodes[id];
        let Some(parent) = node.parent.get().map(|parent| &self.nodes[parent]) else {
            return (self.deadline.max(self.now), None);
        };
        let (mut time, mut limit) = (parent.give_up.saturating_sub(self.now), None);
        if let Some(kept_back) = node.kept_back() {
            let kept = match (parent.is_interrupted, kept_back.is_cut) {
                (true, _) => kept_back.time.min(time / 2),
                (false, true) => kept_back.time.min(time - shortest_turn(time)),
                (false, false) => kept_back.time,
            };
            time = time.saturating_sub(kept);
            limit = Some(Limit::Reserve(kept, kept_back.dependent));
        }
        if node.timeout() < time {
            (time, limit) = (node.timeout(), Some(Limit::Timeout(node.timeout())));
        }
        (self.now + time, limit)
    }

    fn start_node(&mut self, id: NodeId) {
        let (give_up, limit) = self.give_up_from_now(id);
        let node = &mut self.nodes[id];
        node.phase = Phase::Delayed;
        (node.start, node.give_up) = (self.now, give_up);
        node.expiry = give_up.saturating_add(usable_grace(self.grace));
        self.take_over_from_parent(id);

        let node = &mut self.nodes[id];
        if limit.is_some() {
            (node.extra_mut().limit, node.limited_by) = (limit, Link::to(id));
        }
        let has_delay =
            node.is_open() && !(self.skips_delays || node.is_interrupted || node.is_skipped);
        let delay = node.timing().delay.filter(|_| has_delay);
        match delay.unwrap_or(0).min((give_up - self.now) / 2) {
            0 => self.begin(id),
            delay => self.at(self.now + delay, Transition::Begin(id)),
        }
    }

    fn take_over_from_parent(&mut self, id: NodeId) {
        let Some(parent) = self.nodes[id].parent.get().map(|it| &self.nodes[it]) else {
            self.nodes[id].cancels.get_or_insert(true);
            return;
        };
        let (expiry, cancels, limited_by) = (parent.expiry, parent.cancels, parent.limited_by);
        let (is_interrupted, is_skipped) = (parent.is_interrupted, parent.is_skipped);
        let last_end_before = parent.last_end_before;

        let node = &mut self.nodes[id];
        node.expiry = node.expiry.min(expiry);
        (node.cancels, node.limited_by) = (node.cancels.or(cancels), limited_by);
        node.is_interrupted = is_interrupted;
        node.is_skipped = match node.role {
            Role::Clients {
                are_repeated: true, ..
            }
            | Role::Clone(_) => false,
            _ => node.is_skipped || is_skipped,
        };
        node.last_end_before.merge(last_end_before);
    }

    pub(super) fn begin(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        node.phase = Phase::Running;
        match node.role {
            Role::Clone(clone) => self.take_turn(clone as usize),
            Role::Value(value) => self.effects.push_back(Effect::ValueTurn(value as usize)),
            _ if node.open_items == 0 => {}
            _ if node.is_skipped => {
                self.effects.push_back(Effect::Skip(id));
                (node.items()).for_each(|item| self.end_without_worker(item));
            }
            _ => self.starting.push_back(id),
        }
        if !self.nodes[id].is_open() {
            return self.due.push_back(Transition::Settle(id));
        }
        if self.nodes[id].role.is_unannotated() {
            self.limit_wait_for_drop(id);
        }
        self.set_reserves(id);
        self.visit_children(id);
        self.set_give_up_timer(id);
    }

    /// A node that is given up with its parent needs no timer, since the parent passes that on.
    fn set_give_up_timer(&mut self, id: NodeId) {
        let node = &self.nodes[id];
        let (give_up, window) = (node.give_up, node.give_up.saturating_sub(self.now));
        if window == 0 {
            self.due.push_back(Transition::GiveUp(id));
        } else if (node.parent.get()).is_none_or(|parent| give_up < self.nodes[parent].give_up) {
            self.at(give_up - inspection_lead(window), Transition::Inspect(id));
            self.at(give_up, Transition::GiveUp(id));
        }
    }

    /// An unannotated field holds up the next for no more than its share of the time that is left.
    fn limit_wait_for_drop(&mut self, id: NodeId) {
        let Some(next) = self.nodes[id].first_edge.get() else {
            return;
        };
        let following = |&edge: &EdgeId| self.nodes[self.edges[edge].dependent].first_edge.get();
        let drops_left = 1 + std::iter::successors(Some(next), following).count() as Nanos;
        let share = self.expiry(id).saturating_sub(self.now) / drops_left;
        let patience = DROP_PATIENCE.min(share);
        self.at(self.now + patience, Transition::StopWaiting(next));
    }

    pub(super) fn give_up(&mut self, id: NodeId) {
        let at = self.settled_at.unwrap_or(self.now);
        let node = &mut self.nodes[id];
        if node.phase != Phase::Running {
            return;
        }
        (node.phase, node.give_up) = (Phase::Overdue, at);
        if node.items_in_steps > 0 {
            let closed = if node.uses_grace() {
                0
            } else {
                node.items_in_steps
            };
            self.give_up_items(id, closed);
        }
        self.visit_children(id);
        self.has_unvisited_give_ups = !self.unvisited.is_empty();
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

    pub(super) fn expire(&mut self, id: NodeId) {
        let (expiry, node) = (self.expiry(id), &self.nodes[id]);
        if node.phase != Phase::Overdue || node.open_items == 0 {
            return;
        }
        if expiry > self.now {
            return self.at(expiry, Transition::Expire(id));
        }
        if let Role::Clone(clone) = node.role {
            if self.is_value_out_of_time(clone as usize) {
                return self.end_wait(clone as usize);
            }
        }
        let node = &mut self.nodes[id];
        (node.phase, node.has_expired) = (Phase::Expired, true);
        node.expiry = self.settled_at.unwrap_or(self.now);
        self.give_up_items(id, self.nodes[id].open_items);
    }

    /// Stops waiting for that many of the node's items, and has all its items hear of the give-up.
    fn give_up_items(&mut self, id: NodeId, closed: u32) {
        self.has_interrupted_work |= self.nodes[id].is_interrupted;
        self.close_items(id, closed);
        self.visit(Unvisited::Items(self.items(id)), self.items(id).len());
        self.has_unvisited_give_ups = !self.unvisited.is_empty();
    }

    /// That many of the node's items are no longer waited for.
    pub(super) fn close_items(&mut self, id: NodeId, count: u32) {
        let node = &mut self.nodes[id];
        node.open_items -= count;
        if !node.is_open() {
            self.due.push_back(Transition::Settle(id));
        }
    }

    pub(super) fn settle(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        if node.is_open() {
            return;
        }
        node.phase = Phase::Settled;
        // Steps that begin from here on have no time at all.
        node.give_up = node.give_up.min(self.now);
        node.expiry = node.expiry.min(self.now);
        match node.role {
            Role::Clients { grace, .. } if grace != Grace::Always && !node.is_skipped => {
                node.last_end_inside = LastEnd::of_client(self.values_begun);
            }
            Role::Clone(clone) => {
                self.nodes[id].last_end_inside = self.end_of_value(clone as usize);
                self.nodes[id].first_begin_inside = self.first_begin_of_value(clone as usize);
            }
            Role::Value(value) => self.settle_value(value as usize),
            _ => {}
        }

        let mut next = self.nodes[id].first_edge.get();
        while let Some(edge) = next {
            self.stop_waiting(edge);
            next = self.edges[edge].next.get();
        }
        let Some(parent) = self.nodes[id].parent.get() else {
            self.settled_at.get_or_insert(self.now);
            return;
        };
        let (last_end, first_begin) = (
            self.nodes[id].last_end_inside,
            self.nodes[id].first_begin_inside,
        );
        let holder = &mut self.nodes[parent];
        holder.last_end_inside.merge(last_end);
        holder.first_begin_inside = holder.first_begin_inside.min(first_begin);
        holder.open_children -= 1;
        self.close_items(parent, 0);
    }

    pub(super) fn stop_waiting(&mut self, edge: EdgeId) {
        let edge = &mut self.edges[edge];
        if !std::mem::take(&mut edge.is_open) {
            return;
        }
        let (earlier, dependent) = (&self.nodes[edge.earlier], edge.dependent);
        let mut last_end = earlier.last_end_before;
        last_end.merge(match earlier.phase {
            Phase::Settled => earlier.last_end_inside,
            _ => LastEnd::of_client(self.values_begun),
        });
        self.nodes[dependent].last_end_before.merge(last_end);
        self.end_one_wait(dependent);
    }

    pub(super) fn end_one_wait(&mut self, id: NodeId) {
        self.nodes[id].waiting_on -= 1;
        if self.nodes[id].waiting_on == 0 {
            self.due.push_back(Transition::FollowParent(id));
        }
    }
}
