//! A queue of jobs, and the judgement of how many workers it needs.
//!
//! One worker is the fastest way through quick jobs, and a worker each is the only way through
//! blocking ones. So a queue starts with one, and doubles them whenever it makes no progress. A
//! worker that only lost the CPU looks the same, so workers leave again while progress is quick.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::placed_batch::PlacedBatch;
use super::task::Task;
use crate::foundation::time::{MICROSECOND, MILLISECOND, Nanos};
use crate::pool::Demand;
use crate::schedule::{ItemId, SinkId};

/// Jobs that end more often than this are not worth the start of a thread.
const QUICK_JOB: Nanos = 10 * MICROSECOND;
const SOONEST_CHECK: Nanos = 100 * MICROSECOND;
const LATEST_CHECK: Nanos = MILLISECOND;

pub(crate) enum Job {
    /// The main track of each item. They are taken one at a time.
    Clients(Arc<PlacedBatch>, Range<ItemId>),
    Release(Arc<PlacedBatch>, ItemId),
    Poll(Arc<Task>),
    Deliver(SinkId),
    /// Tells items that they were given up.
    Visit(Range<ItemId>),
    Inspect {
        shows_progress: bool,
    },
    Retire,
}

/// Whose job it is: a field's, a sink's or the teardown's own. Owners take turns at the workers.
pub(crate) type OwnerId = usize;

#[derive(Default)]
struct Owner {
    jobs: VecDeque<Job>,
    busy: usize,
}

/// Invariants:
///
/// - `turns` has each owner that has jobs, once. `unserved` counts those among them with no worker.
/// - After [`workers_needed`](Self::workers_needed), waiting jobs have enough workers requested, or
///   a check is pending.
#[derive(Default)]
pub(crate) struct JobQueue {
    owners: Vec<Owner>,
    turns: VecDeque<OwnerId>,
    unserved: usize,
    waiting: usize,
    busy: usize,
    /// Whether the queue was empty until this update.
    is_fresh: bool,
    /// Workers that have not arrived, by [`Demand`].
    requested: [usize; 2],
    check: Option<ProgressCheck>,
}

#[derive(Clone, Copy)]
struct ProgressCheck {
    since: Nanos,
    at: Nanos,
    jobs_done: u64,
}

impl ProgressCheck {
    fn is_quick(self, now: Nanos) -> bool {
        self.jobs_done * QUICK_JOB > now - self.since
    }
}

impl JobQueue {
    pub(crate) fn push(&mut self, id: OwnerId, job: Job) {
        self.is_fresh |= self.waiting == 0;
        self.waiting += match &job {
            Job::Clients(_, items) => items.len(),
            _ => 1,
        };
        if id >= self.owners.len() {
            self.owners.resize_with(id + 1, Owner::default);
        }
        let owner = &mut self.owners[id];
        if owner.jobs.is_empty() {
            self.turns.push_back(id);
            self.unserved += usize::from(owner.busy == 0);
        }
        owner.jobs.push_back(job);
    }

    /// The next job. A worker that was requested as a field's first takes only such jobs.
    #[inline]
    pub(crate) fn take(&mut self, demand: Demand) -> Option<(OwnerId, Job)> {
        let id = match demand {
            Demand::ExtraWorker => self.turns.pop_front()?,
            Demand::FirstWorker if self.unserved == 0 => return None,
            Demand::FirstWorker => loop {
                let id = self.turns.pop_front()?;
                if self.owners[id].busy == 0 {
                    break id;
                }
                self.turns.push_back(id);
            },
        };
        let owner = &mut self.owners[id];
        let job = match owner.jobs.front_mut()? {
            Job::Clients(batch, items) if items.len() > 1 => {
                items.start += 1;
                Job::Clients(Arc::clone(batch), items.start - 1..items.start)
            }
            _ => owner.jobs.pop_front()?,
        };
        if !owner.jobs.is_empty() {
            self.turns.push_back(id);
        }
        self.unserved -= usize::from(owner.busy == 0);
        owner.busy += 1;
        self.busy += 1;
        self.waiting -= 1;
        Some((id, job))
    }

    /// Whether no other owner waits for a turn.
    #[inline]
    pub(crate) fn has_only_jobs_of(&self, id: OwnerId) -> bool {
        self.turns.len() == 1 && self.turns[0] == id
    }

