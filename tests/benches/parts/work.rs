//! `Tasks` and `Queue`, beside what one would write with tokio's and tokio-util's own parts.

use std::hint::black_box;
use std::time::{Duration, Instant};

use teardown_core::BoundedTeardown;
use teardown_core::worker::{Queue, Tasks};
use tokio::runtime::Runtime;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::compare;

const TASKS: usize = 10_000;
const JOBS: usize = 200_000;

pub fn run() {
    let runtime = Runtime::new().unwrap();
    // As a task, which is where a service does these things.
    let on = |sample: Sample| runtime.block_on(runtime.spawn(sample())).unwrap();
    let comparisons: [(_, Sample, Sample); 5] = [
        (
            "stop 10,000 Tasks / TaskTracker and a token",
            || Box::pin(async { waiting_tasks().await.1 }),
            || Box::pin(async { waiting_tracked().await.1 }),
        ),
        (
            "spawn 10,000 that wait / the same",
            || Box::pin(async { waiting_tasks().await.0 }),
            || Box::pin(async { waiting_tracked().await.0 }),
        ),
        (
            "spawn and finish 10,000 that do nothing / the same",
            || Box::pin(empty_tasks()),
            || Box::pin(empty_tracked()),
        ),
        (
            "200,000 jobs through a Queue / an mpsc loop",
            || Box::pin(queued(1)),
            || Box::pin(channelled(1)),
        ),
        (
            "the same, from four senders",
            || Box::pin(queued(4)),
            || Box::pin(channelled(4)),
        ),
    ];
    for (label, ours, baseline) in comparisons {
        compare(label, 41, || on(ours), || on(baseline));
    }
    #[cfg(target_os = "linux")]
    runtime.block_on(runtime.spawn(memory())).unwrap();
}

type Sample = fn() -> std::pin::Pin<Box<dyn Future<Output = Duration> + Send>>;

/// The time to spawn them, and the time to stop them once all are waiting.
async fn waiting_tasks() -> (Duration, Duration) {
    let (tasks, began) = (Tasks::new(), Instant::now());
    for _ in 0..TASKS {
        tasks.spawn("peer", |stop| stop.stopped()).unwrap();
    }
    let spawning = began.elapsed();
    let began = settled().await;
    assert!(tasks.start_teardown().await.is_clean());
    (spawning, began.elapsed())
}

async fn waiting_tracked() -> (Duration, Duration) {
    let (tracker, token, began) = (TaskTracker::new(), CancellationToken::new(), Instant::now());
    for _ in 0..TASKS {
        tracker.spawn(token.clone().cancelled_owned());
    }
    let spawning = began.elapsed();
    let began = settled().await;
    token.cancel();
    tracker.close();
    tracker.wait().await;
    (spawning, began.elapsed())
}

async fn settled() -> Instant {
    tokio::time::sleep(Duration::from_millis(20)).await;
    Instant::now()
}

async fn empty_tasks() -> Duration {
    let (tasks, began) = (Tasks::new(), Instant::now());
    for _ in 0..TASKS {
        tasks.spawn("job", async |stop| drop(stop)).unwrap();
    }
    assert!(tasks.start_teardown().await.is_clean());
    began.elapsed()
}

async fn empty_tracked() -> Duration {
    let (tracker, token, began) = (TaskTracker::new(), CancellationToken::new(), Instant::now());
    for _ in 0..TASKS {
        let token = token.clone();
        tracker.spawn(async move { drop(token) });
    }
    tracker.close();
    tracker.wait().await;
    began.elapsed()
}

async fn queued(senders: usize) -> Duration {
    let began = Instant::now();
    let queue = Queue::builder("jobs").spawn(async |job| _ = black_box(job));
    let send = |queue: Queue<usize>| async move {
        for job in 0..JOBS / senders {
            queue.send(job).await.unwrap();
        }
    };
    let senders = JoinSet::from_iter(vec![queue.clone(); senders].into_iter().map(send));
    senders.join_all().await;
    assert!(queue.start_teardown().await.is_clean());
    began.elapsed()
}

async fn channelled(senders: usize) -> Duration {
    let (began, (sender, mut receiver)) = (Instant::now(), mpsc::channel(1024));
    let worker = tokio::spawn(async move {
        while let Some(job) = receiver.recv().await {
            black_box(job);
        }
    });
    let send = |sender: mpsc::Sender<usize>| async move {
        for job in 0..JOBS / senders {
            sender.send(job).await.unwrap();
        }
    };
    let senders = JoinSet::from_iter(vec![sender; senders].into_iter().map(send));
    senders.join_all().await;
    worker.await.unwrap();
    began.elapsed()
}

/// The resident memory after the first million tasks and jobs, and after ten million.
#[cfg(target_os = "linux")]
async fn memory() {
    let (tasks, queue) = (Tasks::new(), Queue::builder("jobs").spawn(async |_| ()));
    for count in 1..=10_000_000_u64 {
        tasks.spawn("job", async |_| ()).unwrap();
        queue.send(count).await.unwrap();
        if count % 100 == 0 {
            tokio::task::yield_now().await;
        }
        if [1_000_000, 10_000_000].contains(&count) {
            println!(
                "resident after {count} tasks and as many jobs: {} kB",
                teardown_tests::process::resident_bytes() / 1024
            );
        }
    }
    assert!((tasks, queue).start_teardown().await.is_clean());
}
