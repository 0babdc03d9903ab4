use std::future::{pending, ready};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use futures_lite::future::block_on;
use teardown_core::BoundedTeardown;
use teardown_core::gate::{Gate, GateError};

use crate::waiting::{LONG, Polled, SHORT, assert_ran_out, close_within, hold, only_entry, until};

fn drain(gate: &Gate<u32>, value: u32) -> Polled<'_, Result<u32, GateError>> {
    Polled::pending(gate.drain_then_async(Duration::MAX, move || ready(value)))
}

#[test]
fn passes_are_counted_across_clones() {
    let gate = Gate::<()>::new();
    let passes = [gate.try_enter().unwrap(), gate.clone().try_enter().unwrap()];
    assert_eq!(gate.in_flight(), 2);
    drop(passes);
    assert_eq!(gate.in_flight(), 0);
}

#[test]
fn entries_are_refused_at_once_during_the_wait_and_the_closure() {
    let gate = Gate::new();
    let pass = gate.try_enter().unwrap();
    let inside = || (gate.in_flight(), gate.try_enter().err());
    thread::scope(|scope| {
        let drain = scope.spawn(|| gate.drain_then(Duration::MAX, inside));
        until(|| gate.is_draining());
        assert_eq!(gate.try_enter().unwrap_err(), GateError::Draining);
        drop(pass);
        assert_eq!(drain.join().unwrap(), Ok((0, Some(GateError::Draining))));
    });
    assert!(gate.try_enter().is_ok());
}

#[test]
fn only_the_last_pass_wakes_the_drain() {
    let gate = Gate::new();
    let (first, last) = (gate.try_enter().unwrap(), gate.try_enter().unwrap());
    let drain = drain(&gate, 1);
    drop(first);
    assert!(!drain.is_woken());
    drop(last);
    assert_eq!(drain.output(), Ok(1));
}

#[test]
fn joiners_get_the_first_callers_result() {
    let gate = Gate::new();
    let pass = gate.try_enter().unwrap();
    let (leader, mut joiner) = (drain(&gate, 1), drain(&gate, 2));
    drop(pass);
    assert!(joiner.poll().is_pending());
    assert_eq!(leader.output(), Ok(1));

    // A whole later drain does not disturb a joiner that has yet to wake.
    assert_eq!(gate.drain_then(LONG, || 3), Ok(3));
    assert_eq!(joiner.output(), Ok(1));
}

#[test]
fn a_caller_that_arrives_during_the_closure_joins() {
    let gate = Gate::new();
    let mut joiner = None;
    let result = gate.drain_then(LONG, || {
        joiner = Some(drain(&gate, 2));
        assert_eq!(
            gate.drain_then(Duration::ZERO, || 3),
            Err(GateError::TimedOut)
        );
        1
    });
    assert_eq!((result, joiner.unwrap().output()), (Ok(1), Ok(1)));
}

#[test]
fn a_timeout_reopens_the_gate() {
    let gate = Gate::<()>::new();
    let _pass = gate.try_enter().unwrap();
    for timeout in [Duration::ZERO, Duration::from_millis(10)] {
        assert_eq!(
            gate.drain_then(timeout, || unreachable!()),
            Err(GateError::TimedOut)
        );
        assert!(gate.try_enter().is_ok());
        let drain = gate.drain_then_async(timeout, || async { unreachable!() });
        assert_eq!(block_on(drain), Err(GateError::TimedOut));
        assert!(gate.try_enter().is_ok());
    }
}

#[test]
fn a_zero_timeout_is_enough_for_an_empty_gate() {
    assert_eq!(Gate::new().drain_then(Duration::ZERO, || 1), Ok(1));
    assert_eq!(
        block_on(Gate::new().drain_then_async(Duration::ZERO, || ready(1))),
        Ok(1)
    );
}

#[test]
fn a_joiner_takes_over_from_a_leader_that_times_out() {
    let gate = Gate::new();
    let pass = gate.try_enter().unwrap();
    let leader = Polled::pending(gate.drain_then_async(SHORT, || ready(1)));
    let (second, third) = (drain(&gate, 2), drain(&gate, 3));
    until(|| leader.is_woken());
    assert_eq!(leader.output(), Err(GateError::TimedOut));
    assert_eq!(gate.try_enter().unwrap_err(), GateError::Draining);
    drop(pass);
    assert_eq!((second.output(), third.output()), (Ok(2), Ok(2)));
}

