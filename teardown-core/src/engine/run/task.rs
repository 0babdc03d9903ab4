//! An async track. It holds a worker only while it is polled.

use std::future::Future;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use super::Run;
use super::context::StepContext;
use super::crew::Job;
use super::layout::Lot;
use super::scoped::Scoped;
use super::state::State;
use crate::engine::plan::batch::AsyncBody;
use crate::foundation::sync::Mutex;
use crate::pool::Lane;
use crate::schedule::{ItemId, Track};
use crate::step::kind::StepKind;

pub(crate) struct Task {
    run: Arc<Run>,
    lot: Arc<Lot>,
    pub(crate) item: ItemId,
    pub(crate) track: Track,
    phase: Mutex<Phase>,
}

struct Work {
    future: Pin<Box<dyn Future<Output = StepContext> + Send>>,
    span: Scoped,
}

enum Phase {
    Queued(Work),
    Polling { woken: bool },
    Asleep(Work),
    Ended,
}

impl Task {
    pub(crate) fn new(mut context: StepContext, body: AsyncBody, span: Scoped) -> Arc<Self> {
        Arc::new(Self {
            run: Arc::clone(&context.run),
            lot: Arc::clone(&context.lot),
            item: context.cursor.item,
            track: context.cursor.track,
            phase: Mutex::new(Phase::Queued(Work {
                future: Box::pin(async move {
                    context.guard_async(body).await;
                    context
                }),
                span,
            })),
        })
    }

    /// Polls a queued task. Gives back its line and span if the body has returned.
    pub(crate) fn poll(self: &Arc<Self>) -> Option<(StepContext, Scoped)> {
        let polling = Phase::Polling { woken: false };
        let Phase::Queued(mut work) = mem::replace(&mut *self.phase.lock(), polling) else {
            unreachable!("a task has a job only while it is queued");
        };
        let waker = Waker::from(Arc::clone(self));
        let poll = self.lot.scope.runtime.enter(|| {
            let mut cx = Context::from_waker(&waker);
            work.span.enter(|| work.future.as_mut().poll(&mut cx))
        });
        if let Poll::Ready(context) = poll {
            *self.phase.lock() = Phase::Ended;
            return Some((context, work.span));
        }
        self.run.update(|state| {
            state.attended = true;
            let slot = state.tasks[self.track as usize].slot(self.item);
            slot.get_or_insert_with(|| Arc::clone(self));
            let mut phase = self.phase.lock();
            *phase = if matches!(*phase, Phase::Polling { woken: true }) {
                self.queue(state);
                Phase::Queued(work)
            } else {
                Phase::Asleep(work)
            };
        });
        None
    }

    fn queue(self: &Arc<Self>, state: &mut State) {
        let stage = state.schedule.stage(self.item, self.track);
        let lane = if stage.is_some_and(StepKind::is_graced) {
            Lane::Urgent
        } else {
            Lane::Steps
        };
        state.crew(lane).push(Job::Poll(Arc::clone(self)));
    }
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let mut phase = self.phase.lock();
        match mem::replace(&mut *phase, Phase::Ended) {
            Phase::Asleep(work) => {
                *phase = Phase::Queued(work);
                drop(phase);
                self.run.update(|state| self.queue(state));
            }
            Phase::Polling { .. } => *phase = Phase::Polling { woken: true },
            unchanged => *phase = unchanged,
        }
    }
}
