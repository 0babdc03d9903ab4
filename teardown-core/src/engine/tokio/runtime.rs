//! Enters the runtime around steps, and keeps them from being polled once it has shut down.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::future::{Future, pending, poll_fn};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::task::{Poll, Waker};
use std::time::Instant;

use tokio::runtime::Handle;
use tokio::task::AbortHandle;

use super::own_tasks::spawn_own;
use super::probe::RuntimeProbe;
use crate::engine::plan::options::Options;
use crate::foundation::sync::{Condvar, Mutex, now};
use crate::schedule::policy::{POLL_PATIENCE, SAME_RUNTIME_SHUTDOWN};

#[derive(Clone)]
pub(crate) struct Runtime(Option<Arc<Watched>>);

struct Watched {
    handle: Handle,
    liveness: Arc<Liveness>,
    /// Spawned for the first async step.
    sentinel: OnceLock<AbortHandle>,
}

/// A poll raises `polling` and then reads `is_gone`; the sentinel sets `is_gone` and then reads
/// `polling`. Both are sequentially consistent, so at least one of them sees the other.
#[derive(Default)]
struct Liveness {
    is_gone: AtomicBool,
    polling: AtomicUsize,
    /// The wakers of the pending steps by number, and the last number that was given out.
    pending: Mutex<(BTreeMap<u64, Waker>, u64)>,
    poll_ended: Condvar,
}

/// A step's place among the pending ones, which it gives up when dropped.
struct Registration<'a>(&'a Liveness, u64);

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        let waker = self.0.pending.lock().0.remove(&self.1);
        drop(waker);
    }
}

impl Runtime {
    pub(crate) fn current() -> Self {
        Handle::try_current().map_or(Self(None), Self::of)
    }

    pub(crate) fn take_from(options: &mut Options) -> Option<Self> {
        options.runtime.take().map(Self::of)
    }

    fn of(handle: Handle) -> Self {
        Self(Some(Arc::new(Watched {
            handle,
            liveness: Arc::default(),
            sentinel: OnceLock::new(),
        })))
    }

    pub(crate) fn has_handle(&self) -> bool {
        self.0.is_some()
    }

    pub(super) fn handle(&self) -> Option<&Handle> {
        Some(&self.0.as_ref()?.handle)
    }

    pub(crate) fn enter<R>(&self, body: impl FnOnce() -> R) -> R {
        let _entered = self.handle().map(Handle::enter);
        body()
    }

    /// Polls the future, which must not unwind. `None` if the runtime shuts down first.
    pub(crate) fn while_alive<F: Future + Unpin>(
        &self,
        mut future: F,
    ) -> impl Future<Output = Option<F::Output>> {
        let mut registration = None;
        poll_fn(move |cx| {
            let Some(liveness) = self.0.as_deref().map(Watched::liveness) else {
                return Pin::new(&mut future).poll(cx).map(Some);
            };
            liveness.polling.fetch_add(1, SeqCst);
            let poll = match liveness.is_gone.load(SeqCst) {
                true => Poll::Pending,
                false => Pin::new(&mut future).poll(cx),
            };
            if poll.is_pending() && registration.is_none() {
                // Once is enough, since all wakers of a track wake the same task.
                registration = Some(liveness.register(cx.waker().clone()));
            }
            match (poll, liveness.end_poll()) {
                (Poll::Pending, true) => Poll::Ready(None),
                (poll, _) => poll.map(Some),
            }
        })
    }

    pub(crate) fn is_gone(&self) -> bool {
        (self.0.as_ref()).is_some_and(|runtime| runtime.liveness.is_gone.load(SeqCst))
    }

    pub(crate) fn probe(&self) -> Option<RuntimeProbe> {
        self.handle().map(RuntimeProbe::send_to)
    }
}

impl Liveness {
    fn register(&self, waker: Waker) -> Registration<'_> {
        let mut pending = self.pending.lock();
        pending.1 += 1;
        let number = pending.1;
        pending.0.insert(number, waker);
        Registration(self, number)
    }

    /// Returns whether the runtime has shut down.
    fn end_poll(&self) -> bool {
        self.polling.fetch_sub(1, SeqCst);
        let is_gone = self.is_gone.load(SeqCst);
        if is_gone {
            drop(self.pending.lock());
            self.poll_ended.notify_all();
        }
        is_gone
    }
}

impl Watched {
    fn liveness(&self) -> &Liveness {
        self.sentinel.get_or_init(|| {
            let sentinel = Sentinel(Arc::clone(&self.liveness));
            let task = spawn_own(&self.handle, async move {
                let _sentinel = sentinel;
                pending::<()>().await;
            });
            task.abort_handle()
        });
        &self.liveness
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        if let Some(sentinel) = self.sentinel.get() {
            sentinel.abort();
        }
    }
}

/// Lives in a task that never ends. A runtime drops its tasks before it stops its timers and I/O,
/// so this hears of a shutdown before a step can trip over it.
struct Sentinel(Arc<Liveness>);

impl Drop for Sentinel {
    fn drop(&mut self) {
        self.0.is_gone.store(true, SeqCst);
        let mut pending = self.0.pending.lock();
        if self.0.polling.load(SeqCst) > 0 {
            let deadline = end_of_patience();
            while self.0.polling.load(SeqCst) > 0 && now() < deadline {
                pending = self.0.poll_ended.wait_until(pending, deadline);
            }
        }
        let wakers = std::mem::take(&mut pending.0);
        drop(pending);
        wakers.into_values().for_each(Waker::wake);
    }
}

/// A runtime drops the sentinels of all its teardowns one after another, and they share one wait.
fn end_of_patience() -> Instant {
    thread_local! {
        static LAST: Cell<Option<Instant>> = const { Cell::new(None) };
    }
    let shared = LAST
        .get()
        .filter(|&end| now() < end + SAME_RUNTIME_SHUTDOWN);
    let end = shared.unwrap_or_else(|| now() + POLL_PATIENCE);
    LAST.set(Some(end));
    end
}
