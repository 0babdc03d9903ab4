//! `Queue`.

use std::future::pending;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use teardown_core::worker::{Queue, QueueBuilder};
use teardown_core::{BoundedTeardown, Options, Status};
use tokio::runtime::Runtime;
use tokio::sync::{Barrier, Semaphore};
use tokio::task::yield_now;
use tokio::time::{Instant, sleep};

use crate::waiting::*;

const SECOND: Duration = Duration::from_secs(1);

fn jobs<T: Send + 'static>() -> QueueBuilder<T> {
    Queue::builder("jobs")
}

/// The second at which it began, and its jobs.
type Batch = (u64, Vec<u8>);

/// A queue of batches, and a way to see those that it has begun.
fn batched(
    builder: QueueBuilder<u8>,
    most: usize,
    linger: Duration,
) -> (Queue<u8>, impl Fn() -> Vec<Batch>) {
    let (seen, began) = (Arc::new(Mutex::new(Vec::new())), Instant::now());
    let log = Arc::clone(&seen);
    let queue = builder.spawn_batched(most, linger, async move |batch| {
        log.lock().unwrap().push((began.elapsed().as_secs(), batch));
    });
    (queue, move || seen.lock().unwrap().clone())
}

#[tokio::test(start_paused = true)]
async fn the_backlog_is_finished_in_order_while_a_clone_is_alive() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&seen);
    let queue = jobs().spawn(async move |job| {
        sleep(SECOND / 100).await;
        log.lock().unwrap().push(job);
    });
    for job in 0..867 {
        queue.send(job).await.unwrap();
    }
    let report = close_on_tokio_clock(10 * SECOND, queue.clone()).await;
    assert_eq!(report.entry("jobs").unwrap().status(), Status::Completed);
    assert_eq!(*seen.lock().unwrap(), Vec::from_iter(0..867));
    assert_eq!(Arc::strong_count(&seen), 1, "the handler is still alive");

    let error = queue.send(1000).await.unwrap_err();
    assert!(error.to_string().contains("`jobs` has stopped") && !error.is_full());
    assert_eq!(error.into_inner(), 1000);
    assert_eq!(queue.try_send(1001).unwrap_err().into_inner(), 1001);
}

#[tokio::test(start_paused = true)]
async fn a_full_queue_makes_senders_wait_and_gives_their_jobs_back_at_the_stop() {
    let queue = jobs().capacity(2).spawn(|_| sleep(SECOND));
    let began = Instant::now();
    for job in 0..4 {
        queue.send(job).await.unwrap();
    }
    assert_eq!(began.elapsed(), SECOND);
    assert!(queue.try_send(4).unwrap_err().is_full());

    let (waiting, report) = tokio::join!(
        queue.send(5),
        close_on_tokio_clock(10 * SECOND, queue.clone())
    );
    assert_eq!(waiting.unwrap_err().into_inner(), 5);
    assert!(
        report.is_clean() && report.elapsed() == 3 * SECOND,
        "{report}"
    );
}

