use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use shuttle::future::block_on;
use shuttle::thread;

use super::sync::advance;
use super::{Latch, Tally, check};
use crate::api::BoundedTeardown;
use crate::gate::{Gate, GateError};

const TIMEOUT: Duration = Duration::from_secs(10);

/// What the gate protects: any number of passes may be inside, or one closure.
#[derive(Clone, Default)]
struct Room(Arc<AtomicUsize>);

impl Room {
    const EXCLUSIVE: usize = 100;

    fn visit(&self, gate: &Gate<u32>) {
        if let Ok(_pass) = gate.try_enter() {
            self.stay(1, Self::EXCLUSIVE);
        }
    }

    fn closure(&self, value: u32) -> impl FnOnce() -> u32 + Send + use<> {
        let room = self.clone();
        move || {
            room.stay(Self::EXCLUSIVE, 1);
            value
        }
    }

    fn stay(&self, weight: usize, crowd: usize) {
        assert!(
            self.0.fetch_add(weight, Relaxed) < crowd,
            "a closure was not alone"
        );
        thread::yield_now();
        self.0.fetch_sub(weight, Relaxed);
    }
}

fn spawn<R: Send + 'static>(
    gate: &Gate<u32>,
    body: impl FnOnce(&Gate<u32>) -> R + Send + 'static,
) -> thread::JoinHandle<R> {
    let gate = gate.clone();
    thread::spawn(move || body(&gate))
}

#[test]
fn racing_drains_and_entries_never_overlap() {
    check(|| {
        let (gate, room) = (Gate::new(), Room::default());
        let (visitor, closure) = (room.clone(), room.closure(2));
        let visitor = spawn(&gate, move |gate| (0..2).for_each(|_| visitor.visit(gate)));
        let other = spawn(&gate, |gate| {
            block_on(gate.drain_then_async(TIMEOUT, || async { closure() }))
        });
        let mine = gate.drain_then(TIMEOUT, room.closure(1)).unwrap();
        let theirs = other.join().unwrap().unwrap();
        assert_ne!((mine, theirs), (2, 1), "each ran the other's closure");
        visitor.join().unwrap();
        assert!(gate.try_enter().is_ok());
    });
}

#[test]
fn the_last_of_two_racing_passes_wakes_the_drain() {
    check(|| {
        let gate = Gate::new();
        let passes = [(); 2].map(|()| gate.try_enter().unwrap());
        let holders = passes.map(|pass| thread::spawn(|| drop(pass)));
        assert_eq!(gate.drain_then(TIMEOUT, || gate.in_flight()), Ok(0));
        holders
            .into_iter()
            .for_each(|holder| holder.join().unwrap());
    });
}

#[test]
fn a_close_that_races_with_the_last_pass_fails_closed() {
    check(|| {
        let (gate, runs) = (Gate::new(), Tally::default());
        let (pass, run) = (gate.try_enter().unwrap(), runs.raiser());
        let drain = spawn(&gate, |gate| gate.drain_then(TIMEOUT, || (run(), 1).1));
        let holder = thread::spawn(|| drop(pass));
        gate.close();
        let was_held = gate.in_flight() > 0;
        match drain.join().unwrap() {
            Ok(_) => assert!(!was_held && runs.get() == 1),
            Err(error) => assert_eq!((error, runs.get()), (GateError::Closed, 0)),
        }
        holder.join().unwrap();
        assert_eq!(gate.try_enter().unwrap_err(), GateError::Closed);
    });
}

#[test]
fn a_joiner_gets_a_result_when_the_leader_times_out_as_the_pass_returns() {
    check(|| {
        let (gate, room, leading) = (Gate::new(), Room::default(), Latch::default());
        let (pass, closure, began) = (gate.try_enter().unwrap(), room.closure(1), leading.clone());
        let leader = spawn(&gate, move |gate| {
            began.open();
            gate.drain_then(TIMEOUT, closure)
        });
        leading.wait();
        let clock = thread::spawn(|| advance(TIMEOUT));
        let holder = thread::spawn(|| drop(pass));
        let joiner = gate.drain_then(Duration::MAX, room.closure(2));
        let leader = leader.join().unwrap();
        assert!(joiner == Ok(2) || (joiner, leader) == (Ok(1), Ok(1)));
        clock.join().and(holder.join()).unwrap();
        assert!(gate.try_enter().is_ok());
    });
}

#[test]
fn nothing_is_inside_or_enters_after_a_clean_teardown() {
    check(|| {
        let (gate, room) = (Gate::new(), Room::default());
        let (visitor, closure) = (room.clone(), room.closure(1));
        let visitor = spawn(&gate, move |gate| visitor.visit(gate));
        let drain = spawn(&gate, |gate| _ = gate.drain_then(TIMEOUT, closure));
        assert!(gate.start_teardown().close().is_clean());
        // Left taken, so that a latecomer fails too.
        assert_eq!(room.0.fetch_add(Room::EXCLUSIVE, Relaxed), 0);
        visitor.join().and(drain.join()).unwrap();
    });
}
