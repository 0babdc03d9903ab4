//! Finds out where steps are stuck, shortly before their give-up and for each `StillWaiting`.
//!
//! It all happens on a worker, and nothing waits for it. A give-up uses what is known by then.

use std::sync::{Arc, Weak};

use super::Run;
use super::state::State;
use super::task::Task;
use crate::engine::events::TeardownEvent;
use crate::engine::tokio::RuntimeProbe;
use crate::foundation::await_chain::AwaitChain;
use crate::foundation::slots::Slots;
use crate::foundation::thread_state::{OsThread, describe_threads};
use crate::foundation::time::{MILLISECOND, Nanos};
use crate::foundation::unwind::catch;
use crate::report::{StuckAt, WorkerName};
use crate::schedule::policy::MOST_INSPECTED;
use crate::schedule::{ItemId, Track};
use crate::step::kind::StepKind;

/// A runtime that has not run a task for this long is not merely busy.
const STALLED: Nanos = 50 * MILLISECOND;

pub(crate) type Inspector = dyn Fn() -> Option<StuckAt> + Send + Sync;

/// What a step has said about how to inspect it.
#[derive(Clone)]
pub(super) enum Hint {
    /// Weak, because it may hold the client.
    Ask(Weak<Inspector>),
    Thread(OsThread),
}

#[derive(Default)]
pub(crate) struct Inspections {
    /// By [`Track`].
    hints: [Slots<Hint>; 2],
    /// From the latest inspection, and so no more than [`MOST_INSPECTED`].
    findings: Vec<Finding>,
    /// Whether a job is open, by whether it shows the progress.
    is_queued: [bool; 2],
    /// Sent by a `close` that blocks the thread of a current-thread runtime.
    pub(super) probe_of_caller: Option<RuntimeProbe>,
}

struct Finding {
    key: (ItemId, Track),
    step: StepKind,
    stuck_at: Option<StuckAt>,
    /// For as long as `stuck_at` is a chain that has not been recorded yet.
    earlier: Option<StuckAt>,
    /// With when it was sent.
    probe: Option<(RuntimeProbe, Nanos)>,
}

struct Target {
    key: (ItemId, Track),
    step: StepKind,
    hint: Option<Hint>,
    task: Option<Arc<Task>>,
    worker: Option<&'static WorkerName>,
}

impl Inspections {
    pub(super) fn set_hint(&mut self, item: ItemId, track: Track, hint: Hint) {
        self.hints[track as usize].insert(item, hint);
    }

    /// A hint is about the steps, and says nothing of the drop.
    pub(super) fn hint(&self, item: ItemId, track: Track, step: StepKind) -> Option<&Hint> {
        self.hints[track as usize]
            .get(item)
            .filter(|_| step != StepKind::Drop)
    }

    /// False if such a job is open already.
    pub(super) fn try_queue(&mut self, shows_progress: bool) -> bool {
        !std::mem::replace(&mut self.is_queued[usize::from(shows_progress)], true)
    }

    fn finding(&self, key: (ItemId, Track)) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.key == key)
    }

    pub(super) fn stuck_at(&self, item: ItemId, track: Track, step: StepKind) -> Option<StuckAt> {
        let finding = self.finding((item, track)).filter(|it| it.step == step)?;
        let mut known = finding.stuck_at.iter().chain(&finding.earlier);
        known.find(|it| it.says_something()).cloned()
    }

    /// Why a pending step could get nowhere, if that is known to be its runtime's doing.
    pub(super) fn stalled_runtime(
        &self,
        item: ItemId,
        track: Track,
        now: Nanos,
    ) -> Option<&'static str> {
        if self
            .probe_of_caller
            .as_ref()
            .is_some_and(|probe| !probe.has_run())
        {
            return Some(
                "`close()` was blocking a current-thread tokio runtime, which stalls its timers \
                 and I/O; `.await` the teardown instead",
            );
        }
        let (probe, sent) = self.finding((item, track))?.probe.as_ref()?;
        (!probe.has_run() && now >= sent + STALLED).then_some(
            "its tokio runtime was running no tasks, timers or I/O, because nothing was driving it \
             or all its threads were blocked",
        )
    }
}