    /// Does what [`job_done`](Self::job_done) and then [`take`](Self::take) would, if that gives
    /// another item of the same batch and leaves some.
    #[inline]
    pub(crate) fn take_next_item(
        &mut self,
        demand: Demand,
        placed: &Arc<PlacedBatch>,
    ) -> Option<ItemId> {
        let is_its_turn = self.has_only_jobs_of(placed.owner);
        let owner = &mut self.owners[placed.owner];
        let Some(Job::Clients(batch, items)) = owner.jobs.front_mut() else {
            return None;
        };
        let is_wanted = is_its_turn && (demand == Demand::ExtraWorker || owner.busy == 1);
        if !is_wanted || !Arc::ptr_eq(batch, placed) || items.len() == 1 {
            return None;
        }
        self.waiting -= 1;
        if let Some(check) = &mut self.check {
            check.jobs_done += 1;
        }
        items.next()
    }

    #[inline]
    pub(crate) fn job_done(&mut self, id: OwnerId) {
        let owner = &mut self.owners[id];
        owner.busy -= 1;
        self.unserved += usize::from(owner.busy == 0 && !owner.jobs.is_empty());
        self.busy -= 1;
        if let Some(check) = &mut self.check {
            check.jobs_done += 1;
        }
    }

    pub(crate) fn worker_arrived(&mut self, demand: Demand) {
        self.requested[demand as usize] -= 1;
    }

    pub(crate) fn has_waiting_jobs(&self) -> bool {
        self.waiting > 0
    }

    /// Whether jobs end so often that one worker is enough for them.
    pub(crate) fn is_quick(&self, now: Nanos) -> bool {
        self.check.is_some_and(|check| check.is_quick(now))
    }

    pub(crate) fn is_busy_for(&self, id: OwnerId) -> bool {
        self.owners.get(id).is_some_and(|owner| owner.busy > 0)
    }

    #[inline]
    pub(crate) fn next_check(&self) -> Option<Nanos> {
        self.check.map(|check| check.at)
    }

    /// The soonest check that a worker who is requested now could ask for, if it will leave jobs
    /// waiting. With the alarm set for that, the worker need not stop to wake the clock thread.
    pub(crate) fn check_after_arrival(&self, now: Nanos) -> Option<Nanos> {
        (self.waiting > self.requested[0] + self.requested[1]).then_some(now + SOONEST_CHECK)
    }

    /// How many more workers to request, by [`Demand`].
    ///
    /// New jobs get a worker at once, unless the one who made them is a worker that will probably
    /// come back for them sooner than another could start.
    #[inline]
    pub(crate) fn workers_needed(
        &mut self,
        now: Nanos,
        at_lock: usize,
        has_worker_at_hand: bool,
    ) -> [usize; 2] {
        let is_fresh = std::mem::take(&mut self.is_fresh);
        if self.waiting == 0 {
            self.check = None;
            return [0; 2];
        }
        // One more for each that may be blocked, less those that will be back for more jobs.
        let blocked = self.busy.saturating_sub(at_lock);
        let wanted = self.waiting.min(blocked.saturating_sub(at_lock).max(1));
        let first = self.unserved.min(wanted);
        let lacking = [
            first.saturating_sub(self.requested[0]),
            (wanted - first).saturating_sub(self.requested[1]),
        ];
        let (mut needed, mut pause) = ([0; 2], SOONEST_CHECK);
        if is_fresh && !has_worker_at_hand && self.requested == [0; 2] {
            needed[usize::from(first == 0)] = 1;
        } else if let Some(check) = self.check.take_if(|check| check.at <= now) {
            if check.is_quick(now) {
                pause = LATEST_CHECK.min(2 * (check.at - check.since));
            } else {
                needed = lacking;
            }
        }
        self.requested = [self.requested[0] + needed[0], self.requested[1] + needed[1]];

        if needed == lacking {
            self.check = None;
        } else if self.check.is_none() {
            self.check = Some(ProgressCheck {
                since: now,
                at: now + pause,
                jobs_done: 0,
            });
        }
        needed
    }

    pub(crate) fn shrink(&mut self) {
        self.owners
            .iter_mut()
            .for_each(|owner| owner.jobs.shrink_to_fit());
    }
}
