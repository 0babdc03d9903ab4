//! Turns a plan into nodes of the schedule and blank entries.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use super::placed_batch::{PlacedBatch, Scope, cancels};
use super::state::State;
use crate::engine::plan::batch::BatchKind;
use crate::engine::plan::watch::{Hold, Watch};
use crate::engine::plan::{Content, Member, OnGiveUp, Plan, Settings};
use crate::pool::pool;
use crate::report::{EntryPath, Segment};
use crate::schedule::{NodeId, NodeSpec, Role, Timing};

/// A plan with more members is a collection rather than a struct.
const MOST_FIELDS: usize = 32;

/// `on_give_up` is what the plan takes over.
pub(super) fn spec_of(plan: &Plan, on_give_up: OnGiveUp) -> NodeSpec<'static> {
    let options = plan.options();
    let on_give_up = options.and_then(|it| it.on_give_up).unwrap_or(on_give_up);
    let (role, items) = match &plan.content {
        Content::Members(members) if members.0.is_empty() => (Role::Empty, 0),
        Content::Members(_) => (Role::Parent, 0),
        Content::Batch(batch) if matches!(batch.kind, BatchKind::Unannotated) => {
            (Role::Unannotated, batch.len)
        }
        Content::Batch(batch) => {
            let ends_in_grace = matches!(batch.kind, BatchKind::Deferred { uses_grace: true })
                || cancels(batch, on_give_up);
            (
                Role::Clients {
                    steps: batch.steps,
                    ends_in_grace,
                },
                batch.len,
            )
        }
    };
    NodeSpec {
        role,
        items,
        timing: Timing {
            timeout: options.and_then(|it| it.timeout),
            reserve_of_children: options.and_then(|it| it.reserve),
            ..Timing::default()
        },
        after: &[],
        is_observed: plan
            .settings
            .as_ref()
            .is_some_and(|it| it.subtree.is_some()),
    }
}

fn spec_of_member(member: &Member, on_give_up: OnGiveUp) -> NodeSpec<'_> {
    let settings = member.settings.as_deref();
    let on_give_up = settings.and_then(|it| it.on_give_up).unwrap_or(on_give_up);
    let mut spec = spec_of(&member.plan, on_give_up);
    spec.after = &member.after;
    if let Some(settings) = settings {
        let timing = &mut spec.timing;
        timing.timeout = timing.timeout.into_iter().chain(settings.timeout).min();
        (timing.delay, timing.reserve) = (settings.delay, settings.reserve);
    }
    spec
}

/// One pass over a plan, with a list in place of recursion.
pub(super) struct Layout<'a> {
    state: &'a mut State,
    unplaced: Vec<(NodeId, Vec<Member>, Scope)>,
    /// These keep the plan's watches from ending until all their clients are counted.
    holds: Vec<Hold>,
    /// The nodes that somebody wanted to interrupt before they were placed.
    interrupted: Vec<NodeId>,
}

impl<'a> Layout<'a> {
    pub(super) fn new(state: &'a mut State) -> Self {
        Self {
            state,
            unplaced: Vec::new(),
            holds: Vec::new(),
            interrupted: Vec::new(),
        }
    }

    /// Fills in a node that the schedule already has. Its members are placed by
    /// [`finish`](Self::finish).
    pub(super) fn place(&mut self, node: NodeId, plan: Plan, mut scope: Scope) {
        if let Some(settings) = plan.settings {
            self.apply(node, *settings, &mut scope);
        }
        match plan.content {
            Content::Members(mut members) => {
                self.state.builder.add_parent();
                if !members.0.is_empty() {
                    self.unplaced.push((node, mem::take(&mut members.0), scope));
                }
            }
            Content::Batch(batch) => {
                if let Some(watch) = &scope.watch {
                    watch.add(batch.len);
                }
                self.state.has_async_steps |= batch.is_async;
                self.state.live_tracks += batch.len;
                let owner = scope.owner.unwrap_or_else(|| self.state.new_owner());
                let first_item = self.state.schedule.items(node).start;
                let placed = PlacedBatch::new(batch, scope, first_item, owner);
                self.state.builder.add_batch(Arc::new(placed));
            }
        }
    }

    /// Adds the members to a node, and returns their ids.
    pub(super) fn place_members(
        &mut self,
        parent: NodeId,
        members: Vec<Member>,
        mut scope: Scope,
    ) -> Range<NodeId> {
        if members.len() > MOST_FIELDS && scope.owner.is_none() {
            scope.owner = Some(self.state.new_owner());
        }
        let specs = members
            .iter()
            .map(|member| spec_of_member(member, scope.on_give_up));
        let nodes = self.state.schedule.add_children(parent, specs);
        for (node, member) in nodes.clone().zip(members) {
            let mut own = scope.clone();
            match member.segment {
                Some(segment) => own.path = scope.path.join(segment),
                None if scope.path.is_root() && !member.plan.name.is_empty() => {
                    own.path = EntryPath::root(member.plan.name.clone());
                }
                None => {}
            }
            own.location = member.location.or(own.location);
            if let Some(settings) = &member.settings {
                own.is_best_effort |= settings.is_best_effort;
                own.counter = settings.counter.clone().or(own.counter);
                own.on_give_up = settings.on_give_up.unwrap_or(own.on_give_up);
            }
            if member.settings.is_some() || !member.after.is_empty() {
                self.state.builder.note_field(node, &own);
            }
            self.place(node, member.plan, own);
        }
        nodes
    }

    /// Places all that is left, and then has `start` tell the schedule.
    pub(super) fn finish(mut self, start: impl FnOnce(&mut State)) {
        while let Some((parent, members, scope)) = self.unplaced.pop() {
            self.place_members(parent, members, scope);
        }
        // A watch that counts a client cannot end here, since none has been given to a worker.
        self.holds.retain(Hold::is_last);
        start(self.state);
        for node in self.interrupted {
            self.state.schedule.interrupt(node);
        }
        if !self.holds.is_empty() {
            self.state.after_unlock(|| drop(self.holds));
        }
    }

    fn apply(&mut self, node: NodeId, settings: Settings, scope: &mut Scope) {
        let Settings {
            mut options,
            field,
            watcher,
            subtree,
            meanwhile,
        } = settings;
        if let Some(field) = field {
            scope.path = scope.path.join(Segment::Field(field.into()));
        }
        scope.counter = options.counter.take().or(scope.counter.take());
        scope.runtime = scope.runtime.clone().overridden(&mut options);
        scope.on_give_up = options.on_give_up.unwrap_or(scope.on_give_up);
        if let Some(watcher) = watcher {
            let hold = Watch::start(watcher);
            scope.watch = Some(Arc::clone(&hold.0));
            self.holds.push(hold);
            self.state.holds_foreign_values = true;
        }
        if let Some(subtree) = subtree {
            let was_interrupted = subtree.place(self.state.run.clone(), node);
            self.interrupted.extend(was_interrupted.then_some(node));
            self.state
                .subtrees
                .insert(node, (subtree, scope.path.clone()));
        }
        if let Some(code) = meanwhile.into_inner() {
            self.state.after_unlock(|| pool().run(code));
        }
        if !options.listeners.is_empty() {
            self.state
                .after_unlock(|| pool().discard(options.listeners));
        }
    }
}
