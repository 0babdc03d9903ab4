//! A teardown's two queues of jobs, and whose each job is.

use super::job_queue::{Chore, JobQueue, QueuedJob};
use crate::engine::placed::OwnerId;
use crate::foundation::time::{Nanos, earliest};
use crate::pool::{Demand, Lane, Request};
use crate::schedule::SinkId;

/// The owner of the jobs that a teardown does for itself. 0 is the outermost plan, and the sinks follow.
const HOUSEKEEPING: OwnerId = 1;

pub(crate) struct Jobs {
    /// By [`Lane`].
    queues: [JobQueue; 2],
    /// By owner and then by position, the owners of its fields.
    fields_of: Vec<Vec<OwnerId>>,
    /// The chores that are queued or being done.
    open_chores: Vec<Chore>,
    /// Set during an update by a worker that stays with this teardown: the lane that it serves.
    worker_at_hand: Option<Lane>,
}

/// What to give back to [`Jobs::done`].
#[derive(Clone, Copy)]
pub(crate) struct Receipt {
    lane: Lane,
    owner: OwnerId,
    chore: Option<Chore>,
}

impl Jobs {
    pub(crate) fn new(sinks: usize) -> Self {
        Self {
            queues: Default::default(),
            fields_of: vec![Vec::new(); HOUSEKEEPING as usize + 1 + sinks],
            open_chores: Vec::new(),
            worker_at_hand: None,
        }
    }

    /// The owner of the field at that position, once those before it have been asked for. The items of
    /// a collection have one owner, so `shards[0].db` and `shards[1].db` have one too.
    pub(crate) fn owner_of_field(&mut self, of_struct: OwnerId, position: usize) -> OwnerId {
        while self.fields_of[of_struct as usize].len() <= position {
            let new = self.fields_of.len() as OwnerId;
            self.fields_of.push(Vec::new());
            self.fields_of[of_struct as usize].push(new);
        }
        self.fields_of[of_struct as usize][position]
    }

    pub(crate) fn push(&mut self, lane: Lane, owner: OwnerId, job: QueuedJob) {
        self.queues[lane as usize].push(owner, job);
    }

    pub(crate) fn deliver_to(&mut self, sink: SinkId) {
        let owner = HOUSEKEEPING + 1 + sink as OwnerId;
        self.push(Lane::Releases, owner, QueuedJob::Deliver(sink));
    }

    /// Has a worker drop a value whose `Drop` may be a client's. Nothing waits for that.
    pub(crate) fn discard(&mut self, value: impl Send + 'static) {
        self.push(
            Lane::Releases,
            HOUSEKEEPING,
            QueuedJob::Discard(Box::new(value)),
        );
    }

    /// Does nothing if the same chore is open already.
    pub(crate) fn add_chore(&mut self, chore: Chore) {
        if !self.open_chores.contains(&chore) {
            self.open_chores.push(chore);
            let lane = match chore {
                Chore::Inspect { .. } => Lane::Steps,
                Chore::CatchUp | Chore::Retire => Lane::Releases,
            };
            self.push(lane, HOUSEKEEPING, QueuedJob::Chore(chore));
        }
    }

    pub(crate) fn worker_arrived(&mut self, request: Request) {
        self.queues[request.lane as usize].worker_arrived(request.demand);
    }

    /// The next job for a worker that came for the request. Only one that came for steps takes steps,
    /// which keeps them under their cap.
    pub(crate) fn take(&mut self, request: Request) -> Option<(Receipt, QueuedJob)> {
        let lanes = [Lane::Releases, Lane::Steps].into_iter();
        let mut lanes = lanes.take(request.lane as usize + 1);
        let take = |lane| Some((lane, self.queues[lane as usize].take(request.demand)?));
        let (lane, (owner, job)) = lanes.find_map(take)?;
        self.worker_at_hand = Some(request.lane);
        let chore = match job {
            QueuedJob::Chore(chore) => Some(chore),
            _ => None,
        };
        Some((Receipt { lane, owner, chore }, job))
    }

    pub(crate) fn done(&mut self, receipt: Receipt) {
        self.queues[receipt.lane as usize].job_done(receipt.owner);
        self.open_chores.retain(|&open| Some(open) != receipt.chore);
    }

    /// The update is a step's, whose worker will probably come back for a job soon.
    pub(crate) fn note_worker_at_hand(&mut self) {
        self.worker_at_hand = Some(Lane::Steps);
    }

    /// The workers to request now, and when to be asked again.
    pub(crate) fn workers_needed(
        &mut self,
        now: Nanos,
        is_late: bool,
    ) -> (Vec<(Request, usize)>, Option<Nanos>) {
        let (at_hand, mut requests, mut check) = (self.worker_at_hand.take(), Vec::new(), None);
        for lane in [Lane::Releases, Lane::Steps] {
            // A worker for steps also takes releases, and not the other way round.
            let has_worker = at_hand.is_some_and(|it| it == Lane::Steps || lane == Lane::Releases);
            let queue = &mut self.queues[lane as usize];
            let counts = queue.workers_needed(now, has_worker);
            for (demand, count) in [Demand::FirstWorker, Demand::ExtraWorker]
                .into_iter()
                .zip(counts)
            {
                if count > 0 {
                    requests.push((
                        Request {
                            lane,
                            demand,
                            is_late,
                        },
                        count,
                    ));
                }
            }
            check = earliest(check, queue.next_check());
        }
        (requests, check)
    }

    /// Whether a job waits for a worker, or a worker is busy with the teardown's own.
    pub(crate) fn are_at_work(&self) -> bool {
        (self.queues.iter())
            .any(|queue| queue.has_waiting_jobs() || queue.is_busy_for(HOUSEKEEPING))
    }

    pub(crate) fn retire(&mut self) {
        let owners = std::mem::take(&mut self.fields_of).len();
        self.queues
            .iter_mut()
            .for_each(|queue| queue.shrink(owners));
    }
}
