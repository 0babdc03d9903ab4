//! The teardown's time, which is real time unless a test has asked for tokio's.

use crate::engine::tokio::TokioClock;
use crate::foundation::time::Nanos;
use crate::schedule::{ItemId, Schedule, Track};

pub(crate) struct Clock {
    real_now: Nanos,
    tokio: Option<TokioClock>,
    /// Kept only for tokio's clock, which must not jump while one of them is waited for.
    tracks_on_workers: Vec<(ItemId, Track)>,
}

impl Clock {
    pub(crate) fn new(tokio: Option<TokioClock>) -> Self {
        Self {
            real_now: 0,
            tokio,
            tracks_on_workers: Vec::new(),
        }
    }

    pub(crate) fn real_now(&self) -> Nanos {
        self.real_now
    }

    /// Takes a reading of real time, and moves the schedule to the teardown's time.
    pub(crate) fn advance(&mut self, real_now: Nanos, schedule: &mut Schedule) {
        self.real_now = self.real_now.max(real_now);
        let now = match &mut self.tokio {
            None => real_now,
            Some(clock) => clock.read(self.real_now, schedule.next_change()),
        };
        schedule.advance(now);
    }

    pub(crate) fn real_time_of(&self, time: Nanos) -> Nanos {
        (self.tokio.as_ref()).map_or(time, |clock| clock.real_time_of(time))
    }

    pub(crate) fn track_came_on_worker(&mut self, track: (ItemId, Track)) {
        (self.tracks_on_workers).extend(self.tokio.is_some().then_some(track));
    }

    pub(crate) fn track_left_worker(&mut self, track: (ItemId, Track)) {
        self.tracks_on_workers.retain(|other| *other != track);
    }

    /// Lets a paused clock jump to `next_change` only while the teardown waits for nothing but time.
    /// Returns code to run with no lock held.
    pub(crate) fn drive_tokio(
        &mut self,
        next_change: Option<Nanos>,
        schedule: &Schedule,
        has_jobs: impl FnOnce() -> bool,
    ) -> Option<Box<dyn FnOnce() + Send>> {
        let clock = self.tokio.as_mut()?;
        clock.ring_at(next_change);
        let is_awaited = |&(item, track): &_| schedule.is_awaited(item, track);
        let is_at_work = next_change.is_some()
            && (has_jobs()
                || self.tracks_on_workers.iter().any(is_awaited)
                || schedule.is_any_sink_at_work());
        if is_at_work {
            clock.stop();
            return None;
        }
        clock.let_run()
    }
}
