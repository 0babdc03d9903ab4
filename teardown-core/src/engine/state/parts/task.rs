//! An async track. It holds a worker only while it is polled.

use std::mem;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use crate::engine::cancellation::cancel_during;
use crate::engine::context::StepContext;
use crate::engine::events::SafeSpan;
use crate::engine::placed::PlacedClients;
use crate::engine::plan::body::TrackFuture;
use crate::foundation::await_chain::AwaitChain;
use crate::foundation::sync::Mutex;
use crate::schedule::{ItemId, Track};

/// The teardown that a task belongs to.
pub(crate) trait Executor: Send + Sync {
    /// Calls [`Task::note_wake`] under the teardown's lock, and gives the task a job if it needs one.
    fn wake(&self, task: &Arc<Task>);
}

pub(crate) struct Task {
    executor: Arc<dyn Executor>,
    pub(crate) placed: Arc<PlacedClients>,
    pub(crate) item: ItemId,
    pub(crate) track: Track,
    phase: Mutex<Phase>,
}

/// A task between two polls. Whoever has it may poll.
pub(crate) struct Suspended {
    future: TrackFuture,
    pub(crate) span: Option<SafeSpan>,
    cancellation: Cancellation,
    /// Where a later poll is to record what it is pending in.
    chain: Option<AwaitChain>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cancellation {
    None,
    Requested,
    /// What it is pending in cannot be cancelled.
    Ignored,
}

/// Invariant: it has a job exactly while it is `Queued`. The teardown's lock is taken first.
enum Phase {
    Queued(Suspended),
    Polling { is_woken: bool },
    Asleep(Suspended),
}

impl Suspended {
    pub(crate) fn new(future: TrackFuture, span: Option<SafeSpan>) -> Self {
        Self {
            future,
            span,
            cancellation: Cancellation::None,
            chain: None,
        }
    }
}

impl Task {
    /// A task that is about to be polled for the first time.
    pub(crate) fn new(
        executor: Arc<dyn Executor>,
        placed: Arc<PlacedClients>,
        item: ItemId,
        track: Track,
    ) -> Arc<Self> {
        let phase = Mutex::new(Phase::Polling { is_woken: false });
        Arc::new(Self {
            executor,
            placed,
            item,
            track,
            phase,
        })
    }

    /// For the worker that has claimed its job.
    pub(crate) fn resume(&self) -> Suspended {
        match mem::replace(&mut *self.phase.lock(), Phase::Polling { is_woken: false }) {
            Phase::Queued(suspended) => suspended,
            _ => unreachable!("a task has a job only while it is queued"),
        }
    }

    /// Once this is ready, the task stays `Polling`, and waking it does nothing.
    pub(crate) fn poll(self: &Arc<Self>, suspended: &mut Suspended) -> Poll<StepContext> {
        let (waker, chain) = (Waker::from(Arc::clone(self)), suspended.chain.as_ref());
        let mut poll_future = |cx: &mut Context<'_>| suspended.future.as_mut().poll(cx);
        let poll = || match chain {
            Some(chain) => chain.record(&waker, poll_future),
            None => poll_future(&mut Context::from_waker(&waker)),
        };
        if suspended.cancellation != Cancellation::Requested {
            return poll();
        }
        let (polled, has_cancelled) = cancel_during(poll);
        suspended.cancellation = match has_cancelled {
            true => Cancellation::None,
            false => Cancellation::Ignored,
        };
        polled
    }

    pub(crate) fn is_woken(&self) -> bool {
        matches!(*self.phase.lock(), Phase::Polling { is_woken: true })
    }

    pub(crate) fn is_being_polled(&self) -> bool {
        matches!(*self.phase.lock(), Phase::Polling { .. })
    }

    /// After a poll that was pending. Like the next three, it returns whether the task now needs a job.
    pub(crate) fn suspend(&self, mut suspended: Suspended, is_out_of_time: bool) -> bool {
        let cancels = is_out_of_time && suspended.cancellation == Cancellation::None;
        if cancels {
            suspended.cancellation = Cancellation::Requested;
        }
        let mut phase = self.phase.lock();
        let is_queued = cancels || matches!(*phase, Phase::Polling { is_woken: true });
        *phase = match is_queued {
            true => Phase::Queued(suspended),
            false => Phase::Asleep(suspended),
        };
        is_queued
    }

    pub(crate) fn note_wake(&self) -> bool {
        wake(&mut self.phase.lock(), true)
    }

    /// Has the pending step dropped. A task that is being polled is seen to when it is suspended.
    pub(crate) fn cancel(&self) -> bool {
        self.poll_again(|suspended| suspended.cancellation = Cancellation::Requested)
    }

    /// Has the next poll record what the step is pending in.
    pub(crate) fn trace(&self, chain: AwaitChain) -> bool {
        self.poll_again(|suspended| suspended.chain = Some(chain))
    }

    /// Lends the task out as a poll does, unless it is queued or being polled.
    pub(crate) fn take_if_asleep(&self) -> Option<Suspended> {
        let mut phase = self.phase.lock();
        match mem::replace(&mut *phase, Phase::Polling { is_woken: false }) {
            Phase::Asleep(suspended) => Some(suspended),
            other => {
                *phase = other;
                None
            }
        }
    }

    fn poll_again(&self, prepare: impl FnOnce(&mut Suspended)) -> bool {
        let mut phase = self.phase.lock();
        let was_asleep = wake(&mut phase, false);
        if let Phase::Queued(suspended) = &mut *phase {
            prepare(suspended);
        }
        was_asleep
    }
}

/// Returns whether the task was asleep, in which case the caller must queue it.
fn wake(phase: &mut Phase, repeats_poll: bool) -> bool {
    let was_asleep = matches!(phase, Phase::Asleep(_));
    *phase = match mem::replace(phase, Phase::Polling { is_woken: true }) {
        Phase::Asleep(suspended) | Phase::Queued(suspended) => Phase::Queued(suspended),
        Phase::Polling { is_woken } => Phase::Polling {
            is_woken: is_woken || repeats_poll,
        },
    };
    was_asleep
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        // A task that has ended stays `Polling`, so its wakers never reach the teardown.
        if let Phase::Polling { is_woken } = &mut *self.phase.lock() {
            return *is_woken = true;
        }
        self.executor.wake(self);
    }
}
