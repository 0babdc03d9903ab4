//! A thread for work that may block, such as a write to stderr, so that whoever asks for it does
//! not. It is started ahead of time, because the OS may refuse threads at shutdown.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Instant;
use std::{io, thread};

use crate::foundation::notifier::Notifier;
use crate::foundation::unwind::contain;

type Job = Box<dyn FnOnce() + Send>;

/// Runs jobs in order. The thread ends when this is dropped.
pub(super) struct SideThread {
    jobs: mpsc::Sender<Job>,
    backlog: Arc<Backlog>,
}

struct Backlog {
    /// The jobs that are queued or running.
    count: AtomicUsize,
    shrunk: Notifier,
}

impl SideThread {
    pub(super) fn spawn(name: &str) -> io::Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job>();
        let backlog = Arc::new(Backlog {
            count: AtomicUsize::new(0),
            shrunk: Notifier::new(),
        });
        let shared = Arc::clone(&backlog);
        thread::Builder::new().name(name.into()).spawn(move || {
            for job in queue {
                contain(job);
                shared.count.fetch_sub(1, Ordering::SeqCst);
                shared.shrunk.notify();
            }
        })?;
        Ok(Self { jobs, backlog })
    }

    pub(super) fn run(&self, job: impl FnOnce() + Send + 'static) {
        self.backlog.count.fetch_add(1, Ordering::SeqCst);
        _ = self.jobs.send(Box::new(job));
    }

    /// Resolves once the job has run.
    pub(super) async fn run_async(&self, job: impl FnOnce() + Send + 'static) {
        let running = Arc::new(());
        let left = Arc::downgrade(&running);
        self.run(move || {
            let _running = running;
            job();
        });
        let has_run = || (left.strong_count() == 0).then_some(());
        self.backlog.shrunk.wait_async(has_run).await;
    }

    pub(super) fn is_idle(&self) -> bool {
        self.backlog.count.load(Ordering::SeqCst) == 0
    }

    pub(super) fn wait_until_idle(&self, deadline: Instant) {
        (self.backlog.shrunk).wait_until(deadline, || self.is_idle().then_some(()));
    }
}