#[test]
fn the_gate_reopens_only_when_the_last_caller_leaves() {
    let gate = Gate::new();
    let _pass = gate.try_enter().unwrap();
    let [first, second, third] = [1, 2, 3].map(|value| drain(&gate, value));
    drop((second, first));
    assert!(gate.is_draining());
    drop(third);
    assert!(gate.try_enter().is_ok());
}

#[test]
fn a_joiner_takes_over_from_a_leader_cancelled_in_its_closure() {
    let gate = Gate::new();
    let leader = Polled::pending(gate.drain_then_async(LONG, pending));
    let joiner = drain(&gate, 2);
    drop(leader);
    assert_eq!(joiner.output(), Ok(2));
    assert!(gate.try_enter().is_ok());
}

#[test]
fn closing_ends_every_wait_and_runs_no_closure() {
    let gate = Gate::new();
    let _pass = gate.try_enter().unwrap();
    thread::scope(|scope| {
        let leader = scope.spawn(|| gate.drain_then(Duration::MAX, || unreachable!()));
        until(|| gate.is_draining());
        let joiner = drain(&gate, 2);
        gate.close();
        assert_eq!(leader.join().unwrap(), Err(GateError::Closed));
        assert_eq!(joiner.output(), Err(GateError::Closed));
    });
    assert_eq!(gate.try_enter().unwrap_err(), GateError::Closed);
    assert_eq!(
        gate.drain_then(LONG, || unreachable!()),
        Err(GateError::Closed)
    );
}

#[test]
fn a_close_between_the_last_pass_and_the_wake_wins() {
    let gate = Gate::new();
    let pass = gate.try_enter().unwrap();
    let drain = drain(&gate, 1);
    drop(pass);
    gate.close();
    assert_eq!(drain.output(), Err(GateError::Closed));
}

#[test]
fn a_close_during_the_closure_keeps_the_result_and_the_gate_closed() {
    let gate = Gate::new();
    let mut joiner = None;
    let result = gate.drain_then(LONG, || {
        let joiner = joiner.insert(drain(&gate, 2));
        gate.close();
        assert!(joiner.poll().is_pending());
        1
    });
    assert_eq!((result, joiner.unwrap().output()), (Ok(1), Ok(1)));
    assert_eq!(gate.try_enter().unwrap_err(), GateError::Closed);
}

#[test]
fn a_panic_reaches_its_own_caller_and_joiners_are_told() {
    let gate = Gate::new();
    for is_async in [false, true] {
        let mut joiner = None;
        let mut fail = || -> u32 {
            joiner = Some(drain(&gate, 2));
            panic!("snapshot failed")
        };
        let panic = catch_unwind(AssertUnwindSafe(|| match is_async {
            true => block_on(gate.drain_then_async(LONG, || async { fail() })),
            false => gate.drain_then(LONG, fail),
        }));
        assert_eq!(panic.unwrap_err().downcast_ref(), Some(&"snapshot failed"));
        assert_eq!(joiner.unwrap().output(), Err(GateError::Panicked));
        assert!(gate.try_enter().is_ok());
    }
}

#[test]
fn a_closure_never_overlaps_a_pass_or_another_closure() {
    let (gate, inside) = (Gate::new(), AtomicUsize::new(0));
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                for _pass in (0..20_000).filter_map(|_| gate.try_enter().ok()) {
                    assert!(inside.fetch_add(1, SeqCst) < 100);
                    inside.fetch_sub(1, SeqCst);
                }
            });
            scope.spawn(|| {
                for _ in 0..300 {
                    let alone = || {
                        let others = inside.fetch_add(100, SeqCst);
                        thread::yield_now();
                        inside.fetch_sub(100, SeqCst);
                        others
                    };
                    assert_eq!(gate.drain_then(LONG, alone), Ok(0));
                }
            });
        }
    });
}

#[test]
fn its_teardown_closes_and_waits_for_the_passes() {
    let gate = Gate::<()>::new();
    let pass = gate.try_enter().unwrap();
    assert_ran_out(only_entry(&close_within(SHORT, gate.clone())));
    until(|| gate.is_closed());

    let teardown = gate.start_teardown();
    drop(pass);
    assert!(teardown.close().is_clean());
}

#[test]
fn its_teardown_waits_for_a_running_closure() {
    let gate = Gate::new();
    let ((let_go, held), (began, begun)) = (hold(), mpsc::channel());
    thread::scope(|scope| {
        scope.spawn(|| {
            gate.drain_then(LONG, move || {
                began.send(()).unwrap();
                held();
            })
        });
        begun.recv().unwrap();
        assert_ran_out(only_entry(&close_within(SHORT, gate.clone())));

        let teardown = gate.clone().start_teardown();
        drop(let_go);
        assert!(teardown.close().is_clean());
    });
}
