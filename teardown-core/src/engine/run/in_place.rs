//! Lets a running track stand for other work: a plan of its own making, or another's entries.

use std::sync::Arc;
use std::time::Instant;

use super::Run;
use super::context::StepContext;
use super::layout::Layout;
use super::placed_batch::PlacedBatch;
use crate::engine::plan::watch::Hold;
use crate::engine::plan::{Member, Options, Plan};
use crate::foundation::time::nanos;
use crate::report::{Entry, Report};
use crate::schedule::ItemId;

/// A track's place in its teardown. Use it only on a worker, and before the track has ended.
pub(crate) struct Place {
    run: Arc<Run>,
    placed: Arc<PlacedBatch>,
    item: ItemId,
}

impl Place {
    /// Runs the members here, in what is left of this place's time. Those that are only dropped go
    /// after all that were added before.
    pub(crate) fn run(&self, members: Vec<Member>) {
        let scope = self.placed.scope.clone();
        let too_late = self.run.update(|state| {
            let node = (!state.schedule.is_retired()).then(|| state.schedule.node_of(self.item));
            let Some(node) = node.filter(|&node| !state.schedule.is_settled(node)) else {
                return Some((state.name.clone(), members, scope));
            };
            let mut layout = Layout::new(state);
            let children = layout.place_members(node, members, scope);
            layout.finish(|state| state.schedule.start_children(children));
            None
        });
        if let Some((name, members, scope)) = too_late {
            let _installed = self.run.subscriber.as_ref().map(|it| it.install());
            self.run
                .start_late_plan(name, Plan::of_members("", members), scope);
        }
    }
}

impl StepContext {
    pub(crate) fn place(&self) -> Place {
        Place {
            run: Arc::clone(&self.run),
            placed: Arc::clone(&self.cursor.placed),
            item: self.cursor.item,
        }
    }

    /// Runs a plan in this client's place, in what is left of its time.
    pub(crate) fn run_in_place(&mut self, plan: Plan) {
        self.place().run(vec![Member::new(None, plan)]);
    }

    /// Puts a report's entries in this client's place. Their times count from `started`.
    pub(crate) fn include(&mut self, report: &Report, started: Instant) {
        let gap = |later: Instant, earlier| nanos(later.saturating_duration_since(earlier)) as i64;
        let shift = gap(started, self.run.started) - gap(self.run.started, started);
        let base = &self.cursor.placed.scope.path;
        let moved = |entry: &Entry| entry.moved(entry.path().rebase(base), shift);
        let entries: Vec<_> = report.entries().map(moved).collect();
        let unused = self.update(|state, cursor| {
            if !state.schedule.is_on_time(cursor.item, cursor.track) {
                return Some(entries);
            }
            state.holds_foreign_values |= !report.is_clean();
            state
                .builder
                .include(state.schedule.node_of(cursor.item), entries)
        });
        drop(unused);
    }

    /// Keeps whoever watches this client waiting for work that it hands elsewhere.
    pub(crate) fn hold(&self) -> Option<Hold> {
        self.cursor.placed.scope.watch.as_ref()?.hold()
    }

    /// What a teardown that this client starts should take over from this one.
    pub(crate) fn inherited_options(&self) -> Options {
        Options {
            on_give_up: Some(self.cursor.placed.scope.on_give_up),
            follows_tokio_clock: self.run.follows_tokio_clock,
            stopped_by_signal: self.run.stopped_by_signal,
            ..Options::new()
        }
    }
}
