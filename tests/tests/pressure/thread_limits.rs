//! The OS, or the library's own cap, allows only so many threads.

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use teardown_core::{BoundedShutdown, BoundedTeardown};
use teardown_tests::child::{in_child, in_child_with};
use teardown_tests::latch::{Latch, OnDrop, hang};
use teardown_tests::process::threads;
use teardown_tests::refusal::{HUGE_STACKS, allow_threads};

use crate::eventually;
use crate::support::*;

#[test]
#[ignore = "needs a system that allows 12,000 threads"]
fn stuck_steps_with_stuck_releases_stay_under_the_cap_and_leave_room_for_a_healthy_client() {
    static STUCK: AtomicUsize = AtomicUsize::new(0);

    in_child(|| {
        let get_stuck = || {
            STUCK.fetch_add(1, Relaxed);
            hang();
        };
        let client = |_| {
            BoundedShutdown::new("")
                .shutdown(get_stuck)
                .release(get_stuck)
        };
        let teardown = Vec::from_iter((0..9_000).map(client)).start_teardown();
        eventually(|| STUCK.load(Relaxed) == 9_000);
        teardown.interrupter().interrupt();
        assert!(teardown.close().was_incomplete());

        eventually(|| STUCK.load(Relaxed) >= 10_990);
        thread::sleep(2 * SHORT);
        assert!(threads() <= 12_000, "{} threads", threads());

        let released = Latch::new();
        let clients = group([("a", stuck().release(released.raiser())), ("b", healthy())]);
        let report = close_within(SHORT, clients);
        assert_completed(&report, "b");
        assert_eq!(released.count(), 1);
    });
}

#[test]
fn every_release_runs_when_stuck_steps_take_all_the_threads_that_the_os_gives() {
    in_child_with(HUGE_STACKS, || {
        let (released, _limit) = (Latch::new(), allow_threads(64));
        let clients = Vec::from_iter((0..200).map(|_| stuck().release(released.raiser())));
        let report = close_within(SHORT, clients);
        assert!(thread::Builder::new().spawn(|| ()).is_err());
        assert_eq!(released.count(), 200, "{report}");
    });
}

#[test]
fn the_only_thread_keeps_the_time_and_all_goes_on_when_there_are_more() {
    in_child_with(HUGE_STACKS, || {
        let (released, limit) = (Latch::new(), allow_threads(1));
        let client = stuck().release(released.raiser()).timeout(SHORT / 10);
        client.start_teardown().detach();
        thread::sleep(SHORT / 2);
        drop(limit);
        eventually(|| released.count() == 1);
    });
}

#[test]
fn a_drop_has_as_much_stack_as_it_has_in_main() {
    #[derive(BoundedTeardown)]
    struct Service {
        deep: OnDrop,
    }

    in_child(|| {
        let deep = OnDrop::new(|| _ = black_box(&mut [0_u8; 4 << 20]));
        assert!(close(Service { deep }).is_clean());
    });
}

#[test]
fn rust_min_stack_sets_the_stack_of_workers() {
    in_child_with(&[("RUST_MIN_STACK", "33554432")], || {
        let deep = BoundedShutdown::new("").shutdown(|| _ = black_box(&mut [0_u8; 16 << 20]));
        assert!(close(deep).is_clean());
    });
}

#[test]
fn threads_that_light_traffic_does_not_need_exit() {
    in_child(|| {
        let (before, all) = (threads(), std::sync::Arc::new(std::sync::Barrier::new(50)));
        let meet = |_| {
            let all = all.clone();
            BoundedShutdown::new("").shutdown(move || _ = all.wait())
        };
        assert!(close(Vec::from_iter((0..50).map(meet))).is_clean());
        assert!(threads() > before + 50);

        let started = Instant::now();
        while started.elapsed() < SHORT + LATENESS {
            assert!(close(healthy()).is_clean());
            thread::sleep(Duration::from_millis(1));
        }
        assert!(threads() <= before + 5, "{} threads", threads());
    });
}
