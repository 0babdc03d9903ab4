//! A queue of jobs, and the judgement of how many workers it needs.
//!
//! One worker is the fastest way through quick jobs, and a worker each is the only way through
//! blocking ones. So a crew starts with one, and doubles whenever it is seen to be getting nowhere.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::task::Task;
use crate::foundation::time::{MICROSECOND, MILLISECOND, Nanos};
use crate::schedule::ItemId;

/// Jobs that end more often than this are not worth the start of a thread.
const QUICK_JOB: Nanos = 10 * MICROSECOND;
const SOONEST_LOOK: Nanos = 100 * MICROSECOND;
const LATEST_LOOK: Nanos = MILLISECOND;

pub(crate) enum Job {
    /// The main track of each item; taken one at a time.
    Mains(Range<ItemId>),
    Release(ItemId),
    Poll(Arc<Task>),
    Notice,
}

#[derive(Default)]
pub(crate) struct Crew {
    jobs: VecDeque<Job>,
    waiting: usize,
    /// Whether the queue was empty until this update.
    fresh: bool,
    /// Workers asked for that have not arrived.
    called: usize,
    busy: usize,
    look: Option<Look>,
}

/// A pending check on progress.
#[derive(Clone, Copy)]
struct Look {
    since: Nanos,
    at: Nanos,
    jobs_done: u64,
}

impl Crew {
    pub(crate) fn push(&mut self, job: Job) {
        self.fresh |= self.waiting == 0;
        self.waiting += match &job {
            Job::Mains(items) => items.len(),
            _ => 1,
        };
        self.jobs.push_back(job);
    }

    #[inline]
    pub(crate) fn take(&mut self) -> Option<Job> {
        let job = match self.jobs.front_mut()? {
            Job::Mains(items) if items.len() > 1 => {
                items.start += 1;
                Job::Mains(items.start - 1..items.start)
            }
            _ => self.jobs.pop_front()?,
        };
        self.waiting -= 1;
        self.busy += 1;
        Some(job)
    }

    #[inline]
    pub(crate) fn job_done(&mut self) {
        self.busy -= 1;
        if let Some(look) = &mut self.look {
            look.jobs_done += 1;
        }
    }

    pub(crate) fn worker_arrived(&mut self) {
        self.called -= 1;
    }

    #[inline]
    pub(crate) fn next_look(&self) -> Option<Nanos> {
        self.look.map(|look| look.at)
    }

    /// How many more workers to call. Afterwards, waiting jobs have a call or a look pending.
    ///
    /// New jobs get a worker at once unless they are `attended`: made by a worker that will
    /// probably come back for them sooner than another could start.
    #[inline]
    pub(crate) fn staff(&mut self, now: Nanos, attended: bool) -> usize {
        let fresh = std::mem::take(&mut self.fresh);
        let wanted = self.waiting.min(self.busy.max(1));
        let mut calls = 0;
        let mut pause = SOONEST_LOOK;
        if fresh && !attended && self.called == 0 {
            calls = wanted.min(1);
        } else if let Some(look) = self.look.take_if(|look| look.at <= now) {
            if look.jobs_done * QUICK_JOB > now - look.since {
                pause = LATEST_LOOK.min(2 * (look.at - look.since));
            } else {
                calls = wanted.saturating_sub(self.called);
            }
        }
        self.called += calls;

        if self.called >= wanted {
            self.look = None;
        } else if self.look.is_none() {
            self.look = Some(Look {
                since: now,
                at: now + pause,
                jobs_done: 0,
            });
        }
        calls
    }
}
