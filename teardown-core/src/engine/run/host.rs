//! What a teardown does for its steps, its tasks and its handles. Each is one update, or a few.

use std::sync::Arc;

use super::teardown::Run;
use crate::engine::context::{Host, Start};
use crate::engine::control::Control;
use crate::engine::cursor::Cursor;
use crate::engine::inspector::Hint;
use crate::engine::placed::PlacedClients;
use crate::engine::plan::Plan;
use crate::engine::plan::body::Body;
use crate::engine::state::State;
use crate::engine::state::parts::task::{Executor, Task};
use crate::engine::state::scan::{Scan, Waiting};
use crate::foundation::time::Nanos;
use crate::report::cause::Cause;
use crate::report::{Progress, StuckAt, TeardownError};
use crate::schedule::{ItemId, NodeId, Track};
use crate::step::kind::StepKind;

impl Host for Run {
    fn start(&self) -> &Start {
        &self.start
    }

    fn move_to(&self, cursor: &mut Cursor, step: StepKind) {
        self.update(|state| state.move_to(cursor, step));
    }

    fn end_steps(&self, cursor: &mut Cursor) -> Option<Body> {
        self.update(|state| state.end_steps(cursor))
    }

    fn arm(&self, cursor: &Cursor, release: Option<Body>) {
        self.update(|state| state.arm(cursor, release));
    }

    fn fail(
        &self,
        cursor: &mut Cursor,
        cause: Cause,
        may_be_alive: bool,
        stuck_at: Option<StuckAt>,
    ) -> TeardownError {
        self.update(|state| state.fail(cursor, cause, may_be_alive, stuck_at))
    }

    fn set_hint(&self, item: ItemId, track: Track, hint: Hint) {
        self.update(|state| state.set_hint(item, track, hint));
    }

    fn run_in_place(&self, placed: &PlacedClients, item: ItemId, mut plan: Plan) {
        plan.plan_shared_values(|record| self.update(|state| state.knows(record)));
        if let Some(plan) = self.update(|state| state.add_plan(item, &placed.site, plan)) {
            self.start_late_plan(plan, placed);
        }
    }

    fn time_left(&self, item: ItemId) -> Nanos {
        self.update(|state| state.time_left(item))
    }

    #[cfg(feature = "tokio")]
    fn has_dropped_runtime(&self) -> &std::sync::atomic::AtomicBool {
        &self.has_dropped_runtime
    }
}

impl Executor for Run {
    fn wake(&self, task: &Arc<Task>) {
        self.update(|state| task.note_wake().then(|| state.queue_poll(Arc::clone(task))));
    }
}

impl Control for Run {
    fn interrupt(&self, node: NodeId) {
        self.update(|state| state.interrupt(node));
    }

    fn progress(&self) -> Progress {
        let (mut running, mut next_give_up, mut next) = (Vec::new(), None, Some(Scan::default()));
        let mut summary = None;
        while let Some(from) = next {
            // A list for each portion, so that the whole never grows under the lock.
            let mut found = Waiting {
                running: Vec::new(),
                next_give_up,
            };
            next = self.update(|state| {
                summary.get_or_insert_with(|| state.times_and_counts());
                state.find_running(from, &mut found)
            });
            running.append(&mut found.running);
            next_give_up = found.next_give_up;
        }
        let (times, counts) = summary.expect("the loop runs at least once");
        let until_next_give_up = next_give_up.map_or(times.1, |at| at.saturating_sub(times.0));
        Progress::new(times, counts, running).with_next_give_up(until_next_give_up)
    }

    fn catch_up(&self) {
        while self.update(State::work_off_backlog) {}
    }
}
