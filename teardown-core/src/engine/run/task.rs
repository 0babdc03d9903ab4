//! An async track. It holds a worker only while it is polled.

use std::cell::Cell;
use std::future::{Future, poll_fn};
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use super::Run;
use super::context::StepContext;
use super::job_queue::Job;
use super::placed_batch::PlacedBatch;
use super::state::State;
use crate::engine::events::SafeSpan;
use crate::engine::plan::body::TrackFuture;
use crate::foundation::await_chain::AwaitChain;
use crate::foundation::sync::{Mutex, thread_local};
use crate::pool::Lane;
use crate::schedule::{ItemId, Track};
use crate::step::kind::StepKind;

pub(crate) struct Task {
    run: Arc<Run>,
    pub(super) placed: Arc<PlacedBatch>,
    pub(super) item: ItemId,
    pub(super) track: Track,
    phase: Mutex<Phase>,
}

/// A task between two polls. Whoever has it may poll.
pub(super) struct Suspended {
    future: TrackFuture,
    pub(super) span: Option<SafeSpan>,
    cancellation: Cancellation,
    /// Where the next poll is to record what it is pending in.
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

thread_local! {
    /// Set during a poll that is to drop the pending step.
    static IS_CANCELLING: Cell<bool> = const { Cell::new(false) };
}

/// The step's output, or `None` if it is cancelled. That happens only after a first poll.
pub(super) fn unless_cancelled<F: Future + Unpin>(
    mut step: F,
) -> impl Future<Output = Option<F::Output>> {
    poll_fn(move |cx| match IS_CANCELLING.with(Cell::take) {
        true => Poll::Ready(None),
        false => Pin::new(&mut step).poll(cx).map(Some),
    })
}

impl Suspended {
    pub(super) fn new(future: TrackFuture, span: Option<SafeSpan>) -> Self {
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
    pub(super) fn new(
        run: Arc<Run>,
        placed: Arc<PlacedBatch>,
        item: ItemId,
        track: Track,
    ) -> Arc<Self> {
        let phase = Mutex::new(Phase::Polling { is_woken: false });
        Arc::new(Self {
            run,
            placed,
            item,
            track,
            phase,
        })
    }

    /// The task of a track that has ended, for the next item of its batch, if no waker is left.
    #[inline]
    pub(super) fn reused(mut self: Arc<Self>, item: ItemId) -> Option<Arc<Self>> {
        let task = Arc::get_mut(&mut self)?;
        (task.item, *task.phase.get_mut()) = (item, Phase::Polling { is_woken: false });
        Some(self)
    }

    /// For the worker that has claimed its job.
    pub(super) fn resume(&self) -> Suspended {
        match mem::replace(&mut *self.phase.lock(), Phase::Polling { is_woken: false }) {
            Phase::Queued(suspended) => suspended,
            _ => unreachable!("a task has a job only while it is queued"),
        }
    }

    /// Once this is ready, the task stays `Polling`, and waking it does nothing.
    pub(super) fn poll(self: &Arc<Self>, suspended: &mut Suspended) -> Poll<Box<StepContext>> {
        let waker = Waker::from(Arc::clone(self));
        let is_cancelling = suspended.cancellation == Cancellation::Requested;
        if is_cancelling {
            IS_CANCELLING.with(|flag| flag.set(true));
        }
        let mut poll = |cx: &mut Context<'_>| suspended.future.as_mut().poll(cx);
        let poll = match suspended.chain.take() {
            Some(chain) => chain.record(&waker, poll),
            None => poll(&mut Context::from_waker(&waker)),
        };
        if is_cancelling {
            suspended.cancellation = match IS_CANCELLING.with(Cell::take) {
                true => Cancellation::Ignored,
                false => Cancellation::None,
            };
        }
        poll
    }

    pub(super) fn is_woken(&self) -> bool {
        matches!(*self.phase.lock(), Phase::Polling { is_woken: true })
    }

    pub(super) fn is_being_polled(&self) -> bool {
        matches!(*self.phase.lock(), Phase::Polling { .. })
    }

    /// After a poll that was pending.
    pub(super) fn suspend(self: &Arc<Self>, mut suspended: Suspended, state: &mut State) {
        state.catch_up(self.item);
        let tasks = &mut state.tasks[self.track as usize];
        if tasks.get(self.item).is_none() {
            tasks.insert(self.item, Arc::clone(self));
        }
        let cancels = suspended.cancellation == Cancellation::None
            && self.placed.cancels()
            && state.schedule.has_run_out(self.item, self.track);
        if cancels {
            suspended.cancellation = Cancellation::Requested;
        }
        let mut phase = self.phase.lock();
        *phase = if cancels || matches!(*phase, Phase::Polling { is_woken: true }) {
            self.queue(state, cancels);
            Phase::Queued(suspended)
        } else {
            Phase::Asleep(suspended)
        };
    }

    /// Has the pending step dropped. One that is being polled is seen to when it is suspended.
    pub(super) fn cancel(self: &Arc<Self>, state: &mut State) {
        self.poll_again(state, true, |suspended| {
            suspended.cancellation = Cancellation::Requested
        });
    }

    /// Has the next poll record what the step is pending in.
    pub(super) fn trace(self: &Arc<Self>, state: &mut State, chain: AwaitChain) {
        self.poll_again(state, false, |suspended| suspended.chain = Some(chain));
    }

    /// Lends the task out as a poll does, unless it is queued or being polled.
    pub(super) fn take_if_asleep(&self) -> Option<Suspended> {
        let mut phase = self.phase.lock();
        match mem::replace(&mut *phase, Phase::Polling { is_woken: false }) {
            Phase::Asleep(suspended) => Some(suspended),
            other => {
                *phase = other;
                None
            }
        }
    }

    fn poll_again(
        self: &Arc<Self>,
        state: &mut State,
        is_urgent: bool,
        prepare: impl FnOnce(&mut Suspended),
    ) {
        let mut phase = self.phase.lock();
        if wake(&mut phase, false) {
            self.queue(state, is_urgent);
        }
        if let Phase::Queued(suspended) = &mut *phase {
            prepare(suspended);
        }
    }

    fn queue(self: &Arc<Self>, state: &mut State, is_urgent: bool) {
        let step = state.schedule.step(self.item, self.track);
        let is_release = self.track == Track::Release || step.is_some_and(StepKind::is_graced);
        let lane = if is_urgent || is_release {
            Lane::Releases
        } else {
            Lane::Steps
        };
        state
            .jobs(lane)
            .push(self.placed.owner, Job::Poll(Arc::clone(self)));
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
        let was_asleep = wake(&mut self.phase.lock(), true);
        if was_asleep {
            self.run.update(|state| self.queue(state, false));
        }
    }
}
