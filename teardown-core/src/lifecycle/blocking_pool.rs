//! Lets tokio's blocking pool finish its work, above all the file writes that tokio has acknowledged.
//!
//! `tokio::fs::File` copies what it is given, returns, and writes it on the blocking pool. A
//! runtime's drop waits for that pool, but also for a read of stdin that never ends.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;

use super::failures::Failure;
use super::shutdown::{Request, Shutdown};
use super::side_thread::SideThread;
use super::tokio_context::TokioContext;
use crate::foundation::sync::now;
use crate::foundation::thread_state::writing::{self, Doing};
use crate::foundation::time::deadline_after;

/// How long a thread is waited for that is not known to be writing.
const PATIENCE: Duration = Duration::from_secs(1);
const FIRST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);
/// A thread that has just taken a write from the queue may be seen once waiting for a lock.
const LOOKS: u8 = 2;
const DEFAULT_THREAD_NAME: &str = "tokio-";
const TASK_IS_RUNNING: &str = "a tokio task is still blocking its thread, as in `spawn_blocking`; \
    await such work in a `worker::Tasks`, or make a loop a `worker::Worker`";

/// A pool whose queue no longer holds a write from before the exit began.
pub(super) struct BlockingPool<'a> {
    shutdown: &'a Shutdown,
    has_runtime: bool,
    /// What the names of its threads begin with.
    thread_name: Option<String>,
    end_of_patience: Instant,
}

impl<'a> BlockingPool<'a> {
    pub(super) fn wait_for_queue(shutdown: &'a Shutdown, tokio: &TokioContext) -> Self {
        let named = shutdown.settings.options.runtime.as_ref();
        let runtime = tokio.runtime.as_ref().or(named);
        let mut this = Self {
            shutdown,
            has_runtime: runtime.is_some(),
            thread_name: None,
            end_of_patience: deadline_after(PATIENCE),
        };
        // `spawn_blocking` panics if the pool has no thread and the OS refuses one.
        let can_spawn = || {
            thread::Builder::new()
                .spawn(|| ())
                .is_ok_and(|it| it.join().is_ok())
        };
        if let Some(runtime) = runtime.filter(|_| can_spawn()) {
            this.thread_name = this.pass_through_queue(runtime);
        }
        this
    }

    /// The queue is first in, first out, so a job that has run shows that all before it have begun.
    fn pass_through_queue(&self, runtime: &Handle) -> Option<String> {
        let (sender, name) = mpsc::channel();
        runtime.spawn_blocking(move || sender.send(thread::current().name().map(str::to_owned)));
        loop {
            match name.recv_timeout(LONGEST_PAUSE) {
                // `thread_name_fn` usually numbers them.
                Ok(name) => return Some(name?.trim_end_matches(char::is_numeric).to_owned()),
                // The runtime has shut down.
                Err(RecvTimeoutError::Disconnected) => return None,
                Err(RecvTimeoutError::Timeout) if self.time_left().is_zero() => {
                    self.fail("tokio's blocking pool is still full, and may have some queued");
                    return None;
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    /// How much longer a thread that may not be writing is worth waiting for.
    pub(super) fn patience(&self) -> Duration {
        (self.end_of_patience.saturating_duration_since(now())).min(self.time_left())
    }

    /// Waits until each of the pool's threads has been seen not writing.
    pub(super) fn wait_for_writes(self) {
        if self.look_until_idle().is_none() && self.has_runtime {
            thread::sleep(self.patience());
        }
    }

    /// For a runtime that is being dropped: waits for the drop, unless only a pending read can be
    /// holding it up, or `/proc` cannot tell. A blocked worker is one of the pool's threads too.
    pub(super) fn wait_for_tasks(&self, dropping: &SideThread) {
        while !dropping.is_idle() {
            let look = |threads: Vec<_>| threads.into_iter().map(writing::look_at).collect();
            let Some::<Vec<_>>(threads) = self.threads().and_then(look) else {
                return;
            };
            // The idle threads of another runtime have the same name, so those explain nothing.
            let is_reading = |it: &Doing| matches!(it, Doing::Reading);
            let may_be_left = |it: &Doing| matches!(it, Doing::Reading | Doing::PerhapsIdle);
            if threads.iter().any(is_reading) && threads.iter().all(may_be_left) {
                return;
            }
            if self.time_left().is_zero() {
                // `wait_for_writes` names the file.
                if !threads.iter().any(|it| matches!(it, Doing::Writing(_))) {
                    let failure = Failure::Other(TASK_IS_RUNNING.to_owned());
                    self.shutdown.state().failures.add(&failure);
                }
                return;
            }
            dropping.wait_until_idle(deadline_after(LONGEST_PAUSE.min(self.time_left())));
        }
    }

    fn threads(&self) -> Option<Vec<u32>> {
        let names = [Some(DEFAULT_THREAD_NAME), self.thread_name.as_deref()];
        writing::threads_named(&Vec::from_iter(names.into_iter().flatten()))
    }

    /// `None` if `/proc` cannot tell.
    fn look_until_idle(&self) -> Option<()> {
        let threads = self.threads()?;
        let mut left: Vec<_> = threads.into_iter().map(|id| (id, LOOKS)).collect();
        let mut pause = FIRST_PAUSE;
        loop {
            let mut blocked_on = None;
            for (thread, looks) in &mut left {
                match writing::look_at(*thread)? {
                    Doing::Writing(file) => (blocked_on, *looks) = (Some(file), LOOKS),
                    Doing::PerhapsWriting if !self.patience().is_zero() => {}
                    _ => *looks -= 1,
                }
            }
            left.retain(|&(_, looks)| looks > 0);
            if left.is_empty() || self.time_left().is_zero() {
                blocked_on.inspect(|file| self.fail(&format!("tokio is still writing to {file}")));
                return Some(());
            }
            thread::sleep(pause.min(self.time_left()));
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    fn time_left(&self) -> Duration {
        let now = self.shutdown.request().map_or(0, Request::elapsed);
        let end = self.shutdown.state().deadline.end_of_writes();
        Duration::from_nanos(end.saturating_sub(now))
    }

    fn fail(&self, cause: &str) {
        let text = format!("file writes did not finish in time: {cause}");
        self.shutdown.state().failures.add(&Failure::Other(text));
    }
}
