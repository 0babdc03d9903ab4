//! What `Tasks` and `Queue` have in common: tasks that are counted, read and aborted together.

use std::fmt::Display;
use std::panic::Location;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::failures::Failures;
use super::live_tasks::LiveTasks;
use super::stop::Stopped;
use super::unowned::{OwnTask, Registration};
use crate::foundation::unwind::{Panic, catch};
use crate::step::outcome::Outcome;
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

    /// Records how `count` tasks or jobs have ended.
    #[inline]
    pub(super) fn record<N: Display>(
        &self,
        name: impl FnOnce() -> N,
        count: usize,
        end: Result<Outcome, Panic>,
    ) {
        if let Some(text) = self.failures.record(name, count, end) {
            if let Some(registration) = self.registration.get() {
                registration.note_failure(text);
            }
        }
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
        let mut membership = Membership {
            id: self.live.admit(name, spawned_at)?,
            set: Arc::clone(self),
            has_work_left: false,
            has_set_waker: false,
            _own_task: OwnTask::new(),
        };
        let work = Some(work());
        membership.has_work_left = true;
        Ok(Admitted { work, membership })
    }
}

pin_project! {
    /// A task of a set. Its work is dropped before it leaves, so that whoever waits for the set finds
    /// what the work held released.
    pub(crate) struct Admitted<F> {
        #[pin]
        work: Option<F>,
        membership: Membership,
    }
}

struct Membership {
    id: usize,
    set: Arc<TaskSet>,
    has_work_left: bool,
    has_set_waker: bool,
    _own_task: OwnTask,
}

impl<F: Future<Output: StepValue>> Future for Admitted<F> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let this = self.project();
        let (mut work, member) = (this.work, this.membership);
        let live = &member.set.live;
        let Some(future) = work.as_mut().as_pin_mut().filter(|_| !live.is_aborted()) else {
            return Poll::Ready(());
        };
        let read = |value: F::Output| Stopped::read_as_done(value.into_outcome());
        let end = match catch(|| future.poll(cx).map(read)) {
            Ok(Poll::Pending) if member.has_set_waker => return Poll::Pending,
            Ok(Poll::Pending) => {
                member.has_set_waker = true;
                live.set_waker(member.id, cx.waker().clone());
                return match live.is_aborted() {
                    true => Poll::Ready(()),
                    false => Poll::Pending,
                };
            }
            Ok(Poll::Ready(outcome)) => Ok(outcome),
            Err(panic) => Err(panic),
        };
        member.has_work_left = false;
        let dropped = catch(|| work.set(None));
        let end = end.and_then(|outcome| dropped.map(|()| outcome));
        member.set.record(|| live.name_of(member.id), 1, end);
        Poll::Ready(())
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        self.set.live.leave(self.id, self.has_work_left);
    }
}
