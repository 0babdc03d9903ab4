//! Background work, the reaper, the gate and the timer service, each beside a baseline taken in the
//! same run.
//!
//! `cargo bench -p teardown-tests --bench parts`. Add `-- work` for only the first.

mod work;

use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use teardown_core::BoundedShutdown;
use teardown_core::gate::Gate;
use teardown_core::reaper::Reaper;
use teardown_core::timer::TimerService;
use tokio_util::task::TaskTracker;

fn main() {
    // `cargo test --all-targets` runs this too, unoptimised and without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    println!(
        "{:<58} {:>10} {:>10} {:>7}",
        "medians", "ours", "baseline", "ratio"
    );

    work::run();
    if std::env::args().any(|argument| argument == "work") {
        return;
    }

    let reaper = Reaper::new(1);
    compare(
        "close_eventually / thread::spawn",
        2001,
        || close_one(&reaper),
        spawn_one,
    );
    compare("the same, 100 in a burst", 101, close_burst, spawn_burst);

    compare(
        "the same, when the pool's threads have all exited",
        9,
        || {
            thread::sleep(Duration::from_secs(1));
            close_one(&reaper)
        },
        || {
            thread::sleep(Duration::from_millis(100));
            spawn_one()
        },
    );

    let (gate, tracker) = (Gate::<()>::new(), TaskTracker::new());
    compare(
        "1,000 try_enter and drop / TaskTracker::token",
        2001,
        || time(|| (0..1000).for_each(|_| drop(black_box(black_box(&gate).try_enter())))),
        || time(|| (0..1000).for_each(|_| drop(black_box(black_box(&tracker).token())))),
    );

    for (label, scattered) in [("rising", false), ("random", true)] {
        compare(
            &format!("register and cancel 1,000,000 / 100,000, {label} times"),
            11,
            || register_and_cancel(1_000_000, scattered),
            // A mean of ten, since a sample as short as one would often dodge the machine's load.
            || {
                (0..10)
                    .map(|_| register_and_cancel(100_000, scattered))
                    .sum::<Duration>()
                    / 10
            },
        );
    }
}

/// The two sides take turns, so that a change in the machine's load reaches both.
fn compare(
    label: &str,
    samples: usize,
    mut ours: impl FnMut() -> Duration,
    mut baseline: impl FnMut() -> Duration,
) {
    let (ours, baseline) = (0..samples).map(|_| (ours(), baseline())).unzip();
    let [ours, baseline] = [ours, baseline].map(|mut times: Vec<Duration>| {
        times.sort();
        times[samples / 2]
    });
    let ratio = ours.div_duration_f64(baseline);
    println!("{label:<58} {ours:>10.1?} {baseline:>10.1?} {ratio:>7.2}");
}

fn time(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

fn client() -> BoundedShutdown {
    BoundedShutdown::new("client").shutdown(|| ())
}

/// Only the caller's time counts, on both sides.
fn close_one(reaper: &Reaper) -> Duration {
    let (slot, client) = (reaper.acquire().unwrap(), client());
    let took = time(|| slot.close_eventually("client", client));
    assert!(reaper.await_idle(Duration::MAX));
    took
}

fn spawn_one() -> Duration {
    let mut thread = None;
    let took = time(|| thread = Some(thread::spawn(|| ())));
    thread.unwrap().join().unwrap();
    took
}

fn close_burst() -> Duration {
    let reaper = Reaper::new(100);
    let open: Vec<_> = (0..100)
        .map(|_| (reaper.acquire().unwrap(), client()))
        .collect();
    let took = time(|| {
        open.into_iter()
            .for_each(|(slot, it)| slot.close_eventually("client", it))
    });
    assert!(reaper.await_idle(Duration::MAX));
    took
}

fn spawn_burst() -> Duration {
    let mut threads = Vec::with_capacity(100);
    let took = time(|| threads.extend((0..100).map(|_| thread::spawn(|| ()))));
    threads
        .into_iter()
        .for_each(|thread| thread.join().unwrap());
    took
}

fn register_and_cancel(count: u64, scattered: bool) -> Duration {
    let (timers, mut random) = (TimerService::new(), fastrand::Rng::with_seed(1));
    let first = timers.now() + Duration::from_secs(3600);
    time(|| {
        let registered: Vec<_> = (0..count)
            .map(|n| if scattered { random.u64(..count) } else { n })
            .map(|n| {
                timers
                    .register_timer(first + Duration::from_millis(n), |_| ())
                    .unwrap()
            })
            .collect();
        assert!(registered.into_iter().all(|timer| timer.cancel()));
    })
}
