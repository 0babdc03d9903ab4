//! Plays the clock, the pool, the log and the clients against a teardown's real state.

use std::collections::BTreeMap;
use std::mem;
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use super::Outcome;
use super::scenario::{Client, Scenario};
use crate::engine::events::{Delivery, Sink, TeardownEvent};
use crate::engine::plan::Plan;
use crate::engine::run::placed_batch::Scope;
use crate::engine::run::state::{Setup, State};
use crate::engine::run::tracks::{Claim, Cursor, Receipt};
use crate::foundation::time::{Nanos, nanos};
use crate::pool::Request;
use crate::report::cause::Cause;
use crate::report::{EntryPath, Report, Status, Summary};
use crate::schedule::policy::remaining;
use crate::schedule::{Importance, ROOT, Track};
use crate::step::kind::StepKind;

/// What one client really went through.
#[derive(Debug, Default, PartialEq)]
pub(super) struct History {
    pub(super) began: Vec<(StepKind, Nanos)>,
    pub(super) returned: Vec<(StepKind, Nanos)>,
}

impl History {
    pub(super) fn times_begun(&self, step: StepKind) -> usize {
        self.began.iter().filter(|began| began.0 == step).count()
    }

    pub(super) fn returned_at(&self, step: StepKind) -> Option<Nanos> {
        let returned = self.returned.iter().find(|returned| returned.0 == step);
        returned.map(|returned| returned.1)
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Logged {
    Started,
    Warning(String),
    Entry(String, Status),
    Finished,
}

/// Keeps the last event that it took.
struct Log {
    last: Mutex<Option<Logged>>,
    wants_entries: bool,
}

impl Log {
    fn read(event: &TeardownEvent) -> Option<Logged> {
        Some(match event {
            TeardownEvent::Started => Logged::Started,
            TeardownEvent::Failed { error, .. } => Logged::Warning(error.path().raw()),
            TeardownEvent::EntryEnded(entry) => Logged::Entry(entry.path().raw(), entry.status()),
            TeardownEvent::Finished(_) => Logged::Finished,
            _ => return None,
        })
    }
}

impl Sink for Log {
    fn importance(&self, event: &TeardownEvent) -> Option<Importance> {
        Self::read(event).map(|logged| match logged {
            Logged::Warning(_) => Importance::Essential,
            _ => Importance::Routine,
        })
    }

    fn is_awaited(&self) -> bool {
        true
    }

    fn wants_entries(&self) -> bool {
        self.wants_entries
    }

    fn wants_progress(&self) -> bool {
        false
    }

    fn take(&self, event: TeardownEvent) {
        *self.last.lock().unwrap() = Self::read(&event);
    }
}

/// A worker in the middle of a job.
#[derive(Clone, Copy)]
struct Worker(Request, Receipt);

enum Event {
    Arrive(Request),
    Return(Worker, Cursor),
    Deliver(Worker, Delivery),
    Interrupt,
}

pub(super) struct World<'a> {
    scenario: &'a Scenario,
    state: State,
    sink: Arc<Log>,
    events: BTreeMap<(Nanos, usize), Event>,
    events_made: usize,
    /// What the latest follow-up asked for, and whether the state has had a full update since.
    alarm: Option<Nanos>,
    needs_follow_up: bool,
    short_cuts: usize,
    histories: BTreeMap<String, History>,
    log: Vec<(Logged, Nanos)>,
    closed_at: Option<Nanos>,
    report: Option<Report>,
}

impl<'a> World<'a> {
    /// Runs until nothing more can happen, which may be long after the report.
    pub(super) fn run(scenario: Scenario, plan: Plan) -> Outcome {
        let mut world = World::new(&scenario, plan);
        let mut turns = 0..100_000;
        while let Some(now) = world.follow_up() {
            assert!(turns.next().is_some(), "it never comes to rest");
            let due = world.events.first_entry().filter(|due| due.key().0 <= now);
            let due = due.map(|due| due.remove());
            world.advance(now, due.as_ref());
            match due {
                Some(Event::Arrive(request)) => {
                    world.state.worker_arrived(request);
                    world.claim(request);
                }
                Some(Event::Return(worker, cursor)) => world.return_from_step(worker, cursor),
                Some(Event::Deliver(worker, delivery)) => world.deliver(worker, delivery),
                Some(Event::Interrupt) => world.state.schedule.interrupt(ROOT),
                None => {}
            }
        }
        Outcome {
            closed_at: world.closed_at.expect("`close` would never return"),
            report: world.read_report(),
            histories: world.histories,
            log: world.log,
            short_cuts: world.short_cuts,
            scenario,
        }
    }

    fn new(scenario: &'a Scenario, plan: Plan) -> Self {
        let sink = Arc::new(Log {
            last: Mutex::default(),
            wants_entries: scenario.log_wants_entries,
        });
        let setup = Setup {
            run: Weak::new(),
            scope: Scope::outermost(EntryPath::root("")),
            timeout: scenario.timeout,
            started: Instant::now(),
            already_spent: 0,
            is_late_plan: false,
            sinks: vec![Arc::clone(&sink) as _],
            tokio_clock: None,
        };
        let mut world = Self {
            scenario,
            state: State::start(plan, setup),
            sink,
            events: BTreeMap::new(),
            events_made: 0,
            alarm: None,
            needs_follow_up: true,
            short_cuts: 0,
            histories: BTreeMap::new(),
            log: Vec::new(),
            closed_at: None,
            report: None,
        };
        world.state.announce(0);
        if let Some(at) = scenario.interruption {
            world.after(at, Event::Interrupt);
        }
        world
    }

