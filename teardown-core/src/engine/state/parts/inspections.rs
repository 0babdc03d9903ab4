//! What is known of where steps are stuck. A give-up uses what has been found by then.

use crate::engine::inspector::Hint;
use crate::engine::tokio::RuntimeProbe;
use crate::foundation::slots::Slots;
use crate::foundation::time::Nanos;
use crate::report::StuckAt;
use crate::schedule::policy::STALLED_RUNTIME;
use crate::schedule::{ItemId, Track};
use crate::step::kind::StepKind;

#[derive(Default)]
pub(crate) struct Inspections {
    /// By [`Track`] and then by item.
    hints: [Slots<Hint>; 2],
    /// From the latest inspection, and so no more than `MOST_INSPECTED`.
    findings: Vec<Kept>,
    /// Sent by a `close` that blocks the thread of a current-thread runtime.
    probe_of_caller: Option<RuntimeProbe>,
}

pub(crate) struct Finding {
    pub(crate) track: (ItemId, Track),
    pub(crate) step: StepKind,
    pub(crate) stuck_at: Option<StuckAt>,
    /// Whether `stuck_at` describes the step's worker, which a pending step has left.
    pub(crate) is_of_worker: bool,
    pub(crate) probe: Option<RuntimeProbe>,
}

struct Kept {
    finding: Finding,
    /// Stands in for as long as `finding` has a chain of awaits that has not been recorded yet.
    earlier: Option<StuckAt>,
    probe_sent: Nanos,
}

impl Inspections {
    pub(crate) fn set_hint(&mut self, item: ItemId, track: Track, hint: Hint) {
        self.hints[track as usize].insert(item, hint);
    }

    /// A hint is about the steps, and says nothing of the drop.
    pub(crate) fn hint(&self, item: ItemId, track: Track, step: StepKind) -> Option<&Hint> {
        (self.hints[track as usize].get(item)).filter(|_| step != StepKind::Drop)
    }

    pub(crate) fn set_probe_of_caller(&mut self, probe: RuntimeProbe) {
        self.probe_of_caller = Some(probe);
    }

    /// Replaces the earlier findings. A probe that is still unanswered stays, with its time.
    pub(crate) fn record(&mut self, findings: Vec<Finding>, now: Nanos) {
        let keep = |mut finding: Finding| {
            let (item, track) = finding.track;
            let earlier = self.stuck_at(item, track, finding.step);
            let unanswered = self.unanswered_probe(item, track);
            let probe_sent = unanswered.map_or(now, |(_, sent)| sent);
            finding.probe = unanswered.map(|(probe, _)| probe.clone()).or(finding.probe);
            Kept {
                earlier: earlier.filter(|_| finding.stuck_at.is_some()),
                finding,
                probe_sent,
            }
        };
        if !findings.is_empty() {
            self.findings = findings.into_iter().map(keep).collect();
        }
    }

    /// The step is asleep, so what its worker was seen doing is not where it is stuck.
    pub(crate) fn forget_worker(&mut self, item: ItemId, track: Track) {
        let is_stale =
            |it: &&mut Kept| it.finding.is_of_worker && it.finding.track == (item, track);
        if let Some(kept) = self.findings.iter_mut().find(is_stale) {
            kept.finding.stuck_at = kept.earlier.take().filter(StuckAt::is_await_chain);
            kept.finding.is_of_worker = false;
        }
    }

    pub(crate) fn stuck_at(&self, item: ItemId, track: Track, step: StepKind) -> Option<StuckAt> {
        let kept = self
            .kept(item, track)
            .filter(|it| it.finding.step == step)?;
        let mut known = kept.finding.stuck_at.iter().chain(&kept.earlier);
        known.find(|it| it.says_something()).cloned()
    }

    /// Why a pending step could get nowhere, if that is known to be its runtime's doing.
    pub(crate) fn stalled_runtime(
        &self,
        item: ItemId,
        track: Track,
        now: Nanos,
    ) -> Option<&'static str> {
        if (self.probe_of_caller.as_ref()).is_some_and(|probe| !probe.has_run()) {
            return Some(
                "`close()` was blocking a current-thread tokio runtime, which stalls its timers \
                 and I/O; `.await` the teardown instead",
            );
        }
        let (_, sent) = self.unanswered_probe(item, track)?;
        (now >= sent + STALLED_RUNTIME).then_some(
            "its tokio runtime was running no tasks, timers or I/O, because nothing was driving it \
             or all its threads were blocked",
        )
    }

    fn unanswered_probe(&self, item: ItemId, track: Track) -> Option<(&RuntimeProbe, Nanos)> {
        let kept = self.kept(item, track)?;
        let probe = kept
            .finding
            .probe
            .as_ref()
            .filter(|probe| !probe.has_run())?;
        Some((probe, kept.probe_sent))
    }

    fn kept(&self, item: ItemId, track: Track) -> Option<&Kept> {
        (self.findings.iter()).find(|kept| kept.finding.track == (item, track))
    }
}
