//! Clones of one `Arc` that are started at the same time.

use std::sync::Arc;
use std::time::Duration;

use shuttle::thread;

use super::sync::{Mutex, advance, until_quiet, wind_down};
use super::{Latch, Tally, check};
use crate::api::{ArcTeardown, BoundedShutdown, BoundedTeardown, Group};
use crate::engine::plan::description::Maker;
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
        assert_eq!(statuses(&report), [Status::Completed]);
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
        until_quiet();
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

/// Closes itself, and then the values that it holds: directly, and in a lock.
#[derive(Default)]
struct Node {
    steps: Tally,
    held: Vec<Arc<Node>>,
    locked: Mutex<Option<Arc<Node>>>,
}

impl Node {
    fn holding(held: &[&Arc<Self>]) -> Arc<Self> {
        let held = held.iter().copied().cloned().collect();
        Arc::new(Self {
            held,
            ..Self::default()
        })
    }
}

impl ArcTeardown for Node {
    fn __plan(this: &Arc<Self>) -> Plan {
        let (mut fields, owner) = (Group::new(), Arc::clone(this));
        let own = fields.add(
            "own",
            BoundedShutdown::new("").shutdown(this.steps.raiser()),
        );
        fields.add_after("held", this.held.clone(), [own]);
        if this.locked.lock().is_some() {
            let take = Plan::made_at_its_turn(Maker::Lock, |context| {
                Box::pin(async move {
                    let content = owner.locked.lock().take();
                    context.run_in_place(content.into_plan());
                })
            });
            fields.add("locked", take);
        }
        fields.into_plan()
    }

    fn __order() -> Order {
        Order::opaque::<Self>()
    }
}

#[test]
fn racing_teardowns_of_a_diamond_close_each_value_once_and_report_it_once() {
    check(|| {
        let bottom = Node::holding(&[]);
        let top = Node::holding(&[&bottom, &bottom]);
        let close = |top: Arc<Node>| {
            let report = Arc::clone(&top).start_teardown().close();
            assert_eq!(statuses(&report), [Status::Completed; 2], "{report}");
            assert!(report.entry("held[1].own").is_some());
            assert_eq!((top.steps.get(), top.held[0].steps.get()), (1, 1));
        };
        let clone = Arc::clone(&top);
        let other = thread::spawn(move || close(clone));
        close(top);
        other.join().unwrap();
    });
}

#[test]
fn a_ring_that_is_entered_at_both_values_at_once_ends_with_no_time_passing() {
    check(|| {
        let ring = [Node::holding(&[]), Node::holding(&[])];
        for (node, other) in ring.iter().zip(ring.iter().rev()) {
            *node.locked.lock() = Some(Arc::clone(other));
        }
        let report = ring.clone().start_teardown().close();
        assert_eq!(statuses(&report), [Status::Completed; 2], "{report}");
        assert_eq!(ring.map(|node| node.steps.get()), [1, 1]);
    });
}

#[test]
fn a_ring_that_two_teardowns_enter_at_different_values_ends_with_no_time_passing() {
    check(|| {
        let ring = [Node::holding(&[]), Node::holding(&[])];
        for (node, other) in ring.iter().zip(ring.iter().rev()) {
            *node.locked.lock() = Some(Arc::clone(other));
        }
        let closers = ring
            .clone()
            .map(|node| thread::spawn(|| node.start_teardown().close()));
        assert!(
            closers
                .map(|closer| closer.join().unwrap())
                .iter()
                .all(Report::is_clean)
        );
        assert_eq!(ring.map(|node| node.steps.get()), [1, 1]);
    });
}

#[test]
fn clones_at_racing_turns_close_the_value_after_both() {
    check(|| {
        let (db, writes) = (Node::holding(&[]), Tally::default());
        let part = |()| {
            let (closed, write) = (db.steps.clone(), writes.raiser());
            let writer = BoundedShutdown::new("")
                .shutdown(move || (closed.get() == 0).then(write).is_some());
            let mut part = Group::new();
            let writer = part.add("writer", writer);
            part.add_after("db", Arc::clone(&db), [writer]);
            part
        };
        assert!([(); 2].map(part).start_teardown().close().is_clean());
        assert_eq!((writes.get(), db.steps.get()), (2, 1));
    });
}
