//! Stuck clients do not starve healthy ones.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::Duration;

use futures_lite::future::yield_now;
use teardown_core::{BoundedShutdown, BoundedTeardown, Group, OnGiveUp};
use teardown_tests::PATIENCE;
use teardown_tests::child::in_child;
use teardown_tests::latch::hang;
use teardown_tests::process::cpu_time;

use crate::eventually;
use crate::support::*;

const CROWD: usize = 5_000;
static BEGUN: AtomicUsize = AtomicUsize::new(0);

fn get_stuck() {
    BEGUN.fetch_add(1, Relaxed);
    hang();
}

#[derive(BoundedTeardown)]
struct Crowd {
    #[teardown(each = _, shutdown = get_stuck())]
    items: Vec<()>,
}

fn crowd() -> Crowd {
    Crowd {
        items: vec![(); CROWD],
    }
}

/// A quick client, which says how many stuck ones had begun before it.
fn witness() -> (BoundedShutdown, impl FnOnce() -> usize) {
    let (sender, seen) = mpsc::channel();
    let client = BoundedShutdown::new("").shutdown(move || sender.send(BEGUN.load(Relaxed)));
    (client, move || seen.recv_timeout(PATIENCE).unwrap())
}

#[test]
fn a_quick_field_does_not_queue_behind_the_items_of_another() {
    in_child(|| {
        let (quick, begun_before_it) = witness();
        (crowd(), quick).start_teardown().detach();
        assert!(begun_before_it() < 10);
    });
}

#[test]
fn nor_if_its_turn_comes_once_they_are_queued() {
    in_child(|| {
        let (quick, begun_before_it) = witness();
        let until_queued = BoundedShutdown::new("").shutdown(|| {
            while BEGUN.load(Relaxed) == 0 {
                std::thread::yield_now();
            }
        });
        let mut clients = Group::new();
        let until_queued = clients.add("until_queued", until_queued);
        clients.add("crowd", crowd());
        clients.add_after("quick", quick, [until_queued]);
        clients.start_teardown().detach();
        assert!(begun_before_it() < CROWD * 9 / 10);
    });
}

#[test]
fn nor_behind_a_collection_of_structs() {
    in_child(|| {
        let (quick, begun_before_it) = witness();
        let item = || BoundedShutdown::new("").shutdown(get_stuck);
        let mut clients = Group::new();
        clients.add(
            "crowd",
            Vec::from_iter((0..CROWD / 2).map(|_| (item(), item()))),
        );
        let first = clients.add("first", healthy());
        clients.add_after("quick", quick, [first]);
        clients.start_teardown().detach();
        assert!(begun_before_it() < 10);
    });
}

#[test]
fn nor_in_a_group_of_many_members_or_in_the_items_of_a_collection() {
    in_child(|| {
        let (quick, begun_before_it) = witness();
        let mut clients = Group::new();
        clients.add("crowd", crowd());
        (0..40).for_each(|index| _ = clients.add(index.to_string(), healthy()));
        clients.add("quick", quick);
        vec![clients].start_teardown().detach();
        assert!(begun_before_it() < 100);
    });
}

#[test]
fn a_quick_teardown_does_not_queue_behind_the_workers_of_another() {
    in_child(|| {
        crowd().start_teardown().detach();
        // The crowd has just asked for as many again, and starting those takes a while.
        eventually(|| BEGUN.load(Relaxed) > 2_048);
        let (quick, begun_before_it) = witness();
        let teardown = quick.start_teardown();
        let begun_at_its_start = BEGUN.load(Relaxed);
        assert!(begun_before_it() < begun_at_its_start + 300);
        assert!(teardown.close().is_clean());
    });
}

#[test]
fn steps_that_yield_in_a_loop_after_their_give_up_take_little_and_starve_nobody() {
    in_child(|| {
        let spin = || async {
            loop {
                yield_now().await;
            }
        };
        for _ in 0..20 {
            let client = BoundedShutdown::new("")
                .shutdown_async(spin())
                .on_give_up(OnGiveUp::Leave);
            assert!(close_within(SHORT / 100, client).was_incomplete());
        }
        let before = cpu_time();
        std::thread::sleep(SHORT);
        assert!(cpu_time() - before < SHORT / 2, "{:?}", cpu_time() - before);

        for _ in 0..10 {
            let blocking = || healthy().shutdown(|| std::thread::sleep(Duration::from_millis(20)));
            let report = close_within(SHORT, [(); 16].map(|()| blocking()));
            assert!(report.is_clean(), "{report}");
        }
    });
}
