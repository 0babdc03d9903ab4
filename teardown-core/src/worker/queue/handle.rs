use std::fmt;
use std::sync::{Arc, Weak};

use super::error::{SendError, Why};
use super::workers::Parts;
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::derive_support::role::{HasRole, SharedWork};
use crate::derive_support::shared_handle::SharedHandle;
use crate::engine::context::StepContext;
use crate::engine::plan::Plan;
use crate::worker::backlog::{Backlog, Rejected};
use crate::worker::drain::{self, Drain};
use crate::worker::failures::Count;
use crate::worker::task_set::TaskSet;
use crate::worker::unowned::Work;

/// A bounded queue of jobs, with the tokio tasks that do them. Clones are the same queue.
///
/// A job's error or panic is logged when it happens, and costs only that job. When the last clone is
/// dropped, the workers finish the backlog and end.
///
/// # Teardown
///
/// Refuses new jobs and **finishes the backlog**, whoever still holds a clone. When its time is up,
/// the release aborts the workers, and the entry says how many jobs were not done.
///
/// So every job whose `send` returned `Ok` has been handled, or is counted in an entry that is not
/// clean. An error or a panic that comes after the teardown has started fails the entry too.
///
/// # Comparison to a channel
///
/// A worker that `select!`s on a channel and a stop token leaves the channel's backlog behind. One
/// that only reads the channel does not end while a sender is alive.
///
/// # Examples
///
/// ```
/// use teardown_core::BoundedTeardown;
/// use teardown_core::worker::Queue;
/// # #[derive(Clone)] struct Mailer;
/// # impl Mailer { async fn send(&self, _: &str) -> std::io::Result<()> { Ok(()) } }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let mailer = Mailer;
/// let emails = Queue::builder("emails")
///     .workers(4)
///     .spawn(async move |address| mailer.send(address).await);
/// emails.send("sales@example.com").await?;
///
/// assert!(emails.start_teardown().await.is_clean());
/// # Ok(())
/// # }
/// ```
pub struct Queue<T>(Arc<Senders<T>>);

/// What the clones of a `Queue` share, and its workers do not.
struct Senders<T> {
    parts: Arc<Parts<T>>,
    /// Why no worker was spawned, if none was.
    mistake: Option<&'static str>,
}

impl<T> Drop for Senders<T> {
    fn drop(&mut self) {
        self.parts.backlog.close();
    }
}

impl<T> Queue<T> {
    pub(super) fn new(parts: Arc<Parts<T>>, mistake: Option<&'static str>) -> Self {
        Self(Arc::new(Senders { parts, mistake }))
    }

    /// Adds a job, waiting for room if the queue is full. If the future is dropped before it
    /// resolves, the job is dropped with it and was not added.
    ///
    /// # Errors
    ///
    /// If the queue has stopped, or never started. The error gives the job back.
    pub async fn send(&self, job: T) -> Result<(), SendError<T>> {
        let pushed = self.0.parts.backlog.push(job).await;
        pushed.map_err(|rejected| self.error(rejected))
    }

    /// Adds a job if there is room. It needs no runtime, so any thread can call it.
    ///
    /// # Errors
    ///
    /// As for [`send`](Self::send), or if the queue [is full](SendError::is_full).
    pub fn try_send(&self, job: T) -> Result<(), SendError<T>> {
        let pushed = self.0.parts.backlog.try_push(job);
        pushed.map_err(|rejected| self.error(rejected))
    }

    fn error(&self, rejected: Rejected<T>) -> SendError<T> {
        let (job, why) = match rejected {
            Rejected::Full(job) => (job, Why::Full),
            Rejected::Closed(job) => (job, self.0.mistake.map_or(Why::Closed, Why::NeverStarted)),
        };
        let queue = Arc::clone(&self.0.parts.name);
        SendError { job, queue, why }
    }
}

impl<T> Clone for Queue<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T: Send + 'static> BoundedTeardown for Queue<T> {
    fn into_plan(self) -> Plan {
        let name = self.0.parts.name.to_string();
        match self.0.mistake {
            None => drain::plan(name, Arc::clone(&self.0.parts)),
            Some(mistake) => BoundedShutdown::new(name)
                .shutdown(move || Err::<(), _>(format!("it {}", Why::NeverStarted(mistake))))
                .into_plan(),
        }
    }
}

impl<T: Send + 'static> SharedHandle for Queue<T> {}

impl<T> HasRole for Queue<T> {
    type Role = SharedWork;
}

impl<T: Send + 'static> Drain for Arc<Parts<T>> {
    const NOUN: &str = "job";

    fn set(&self) -> &TaskSet {
        &self.set
    }

    fn ask_to_finish(&self, _: &StepContext) {
        self.backlog.close();
    }

    fn describe(&self) -> Option<String> {
        let (waiting, left) = (self.backlog.waiting(), self.backlog.not_done());
        let running = left.saturating_sub(waiting);
        (left > 0).then(|| format!("{}, {running} of them running", Count(left, "job")))
    }

    fn abort(&self) -> Option<String> {
        self.set.live.abort();
        self.backlog.discard();
        self.not_done()
    }

    fn loss(&self) -> Option<String> {
        let why = match self.set.live.is_aborted() {
            true => "a clone of the queue was given up",
            false if self.set.live.cut_short() > 0 => {
                "the tokio runtime was dropped; tear the queue down while its runtime is alive"
            }
            false => "its workers panicked, as they do with a `linger` on a runtime without timers",
        };
        Some(format!("{}, because {why}", self.not_done()?))
    }
}

impl<T> Parts<T> {
    fn not_done(&self) -> Option<String> {
        match self.backlog.not_done() {
            0 => None,
            1 => Some("1 job was not done".to_owned()),
            jobs => Some(format!("{jobs} jobs were not done")),
        }
    }
}

pub(super) struct UnownedQueue<T> {
    pub(super) parts: Weak<Parts<T>>,
    pub(super) backlog: Arc<Backlog<T>>,
}

impl<T: Send + 'static> Work for UnownedQueue<T> {
    fn has_accepted_work(&self) -> bool {
        self.backlog.not_done() > 0
    }

    fn was_cut_short(&self) -> bool {
        self.backlog.not_done() > 0
    }

    fn plan(self: Box<Self>) -> Plan {
        let plan = |parts: Arc<Parts<T>>| drain::plan(parts.name.to_string(), parts);
        self.parts.upgrade().map(plan).into_plan()
    }
}

impl<T> fmt::Debug for Queue<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue")
            .field("name", &self.0.parts.name)
            .field("not_done", &self.0.parts.backlog.not_done())
            .field("closed", &self.0.parts.backlog.is_closed())
            .finish()
    }
}
