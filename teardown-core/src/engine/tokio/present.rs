use std::collections::BTreeMap;
use std::future::{Future, pending, poll_fn};
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::task::AbortHandle;

use super::RuntimeGone;
use crate::engine::plan::Options;
use crate::foundation::sync::{Condvar, Mutex, now};
use crate::pool::current_worker;

/// How long from its start a poll can put off the runtime's shutdown. Older ones are stuck.
const POLL_PATIENCE: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub(crate) struct Runtime(Option<Arc<Entered>>);

struct Entered {
    handle: Handle,
    liveness: Arc<Liveness>,
    /// Spawned for the first async step.
    sentinel: OnceLock<AbortHandle>,
}

#[derive(Default)]
struct Liveness {
    steps: Mutex<Steps>,
    poll_ended: Condvar,
}

#[derive(Default)]
struct Steps {
    runtime_is_gone: bool,
    ids: u64,
    wakers: BTreeMap<u64, Waker>,
    polling: usize,
    last_poll: Option<Instant>,
}

impl Runtime {
    pub(crate) fn current() -> Self {
        Handle::try_current().map_or(Self(None), Self::of)
    }

    pub(crate) fn overridden(self, options: &mut Options) -> Self {
        options.runtime.take().map_or(self, Self::of)
    }

    fn of(handle: Handle) -> Self {
        Self(Some(Arc::new(Entered {
            handle,
            liveness: Arc::default(),
            sentinel: OnceLock::new(),
        })))
    }

    #[inline]
    pub(crate) fn enter<R>(&self, body: impl FnOnce() -> R) -> R {
        let _entered = self.0.as_ref().map(|runtime| runtime.handle.enter());
        body()
    }

    /// Polls the future until it ends or the runtime shuts down. The future must not unwind.
    pub(crate) async fn while_alive<F: Future>(&self, future: F) -> Result<F::Output, RuntimeGone> {
        let Some(runtime) = &self.0 else {
            return Ok(future.await);
        };
        let liveness = runtime.watch();
        let mut future = pin!(future);
        let mut id = None;
        let result = poll_fn(|cx| {
            let mut steps = liveness.steps.lock();
            if steps.runtime_is_gone {
                return Poll::Ready(Err(RuntimeGone));
            }
            steps.polling += 1;
            steps.last_poll = Some(now());
            drop(steps);

            let poll = future.as_mut().poll(cx);
            let mut steps = liveness.steps.lock();
            steps.polling -= 1;
            if steps.runtime_is_gone {
                liveness.poll_ended.notify_all();
                if poll.is_pending() {
                    return Poll::Ready(Err(RuntimeGone));
                }
            } else if poll.is_pending() && id.is_none() {
                // Once is enough: a track's waker never changes.
                steps.ids += 1;
                let own = *id.insert(steps.ids);
                steps.wakers.insert(own, cx.waker().clone());
            }
            poll.map(Ok)
        })
        .await;
        let waker = id.and_then(|id| liveness.steps.lock().wakers.remove(&id));
        drop(waker);
        result
    }

    pub(crate) fn is_gone(&self) -> bool {
        (self.0.as_ref()).is_some_and(|runtime| runtime.liveness.steps.lock().runtime_is_gone)
    }
}

impl Entered {
    fn watch(&self) -> &Liveness {
        self.sentinel.get_or_init(|| {
            let sentinel = Sentinel(Arc::clone(&self.liveness));
            let task = self.handle.spawn(async move {
                let _sentinel = sentinel;
                pending::<()>().await;
            });
            task.abort_handle()
        });
        &self.liveness
    }
}

impl Drop for Entered {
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
        let mut steps = self.0.steps.lock();
        steps.runtime_is_gone = true;
        if let Some(deadline) = steps.last_poll.map(|began| began + POLL_PATIENCE) {
            while steps.polling > 0 && now() < deadline {
                steps = self.0.poll_ended.wait_until(steps, deadline);
            }
        }
        let wakers = std::mem::take(&mut steps.wakers);
        drop(steps);
        wakers.into_values().for_each(Waker::wake);
    }
}

/// A task sent to the current-thread runtime from which `close` was called. If it has not run,
/// nothing has driven that runtime since.
#[derive(Default)]
pub(crate) struct StallProbe(Option<Arc<AtomicBool>>);

impl StallProbe {
    pub(crate) fn send() -> Option<Self> {
        let has_run = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&has_run);
        // Relaxed, here and below: the flag guards no other data.
        current_thread_runtime()?.spawn(async move { flag.store(true, Ordering::Relaxed) });
        Some(Self(Some(has_run)))
    }

    pub(crate) fn explanation(&self) -> &'static str {
        match &self.0 {
            Some(has_run) if !has_run.load(Ordering::Relaxed) => {
                "`close()` was blocking a current-thread tokio runtime, which stalls its timers \
                 and I/O; `.await` the teardown instead"
            }
            _ => "",
        }
    }
}

/// Whether blocking this thread on a teardown would hold up a runtime.
pub(crate) fn waiting_would_stall(has_async_steps: bool) -> bool {
    let drives_runtime = || current_worker().is_none() && current_thread_runtime().is_some();
    tokio::task::try_id().is_some() || (has_async_steps && drives_runtime())
}

fn current_thread_runtime() -> Option<Handle> {
    let handle = Handle::try_current().ok()?;
    (handle.runtime_flavor() == RuntimeFlavor::CurrentThread).then_some(handle)
}
