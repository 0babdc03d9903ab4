//! Finds out where steps are stuck, shortly before their give-up and for each `StillWaiting`.
//!
//! It all happens on a worker, and nothing waits for it.

use super::teardown::Run;
use crate::engine::control::Control;
use crate::engine::inspector::Hint;
use crate::engine::state::parts::inspections::Finding;
use crate::engine::state::scan::{Scan, Target};
use crate::foundation::thread_state::{OsThread, describe_threads};
use crate::foundation::unwind::catch;
use crate::report::StuckAt;

impl Run {
    pub(super) fn inspect(&self, shows_progress: bool) {
        let (mut targets, mut next) = (Vec::new(), Some(Scan::default()));
        while let Some(from) = next {
            next = self.update(|state| state.find_targets(from, shows_progress, &mut targets));
        }
        let mut findings: Vec<_> = targets.iter().map(ask_step).collect();
        let unexplained =
            (findings.iter_mut().zip(&targets)).filter(|(it, _)| it.stuck_at.is_none());
        let (blocked, threads): (Vec<_>, Vec<_>) = (unexplained
            .filter_map(|(finding, target)| Some(((finding, target), thread_of(target)?))))
        .unzip();
        for ((finding, target), description) in blocked.into_iter().zip(describe_threads(&threads))
        {
            finding.stuck_at = description.map(StuckAt::described);
            finding.is_of_worker = !matches!(target.hint, Some(Hint::Thread(_)));
        }
        self.update(|state| state.record_findings(findings));
        if shows_progress {
            let progress = self.progress();
            self.update(|state| state.show_progress(progress));
        }
    }
}

/// What the step's own inspector says, with a probe of its runtime if it is async.
fn ask_step(target: &Target) -> Finding {
    Finding {
        track: target.track,
        step: target.step,
        stuck_at: match &target.hint {
            Some(Hint::Ask(inspector)) => catch(|| inspector.upgrade()?()).ok().flatten(),
            _ => None,
        },
        is_of_worker: false,
        probe: (target.task.as_ref()).and_then(|task| task.placed.conditions().runtime.probe()),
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
