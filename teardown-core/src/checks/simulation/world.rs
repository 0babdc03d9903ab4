//! Plays the clock, the pool, the log and the clients against a teardown's real state.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use super::outcome::{History, Logged, Outcome};
use super::scenario::{Client, Scenario, played};
use crate::engine::cursor::Cursor;
use crate::engine::events::{Delivery, Sink, TeardownEvent};
use crate::engine::placed::Site;
use crate::engine::plan::Plan;
use crate::engine::run::Run;
use crate::engine::state::parts::job_queue::Chore;
use crate::engine::state::parts::jobs::Receipt;
use crate::engine::state::tracks::{Done, Job};
use crate::engine::state::update::Setup;
use crate::engine::state::{Identity, State};
use crate::engine::tokio::Runtime;
use crate::foundation::time::Nanos;
use crate::pool::Request;
use crate::report::cause::Cause;
use crate::report::{EntryPath, Report, Status};
use crate::schedule::policy::remaining;
use crate::schedule::{Importance, ROOT, Track};
use crate::step::kind::StepKind;

/// Keeps the last event that it took.
struct Log {
    last: Mutex<Option<Logged>>,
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
        true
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
    Chore(Worker, Chore),
    Interrupt,
}

/// By the name of the client that makes each.
pub(super) type LatePlans = BTreeMap<String, Plan>;

pub(super) struct World<'a> {
    scenario: &'a Scenario,
    late_plans: LatePlans,
    state: State,
    sink: Arc<Log>,
    events: BTreeMap<(Nanos, usize), Event>,
    events_made: usize,
    histories: BTreeMap<String, History>,
    log: Vec<(Logged, Nanos)>,
    closed: Option<(Report, Nanos)>,
}

impl<'a> World<'a> {
    /// Runs until nothing more can happen, which may be long after the report.
    pub(super) fn run(scenario: Scenario, plan: Plan, late_plans: LatePlans) -> Outcome {
        let mut world = World::new(&scenario, plan, late_plans);
        let mut turns = 0..100_000;
        while let Some(now) = world.follow_up() {
            assert!(turns.next().is_some(), "it never comes to rest");
            let due = world.events.first_entry().filter(|due| due.key().0 <= now);
            let due = due.map(|due| due.remove());
            world.state.advance(now);
            match due {
                Some(Event::Arrive(request)) => {
                    world.state.worker_arrived(request);
                    world.take_job(request);
                }
                Some(Event::Return(worker, cursor)) => world.return_from_step(worker, cursor),
                Some(Event::Deliver(worker, delivery)) => world.deliver(worker, delivery),
                Some(Event::Chore(worker, chore)) => world.do_chore(worker, chore),
                Some(Event::Interrupt) => world.state.interrupt(ROOT),
                None => {}
            }
        }
        let (report, closed_at) = world.closed.expect("`close` would never return");
        Outcome {
            closed_at,
            report,
            histories: world.histories,
            log: world.log,
            scenario,
        }
    }

    fn new(scenario: &'a Scenario, mut plan: Plan, late_plans: LatePlans) -> Self {
        let sink = Arc::new(Log {
            last: Mutex::default(),
        });
        let setup = Setup {
            identity: Identity {
                name: "".into(),
                started: Instant::now(),
                timeout: scenario.timeout,
                timeout_source: None,
                is_late_plan: false,
                control: Weak::<Run>::new(),
            },
            site: Site::outermost(EntryPath::root("")),
            runtime: Runtime::current(),
            already_spent: 0,
            sinks: vec![Arc::clone(&sink) as _],
            tokio_clock: None,
        };
        plan.plan_shared_values(|_| false);
        let mut world = Self {
            scenario,
            late_plans,
            state: State::start(plan, setup),
            sink,
            events: BTreeMap::new(),
            events_made: 0,
            histories: BTreeMap::new(),
            log: Vec::new(),
            closed: None,
        };
        world.state.announce(0);
        if let Some(at) = scenario.interruption {
            world.after(at, Event::Interrupt);
        }
        world
    }

    /// Sends for the workers that are wanted, and says when the next thing happens.
    fn follow_up(&mut self) -> Option<Nanos> {
        let follow_up = self.state.follow_up();
        for (request, count) in follow_up.requests {
            (0..count).for_each(|_| self.after(self.scenario.worker_delay, Event::Arrive(request)));
        }
        if let Some(report) = follow_up.report {
            self.closed = Some((report, self.state.now()));
        }
        let event = self.events.keys().next().map(|key| key.0);
        follow_up.wake_at.into_iter().chain(event).min()
    }