#[tokio::test]
async fn the_defaults_are_one_worker_and_1024_jobs() {
    let begun = Tally::default();
    let count = begun.clone();
    let queue = jobs().spawn(async move |()| {
        count.add(1);
        pending::<()>().await;
    });
    let fill = || std::iter::from_fn(|| queue.try_send(()).ok()).count();
    assert_eq!(fill(), 1024);
    yield_now().await;
    assert_eq!((fill(), begun.get()), (1, 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn all_its_workers_run_at_once() {
    let barrier = Arc::new(Barrier::new(8));
    let queue = (jobs().workers(8)).spawn(async move |()| _ = barrier.wait().await);
    for _ in 0..8 * 500 {
        queue.send(()).await.unwrap();
    }
    assert_status(&queue.start_teardown().await, Status::Completed);
}

#[tokio::test(start_paused = true)]
async fn when_time_runs_out_the_entry_counts_the_jobs_that_were_not_done() {
    let (queue, job) = (jobs().workers(2).spawn(run_for_3s), Arc::new(()));
    async fn run_for_3s(_job: Arc<()>) {
        sleep(3 * SECOND).await;
    }
    for _ in 0..20 {
        queue.send(Arc::clone(&job)).await.unwrap();
    }
    let report = close_on_tokio_clock(10 * SECOND, queue.clone()).await;
    assert_status(&report, Status::Abandoned);
    let stuck_at = only_entry(&report).stuck_at().unwrap().to_string();
    assert_eq!(stuck_at, "waiting for 14 jobs, 2 of them running");
    assert_says(&report, "14 jobs were not done");
    assert_eq!(Arc::strong_count(&job), 1);
    assert_says(&close_on_tokio_clock(SECOND, queue).await, "14 jobs were");
}

#[tokio::test]
async fn a_panic_or_an_error_costs_its_job_and_counts_only_after_the_start() {
    let (gate, done) = (Arc::new(Semaphore::new(3)), Tally::default());
    let (permits, count) = (Arc::clone(&gate), done.clone());
    let queue = jobs().spawn(async move |job: u8| {
        permits.acquire().await.unwrap().forget();
        count.add(1);
        match job {
            0 => panic!("a bad job"),
            1 => Err(io::Error::other("refused")),
            _ => Ok(()),
        }
    });
    for job in [0, 1, 2, 1, 0, 2, 1] {
        queue.send(job).await.unwrap();
    }
    while done.get() < 3 {
        yield_now().await;
    }
    let teardown = queue.start_teardown();
    gate.add_permits(4);
    let report = teardown.await;
    assert_status(&report, Status::Panicked);
    assert_says(
        &report,
        "3 jobs failed during the shutdown, such as jobs: a bad job",
    );
    assert_eq!(done.get(), 7);
}

#[tokio::test]
async fn an_early_error_is_not_kept_with_what_it_owns() {
    #[derive(Debug, thiserror::Error)]
    #[error("unsent")]
    struct Unsent(tokio::sync::oneshot::Sender<()>);

    let queue = jobs().spawn(async |reply| Err::<(), _>(Unsent(reply)));
    let (reply, answer) = tokio::sync::oneshot::channel();
    queue.send(reply).await.unwrap();
    assert!(tokio::time::timeout(LONG, answer).await.unwrap().is_err());
    assert_status(&queue.start_teardown().await, Status::Completed);
}

#[tokio::test(start_paused = true)]
async fn a_batch_goes_when_it_is_full_after_its_linger_or_at_the_stop() {
    for builder in [jobs(), jobs().capacity(1), jobs().workers(4)] {
        let (queue, seen) = batched(builder, 3, 5 * SECOND);
        for (pause, job) in [(0, 1), (1, 2), (1, 3), (1, 4), (1, 5), (10, 6)] {
            sleep(pause * SECOND).await;
            queue.send(job).await.unwrap();
        }
        assert!(close_on_tokio_clock(SECOND, queue).await.is_clean());
        let expected = [(2, vec![1, 2, 3]), (8, vec![4, 5]), (14, vec![6])];
        assert_eq!(seen(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn extreme_batch_settings_work() {
    for (most, linger) in [(usize::MAX, Duration::MAX), (usize::MAX, Duration::ZERO)] {
        let (queue, seen) = batched(jobs().capacity(usize::MAX), most, linger);
        (1..4).for_each(|job| queue.try_send(job).unwrap());
        sleep(SECOND).await;
        assert_eq!(seen().len(), usize::from(linger.is_zero()));
        assert!(close_on_tokio_clock(SECOND, queue).await.is_clean());
        assert_eq!(seen()[0].1, [1, 2, 3]);
    }
}

#[tokio::test]
async fn a_failed_batch_counts_all_its_jobs() {
    let queue = jobs().spawn_batched(10, LONG, async |_| Err::<(), _>("disk full"));
    (0..7).for_each(|job| queue.try_send(job).unwrap());
    assert_says(&queue.start_teardown().await, "7 jobs failed");
}

#[test]
fn a_queue_that_cannot_work_refuses_with_the_cause() {
    let (runtime, handler) = (Runtime::new().unwrap(), async |_: u8| ());
    let outside = jobs().spawn(handler);
    let entered = runtime.enter();
    let cases = [
        (outside, "outside a tokio runtime"),
        (jobs().capacity(0).spawn(handler), "capacity is zero"),
        (jobs().workers(0).spawn(handler), "workers is zero"),
        (jobs().workers(usize::MAX).spawn(handler), "100,000 workers"),
        (batched(jobs(), 0, SECOND).0, "batch size is zero"),
    ];
    drop(entered);
    for (queue, cause) in cases {
        for sent in [runtime.block_on(queue.send(1)), queue.try_send(1)] {
            let error = sent.unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
        let report = close_within(LONG, queue);
        assert_status(&report, Status::Failed);
        assert_says(&report, cause);
    }
}

#[test]
fn a_queue_whose_runtime_was_dropped_refuses_jobs_and_counts_those_it_had() {
    for (sent, status) in [(0, Status::Completed), (5, Status::Failed)] {
        let runtime = Runtime::new().unwrap();
        let queue = runtime.block_on(async { jobs().spawn(|_| pending::<()>()) });
        (0..sent).for_each(|job| queue.try_send(job).unwrap());
        drop(runtime);
        assert!(queue.try_send(9).is_err());
        let report = close_within(LONG, queue);
        assert_status(&report, status);
        assert_eq!(number_before(" jobs were not done", &report), sent);
    }
}

#[test]
fn a_linger_on_a_runtime_without_timers_is_not_a_clean_loss() {
    let runtime = tokio::runtime::Builder::new_multi_thread().build().unwrap();
    let (queue, _) = runtime.block_on(async { batched(jobs(), 2, SECOND) });
    queue.try_send(1).unwrap();
    until(|| format!("{queue:?}").contains("closed: true"));
    assert_says(&close_within(LONG, queue), "a runtime without timers");
}

#[tokio::test]
async fn when_the_last_clone_is_dropped_the_workers_finish_and_end() {
    let (done, mut results) = tokio::sync::mpsc::unbounded_channel();
    let queue = jobs().workers(3).spawn(async move |job| done.send(job));
    (0..10).for_each(|job| queue.try_send(job).unwrap());
    drop(queue);
    let mut sum = 0;
    while let Some(job) = tokio::time::timeout(LONG, results.recv()).await.unwrap() {
        sum += job;
    }
    assert_eq!(sum, 45);
}

#[tokio::test]
async fn a_handler_that_never_waits_lets_other_tasks_run() {
    let done = Tally::default();
    let count = done.clone();
    let queue = (jobs().capacity(10_000)).spawn(async move |()| _ = count.add(1));
    (0..10_000).for_each(|_| queue.try_send(()).unwrap());
    let seen = tokio::spawn(async move { done.get() }).await.unwrap();
    assert!(seen < 10_000);
}

#[test]
fn every_send_that_races_the_stop_is_done_given_back_or_counted() {
    let (runtime, mut random) = (Runtime::new().unwrap(), fastrand::Rng::with_seed(7));
    for round in 0..120 {
        let (accepted, done) = (Tally::default(), Tally::default());
        let builder = jobs().capacity(random.usize(1..50));
        let (builder, count) = (builder.workers(random.usize(1..5)), done.clone());
        let finish = move |jobs| async move {
            yield_now().await;
            count.add(jobs);
        };
        let queue = runtime.block_on(async {
            match round % 3 {
                0 => {
                    builder.spawn_batched(7, SECOND / 1000, move |jobs: Vec<()>| finish(jobs.len()))
                }
                _ => builder.spawn(move |()| finish(1)),
            }
        });
        let senders = [(); 3].map(|()| {
            let (queue, accepted) = (queue.clone(), accepted.clone());
            runtime.spawn(async move {
                while queue.send(()).await.is_ok() {
                    accepted.add(1);
                }
            })
        });
        let wanted = random.usize(..300);
        until(|| accepted.get() >= wanted);
        let budget = [LONG, Duration::from_micros(random.u64(..200))][round % 2];
        let options = Options::new().timeout(budget).release_grace(LONG);
        let report = queue.start_teardown_with(options).close();
        let done_by_then = done.get();
        for sender in senders {
            runtime.block_on(sender).unwrap();
        }

        let counted = number_before(" jobs were not done", &report)
            + number_before(" job was not done", &report);
        let lost = accepted.get() - done_by_then;
        assert!(lost <= counted, "{lost} were lost\n{report}");
        assert!(report.is_clean() || budget < LONG, "{report}");
    }
}
