//! Turns a plan into nodes of the schedule and blank entries.

use std::mem;
use std::sync::Arc;

use super::state::State;
use crate::engine::plan::batch::{Batch, Kind, Labels};
use crate::engine::plan::watch::{Hold, Watch};
use crate::engine::plan::{Member, Plan, Work};
use crate::engine::tokio::Runtime;
use crate::report::{Counter, Entry, EntryPath, Name, Segment};
use crate::schedule::{ItemId, NodeId, Role, Spec};
use crate::step::kind::StepKind;

/// What a node takes over from those around it.
#[derive(Clone)]
pub(crate) struct Scope {
    pub(crate) path: EntryPath,
    pub(crate) counter: Option<Counter>,
    pub(crate) runtime: Runtime,
    pub(crate) watch: Option<Arc<Watch>>,
    /// False under a plan that arrived after its place in the report was settled.
    pub(crate) reported: bool,
}

impl Scope {
    pub(crate) fn outermost(name: Name) -> Self {
        Self {
            path: EntryPath::root(name),
            counter: None,
            runtime: Runtime::current(),
            watch: None,
            reported: true,
        }
    }
}

/// A batch in its place in a teardown.
pub(crate) struct Lot {
    pub(crate) batch: Batch,
    pub(crate) scope: Scope,
    pub(crate) first_item: ItemId,
    keyed_paths: Vec<EntryPath>,
}

impl Lot {
    fn new(mut batch: Batch, scope: Scope, first_item: ItemId) -> Self {
        let keys = match &mut batch.labels {
            Labels::Keys(keys) => mem::take(keys),
            Labels::None | Labels::Indexes => Vec::new(),
        };
        let path_of = |key| scope.path.join(Segment::Key(key));
        Self {
            keyed_paths: keys.into_iter().map(path_of).collect(),
            batch,
            scope,
            first_item,
        }
    }

    #[inline]
    pub(crate) fn path(&self, item: ItemId) -> EntryPath {
        let index = item - self.first_item;
        match self.batch.labels {
            Labels::None => self.scope.path.clone(),
            Labels::Indexes => self.scope.path.item(index as u32),
            Labels::Keys(_) => self.keyed_paths[index].clone(),
        }
    }

    #[inline]
    pub(crate) fn first_stage(&self) -> StepKind {
        match self.batch.kind {
            Kind::Deferred { .. } => StepKind::Shutdown,
            Kind::Clients | Kind::Plain => self.batch.stages.first(),
        }
    }
}

pub(crate) fn spec_of(plan: &Plan) -> Spec<'static> {
    let (role, items) = match &plan.0.work {
        Work::Members(children) if children.0.is_empty() => (Role::Empty, 0),
        Work::Members(_) => (Role::Fields, 0),
        Work::Batch(batch) if matches!(batch.kind, Kind::Plain) => (Role::Plain, batch.len),
        Work::Batch(batch) => (Role::Clients(batch.stages), batch.len),
    };
    Spec {
        role,
        items,
        cap: plan.0.options.timeout,
        reserve: plan.0.options.reserve,
        after: &[],
    }
}

/// One pass over a plan. Drop it with no lock held: it keeps the plan's watches open.
#[derive(Default)]
pub(crate) struct Layout {
    left: Vec<(NodeId, Vec<Member>, Scope)>,
    holds: Vec<Hold>,
}

impl Layout {
    /// Fills in a node that the schedule already has, and notes its children for later.
    pub(crate) fn place(&mut self, state: &mut State, node: NodeId, plan: Plan, mut scope: Scope) {
        let mut plan = *plan.0;
        scope.counter = plan.options.counter.take().or(scope.counter);
        scope.runtime = scope.runtime.overridden(&mut plan.options);
        if let Some(watcher) = plan.watcher {
            let hold = Watch::start(watcher);
            scope.watch = Some(Arc::clone(&hold.0));
            self.holds.push(hold);
            state.ledger.holds_foreign_values = true;
        }
        match plan.work {
            Work::Members(mut children) => {
                state.ledger.lots.push(None);
                self.defer(node, mem::take(&mut children.0), scope);
            }
            Work::Batch(batch) => {
                if let Some(watch) = &scope.watch {
                    watch.add(batch.len);
                }
                state.has_async_steps |= batch.is_async;
                let items = state.schedule.items(node);
                let lot = Lot::new(batch, scope, items.start);
                state
                    .ledger
                    .open(items.map(|item| Entry::new(lot.path(item))));
                state.ledger.lots.push(Some(Arc::new(lot)));
            }
        }
    }

    pub(crate) fn defer(&mut self, parent: NodeId, children: Vec<Member>, scope: Scope) {
        self.left.push((parent, children, scope));
    }

    pub(crate) fn place_children(&mut self, state: &mut State) {
        while let Some((parent, children, scope)) = self.left.pop() {
            let specs: Vec<_> = children.iter().map(spec_of_child).collect();
            state.schedule.add_children(parent, &specs);
            for (node, child) in state.schedule.children(parent).zip(children) {
                let path = match child.segment {
                    Some(segment) => scope.path.join(segment),
                    None if scope.path.is_root() && !child.plan.0.name.is_empty() => {
                        EntryPath::root(child.plan.0.name.clone())
                    }
                    None => scope.path.clone(),
                };
                let scope = Scope {
                    path,
                    counter: child.counter.or_else(|| scope.counter.clone()),
                    runtime: scope.runtime.clone(),
                    watch: scope.watch.clone(),
                    reported: scope.reported,
                };
                self.place(state, node, child.plan, scope);
            }
        }
    }
}

fn spec_of_child(child: &Member) -> Spec<'_> {
    let own = spec_of(&child.plan);
    Spec {
        cap: own.cap.into_iter().chain(child.timeout).min(),
        after: &child.after,
        ..own
    }
}