    fn take_job(&mut self, request: Request) {
        while let Some((receipt, job)) = self.state.next_job(request) {
            let worker = Worker(request, receipt);
            match job {
                Job::Track(cursor, _) => return self.begin_step(worker, cursor),
                Job::Deliver(delivery) => {
                    if let Some(takes) = self.scenario.log_takes {
                        self.after(takes, Event::Deliver(worker, *delivery));
                    }
                    return;
                }
                Job::Chore(chore) => return self.after(0, Event::Chore(worker, chore)),
                Job::Discard(_) => _ = self.state.record(receipt, Done::Nothing),
                Job::Poll { .. } => unreachable!("no step here is async"),
            }
        }
    }

    fn end_job(&mut self, Worker(request, receipt): Worker, done: Done) {
        self.state.record(receipt, done);
        self.take_job(request);
    }

    fn do_chore(&mut self, worker: Worker, chore: Chore) {
        let is_behind = !matches!(chore, Chore::Inspect { .. }) && self.state.work_off_backlog();
        match chore {
            Chore::Retire if is_behind => return self.after(0, Event::Chore(worker, chore)),
            Chore::Retire => _ = self.state.retire(),
            Chore::CatchUp | Chore::Inspect { .. } => {}
        }
        self.end_job(worker, Done::Nothing);
    }

    fn deliver(&mut self, worker: Worker, delivery: Delivery) {
        let (done, now) = (
            Done::Delivered(delivery.id, delivery.importance),
            self.state.now(),
        );
        delivery.deliver();
        let logged = self.sink.last.lock().unwrap().take();
        self.log.extend(logged.map(|logged| (logged, now)));
        self.end_job(worker, done);
    }

    fn begin_step(&mut self, worker: Worker, cursor: Cursor) {
        let (step, now) = (cursor.step, self.state.now());
        let takes = self.client(&cursor).map_or(Some(0), |(client, history)| {
            history.began.push((step, now));
            match step {
                StepKind::AwaitTermination if client.uses_remaining => {
                    Some(remaining(cursor.time_left))
                }
                _ => client.takes[step as usize],
            }
        });
        if let Some(takes) = takes {
            self.after(takes, Event::Return(worker, cursor));
        }
    }

    /// Does what the derive's code does between two steps.
    fn return_from_step(&mut self, worker: Worker, mut cursor: Cursor) {
        let (step, now) = (cursor.step, self.state.now());
        let Some((client, history)) = self.client(&cursor) else {
            return self.end_job(worker, Done::Track(cursor));
        };
        history.returned.push((step, now));
        if step == StepKind::Handle {
            self.state.arm(&cursor, client.gives_handle.then(played));
        }
        if step == StepKind::AwaitTermination && client.says_no {
            (self.state).fail(&mut cursor, Cause::new(Status::Incomplete, ""), true, None);
        }
        if let Some(mut plan) = self.late_plans.remove(&name_of(&cursor)) {
            plan.plan_shared_values(|record| self.state.knows(record));
            // One that comes back would run in a teardown of its own.
            _ = self.state.add_plan(cursor.item, &cursor.placed.site, plan);
            return self.end_job(worker, Done::Track(cursor));
        }
        match step {
            _ if step == StepKind::Drop || cursor.track == Track::Release => {
                return self.end_job(worker, Done::Track(cursor));
            }
            StepKind::Handle if client.steps.shutdown => {
                self.state.move_to(&mut cursor, StepKind::Shutdown)
            }
            StepKind::Handle | StepKind::Shutdown if client.steps.wait => {
                self.state.move_to(&mut cursor, StepKind::AwaitTermination);
            }
            _ => _ = self.state.end_steps(&mut cursor),
        }
        self.begin_step(worker, cursor);
    }

    fn after(&mut self, delay: Nanos, event: Event) {
        self.events_made += 1;
        (self.events).insert(
            (self.state.now().saturating_add(delay), self.events_made),
            event,
        );
    }

    /// `None` for the drop of a clone.
    fn client(&mut self, cursor: &Cursor) -> Option<(&'a Client, &mut History)> {
        let clients = &self.scenario.clients;
        let known = clients.get_key_value(&name_of(cursor));
        let (name, client) = known.or_else(|| clients.get_key_value(&cursor.path().raw()))?;
        Some((client, self.histories.entry(name.clone()).or_default()))
    }
}

/// Where values are shared, a client's path is not known in advance, so it has a name of its own.
fn name_of(cursor: &Cursor) -> String {
    let path = cursor.path().raw();
    format!("#{}", path.rsplit('.').next().unwrap_or_default())
}
