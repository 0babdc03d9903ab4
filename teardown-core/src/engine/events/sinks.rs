//! A teardown's sinks, and the events that they have not taken yet.

use std::collections::VecDeque;
use std::sync::Arc;

use super::event::{Sink, TeardownEvent};
use crate::engine::watch::{Hold, Watch};
use crate::foundation::unwind::contain;
use crate::schedule::{Importance, LOG, Schedule, SinkId};

/// Invariant: a sink with queued events has exactly one job, waiting or running, to deliver the next.
#[derive(Default)]
pub(crate) struct Sinks {
    queues: Vec<Queue>,
    /// Watched plans whose end is put off until the warning with that number is logged. Whoever
    /// waits for that end may exit next, and the warning can be the only record of a failure.
    holds: VecDeque<(u64, Hold)>,
    last_number: u64,
}

struct Queue {
    sink: Arc<dyn Sink>,
    /// These go first, so that no amount of routine lines can cost a warning.
    important: VecDeque<Queued>,
    routine: VecDeque<Queued>,
    has_job: bool,
    /// A sink that falls behind is not given a second `StillWaiting`.
    has_progress: bool,
}

struct Queued {
    event: TeardownEvent,
    importance: Importance,
    number: u64,
}

/// One event on its way to one sink.
pub(crate) struct Delivery {
    sink: Arc<dyn Sink>,
    event: TeardownEvent,
    pub(crate) id: SinkId,
    pub(crate) importance: Importance,
    /// The number to give [`Sinks::take_holds`] afterwards, if a hold waits for this.
    pub(crate) ends_hold: Option<u64>,
}

impl Delivery {
    pub(crate) fn deliver(self) {
        contain(|| self.sink.take(self.event));
    }
}

impl Sinks {
    /// The first sink must be the log.
    pub(crate) fn new(sinks: impl Iterator<Item = Arc<dyn Sink>>, schedule: &mut Schedule) -> Self {
        let queue = |(id, sink): (SinkId, Arc<dyn Sink>)| {
            if sink.is_awaited() {
                schedule.await_sink(id);
            }
            Queue {
                sink,
                important: VecDeque::new(),
                routine: VecDeque::new(),
                has_job: false,
                has_progress: false,
            }
        };
        Self {
            queues: sinks.enumerate().map(queue).collect(),
            ..Self::default()
        }
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &dyn Sink> {
        self.queues.iter().map(|queue| &*queue.sink)
    }

    /// Queues the event for the sinks that want it, and calls `add_job` for each that needs a job.
    /// `watch` is on the client that the event is about.
    pub(crate) fn push(
        &mut self,
        event: &TeardownEvent,
        watch: Option<&Arc<Watch>>,
        schedule: &mut Schedule,
        mut add_job: impl FnMut(SinkId),
    ) {
        self.last_number += 1;
        let is_progress = matches!(event, TeardownEvent::StillWaiting(_));
        for (id, queue) in self.queues.iter_mut().enumerate() {
            let is_repeat = is_progress && queue.has_progress;
            let Some(importance) = queue.sink.importance(event).filter(|_| !is_repeat) else {
                continue;
            };
            queue.has_progress |= is_progress;
            let queued = Queued {
                event: event.clone(),
                importance,
                number: self.last_number,
            };
            match importance {
                Importance::Routine => queue.routine.push_back(queued),
                Importance::Opening | Importance::Essential => queue.important.push_back(queued),
            }
            schedule.sink_given(id, importance);
            if id == LOG && schedule.warnings_awaited_until().is_some() {
                let hold = watch.and_then(Watch::hold);
                self.holds.extend(hold.map(|hold| (self.last_number, hold)));
            }
            if !std::mem::replace(&mut queue.has_job, true) {
                add_job(id);
            }
        }
    }

    /// The sink's next event, for its job.
    pub(crate) fn pop(&mut self, id: SinkId) -> Delivery {
        let queue = &mut self.queues[id];
        let next = queue
            .important
            .pop_front()
            .or_else(|| queue.routine.pop_front());
        let next = next.expect("a sink has a job only while it has events");
        queue.has_progress &= !matches!(next.event, TeardownEvent::StillWaiting(_));
        let is_held = id == LOG && self.holds.front().is_some_and(|hold| hold.0 <= next.number);
        Delivery {
            sink: Arc::clone(&queue.sink),
            event: next.event,
            id,
            importance: next.importance,
            ends_hold: is_held.then_some(next.number),
        }
    }

    /// Ends the sink's job, and returns whether it needs another.
    pub(crate) fn delivered(&mut self, id: SinkId) -> bool {
        let queue = &mut self.queues[id];
        queue.has_job = !(queue.important.is_empty() && queue.routine.is_empty());
        queue.has_job
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.queues.iter().all(|queue| !queue.has_job)
    }

    pub(crate) fn has_holds(&self) -> bool {
        !self.holds.is_empty()
    }

    /// The holds for the events up to that number. Drop them with no lock held.
    pub(crate) fn take_holds(&mut self, through: u64) -> Vec<Hold> {
        let count = self.holds.partition_point(|hold| hold.0 <= through);
        self.holds.drain(..count).map(|hold| hold.1).collect()
    }

    pub(crate) fn shrink(&mut self) {
        for queue in &mut self.queues {
            queue.important.shrink_to_fit();
            queue.routine.shrink_to_fit();
        }
    }
}
