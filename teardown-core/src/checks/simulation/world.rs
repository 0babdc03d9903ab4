//! Plays the clock, the pool and the clients against a teardown's real state.

use std::collections::BTreeMap;
use std::mem;

use super::scenario::{Client, Scenario};
use crate::engine::plan::Plan;
use crate::engine::run::context::Cursor;
use crate::engine::run::notices::Audience;
use crate::engine::run::state::{Claim, State};
use crate::foundation::time::Nanos;
use crate::pool::Lane;
use crate::report::error::{Cause, Failure};
use crate::report::{EntryPath, Report, Status, Step, TeardownError};
use crate::schedule::Track;
use crate::step::kind::StepKind;

/// What one client really went through.
#[derive(Debug, Default)]
pub(super) struct History {
    pub(super) began: Vec<(StepKind, Nanos)>,
    pub(super) returned: Vec<(StepKind, Nanos)>,
}

impl History {
    pub(super) fn times_begun(&self, stage: StepKind) -> usize {
        self.began.iter().filter(|began| began.0 == stage).count()
    }

    pub(super) fn returned_at(&self, stage: StepKind) -> Option<Nanos> {
        let returned = self.returned.iter().find(|returned| returned.0 == stage);
        returned.map(|returned| returned.1)
    }
}

struct Worker {
    lane: Lane,
    job_lane: Lane,
    path: EntryPath,
    cursor: Cursor,
}

enum Event {
    Arrive(Lane),
    Return(Worker),
    Interrupt,
}

pub(super) struct World<'a> {
    scenario: &'a Scenario,
    state: State,
    events: BTreeMap<(Nanos, usize), Event>,
    events_made: usize,
    histories: BTreeMap<String, History>,
}

impl<'a> World<'a> {
    /// Runs until nothing more can happen, which may be long after the report.
    pub(super) fn run(scenario: &'a Scenario, plan: Plan) -> (Report, BTreeMap<String, History>) {
        let mut world = Self {
            scenario,
            state: State::start(plan, scenario.timeout, Audience::Nobody),
            events: BTreeMap::new(),
            events_made: 0,
            histories: BTreeMap::new(),
        };
        if let Some(at) = scenario.interruption {
            world.after(at, Event::Interrupt);
        }
        let mut turns = 0..100_000;
        while let Some(now) = world.follow_up() {
            assert!(turns.next().is_some(), "it never comes to rest");
            world.state.schedule.advance(now);
            world.state.absorb();
            let due = world.events.first_entry().filter(|due| due.key().0 <= now);
            match due.map(|due| due.remove()) {
                Some(Event::Arrive(lane)) => {
                    world.state.crew(lane).worker_arrived();
                    world.claim(lane);
                }
                Some(Event::Return(worker)) => world.return_from_stage(worker),
                Some(Event::Interrupt) => world.state.schedule.interrupt(),
                None => {}
            }
        }
        let report = world.state.ledger.report.take();
        (report.expect("`close` would never return"), world.histories)
    }

    /// Sends for the workers that are wanted, and says when the next thing happens.
    fn follow_up(&mut self) -> Option<Nanos> {
        self.state.absorb();
        let (now, attended) = (self.now(), mem::take(&mut self.state.attended));
        for lane in [Lane::Urgent, Lane::Steps] {
            for _ in 0..self.state.crew(lane).staff(now, attended) {
                self.after(self.scenario.worker_delay, Event::Arrive(lane));
            }
        }
        let timer = self.state.schedule.next_timer();
        let looks = self.state.crews.iter().filter_map(|crew| crew.next_look());
        let event = self.events.keys().next().map(|key| key.0);
        looks.chain(timer).chain(event).min()
    }

    fn claim(&mut self, lane: Lane) {
        if let Some((job_lane, Claim::Track(lot, cursor))) = self.state.claim(lane) {
            let path = lot.path(cursor.item);
            self.begin_stage(Worker {
                lane,
                job_lane,
                path,
                cursor,
            });
        }
    }

    fn begin_stage(&mut self, worker: Worker) {
        let (stage, now) = (worker.cursor.stage, self.now());
        self.history(&worker).began.push((stage, now));
        if let Some(takes) = self.client(&worker).takes[stage as usize] {
            self.after(takes, Event::Return(worker));
        }
    }

    fn return_from_stage(&mut self, mut worker: Worker) {
        let (stage, now) = (worker.cursor.stage, self.now());
        self.history(&worker).returned.push((stage, now));
        self.state.attended = true;
        let (client, item) = (self.client(&worker), worker.cursor.item);
        if stage == StepKind::Handle {
            self.state.schedule.arm(item, client.gives_handle);
            self.state.absorb();
        }
        if stage == StepKind::AwaitTermination && client.says_no {
            self.say_no(&mut worker);
        }

        let next = match stage {
            StepKind::Drop => None,
            StepKind::Release if worker.cursor.track == Track::Aside => None,
            StepKind::Release => Some(StepKind::Drop),
            StepKind::Handle if client.stages.shutdown => Some(StepKind::Shutdown),
            StepKind::Handle | StepKind::Shutdown if client.stages.wait => {
                Some(StepKind::AwaitTermination)
            }
            _ if self.state.schedule.take_release(item) => Some(StepKind::Release),
            _ => Some(StepKind::Drop),
        };
        if let Some(next) = next {
            self.state.move_to(&mut worker.cursor, next);
            self.begin_stage(worker);
        } else {
            self.state.crew(worker.job_lane).job_done();
            self.state.end(&mut worker.cursor);
            self.claim(worker.lane);
        }
    }

    fn say_no(&mut self, worker: &mut Worker) {
        let failure = Failure {
            cause: Cause::new(Status::Incomplete, ""),
            step: Step::AwaitTermination,
            waited: 0,
            thread: None,
        };
        let error = TeardownError::new(worker.path.clone(), failure);
        self.state.fail(&mut worker.cursor, error, true);
    }

    fn after(&mut self, delay: Nanos, event: Event) {
        self.events_made += 1;
        self.events
            .insert((self.now() + delay, self.events_made), event);
    }

    fn now(&self) -> Nanos {
        self.state.schedule.now()
    }

    fn client(&self, worker: &Worker) -> &'a Client {
        &self.scenario.clients[&worker.path.raw()]
    }

    fn history(&mut self, worker: &Worker) -> &mut History {
        self.histories.entry(worker.path.raw()).or_default()
    }
}
