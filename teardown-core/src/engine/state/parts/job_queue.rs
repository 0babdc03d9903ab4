//! A queue of jobs, and the judgement of how many workers it needs.
//!
//! One worker is the fastest way through quick jobs, and a worker each is the only way through
//! blocking ones. So a queue starts with one, and doubles them whenever it makes no progress.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::task::Task;
use crate::engine::placed::{OwnerId, PlacedClients};
use crate::engine::plan::body::Body;
use crate::foundation::slots::Slots;
use crate::foundation::time::Nanos;
use crate::pool::Demand;
use crate::schedule::policy::{LATEST_CHECK, QUICK_JOB, SOONEST_CHECK};
use crate::schedule::{ItemId, SinkId};

pub(crate) enum QueuedJob {
    /// The main track of each item. They are taken one at a time.
    Clients(Arc<PlacedClients>, Range<ItemId>),
    Release(Box<(Arc<PlacedClients>, ItemId, Body)>),
    Poll(Arc<Task>),
    Deliver(SinkId),
    Discard(Box<dyn Send>),
    Chore(Chore),
}

/// What a teardown does for itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Chore {
    /// Works off a portion of the backlog.
    CatchUp,
    Inspect {
        shows_progress: bool,
    },
    Retire,
}

#[derive(Default)]
struct Owner {
    jobs: VecDeque<QueuedJob>,
    busy: usize,
}

/// Invariants:
///
/// - `turns` has each owner that has jobs, once. `unserved` counts those among them with no worker.
/// - After [`workers_needed`](Self::workers_needed), waiting jobs have enough workers requested, or
///   a check is pending.
#[derive(Default)]
pub(crate) struct JobQueue {
    owners: Slots<Owner>,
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
    pub(crate) fn push(&mut self, id: OwnerId, job: QueuedJob) {
        self.is_fresh |= self.waiting == 0;
        self.waiting += match &job {
            QueuedJob::Clients(_, items) => items.len(),
            _ => 1,
        };
        let owner = self.owners.get_or_default(id as usize);
        if owner.jobs.is_empty() {
            self.turns.push_back(id);
            self.unserved += usize::from(owner.busy == 0);
        }
        owner.jobs.push_back(job);
    }

    /// The next job. A worker that was requested as a field's first takes only such jobs.
    pub(crate) fn take(&mut self, demand: Demand) -> Option<(OwnerId, QueuedJob)> {
        let id = match demand {
            Demand::ExtraWorker => self.turns.pop_front()?,
            Demand::FirstWorker if self.unserved == 0 => return None,
            Demand::FirstWorker => loop {
                let id = self.turns.pop_front()?;
                if !self.is_busy_for(id) {
                    break id;
                }
                self.turns.push_back(id);
            },
        };
        let owner = self.owners.get_or_default(id as usize);
        let mut job = owner.jobs.pop_front()?;
        if let QueuedJob::Clients(placed, items) = &mut job {
            let rest = items.start + 1..std::mem::replace(&mut items.end, items.start + 1);
            if !rest.is_empty() {
                // At the back, so that the owner's other jobs do not wait for all of a long list.
                (owner.jobs).push_back(QueuedJob::Clients(Arc::clone(placed), rest));
            }
        }
        if !owner.jobs.is_empty() {
            self.turns.push_back(id);
        }
        self.unserved -= usize::from(owner.busy == 0);
        owner.busy += 1;
        self.busy += 1;
        self.waiting -= 1;
        Some((id, job))
    }

    pub(crate) fn job_done(&mut self, id: OwnerId) {
        let owner = self.owners.get_or_default(id as usize);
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

    pub(crate) fn is_busy_for(&self, id: OwnerId) -> bool {
        self.owners
            .get(id as usize)
            .is_some_and(|owner| owner.busy > 0)
    }

    pub(crate) fn next_check(&self) -> Option<Nanos> {
        self.check.map(|check| check.at)
    }

    /// How many more workers to request, by [`Demand`].
    ///
    /// New jobs get a worker at once, unless the one who made them is a worker that will probably
    /// come back for them sooner than another could start.
    pub(crate) fn workers_needed(&mut self, now: Nanos, has_worker_at_hand: bool) -> [usize; 2] {
        let is_fresh = std::mem::take(&mut self.is_fresh);
        if self.waiting == 0 {
            self.check = None;
            return [0; 2];
        }
        // One more for each that may be blocked.
        let wanted = self.waiting.min(self.busy.max(1));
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
                at: now.saturating_add(pause),
                jobs_done: 0,
            });
        }
        needed
    }

    /// Frees the room of those among the owners that have no job.
    pub(crate) fn shrink(&mut self, owners: usize) {
        for id in 0..owners {
            let owner = self.owners.remove(id);
            if let Some(mut owner) = owner.filter(|it| it.busy > 0 || !it.jobs.is_empty()) {
                owner.jobs.shrink_to_fit();
                self.owners.insert(id, owner);
            }
        }
        _ = self.owners.shrink();
        self.turns.shrink_to_fit();
    }
}
