//! Clones of one `Arc` that are started at the same time.

use std::sync::Arc;
use std::time::Duration;

use shuttle::thread;

use super::sync::{advance, wind_down};
use super::{Latch, Tally, check};
use crate::api::{ArcTeardown, BoundedShutdown, BoundedTeardown};
use crate::engine::plan::{Options, Plan};
use crate::order::Order;
use crate::report::{Report, Status};

const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Default)]
struct State {
    step: Latch,
    steps: Tally,
    releases: Tally,
}

impl ArcTeardown for State {
    fn __plan(this: &Arc<Self>) -> Plan {
        let (count, wait) = (this.steps.raiser(), this.step.waiter());
        let client = BoundedShutdown::new("state").shutdown(|| (count(), wait()).1);
        client.release(this.releases.raiser()).into_plan()
    }

    fn __order() -> Order {
        Order::opaque::<Self>()
    }
}

fn statuses(report: &Report) -> Vec<Status> {
    report.entries().map(|entry| entry.status()).collect()
}

#[test]
fn clones_in_racing_teardowns_run_the_steps_once_and_both_wait_for_them() {
    check(|| {
        let state = Arc::new(State::default());
        state.step.open();
        let close = |clone: Arc<State>| {
            let report = Arc::clone(&clone).start_teardown().close();
            assert_eq!(statuses(&report), [Status::Completed]);
            assert_eq!((clone.steps.get(), clone.releases.get()), (1, 1));
        };
        let clone = Arc::clone(&state);
        let other = thread::spawn(move || close(clone));
        close(state);
        other.join().unwrap();
    });
}

#[test]
fn clones_in_one_teardown_run_the_steps_once() {
    check(|| {
        let state = Arc::new(State::default());
        state.step.open();
        let report = (Arc::clone(&state), Arc::clone(&state))
            .start_teardown()
            .close();
        assert_eq!(statuses(&report), [Status::Completed; 2]);
        assert_eq!((state.steps.get(), state.releases.get()), (1, 1));
    });
}

#[test]
fn a_clone_that_runs_out_of_time_interrupts_the_steps_whoever_runs_them() {
    check(|| {
        let state = Arc::new(State::default());
        let start =
            |timeout| Arc::clone(&state).start_teardown_with(Options::new().timeout(timeout));
        let (patient, hurried) = (start(Duration::MAX), start(TIMEOUT));
        let clock = thread::spawn(|| advance(TIMEOUT));
        assert!(hurried.close().was_incomplete());
        assert_eq!(state.releases.get(), 1);
        assert!(patient.close().was_incomplete());
        clock.join().unwrap();
        state.step.open();
        wind_down();
        assert_eq!((state.steps.get(), state.releases.get()), (1, 1));
    });
}
