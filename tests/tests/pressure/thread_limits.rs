//! The OS, or the library's own cap, allows only so many threads.

use std::hint::black_box;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, RwLock, mpsc};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use rustix::process::{Resource, getrlimit, getuid, setrlimit};
use teardown_core::{BoundedShutdown, BoundedTeardown};
use teardown_tests::PATIENCE;
use teardown_tests::child::{in_child, in_child_with, output_of};
use teardown_tests::latch::{Latch, OnDrop, hang};
use teardown_tests::process::threads;
use teardown_tests::refusal::{HUGE_STACKS, allow_threads};

use crate::eventually;
use crate::support::*;

const MIB: usize = 1 << 20;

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
        // The pool leaves room under a limit that it knows of. It reads the limits whenever it has
        // doubled, so it misses one that comes now and allows less growth than that.
        assert!(!close_within(SHORT, Vec::from_iter((0..70).map(|_| stuck()))).is_clean());
        let (released, _limit) = (Latch::new(), allow_threads(16));
        let clients = Vec::from_iter((0..200).map(|_| stuck().release(released.raiser())));
        let report = close_within(SHORT, clients);
        assert!(thread::Builder::new().spawn(|| ()).is_err());
        assert_eq!(released.count(), 200, "{report}");
    });
}

/// Blocks 3,000 items, and then has a healthy step start threads and allocate `bytes`. Returns how
/// many of the items were running by then.
fn assert_room_beside_blocked_items(bytes: usize) -> usize {
    let (gate, begun) = (Arc::new(RwLock::new(())), Latch::new());
    let closed = gate.write().unwrap();
    let item = |_| {
        let (gate, begin) = (Arc::clone(&gate), begun.raiser());
        BoundedShutdown::new("").shutdown(move || {
            begin();
            drop(gate.read());
        })
    };
    let items = Vec::from_iter((0..3_000).map(item));
    let (go, wait) = mpsc::channel();
    let (done, finished) = mpsc::channel();
    let waiting = Latch::new();
    let begin = waiting.raiser();
    let healthy = BoundedShutdown::new("").shutdown(move || {
        begin();
        wait.recv().unwrap();
        let mut buffer = Vec::<u8>::new();
        let memory = buffer.try_reserve_exact(bytes);
        drop(black_box(buffer));
        let spawn = |_| thread::Builder::new().spawn(|| thread::sleep(SHORT / 10));
        let spawned = io::Result::<Vec<_>>::from_iter((0..2).map(spawn));
        done.send((memory, spawned)).unwrap();
    });
    let healthy = healthy.timeout(PATIENCE).start_teardown();
    eventually(|| waiting.count() == 1);
    let items = items.start_teardown();

    eventually(|| {
        let before = begun.count();
        thread::sleep(SHORT);
        before > 0 && begun.count() == before
    });
    let running = begun.count();
    go.send(()).unwrap();
    let (memory, spawned) = finished.recv().unwrap();
    assert!(memory.is_ok(), "no memory beside {running} items");
    for thread in spawned.unwrap_or_else(|_| panic!("no thread beside {running} items")) {
        thread.join().unwrap();
    }
    drop(closed);
    assert!(healthy.close().is_clean() && items.close().is_clean());
    assert_eq!(begun.count(), 3_000);
    running
}

fn set_limit(resource: Resource, value: usize) {
    let mut limit = getrlimit(resource);
    limit.current = Some(value as u64);
    setrlimit(resource, limit).unwrap();
}

#[test]
fn workers_leave_room_in_an_address_space_that_their_arenas_could_fill() {
    in_child_with(&[("MALLOC_ARENA_MAX", "64")], || {
        set_limit(Resource::As, 1024 * MIB);
        assert!(assert_room_beside_blocked_items(128 * MIB) >= 4);
    });
}

#[test]
fn workers_leave_room_in_an_address_space_that_their_stacks_could_fill_and_do_so_again() {
    in_child_with(&[("MALLOC_ARENA_MAX", "16")], || {
        set_limit(Resource::As, 2048 * MIB);
        let before = threads();
        for _ in 0..2 {
            let running = assert_room_beside_blocked_items(256 * MIB);
            assert!(running >= 100, "only {running} items ran at once");
            eventually(|| threads() == before);
        }
    });
}

#[test]
fn workers_leave_room_under_a_limit_on_data() {
    in_child(|| {
        set_limit(Resource::Data, 1024 * MIB);
        assert!(assert_room_beside_blocked_items(128 * MIB) >= 50);
    });
}

#[test]
fn workers_leave_room_under_a_limit_on_the_threads_of_a_user() {
    in_child(|| {
        const IS_ALONE: &str = "TEARDOWN_TEST_IS_ALONE";
        if env::var_os(IS_ALONE).is_some() {
            set_limit(Resource::Nproc, 200);
            return assert!(assert_room_beside_blocked_items(MIB) >= 100);
        }
        // The limit does not bind root, and it counts the threads of the user's other tests. So the
        // test runs again as a user with no processes, or in namespaces of its own.
        let mut again;
        if getuid().is_root() {
            again = Command::new("/proc/self/exe");
            again.uid(54_321);
        } else {
            again = Command::new("unshare");
            again
                .args(["-rpf", "--mount-proc"])
                .arg(env::current_exe().unwrap());
        }
        let output = output_of(again.args(env::args_os().skip(1)).env(IS_ALONE, "1"));
        assert!(output.contains("1 passed"), "{output}");
    });
}

#[test]
fn every_release_runs_when_a_limit_leaves_room_for_only_a_few_workers() {
    in_child_with(HUGE_STACKS, || {
        let (released, _limit) = (Latch::new(), allow_threads(7));
        let clients = Vec::from_iter((0..200).map(|_| stuck().release(released.raiser())));
        let report = close_within(SHORT, clients);
        assert_eq!(released.count(), 200, "{report}");
        assert!(thread::Builder::new().spawn(|| ()).is_ok());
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
        let (before, all) = (threads(), Arc::new(std::sync::Barrier::new(50)));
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
