//! What `Tasks` and `Queue` have in common: tasks that are counted, read and aborted together.

use std::panic::Location;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use super::failures::Failures;
use super::live_tasks::LiveTasks;
use super::stop::Stopped;
use super::unowned::{OwnTask, Registration};
use crate::foundation::unwind::{catch, contain};
use crate::step::value::StepValue;

pub(crate) struct TaskSet {
    /// In an `Arc` of its own, so that the registry of unowned work can read it without keeping
    /// `registration` alive.
    pub(crate) live: Arc<LiveTasks>,
    pub(super) failures: Failures,
    pub(super) registration: OnceLock<Registration>,
}

impl TaskSet {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self {
            live: Arc::new(LiveTasks::new()),
            failures: Failures::default(),
            registration: OnceLock::new(),
        })
    }

    /// Admits a task, and gives the future to spawn. If the set has ended, `work` is not called and
    /// the name is given back.
    pub(crate) fn admit<F: Future<Output: StepValue>>(
        self: &Arc<Self>,
        name: String,
        spawned_at: &'static Location<'static>,
        work: impl FnOnce() -> F,
    ) -> Result<Admitted<F>, String> {
        // Made first, so that it leaves the set if `work` panics.
        let mut task = Admitted {
            id: self.live.admit(name, spawned_at)?,
            set: Arc::clone(self),
            work: None,
            has_set_waker: false,
            _own_task: OwnTask::new(),
        };
        task.work = Some(Box::pin(work()));
        Ok(task)
    }
}

/// A task of a set, which it leaves when it is dropped.
pub(crate) struct Admitted<F> {
    id: u64,
    set: Arc<TaskSet>,
    /// `None` once it has finished.
    work: Option<Pin<Box<F>>>,
    has_set_waker: bool,
    _own_task: OwnTask,
}

impl<F: Future<Output: StepValue>> Future for Admitted<F> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let this = self.get_mut();
        let live = &this.set.live;
        let Some(work) = this.work.as_mut().filter(|_| !live.is_aborted()) else {
            return Poll::Ready(());
        };
        let read = |value: F::Output| Stopped::read_as_done(value.into_outcome());
        let end = match catch(|| work.as_mut().poll(cx).map(read)) {
            Ok(Poll::Pending) if this.has_set_waker => return Poll::Pending,
            Ok(Poll::Pending) => {
                this.has_set_waker = true;
                live.set_waker(this.id, cx.waker().clone());
                return match live.is_aborted() {
                    true => Poll::Ready(()),
                    false => Poll::Pending,
                };
            }
            Ok(Poll::Ready(outcome)) => Ok(outcome),
            Err(panic) => Err(panic),
        };
        let work = this.work.take();
        let end = catch(|| drop(work)).and(end);
        this.set.failures.record(|| live.name_of(this.id), 1, end);
        Poll::Ready(())
    }
}

impl<F> Drop for Admitted<F> {
    fn drop(&mut self) {
        let unfinished = self.work.take();
        let was_cut_short = unfinished.is_some();
        // Before it leaves, so that whoever waits for the set finds what the work held released.
        contain(|| drop(unfinished));
        self.set.live.leave(self.id, was_cut_short);
    }
}
