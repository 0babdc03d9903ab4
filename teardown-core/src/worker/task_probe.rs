//! Finds out where a `Task` is stuck, from inside the task.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::Waker;

use crate::foundation::await_chain::AwaitChain;
use crate::foundation::sync::Mutex;
use crate::foundation::thread_state::{OsThread, describe_threads};
use crate::report::StuckAt;

#[derive(Default)]
pub(super) struct TaskProbe {
    /// The thread that is polling the task, as [`OsThread::to_bits`] gives it. Zero between polls.
    /// It guards no other data, so it is Relaxed.
    polled_on: AtomicU64,
    /// Set by the first poll, if await chains are recorded. A tokio task's waker never changes.
    waker: OnceLock<Waker>,
    /// For one of the next polls to fill.
    wanted: Mutex<Option<AwaitChain>>,
}

impl TaskProbe {
    /// Runs the task's future.
    pub(super) async fn run<F: Future>(self: Arc<Self>, mut work: Pin<Box<F>>) -> F::Output {
        poll_fn(|cx| {
            let mut wanted = None;
            if AwaitChain::IS_ENABLED {
                self.waker.get_or_init(|| cx.waker().clone());
                wanted = self.wanted.lock().clone();
            }
            let thread = OsThread::current().map_or(0, OsThread::to_bits);
            self.polled_on.store(thread, Ordering::Relaxed);
            let polled = match wanted {
                Some(chain) => chain.record(cx.waker(), |cx| work.as_mut().poll(cx)),
                None => work.as_mut().poll(cx),
            };
            self.polled_on.store(0, Ordering::Relaxed);
            polled
        })
        .await
    }

    pub(super) fn stuck_at(&self) -> Option<StuckAt> {
        let polled_on = || OsThread::from_bits(self.polled_on.load(Ordering::Relaxed));
        if let Some(thread) = polled_on() {
            let activity = describe_threads(&[thread]).pop().flatten();
            // Otherwise the thread has gone on to other tasks, and the description is of those.
            if let (Some(activity), true) = (activity, polled_on() == Some(thread)) {
                return Some(StuckAt::described(format!(
                    "{activity}, without yielding to tokio"
                )));
            }
        }
        let (waker, chain) = (self.waker.get()?, AwaitChain::new());
        *self.wanted.lock() = Some(chain.clone());
        waker.wake_by_ref();
        Some(StuckAt::awaiting(chain))
    }
}