    /// Takes the short cut through a collection wherever a worker would.
    fn advance(&mut self, now: Nanos, due: Option<&Event>) {
        let is_short_cut = self.scenario.takes_short_cuts
            && matches!(due, Some(Event::Return(_, cursor))
                if self.state.advance_within_collection(now, cursor.item));
        if is_short_cut {
            self.short_cuts += 1;
        } else {
            self.state.advance(now);
            self.needs_follow_up = true;
        }
    }

    /// Sends for the workers that are wanted, and says when the next thing happens.
    fn follow_up(&mut self) -> Option<Nanos> {
        if mem::take(&mut self.needs_follow_up) {
            let follow_up = self.state.follow_up(0);
            for (request, count) in follow_up.requests() {
                let delay = self.scenario.worker_delay;
                (0..count).for_each(|_| self.after(delay, Event::Arrive(request)));
            }
            if follow_up.finishes {
                self.closed_at = Some(self.now());
            }
            self.alarm = follow_up.wake_at;
        }
        let event = self.events.keys().next().map(|key| key.0);
        self.alarm.into_iter().chain(event).min()
    }

    /// A lazy report fetches its entries through a `Run`, and there is none here.
    fn read_report(&mut self) -> Report {
        let made = self.state.report.clone().expect("it has finished");
        let unvisited = self.state.unvisited_items();
        if !unvisited.is_empty() && self.report.is_none() {
            unvisited
                .into_iter()
                .flatten()
                .for_each(|item| self.state.catch_up(item));
            let summary = Summary {
                name: "".into(),
                elapsed: nanos(made.elapsed()),
                timeout: nanos(made.timeout()),
                timeout_source: None,
                is_clean: made.is_clean(),
                was_interrupted: made.was_interrupted(),
            };
            self.report = Some(Report::new(summary, self.state.take_entries()));
        }
        self.report.clone().unwrap_or(made)
    }

    fn claim(&mut self, request: Request) {
        while let Some((receipt, claim)) = self.state.claim(request) {
            let worker = Worker(request, receipt);
            match claim {
                Claim::Track(cursor) => return self.begin_step(worker, cursor),
                Claim::Deliver(delivery) => {
                    if let Some(takes) = self.scenario.log_takes {
                        self.after(takes, Event::Deliver(worker, *delivery));
                    }
                    return;
                }
                Claim::Visit(items) => self.state.continue_visit(items),
                Claim::Inspect { shows_progress } => self.state.end_inspection(shows_progress),
                Claim::Retire => {
                    _ = self.read_report();
                    self.state.retire();
                }
                Claim::Poll(..) => unreachable!("no step here is async"),
            }
            self.state.job_done(receipt);
        }
    }

    fn deliver(&mut self, Worker(request, receipt): Worker, delivery: Delivery) {
        let (sink, importance, now) = (delivery.id, delivery.importance, self.now());
        delivery.deliver();
        let logged = self.sink.last.lock().unwrap().take();
        self.log.extend(logged.map(|logged| (logged, now)));
        self.state.job_done(receipt);
        self.state.delivered(sink, importance);
        self.claim(request);
    }

    fn begin_step(&mut self, worker: Worker, cursor: Cursor) {
        let (step, now, client) = (cursor.step, self.now(), self.client(&cursor));
        self.history(&cursor).began.push((step, now));
        let takes = match step {
            StepKind::AwaitTermination if client.uses_remaining => {
                Some(remaining(cursor.time_left))
            }
            _ => client.takes[step as usize],
        };
        if let Some(takes) = takes {
            self.after(takes, Event::Return(worker, cursor));
        }
    }

    /// Does what the derive's code does between two steps.
    fn return_from_step(&mut self, worker: Worker, mut cursor: Cursor) {
        let (step, now, client) = (cursor.step, self.now(), self.client(&cursor));
        self.history(&cursor).returned.push((step, now));
        if step == StepKind::Handle {
            self.state.set_handle(&cursor, client.gives_handle);
            self.needs_follow_up = true;
        }
        if step == StepKind::AwaitTermination && client.says_no {
            self.state
                .fail(&mut cursor, Cause::new(Status::Incomplete, ""), true, None);
            self.needs_follow_up = true;
        }
        match step {
            _ if step == StepKind::Drop || cursor.track == Track::Release => {
                let next = (worker.1.may_have_next_item && !self.needs_follow_up)
                    .then(|| self.state.claim_next_item(worker.1, &cursor));
                self.state.end(&mut cursor);
                if let Some(item) = next.flatten() {
                    cursor.item = item;
                    self.state.begin_track(&mut cursor);
                    return self.begin_step(worker, cursor);
                }
                self.needs_follow_up = true;
                self.state.job_done(worker.1);
                return self.claim(worker.0);
            }
            StepKind::Handle if client.steps.shutdown => {
                self.state.move_to(&mut cursor, StepKind::Shutdown)
            }
            StepKind::Handle | StepKind::Shutdown if client.steps.wait => {
                self.state.move_to(&mut cursor, StepKind::AwaitTermination);
            }
            _ => self.state.end_steps(&mut cursor),
        }
        self.begin_step(worker, cursor);
    }

    fn after(&mut self, delay: Nanos, event: Event) {
        self.events_made += 1;
        self.events
            .insert((self.now() + delay, self.events_made), event);
    }

    fn now(&self) -> Nanos {
        self.state.schedule.now()
    }

    fn client(&self, cursor: &Cursor) -> &'a Client {
        &self.scenario.clients[&cursor.placed.path(cursor.item).raw()]
    }

    fn history(&mut self, cursor: &Cursor) -> &mut History {
        self.histories
            .entry(cursor.placed.path(cursor.item).raw())
            .or_default()
    }
}
