//! One shutdown of some clients, by each library, timed from the signal to the return.

use std::future::pending;
use std::hint::black_box;
use std::sync::{Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use teardown_core::{BoundedTeardown, OnGiveUp, Options};
use teardown_tests::PATIENCE;
use teardown_tests::latch::hang;
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio_graceful_shutdown::{SubsystemBuilder, SubsystemHandle, Toplevel};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::shapes;

pub struct Subject {
    pub name: &'static str,
    /// Takes the number of clients.
    pub run: fn(usize) -> Duration,
}

macro_rules! subjects {
    ($($constant:ident = $name:literal, $run:expr;)*) => {
        $(pub const $constant: Subject = Subject { name: $name, run: $run };)*
        pub const ALL: &[Subject] = &[$($constant),*];
    };
}

subjects! {
    OURS = "teardown-core", |count| each(count, Work::Nothing);
    OURS_ASYNC = "teardown-core, async steps", shapes::ready_async_steps;
    OURS_NESTED = "teardown-core, a plan each", shapes::closures;
    TASKS_IN_EACH = "tasks awaited by `each`", shapes::tasks_in_each;
    TASK_HANDLES = "`(token, Vec<JoinHandle>)`", shapes::task_handles;
    ONE_FIELD = "a `Vec` of one-field structs", shapes::one_field_structs;
    TWO_FIELDS = "a `Vec` of two-field structs", shapes::two_field_structs;
    TEN_FIELDS = "a `Vec` of ten-field structs", shapes::ten_field_structs;
    SUBSCRIBER = "blocking steps under `fmt` at INFO", shapes::under_a_subscriber;
    LIFECYCLE = "under a `Lifecycle`", shapes::under_a_lifecycle;
    VALUES_IN_ARCS = "a `Vec` of `in_arc` values", shapes::values_in_arcs;
    CLONES_OF_ONE_ARC = "clones of one `in_arc` value", shapes::clones_of_one_arc;
    CHAIN_OF_ARCS = "a chain of `in_arc` values in locks", shapes::chain_of_arcs;
    LEFT_ITEMS = "pending items, left", |count| shapes::pending_items(count, OnGiveUp::Leave);
    CANCELLED_ITEMS = "pending items, cancelled", |count| shapes::pending_items(count, OnGiveUp::Cancel);
    LEFT_FIELDS = "pending fields, left", shapes::pending_fields;
    TRACKER = "TaskTracker", task_tracker;
    GRACEFUL = "tokio-graceful", tokio_graceful;
    GRACEFUL_SHUTDOWN = "tokio-graceful-shutdown", tokio_graceful_shutdown;
    THREADS = "a thread each", |count| threads(count, Work::Nothing);
    OURS_BLOCKING = "teardown-core, blocking", |count| each(count, Work::Block);
    THREADS_BLOCKING = "a thread each, blocking", |count| threads(count, Work::Block);
    OURS_LATE = "teardown-core, lateness", our_lateness;
    TOKIO_LATE = "tokio's timer", tokio_lateness;
    CONDVAR_LATE = "a bare `Condvar` wait", condvar_lateness;
}

#[derive(Clone, Copy)]
pub enum Work {
    Nothing,
    Block,
    Hang,
}

impl Work {
    pub fn run(self) {
        match black_box(self) {
            Self::Nothing => {}
            Self::Block => thread::sleep(Duration::from_millis(20)),
            Self::Hang => hang(),
        }
    }
}

#[derive(BoundedTeardown)]
struct Clients {
    #[teardown(each = client, shutdown = client.run())]
    clients: Vec<Work>,
}

/// The value is dropped after the clock has stopped.
fn time<R>(work: impl FnOnce() -> R) -> (Duration, R) {
    let started = Instant::now();
    let value = work();
    (started.elapsed(), value)
}

pub fn close(clients: impl BoundedTeardown, count: usize) -> Duration {
    let (took, report) = time(|| clients.start_teardown().close());
    assert!(report.is_clean() && report.entries().count() == count);
    took
}

pub fn each(count: usize, work: Work) -> Duration {
    close(
        Clients {
            clients: vec![work; count],
        },
        count,
    )
}

fn threads(count: usize, work: Work) -> Duration {
    let spawn = |_| thread::spawn(move || work.run());
    let join = |thread: thread::JoinHandle<()>| thread.join().unwrap();
    time(|| {
        (0..count)
            .map(spawn)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(join)
    })
    .0
}

/// On the runtime that `#[tokio::main]` makes.
pub fn in_tokio<R>(body: impl Future<Output = R>) -> R {
    thread_local!(static RUNTIME: Runtime = Runtime::new().unwrap());
    RUNTIME.with(|runtime| runtime.block_on(body))
}

/// The instant at which the set-up is over: every task waits for the signal.
pub async fn once_idle() -> Instant {
    let metrics = tokio::runtime::Handle::current().metrics();
    let is_parked = |worker| metrics.worker_park_unpark_count(worker) % 2 == 1;
    loop {
        tokio::time::sleep(Duration::from_millis(2)).await;
        thread::sleep(Duration::from_micros(500));
        if metrics.global_queue_depth() == 0 && (0..metrics.num_workers()).all(is_parked) {
            return Instant::now();
        }
    }
}

fn task_tracker(count: usize) -> Duration {
    in_tokio(async {
        let (tracker, token) = (TaskTracker::new(), CancellationToken::new());
        for _ in 0..count {
            let token = token.clone();
            tracker.spawn(async move {
                token.cancelled().await;
                Work::Nothing.run();
            });
        }
        let started = once_idle().await;
        token.cancel();
        tracker.close();
        tokio::time::timeout(PATIENCE, tracker.wait())
            .await
            .unwrap();
        started.elapsed()
    })
}

fn tokio_graceful(count: usize) -> Duration {
    in_tokio(async {
        let (signal, signalled) = oneshot::channel::<()>();
        let shutdown = tokio_graceful::Shutdown::new(signalled);
        for _ in 0..count {
            shutdown.spawn_task_fn(|guard| async move {
                guard.cancelled().await;
                Work::Nothing.run();
            });
        }
        let started = once_idle().await;
        signal.send(()).unwrap();
        shutdown.shutdown_with_limit(PATIENCE).await.unwrap();
        started.elapsed()
    })
}

fn tokio_graceful_shutdown(count: usize) -> Duration {
    async fn client(subsystem: &mut SubsystemHandle) -> std::io::Result<()> {
        subsystem.on_shutdown_requested().await;
        Work::Nothing.run();
        Ok(())
    }

    in_tokio(async {
        let token = CancellationToken::new();
        let start_clients = async move |root: &mut SubsystemHandle| {
            for _ in 0..count {
                root.start(SubsystemBuilder::new("client", client));
            }
        };
        let toplevel = Toplevel::new_with_shutdown_token(start_clients, token.clone());
        let started = once_idle().await;
        token.cancel();
        toplevel.handle_shutdown_requests(PATIENCE).await.unwrap();
        started.elapsed()
    })
}

/// Long enough for every client to have begun.
pub fn deadline(stuck: usize) -> Duration {
    Duration::from_millis(if stuck > 1 {
        250 + stuck as u64 / 200
    } else {
        20
    })
}

fn our_lateness(stuck: usize) -> Duration {
    let clients = Clients {
        clients: vec![Work::Hang; stuck],
    };
    let options = Options::new().timeout(deadline(stuck));
    let (took, report) = time(|| clients.start_teardown_with(options).close());
    assert!(report.entries().all(|entry| entry.was_incomplete()));
    took - deadline(stuck)
}

fn tokio_lateness(stuck: usize) -> Duration {
    in_tokio(async {
        let tracker = TaskTracker::new();
        (0..stuck).for_each(|_| drop(tracker.spawn(pending::<()>())));
        tracker.close();
        once_idle().await;
        // A signal comes at any point of the timer's millisecond.
        thread::sleep(Duration::from_micros(fastrand::u64(..1_000)));
        let started = Instant::now();
        tokio::time::timeout(deadline(stuck), tracker.wait())
            .await
            .unwrap_err();
        started.elapsed() - deadline(stuck)
    })
}

fn condvar_lateness(stuck: usize) -> Duration {
    let (lock, never) = (Mutex::new(()), Condvar::new());
    let wait = || drop(never.wait_timeout_while(lock.lock().unwrap(), deadline(stuck), |()| true));
    time(wait).0 - deadline(stuck)
}
