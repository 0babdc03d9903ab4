//! Looks through a teardown for what it is waiting for, a portion at a time.

use std::iter::successors;
use std::sync::Arc;

use super::parts::inspections::Finding;
use super::parts::task::Task;
use super::{Phase, State};
use crate::engine::events::TeardownEvent;
use crate::engine::inspector::Hint;
use crate::foundation::await_chain::AwaitChain;
use crate::foundation::time::Nanos;
use crate::report::{Progress, Running, StuckAt, WorkerName};
use crate::schedule::policy::{MOST_INSPECTED, WORK_AT_ONCE};
use crate::schedule::{ItemId, NodeId, Track};
use crate::step::kind::StepKind;

/// How far a scan has come.
#[derive(Clone, Copy, Default)]
pub(crate) struct Scan {
    node: NodeId,
    /// How many of the node's items have been looked at, and how many of those were waited for.
    items: usize,
    awaited: usize,
}

/// What a scan for the progress has found so far.
#[derive(Default)]
pub(crate) struct Waiting {
    pub(crate) running: Vec<Running>,
    pub(crate) next_give_up: Option<Nanos>,
}

/// A track to inspect.
pub(crate) struct Target {
    /// First come those that are about to be given up, and of each field in turn.
    rank: (bool, usize),
    pub(crate) track: (ItemId, Track),
    pub(crate) step: StepKind,
    pub(crate) hint: Option<Hint>,
    pub(crate) task: Option<Arc<Task>>,
    pub(crate) worker: Option<&'static WorkerName>,
}

impl State {
    /// The times since the start and until the deadline, and how many of how many entries have ended.
    pub(crate) fn times_and_counts(&self) -> ((Nanos, Nanos), (usize, usize)) {
        let now = self.schedule.settled_at().unwrap_or(self.now());
        let (ended, total) = self.entries.counts();
        let ended = if let Phase::Running = self.phase {
            ended
        } else {
            total
        };
        (
            (now, self.schedule.deadline().saturating_sub(now)),
            (ended, total),
        )
    }

    /// Returns where to go on.
    pub(crate) fn find_running(&self, from: Scan, found: &mut Waiting) -> Option<Scan> {
        self.scan(from, |at, track| {
            let running = track.map_or_else(|| self.delayed(at.node), |it| self.running(it));
            if running.is_some() {
                let give_up = self.schedule.next_give_up(at.node);
                found.next_give_up = Some(found.next_give_up.map_or(give_up, |it| it.min(give_up)));
            }
            found.running.extend(running);
            true
        })
    }

    /// Keeps the best `MOST_INSPECTED` in `targets`. Returns where to go on.
    pub(crate) fn find_targets(
        &self,
        from: Scan,
        includes_all: bool,
        targets: &mut Vec<Target>,
    ) -> Option<Scan> {
        let next = self.scan(from, |at, track| {
            let is_due = self.schedule.is_due_soon(at.node);
            let Some((item, track)) = track.filter(|_| is_due || includes_all) else {
                return false;
            };
            targets.extend(self.schedule.step(item, track).map(|step| Target {
                rank: (!is_due, at.awaited),
                track: (item, track),
                step,
                hint: self.inspections.hint(item, track, step).cloned(),
                task: self.clients.task(item, track).cloned(),
                worker: self.worker_and_start(item, track, Some(step)).0,
            }));
            at.awaited + 1 < MOST_INSPECTED
        });
        targets.sort_by_key(|target| target.rank);
        targets.truncate(MOST_INSPECTED);
        next
    }

    /// Keeps the findings. Where a pending step has none, its next poll records what it is pending in.
    pub(crate) fn record_findings(&mut self, mut findings: Vec<Finding>) {
        for finding in &mut findings {
            let task = self.clients.task(finding.track.0, finding.track.1);
            let Some(task) = task.filter(|task| !task.is_being_polled()).cloned() else {
                continue;
            };
            if std::mem::take(&mut finding.is_of_worker) {
                finding.stuck_at = None;
            }
            if AwaitChain::IS_ENABLED && finding.stuck_at.is_none() {
                let chain = AwaitChain::new();
                finding.stuck_at = Some(StuckAt::awaiting(chain.clone()));
                if task.trace(chain) {
                    self.queue_poll(task);
                }
            }
        }
        self.inspections.record(findings, self.schedule.now());
    }

    pub(crate) fn show_progress(&mut self, progress: Progress) {
        if let Phase::Running = self.phase {
            self.emit(&TeardownEvent::StillWaiting(progress), None);
        }
    }

    /// Calls `visit` for each track that is waited for, and with no track for each node in its delay.
    /// When that returns false, the rest of the node is passed over.
    fn scan(
        &self,
        mut at: Scan,
        mut visit: impl FnMut(Scan, Option<(ItemId, Track)>) -> bool,
    ) -> Option<Scan> {
        for _ in 0..WORK_AT_ONCE {
            if !matches!(self.phase, Phase::Running) || at.node == self.schedule.node_count() {
                return None;
            }
            if self.schedule.is_delayed(at.node) {
                visit(at, None);
            }
            let item = self.schedule.items(at.node).nth(at.items);
            let item = item.filter(|_| self.schedule.has_open_items(at.node));
            let awaited = item.and_then(|item| self.awaited_track(item));
            if item.is_some() && (awaited.is_none() || visit(at, awaited)) {
                (at.items, at.awaited) =
                    (at.items + 1, at.awaited + usize::from(awaited.is_some()));
            } else {
                at = Scan {
                    node: at.node + 1,
                    ..Scan::default()
                };
            }
        }
        Some(at)
    }

    fn awaited_track(&self, item: ItemId) -> Option<(ItemId, Track)> {
        let mut tracks = [Track::Release, Track::Main].into_iter();
        Some((
            item,
            tracks.find(|&track| self.schedule.is_awaited(item, track))?,
        ))
    }

    fn running(&self, (item, track): (ItemId, Track)) -> Option<Running> {
        let placed = self.clients.placed(self.schedule.node_of(item))?;
        let step = self.schedule.step(item, track);
        let kind = step.unwrap_or(placed.description.awaited_step(track));
        let stuck_at = self.inspections.stuck_at(item, track, kind);
        Some(Running {
            path: placed.path(item),
            step: kind.step(),
            waited: self.now() - self.worker_and_start(item, track, step).1,
            location: placed.location(kind),
            is_delayed: false,
            stuck_at: stuck_at.filter(|it| it.description().is_some()),
        })
    }

    /// A delay is once for the field, and stands for the first step in it.
    fn delayed(&self, node: NodeId) -> Option<Running> {
        let (path, location) = self.entries.field(node)?;
        let mut inside = successors(Some(node), |&id| self.schedule.next_inside(node, id));
        let first = inside.find_map(|id| self.clients.placed(id))?;
        Some(Running {
            path,
            step: first.description.awaited_step(Track::Main).step(),
            waited: self.now() - self.schedule.started_at(node),
            location,
            is_delayed: true,
            stuck_at: None,
        })
    }
}
