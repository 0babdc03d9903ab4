//! What becomes of a teardown after `close`: a stuck step keeps only what it needs to end.

use std::mem;
use std::sync::Arc;

use super::Run;
use super::effects::ITEMS_A_VISIT;
use super::state::State;
use super::task::Task;
use crate::foundation::unwind::contain;
use crate::pool::{current_worker, pool};
use crate::report::{Entries, Report};

impl Run {
    /// Visits the items that were given up as a whole, and takes the entries for the report.
    pub(super) fn fetch_entries(self: &Arc<Self>) -> Entries {
        let unvisited = self.state.lock().unvisited_items();
        for mut items in unvisited {
            while !items.is_empty() {
                let some = items.by_ref().take(ITEMS_A_VISIT);
                self.update(|state| some.for_each(|item| state.catch_up(item)));
            }
        }
        self.state.lock().take_entries()
    }

    #[cold]
    pub(super) fn retire(self: &Arc<Self>) {
        let report = self.state.lock().report.clone();
        report.as_ref().map(Report::fetch_entries);
        let (unneeded, tasks) = self.update(State::retire);
        contain(|| drop((unneeded, report)));

        let Some(subscriber) = &self.subscriber else {
            return;
        };
        for task in tasks {
            if let Some(mut suspended) = task.take_if_asleep() {
                subscriber.detach(&mut suspended.span, || task.placed.path(task.item));
                self.update(|state| task.suspend(suspended, state));
            }
        }
    }

    /// The last handle is gone, so nobody can ask for the report.
    pub(super) fn forget_report(&self) {
        let mut state = self.state.lock();
        state.has_handle = false;
        let (report, is_foreign) = (state.take_unwanted_report(), state.holds_foreign_values);
        drop(state);
        if let Some(report) = report.filter(|_| is_foreign) {
            self.pool.discard(report);
        }
    }
}

impl State {
    /// Returns what is to be dropped with no lock held, and the tasks that are left.
    pub(crate) fn retire(&mut self) -> (impl Sized + use<>, Vec<Arc<Task>>) {
        let builder = mem::take(&mut self.builder);
        for (_, placed) in builder
            .batches()
            .filter(|(_, it)| Arc::strong_count(it) > 1)
        {
            placed.shrink(|item| self.schedule.has_live_track(item));
        }
        self.schedule.retire();
        (self.release_tracks, self.large_give_ups) = Default::default();
        self.jobs.iter_mut().for_each(|jobs| jobs.shrink());
        self.events.shrink();
        let tasks = self.tasks.iter_mut().flat_map(|tasks| tasks.shrink());
        let tasks = tasks.cloned().collect();
        let inspections = mem::take(&mut self.inspections);
        ((builder, inspections, self.take_unwanted_report()), tasks)
    }

    fn take_unwanted_report(&mut self) -> Option<Report> {
        self.report
            .take_if(|_| !self.has_handle && self.schedule.is_retired())
    }
}

impl Drop for Run {
    // The last reference may be the caller's or the clock thread's, and neither may run client code.
    fn drop(&mut self) {
        let state = self.state.get_mut();
        if state.holds_foreign_values && current_worker().is_none() {
            let (builder, events) = (mem::take(&mut state.builder), mem::take(&mut state.events));
            pool().discard((state.report.take(), builder, events, self.subscriber.take()));
        }
    }
}
