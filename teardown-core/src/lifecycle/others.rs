//! Waits for the process's other teardowns, and stops the work that nothing owns.

use std::sync::Arc;

use super::deadline::Deadline;
use super::failures::Failure;
use super::shutdown::{Request, Shutdown};
use super::tokio_context::TokioContext;
use crate::api::{Interrupter, Teardown};
use crate::engine::plan::Options;
use crate::foundation::sync::Mutex;
use crate::foundation::time::{Nanos, instant_at};
use crate::worker::unowned;

/// Lets one caller wait at a time, so that none finds everything idle while another is about to
/// start a teardown.
#[derive(Default)]
pub(super) struct Others {
    has_given_up: Mutex<bool>,
}

impl Others {
    /// Returns by `Deadline::end_of_teardowns`. What is not done by then is a failure.
    pub(super) fn wait(&self, shutdown: &Arc<Shutdown>, request: &Request, tokio: &TokioContext) {
        let mut has_given_up = self.has_given_up.lock();
        let is_idle_by = |limit| is_idle_by(shutdown, request, limit);
        // Stopping work may drop a `Guard`, whose teardown may drop a `Task`, and so on.
        while !*has_given_up {
            // Another teardown may yet reach that work, and stop it in the right order.
            let was_idle = is_idle_by(Deadline::latest_stop_of_unowned);
            let stopping = stop_unowned(shutdown, request, tokio);
            if was_idle && stopping.is_none() {
                return;
            }
            if !is_idle_by(Deadline::interruption_of_others) {
                let teardowns = shutdown.state().teardowns();
                teardowns.iter().for_each(Interrupter::interrupt);
            }
            if !is_idle_by(Deadline::end_of_teardowns) {
                *has_given_up = true;
                let progress = shutdown.progress();
                let detail = progress.map_or("a `run` has not begun".into(), |it| it.to_string());
                let text = format!("another teardown has not ended: {detail}");
                shutdown.state().failures.add(&Failure::Other(text));
            } else if let Some(report) = stopping.map(Teardown::close) {
                // A failed one is among the failures.
                if !report.has_required_failure() {
                    shutdown.state().unowned_reports.push(report);
                }
            }
        }
    }
}

fn stop_unowned(
    shutdown: &Arc<Shutdown>,
    request: &Request,
    tokio: &TokioContext,
) -> Option<Teardown> {
    let options = Options {
        name: None,
        ..shutdown.settings.options.clone()
    };
    let plan = unowned::take(request.at)?.overridden(options);
    let budget = shutdown.state().deadline.budget();
    Some(tokio.enter(|| shutdown.start_plan(request, plan, budget)))
}

/// The limit is asked for again at each change, since an interruption brings it nearer.
fn is_idle_by(shutdown: &Shutdown, request: &Request, limit: fn(&Deadline) -> Nanos) -> bool {
    loop {
        let at = limit(&shutdown.state().deadline);
        let change = shutdown.changed.wait_until(instant_at(request.at, at), || {
            let state = shutdown.state();
            (state.is_idle() || limit(&state.deadline) != at).then(|| state.is_idle())
        });
        if change != Some(false) {
            return change.is_some();
        }
    }
}
