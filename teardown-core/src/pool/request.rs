//! Requests for a worker, and which of them is served first when threads are short.

use std::collections::VecDeque;
use std::sync::Arc;

/// The kind of job that a worker is requested for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    /// Releases, drops and events: what must still happen when steps are stuck.
    Releases,
    Steps,
}

/// Whether the worker is for a field that has none yet. `FirstWorker` comes first and has threads set
/// aside, so that a field with thousands of stuck items cannot starve the others.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Demand {
    FirstWorker,
    ExtraWorker,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Request {
    pub(crate) lane: Lane,
    pub(crate) demand: Demand,
    /// Whether the teardown has already made its report.
    pub(crate) is_late: bool,
}

/// Something that workers are requested for.
pub(crate) trait Service: Send + Sync {
    /// Runs on a worker, once for each request, and may never return.
    fn serve(self: Arc<Self>, request: Request);
}

/// By priority: the lane, and how many 24ths of the most workers may be busy before such a request
/// has to wait. Of 12,000 workers, extra workers for steps thus number up to 10,000.
const PRIORITIES: [(Lane, usize); 5] = [
    (Lane::Releases, 24),
    (Lane::Releases, 22),
    (Lane::Steps, 23),
    (Lane::Steps, 20),
    (Lane::Steps, 20),
];

impl Request {
    fn priority(self) -> usize {
        match (self.lane, self.demand) {
            (Lane::Releases, Demand::FirstWorker) => 0,
            (Lane::Releases, Demand::ExtraWorker) => 1,
            (Lane::Steps, _) if self.is_late => 4,
            (Lane::Steps, Demand::FirstWorker) => 2,
            (Lane::Steps, Demand::ExtraWorker) => 3,
        }
    }
}

/// The requests that have no worker yet. Within a priority, the services take turns.
#[derive(Default)]
pub(super) struct Requests {
    queues: [VecDeque<Repeated>; PRIORITIES.len()],
    /// The sum of each queue's counts.
    totals: [usize; PRIORITIES.len()],
}

struct Repeated {
    service: Arc<dyn Service>,
    request: Request,
    /// At least 1.
    count: usize,
}

impl Requests {
    pub(super) fn push(&mut self, service: Arc<dyn Service>, request: Request, count: usize) {
        self.totals[request.priority()] += count;
        self.queues[request.priority()].push_back(Repeated {
            service,
            request,
            count,
        });
    }

    pub(super) fn is_empty(&self) -> bool {
        self.totals == [0; PRIORITIES.len()]
    }

    /// How many requests the cap admits, by [`Lane`].
    pub(super) fn admitted(&self, busy: usize, max_workers: usize) -> [usize; 2] {
        let mut admitted = [0; 2];
        for ((lane, part), total) in PRIORITIES.into_iter().zip(self.totals) {
            let room = (max_workers * part / 24).saturating_sub(busy + admitted[0] + admitted[1]);
            admitted[lane as usize] += total.min(room);
        }
        admitted
    }

    /// The first request that the cap admits.
    pub(super) fn take(
        &mut self,
        busy: usize,
        max_workers: usize,
        may_take_steps: bool,
    ) -> Option<(Arc<dyn Service>, Request)> {
        let priority = (0..PRIORITIES.len()).find(|&priority| {
            let (lane, part) = PRIORITIES[priority];
            self.totals[priority] > 0
                && busy < max_workers * part / 24
                && (may_take_steps || lane == Lane::Releases)
        })?;
        let mut next = self.queues[priority].pop_front()?;
        self.totals[priority] -= 1;
        if next.count == 1 {
            return Some((next.service, next.request));
        }
        next.count -= 1;
        let taken = (Arc::clone(&next.service), next.request);
        self.queues[priority].push_back(next);
        Some(taken)
    }
}
