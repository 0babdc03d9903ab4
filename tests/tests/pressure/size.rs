//! Large and deep values: nothing recurses, copies under the lock or grows faster than the value.

use std::future::pending;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use teardown_core::{BoundedShutdown, BoundedTeardown, Group, Options, Status};
use teardown_tests::PATIENCE;
use teardown_tests::child::in_child;
use teardown_tests::latch::Latch;

use crate::support::*;
use crate::{HEAP, eventually, live_bytes};

/// How many bytes the work asked for in all.
fn allocated_by(work: impl FnOnce()) -> usize {
    let before = HEAP.stats().bytes_allocated;
    work();
    HEAP.stats().bytes_allocated - before
}

#[test]
fn a_hundred_thousand_stuck_values_in_arcs_are_given_up_and_counted_on_time() {
    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    struct Connection(#[teardown(shutdown = pending::<()>().await)] ());

    const COUNT: usize = 100_000;
    in_child(|| {
        let counter = Arc::new(AtomicU64::new(0));
        let connections = Vec::from_iter((0..COUNT).map(|_| Arc::new(Connection(()))));
        let teardown =
            connections.start_teardown_with(Options::new().timeout(PATIENCE).counter(&counter));
        let started = Instant::now();
        teardown.interrupter().interrupt();
        let report = teardown.close();
        assert!(started.elapsed() < 2 * LATENESS, "{:?}", started.elapsed());
        assert_eq!(counter.load(Relaxed), COUNT as u64);
        assert_eq!(
            report.entries().filter(|it| it.was_incomplete()).count(),
            COUNT
        );
        assert_eq!(
            (report.entries().count(), counter.load(Relaxed)),
            (COUNT, COUNT as u64)
        );
    });
}

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
struct Layer {
    #[teardown(shutdown = own.raise())]
    own: Latch,
    #[teardown(after = own)]
    left: Option<Arc<Layer>>,
    #[teardown(after = own)]
    right: Option<Arc<Layer>>,
}

fn diamond(layers: usize, closed: &Latch) -> Option<Arc<Layer>> {
    (0..layers).fold(None, |below: Option<_>, _| {
        let (own, left) = (closed.clone(), below.clone());
        Some(Arc::new(Layer {
            own,
            left,
            right: below,
        }))
    })
}

#[test]
fn a_diamond_costs_its_values_and_not_its_paths_in_a_later_teardown_too() {
    in_child(|| {
        let closed = Latch::new();
        let top = diamond(20, &closed);
        for _ in 0..2 {
            let bytes = allocated_by(|| {
                let report = close(top.clone());
                assert!(
                    report.is_clean() && report.entries().count() == 20,
                    "{report}"
                );
                assert_completed(&report, &format!("{}own", "right.left.".repeat(9)));
            });
            assert!(bytes < 5_000_000 && closed.count() == 20, "{bytes}");
        }
    });
}

#[test]
fn a_chain_of_arcs_past_the_stated_depth_is_refused() {
    in_child(|| {
        let report = close(diamond(100_000, &Latch::new()));
        assert!(!report.is_clean() && report.entries().count() < 300);
        assert!(
            report
                .to_string()
                .contains("nested more than 256 levels deep")
        );
    });
}

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
struct Link {
    #[teardown(shutdown = ())]
    own: (),
    #[teardown]
    next: Mutex<Option<Arc<Link>>>,
}

#[test]
fn a_chain_of_locks_costs_the_same_for_each_link() {
    in_child(|| {
        let [short, long] = [600, 6_000].map(|links| {
            let chain = (0..links).fold(None, |next, _| {
                Some(Arc::new(Link {
                    own: (),
                    next: Mutex::new(next),
                }))
            });
            allocated_by(|| {
                let report = close_within(PATIENCE, chain);
                assert!(report.is_clean() && report.entries().count() == links);
            })
        });
        assert!(long < 15 * short, "{short} and {long}");
    });
}

#[test]
#[ignore = "tears down a million items"]
fn close_is_on_time_while_a_million_items_in_an_arc_are_laid_out() {
    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    struct Holder(#[teardown] Mutex<Option<teardown_core::Plan>>);

    #[derive(BoundedTeardown)]
    struct Items(#[teardown(each = _, shutdown = pending::<()>().await)] Vec<()>);

    in_child(|| {
        let holder = Arc::new(Holder(Mutex::new(Some(
            Items(vec![(); 1_000_000]).into_plan(),
        ))));
        let (started, timeout) = (Instant::now(), SHORT / 5);
        let report = holder
            .start_teardown_with(Options::new().timeout(timeout))
            .close();
        assert_took(started, timeout);
        assert_eq!(
            report.entries().filter(|it| it.was_incomplete()).count(),
            1_000_000
        );
    });
}

#[test]
fn the_records_of_values_in_arcs_are_freed_soon_after_the_values() {
    #[derive(Debug, thiserror::Error)]
    #[error("broken")]
    struct Broken(UnixStream);

    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    struct Session(
        #[teardown(name = "fails", shutdown = if *fails { Err(Broken(UnixStream::pair()?.0)) } else { Ok(()) })]
         bool,
    );

    in_child(|| {
        let descriptors = || std::fs::read_dir("/proc/self/fd").unwrap().count();
        assert!(close(Arc::new(Session(false))).is_clean());
        let (descriptors_before, bytes_before) = (descriptors(), live_bytes());
        let sessions = Vec::from_iter((0..3_000).map(|at| Arc::new(Session(at % 30 == 0))));
        sessions
            .iter()
            .for_each(|session| _ = close(Arc::clone(session)));
        // No teardown follows, and the first sweep finds them all alive.
        std::thread::sleep(SHORT / 2);
        drop(sessions);
        eventually(|| descriptors() == descriptors_before && live_bytes() < bytes_before + 50_000);
    });
}

#[test]
fn gaps_in_a_collection_cost_nothing_extra() {
    #[derive(BoundedTeardown)]
    struct OneField(#[teardown(shutdown = ())] u64);

    in_child(|| {
        let items = Vec::from_iter((0..100_000).map(|at| (at % 100 != 0).then_some(OneField(at))));
        let bytes = allocated_by(|| assert!(close_within(PATIENCE, items).is_clean()));
        assert!(bytes < 100_000 * 3_000, "{bytes}");
    });
}

#[test]
fn a_long_chain_behind_a_stuck_member_completes() {
    in_child(|| {
        let mut clients = Group::new();
        let mut last = clients.add("stuck", stuck());
        for member in 0..10_000 {
            let pause = Duration::from_millis(if member % 2_000 == 0 { 5 } else { 0 });
            let client = BoundedShutdown::new("").shutdown(move || std::thread::sleep(pause));
            last = clients.add_after(member.to_string(), client, [last]);
        }
        let report = close_within(10 * SHORT, clients);
        let given_up = report
            .entries()
            .filter(|it| it.status() != Status::Completed);
        assert_eq!(
            Vec::from_iter(given_up.map(|it| it.path().to_string())),
            ["stuck"]
        );
    });
}
