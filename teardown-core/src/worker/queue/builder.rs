use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;

use super::error::Why;
use super::handle::{Queue, UnownedQueue};
use super::workers::{Batching, Parts, QueueWorker};
use crate::step::value::StepValue;
use crate::worker::backlog::Backlog;
use crate::worker::ending::log_error;
use crate::worker::task_set::TaskSet;
use crate::worker::unowned::{self, Kind};

/// Each worker is a task from the start, so a mistaken number must not use up the memory.
const MOST_WORKERS: usize = 100_000;

impl<T: Send + 'static> Queue<T> {
    /// The settings for a queue with one worker and room for 1,024 jobs. The name is for the log
    /// and for errors.
    pub fn builder(name: impl Into<String>) -> QueueBuilder<T> {
        QueueBuilder {
            name: name.into(),
            capacity: 1024,
            workers: 1,
            job: PhantomData,
        }
    }
}

/// The settings of a [`Queue`], from [`Queue::builder`].
///
/// With a setting that cannot work, or outside a tokio runtime, the queue never starts. The cause is
/// logged as an error at once, every `send` fails with it, and the queue's entry is `Failed`.
#[must_use = "no queue exists until `spawn` or `spawn_batched` is called"]
pub struct QueueBuilder<T> {
    name: String,
    capacity: usize,
    workers: usize,
    job: PhantomData<fn(T)>,
}

impl<T: Send + 'static> QueueBuilder<T> {
    /// How many jobs may wait, beside those that workers have taken. At least 1.
    ///
    /// Choose it so that a full backlog can be done within the queue's share of the timeout.
    pub fn capacity(mut self, jobs: usize) -> Self {
        self.capacity = jobs;
        self
    }

    /// How many jobs or batches may run at once, from 1 to 100,000. One worker keeps their order.
    pub fn workers(mut self, workers: usize) -> Self {
        self.workers = workers;
        self
    }

    /// Spawns the workers on the current tokio runtime. They call a clone of `handler` for each job.
    ///
    /// What a job changes in that clone ends with it. To collect jobs, use
    /// [`spawn_batched`](Self::spawn_batched), and keep other state in an `Arc`.
    #[must_use = "a queue that is dropped takes no jobs"]
    pub fn spawn<F>(self, handler: impl FnOnce(T) -> F + Clone + Send + 'static) -> Queue<T>
    where
        F: Future<Output: StepValue> + Send + 'static,
    {
        self.start(None, |worker| worker.run_singly(handler.clone()))
    }

    /// Like [`spawn`](Self::spawn), with batches of one to `most` jobs.
    ///
    /// A worker that has taken a job waits up to `linger` for its batch to fill, except once the
    /// queue has stopped. If a batch fails, each of its jobs counts as failed.
    #[must_use = "a queue that is dropped takes no jobs"]
    pub fn spawn_batched<F>(
        self,
        most: usize,
        linger: Duration,
        handler: impl FnOnce(Vec<T>) -> F + Clone + Send + 'static,
    ) -> Queue<T>
    where
        F: Future<Output: StepValue> + Send + 'static,
    {
        let mistake = (most == 0).then_some("its batch size is zero; give it 1 or more");
        let batching = Arc::new(Batching {
            most,
            linger,
            filling: tokio::sync::Mutex::new(()),
        });
        self.start(mistake, |worker| {
            worker.run_batched(Arc::clone(&batching), handler.clone())
        })
    }

    fn start<F: Future<Output = ()> + Send + 'static>(
        self,
        mistake: Option<&'static str>,
        run: impl Fn(QueueWorker<T>) -> F,
    ) -> Queue<T> {
        let parts = Arc::new(Parts {
            name: self.name.as_str().into(),
            backlog: Arc::new(Backlog::new(self.capacity)),
            set: TaskSet::new(),
        });
        let runtime = match mistake.map_or_else(|| self.check(), Err) {
            Ok(runtime) => runtime,
            Err(mistake) => {
                let why = Why::NeverStarted(mistake);
                log_error(&self.name, format_args!("the queue {why}"));
                parts.backlog.close();
                return Queue::new(parts, Some(mistake));
            }
        };
        for _ in 0..self.workers {
            let work = || run(QueueWorker(Arc::clone(&parts)));
            // No teardown can have ended the set yet.
            if let Ok(task) = parts.set.admit(self.name.clone(), Location::caller(), work) {
                runtime.spawn(task);
            }
        }
        let unowned = UnownedQueue {
            parts: Arc::downgrade(&parts),
            backlog: Arc::clone(&parts.backlog),
        };
        let register = || unowned::register(Kind::Pool, self.name, unowned);
        parts.set.registration.get_or_init(register);
        Queue::new(parts, None)
    }

    fn check(&self) -> Result<Handle, &'static str> {
        if self.capacity == 0 {
            Err("its capacity is zero; give it 1 or more")
        } else if self.workers == 0 {
            Err("its number of workers is zero; give it 1 or more")
        } else if self.workers > MOST_WORKERS {
            Err("it has more than 100,000 workers; for a task for each job, use `Tasks`")
        } else {
            Handle::try_current().map_err(|_| {
                "it was spawned outside a tokio runtime; spawn it from async code, or while \
                 holding the guard of `Runtime::enter`"
            })
        }
    }
}

impl<T> fmt::Debug for QueueBuilder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueueBuilder")
            .field("name", &self.name)
            .field("capacity", &self.capacity)
            .field("workers", &self.workers)
            .finish()
    }
}
