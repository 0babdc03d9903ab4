//! Waiting for another thread or a future without racing it.

use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::{Duration, Instant};

use teardown_core::{BoundedTeardown, Entry, Options, Report, Status};

/// A wait that only a broken test uses up.
pub const LONG: Duration = teardown_tests::PATIENCE;
/// A budget that a stuck client is meant to use up.
pub const SHORT: Duration = Duration::from_secs(1);

/// Waits for a state that has no event of its own.
#[track_caller]
pub fn until(condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < LONG, "the condition never came true");
        thread::sleep(Duration::from_millis(1));
    }
}

/// A closure that blocks until the sender is dropped.
pub fn hold() -> (mpsc::Sender<()>, impl Fn() + Send + 'static) {
    let (let_go, held) = mpsc::channel();
    (let_go, move || _ = held.recv())
}

pub fn close_within(budget: Duration, value: impl BoundedTeardown) -> Report {
    value
        .start_teardown_with(Options::new().timeout(budget))
        .close()
}

/// For a test on a paused clock.
pub async fn close_on_tokio_clock(budget: Duration, value: impl BoundedTeardown) -> Report {
    let options = Options::new().timeout(budget).tokio_clock();
    value.start_teardown_with(options).await
}

#[track_caller]
pub fn assert_says(report: &Report, text: &str) {
    assert!(
        report.to_string().contains(text),
        "no `{text}` in\n{report}"
    );
}

#[track_caller]
pub fn assert_status(report: &Report, status: Status) {
    assert_eq!(only_entry(report).status(), status, "{report}");
}

/// The number just before `text` in the report, or 0 if it does not say that.
pub fn number_before(text: &str, report: &Report) -> usize {
    let table = report.to_string();
    let Some((before, _)) = table.split_once(text) else {
        return 0;
    };
    before.split(' ').next_back().unwrap().parse().unwrap()
}

/// A count that clones share.
#[derive(Clone, Default)]
pub struct Tally(Arc<AtomicUsize>);

impl Tally {
    /// Returns the count before.
    pub fn add(&self, count: usize) -> usize {
        self.0.fetch_add(count, SeqCst)
    }

    pub fn get(&self) -> usize {
        self.0.load(SeqCst)
    }
}

#[track_caller]
pub fn only_entry(report: &Report) -> &Entry {
    assert_eq!(report.entries().count(), 1, "{report}");
    report.entries().next().unwrap()
}

/// For a wait that gives up by itself just before the deadline. On a busy machine the deadline may
/// come first, and either way the client is reported as still alive.
#[track_caller]
pub fn assert_ran_out(entry: &Entry) {
    assert!(
        matches!(entry.status(), Status::Incomplete | Status::Abandoned),
        "{entry:?}"
    );
    assert!(entry.was_incomplete());
}

/// A future that is polled by hand, and counts its wakes.
pub struct Polled<'a, T> {
    future: Pin<Box<dyn Future<Output = T> + Send + 'a>>,
    wakes: Arc<Wakes>,
}

struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

impl<'a, T> Polled<'a, T> {
    /// Polls the future until it sleeps, and asserts that it has to wait.
    #[track_caller]
    pub fn pending(future: impl Future<Output = T> + Send + 'a) -> Self {
        let mut task = Self {
            future: Box::pin(future),
            wakes: Arc::new(Wakes(0.into())),
        };
        assert!(task.poll().is_pending());
        // A timeout wakes itself for as long as another test's thread is starting the pool's clock.
        while task.is_woken() {
            assert!(task.poll().is_pending());
        }
        task
    }

    pub fn poll(&mut self) -> Poll<T> {
        self.wakes.0.store(0, SeqCst);
        let waker = Waker::from(Arc::clone(&self.wakes));
        self.future.as_mut().poll(&mut Context::from_waker(&waker))
    }

    pub fn is_woken(&self) -> bool {
        self.wakes.0.load(SeqCst) > 0
    }

    /// Asserts that the future was woken and is ready.
    #[track_caller]
    pub fn output(mut self) -> T {
        assert!(self.is_woken(), "the future was not woken");
        match self.poll() {
            Poll::Ready(output) => output,
            Poll::Pending => panic!("the future is still pending"),
        }
    }
}
