//! Hands out the effects, holds steps back for the log, and says when `close` may return.
//!
//! A *sink* is what takes a teardown's events: the log, or a listener. Any may be slow or stuck, so
//! every wait for one is bounded here.

use super::backlog::{Backlog, Importance};
use super::node::NodeId;
use super::policy::{
    RETIREMENT_DELAY, ROUTINE_WAIT, SHORTEST_PROGRESS_INTERVAL, STUCK_ON_WARNING, wait_for_log,
};
use super::state::{Effect, Schedule, Transition};
use crate::foundation::time::{Nanos, earliest};

pub(crate) type SinkId = usize;

/// The first sink. The listeners follow it.
pub(crate) const LOG: SinkId = 0;

impl Schedule {
    /// Makes `close` wait for what the sink is given.
    pub(crate) fn await_sink(&mut self, sink: SinkId) {
        self.backlogs
            .resize(self.backlogs.len().max(sink + 1), None);
        self.backlogs[sink] = Some(Backlog::default());
    }

    /// Asks for [`Effect::ShowProgress`], first after `first` from the start, and then every `interval`.
    pub(crate) fn want_progress(&mut self, first: Nanos, interval: Nanos) {
        self.progress_interval = interval.max(SHORTEST_PROGRESS_INTERVAL);
        self.at(
            first.max(SHORTEST_PROGRESS_INTERVAL),
            Transition::ShowProgress,
        );
    }

    /// The sinks have been given every entry and the report.
    pub(crate) fn note_all_emitted(&mut self) {
        self.has_emitted_all = true;
    }

    pub(crate) fn has_emitted_all(&self) -> bool {
        self.has_emitted_all
    }

    /// Asks for [`Effect::Retire`].
    pub(crate) fn want_retirement(&mut self) {
        self.at(
            self.now.saturating_add(RETIREMENT_DELAY),
            Transition::Retire,
        );
    }

    /// The sink has one more thing to take.
    pub(crate) fn sink_given(&mut self, sink: SinkId, importance: Importance) {
        if let Some(Some(backlog)) = self.backlogs.get_mut(sink) {
            backlog.add(importance, self.now);
        }
    }

    pub(crate) fn sink_took(&mut self, sink: SinkId, importance: Importance) {
        if let Some(Some(backlog)) = self.backlogs.get_mut(sink) {
            backlog.remove(importance, self.now);
        }
    }

    /// Until when the warnings that the log has not taken are waited for. `None` if there are none,
    /// or if it is stuck.
    pub(crate) fn warnings_awaited_until(&self) -> Option<Nanos> {
        self.log_awaited_until(Importance::Essential)
    }

    fn log_awaited_until(&self, importance: Importance) -> Option<Nanos> {
        let log = self
            .backlogs
            .get(LOG)?
            .as_ref()
            .filter(|log| log.has(importance))?;
        log.stuck_at().filter(|&at| at > self.now)
    }

    /// Whether a sink that is not stuck has something to take.
    pub(crate) fn is_any_sink_at_work(&self) -> bool {
        (self.backlogs.iter().flatten()).any(|sink| sink.stuck_at().is_some_and(|at| at > self.now))
    }

    /// The next thing to do. Starts come last, so that the warnings before them are known.
    pub(crate) fn next_effect(&mut self) -> Option<Effect> {
        if let Some(effect) = self.effects.pop_front() {
            return Some(effect);
        }
        while let Some(id) = self.starting.pop_front() {
            let Some(until) = self.held_for_log_until(id) else {
                return Some(Effect::Start(id));
            };
            self.held_until = Some(self.held_until.map_or(until, |earlier| earlier.min(until)));
            self.held.push(id);
        }
        // They all go on together, as soon as one of them must.
        let (until, first) = (self.held_until?, self.held[0]);
        if self.now >= until
            || self.settled_at.is_some()
            || self.held_for_log_until(first).is_none()
        {
            self.held_until = None;
            self.effects.extend(self.held.drain(..).map(Effect::Start));
        }
        self.effects.pop_front()
    }

    /// Steps wait for the span that they go under. They also wait for earlier warnings, because one
    /// of them may flush the logger, which would lose a warning that came afterwards.
    fn held_for_log_until(&self, id: NodeId) -> Option<Nanos> {
        let node = &self.nodes[id];
        let has_log = self.backlogs.get(LOG).is_some_and(Option::is_some);
        let unwritten = (has_log && self.has_unvisited_give_ups)
            .then_some(self.now.saturating_add(STUCK_ON_WARNING));
        let warnings =
            (self.warnings_awaited_until().or(unwritten)).filter(|_| node.role.steps().has_steps());
        let until = warnings.or(self.log_awaited_until(Importance::Opening))?;
        let most = wait_for_log(node.give_up.saturating_sub(self.now));
        (most > 0).then_some(until.min(self.now.saturating_add(most)))
    }

    /// Until when `close` waits for the sinks, once the root has settled.
    fn sinks_awaited_until(&self) -> Option<Nanos> {
        let settled_at = self.settled_at?;
        let awaited = self.backlogs.iter().flatten().filter_map(|sink| {
            if !self.has_emitted_all {
                return Some(self.bound());
            }
            let stuck_at = sink.stuck_at()?;
            match sink.has(Importance::Essential) {
                true => Some(stuck_at),
                false => Some(stuck_at.min(settled_at.saturating_add(ROUTINE_WAIT))),
            }
        });
        Some(awaited.max()?.min(self.bound())).filter(|&until| until > self.now)
    }

    /// Whether every entry is final, and every sink has all its events, is stuck or is out of time.
    pub(crate) fn may_close_return(&self) -> bool {
        self.settled_at.is_some() && self.sinks_awaited_until().is_none()
    }

    /// The next instant at which something changes, even if no worker does anything.
    pub(crate) fn next_change(&mut self) -> Option<Nanos> {
        let waits = earliest(self.held_until, self.sinks_awaited_until());
        earliest(waits, self.next_timer())
    }
}