impl State {
    /// The tracks to look at: first those that are about to be given up, and of each field in turn.
    fn inspection_targets(&self, includes_all: bool) -> Vec<Target> {
        let mut ranked = Vec::new();
        for (node, placed) in self.builder.batches() {
            let is_due = self.schedule.is_due_soon(node);
            if self.schedule.open_items(node) == 0
                || !self.schedule.has_started(node)
                || !(is_due || includes_all)
            {
                continue;
            }
            let running = placed.items().filter_map(|item| {
                let track = self.awaited_track(item)?;
                Some((item, track, self.schedule.step(item, track)?))
            });
            let running = running.take(MOST_INSPECTED).enumerate();
            ranked.extend(running.map(|(rank, track)| ((!is_due, rank), track)));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        let target = |(_, (item, track, step)): (_, (ItemId, Track, StepKind))| Target {
            key: (item, track),
            step,
            hint: self.inspections.hint(item, track, step).cloned(),
            task: self.tasks[track as usize].get(item).cloned(),
            worker: self.worker_and_start(item, track, Some(step)).0,
        };
        ranked
            .into_iter()
            .take(MOST_INSPECTED)
            .map(target)
            .collect()
    }

    pub(crate) fn end_inspection(&mut self, shows_progress: bool) {
        self.inspections.is_queued[usize::from(shows_progress)] = false;
    }
}

impl Run {
    #[cold]
    pub(super) fn inspect(self: &Arc<Self>, shows_progress: bool) {
        let targets = self.update(|state| state.inspection_targets(shows_progress));
        let mut found: Vec<_> = targets.iter().map(ask_inspector).collect();

        let thread_of = |(at, target): (usize, &Target)| {
            Some((at, thread_of(target).filter(|_| found[at].is_none())?))
        };
        let (blocked, threads): (Vec<_>, Vec<_>) =
            targets.iter().enumerate().filter_map(thread_of).unzip();
        for (at, description) in blocked.into_iter().zip(describe_threads(&threads)) {
            found[at] = description.map(StuckAt::described);
        }
        let probe_of = |target: &Target| target.task.as_ref()?.placed.scope.runtime.probe();
        let probes: Vec<_> = targets.iter().map(probe_of).collect();

        self.update(|state| {
            let mut findings = Vec::new();
            for ((target, mut stuck_at), probe) in targets.iter().zip(found).zip(probes) {
                let task = target.task.as_ref().filter(|task| !task.is_being_polled());
                if let Some(task) = task.filter(|_| stuck_at.is_none() && AwaitChain::IS_ENABLED) {
                    let chain = AwaitChain::new();
                    task.trace(state, chain.clone());
                    stuck_at = Some(StuckAt::awaiting(chain));
                }
                let (item, track) = target.key;
                let unanswered = state
                    .inspections
                    .finding(target.key)
                    .and_then(|it| it.probe.clone());
                let unanswered = unanswered.filter(|(probe, _)| !probe.has_run());
                let finding = Finding {
                    key: target.key,
                    step: target.step,
                    earlier: state
                        .inspections
                        .stuck_at(item, track, target.step)
                        .filter(|_| stuck_at.is_some()),
                    stuck_at,
                    probe: unanswered.or(probe.map(|probe| (probe, state.schedule.now()))),
                };
                findings.push(finding);
            }
            if !findings.is_empty() {
                state.inspections.findings = findings;
            }
        });
        let progress = shows_progress.then(|| self.progress());
        self.update(|state| {
            state.end_inspection(shows_progress);
            if let Some(progress) = progress.filter(|_| state.schedule.settled_at().is_none()) {
                state.emit(&TeardownEvent::StillWaiting(progress), None);
            }
        });
    }
}

fn ask_inspector(target: &Target) -> Option<StuckAt> {
    match &target.hint {
        Some(Hint::Ask(inspector)) => catch(|| inspector.upgrade()?()).ok()?,
        _ => None,
    }
}

/// `None` for a step that is pending, since its last worker has gone on to other things.
fn thread_of(target: &Target) -> Option<OsThread> {
    match (&target.hint, &target.task) {
        (Some(Hint::Thread(thread)), _) => Some(*thread),
        (_, Some(task)) if !task.is_being_polled() => None,
        _ => target.worker?.os_thread(),
    }
}
