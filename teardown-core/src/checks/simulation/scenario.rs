//! Random teardowns: their shape, their budgets, and what each client does.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use fastrand::Rng;

use crate::engine::plan::body::Body;
use crate::engine::plan::clients::ClientList;
use crate::engine::plan::description::{Description, Kind, Labels};
use crate::engine::plan::{Member, Plan, Shape};
use crate::foundation::time::{LONGEST, MICROSECOND, MILLISECOND, Nanos, SECOND};
use crate::report::Segment;
use crate::step::kind::{StepKind, StepSet};

const MAX_DEPTH: u32 = 3;
/// Enough that the innermost reserve still dwarfs the time that a worker takes to come.
pub(super) const AMPLE: Nanos = 10_000 * SECOND;

/// What may go wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Conditions {
    /// Every client ends well within the budget.
    Healthy,
    /// Clients are slow, stuck or failing, under an ample budget.
    Faulty,
    /// Also any budget, cap, reserve and grace, an interruption, and workers that come late.
    Arbitrary,
}

#[derive(Debug, Clone)]
pub(super) struct Client {
    pub(super) steps: StepSet,
    pub(super) is_unannotated: bool,
    /// By [`StepKind`]. `None` never returns.
    pub(super) takes: [Option<Nanos>; 5],
    pub(super) gives_handle: bool,
    pub(super) says_no: bool,
    /// Whether its wait takes exactly the time that it is told it has, in place of `takes`.
    pub(super) uses_remaining: bool,
    /// 1 for a field of the outermost struct.
    pub(super) depth: u32,
    /// The sum of the delays of its field and of those around that.
    pub(super) delay: Nanos,
    /// The clients that it must come after, directly.
    pub(super) after: Vec<String>,
}

impl Client {
    pub(super) fn is_instant(&self, steps: &[StepKind]) -> bool {
        !self.uses_remaining && (steps.iter()).all(|&step| self.takes[step as usize] == Some(0))
    }
}

#[derive(Debug)]
pub(super) struct Field {
    pub(super) after: Vec<String>,
    /// The time to keep back for it.
    pub(super) reserve: Nanos,
}

#[derive(Debug)]
pub(super) struct Scenario {
    /// By path.
    pub(super) clients: BTreeMap<String, Client>,
    pub(super) timeout: Nanos,
    pub(super) grace: Nanos,
    pub(super) interruption: Option<Nanos>,
    /// How long a worker takes to come.
    pub(super) worker_delay: Nanos,
    /// How long the log takes over an event. `None` never returns.
    pub(super) log_takes: Option<Nanos>,
    /// The outermost struct's fields by name, for working out their reserves a second way.
    pub(super) outermost: BTreeMap<String, Field>,
    /// Whether a field has a delay, and no client in it.
    pub(super) has_idle_delay: bool,
    pub(super) counter: Arc<AtomicU64>,
    conditions: Conditions,
    pub(super) rng: Rng,
}

impl Scenario {
    /// Budgets with no clients yet.
    pub(super) fn new(seed: u64, conditions: Conditions) -> Self {
        let mut scenario = Self {
            clients: BTreeMap::new(),
            timeout: AMPLE,
            grace: 100 * MILLISECOND,
            interruption: None,
            worker_delay: 50 * MICROSECOND,
            log_takes: Some(10 * MICROSECOND),
            outermost: BTreeMap::new(),
            has_idle_delay: false,
            counter: Arc::default(),
            conditions,
            rng: Rng::with_seed(seed),
        };
        if conditions == Conditions::Arbitrary {
            scenario.timeout = scenario.any_time();
            scenario.grace = scenario.any_time();
            scenario.interruption = scenario.one_in(3).then(|| scenario.some_time());
            if scenario.one_in(3) {
                scenario.log_takes = scenario.one_in(2).then(|| scenario.some_time());
            }
            if scenario.one_in(4) {
                scenario.worker_delay = scenario.some_time();
            }
        }
        scenario
    }

    pub(super) fn generate(seed: u64, conditions: Conditions) -> (Self, Plan) {
        let mut scenario = Self::new(seed, conditions);
        let plan = scenario.fields("", 1);
        let plan = scenario.with_budget(plan);
        (scenario, plan)
    }

    pub(super) fn with_budget(&self, mut plan: Plan) -> Plan {
        let options = plan.options_mut();
        options.release_grace = Some(self.grace);
        options.counter = Some(Arc::clone(&self.counter).into());
        plan
    }

    /// When the deadline is, in the end.
    pub(super) fn deadline(&self) -> Nanos {
        self.timeout.min(self.interruption.unwrap_or(LONGEST))
    }

    fn fields(&mut self, prefix: &str, depth: u32) -> Plan {
        // A field may wait for those before it in this order, which is not the declared one.
        let mut order: Vec<usize> = (0..self.rng.usize(0..6)).collect();
        self.rng.shuffle(&mut order);
        let mut children = BTreeMap::new();
        let mut annotated = Vec::new();
        for position in order {
            let (name, path) = (format!("f{position}"), format!("{prefix}f{position}"));
            let segment = Some(Segment::Field(name.into()));
            if self.one_in(6) {
                self.add_client(path, StepSet::default(), depth, true);
                children.insert(
                    position,
                    Member::new(segment, Plan::unannotated(String::new())),
                );
                continue;
            }
            let mut plan = if depth < MAX_DEPTH && self.one_in(4) {
                self.fields(&format!("{path}."), depth + 1)
            } else {
                self.list(&path, depth)
            };
            let after: Vec<_> = (annotated.iter().copied())
                .filter(|_| self.one_in(2))
                .collect();
            for earlier in &after {
                self.order(&path, &format!("{prefix}f{earlier}"));
            }
            let reserve = self.one_in(4).then(|| AMPLE / 20 * self.rng.u64(1..8));
            if depth == 1 {
                let usual = if needs_reserve(&mut plan) {
                    AMPLE / 10
                } else {
                    0
                };
                let after = after.iter().map(|earlier| format!("f{earlier}")).collect();
                let reserve = reserve.unwrap_or(usual);
                self.outermost
                    .insert(path.clone(), Field { after, reserve });
            }
            let mut member = Member::new(segment, plan);
            member.after = after.into();
            let settings = member.settings_mut();
            (settings.timeout, settings.reserve) = (self.any_setting(), reserve);
            settings.delay = self.delay(&path);
            children.insert(position, member);
            annotated.push(position);
        }
        let mut plan = Plan::of_fields("", children.into_values().collect());
        plan.options_mut().reserve = self.any_setting();
        plan
    }

    fn delay(&mut self, path: &str) -> Option<Nanos> {
        self.one_in(5).then_some(())?;
        let delay = match self.conditions {
            Conditions::Healthy | Conditions::Faulty => self.rng.u64(..SECOND),
            Conditions::Arbitrary => self.any_time(),
        };
        for (_, client) in (self.clients.iter_mut()).filter(|(inner, _)| inner.starts_with(path)) {
            client.delay = client.delay.saturating_add(delay);
        }
        self.has_idle_delay |= !self.clients.keys().any(|inner| inner.starts_with(path));
        Some(delay)
    }

    fn list(&mut self, path: &str, depth: u32) -> Plan {
        let [shutdown, wait, release, handle] = [2, 2, 2, 3].map(|odds| self.one_in(odds));
        let steps = StepSet {
            handle: handle && release,
            shutdown: shutdown || !(wait || release),
            wait,
            release,
        };
        // A few are large enough to be given up as a whole.
        let items = 0..if self.one_in(60) {
            70
        } else {
            self.rng.usize(0..4)
        };
        for item in items.clone() {
            self.add_client(format!("{path}[{item}]"), steps, depth, false);
        }
        let description = Description::new(Kind::Clients, steps, false);
        list_of(description, Labels::Indexes { first: 0 }, items.len())
    }

    pub(super) fn add_client(
        &mut self,
        path: String,
        steps: StepSet,
        depth: u32,
        is_unannotated: bool,
    ) {
        let is_faulty = self.conditions > Conditions::Healthy && self.one_in(3);
        let takes = [(); 5].map(|()| match self.rng.u8(0..6) {
            _ if self.conditions == Conditions::Healthy => Some(self.rng.u64(0..10 * MILLISECOND)),
            0 if is_faulty => None,
            1 if is_faulty => Some(self.some_time()),
            _ => Some(0),
        });
        let client = Client {
            steps,
            is_unannotated,
            takes,
            gives_handle: !(is_faulty && self.one_in(4)),
            says_no: is_faulty && self.one_in(4),
            uses_remaining: steps.wait && is_faulty && self.one_in(4),
            depth,
            delay: 0,
            after: Vec::new(),
        };
        self.clients.insert(path, client);
    }

    fn order(&mut self, later: &str, earlier: &str) {
        let earlier: Vec<_> = (self.clients.keys())
            .filter(|path| path.starts_with(earlier))
            .cloned()
            .collect();
        for (_, client) in (self.clients.iter_mut()).filter(|(path, _)| path.starts_with(later)) {
            client.after.extend(earlier.iter().cloned());
        }
    }

    pub(super) fn one_in(&mut self, odds: u8) -> bool {
        self.rng.u8(0..odds) == 0
    }

    /// Round figures, so that events often fall on the same instant.
    fn some_time(&mut self) -> Nanos {
        let units = [0, 1, MILLISECOND, 100 * MILLISECOND, SECOND, AMPLE / 10];
        units[self.rng.usize(..units.len())] * self.rng.u64(1..=10)
    }

    fn any_time(&mut self) -> Nanos {
        if self.one_in(10) {
            LONGEST
        } else {
            self.some_time()
        }
    }

    fn any_setting(&mut self) -> Option<Nanos> {
        (self.conditions == Conditions::Arbitrary && self.one_in(3)).then(|| self.any_time())
    }
}

/// Clients whose code is never run, since the world plays it.
pub(super) fn list_of(description: Description, labels: Labels, count: usize) -> Plan {
    let steps = description.steps;
    let has_release_track = steps.release && steps.has_steps() && !steps.handle;
    let client = |_| crate::engine::plan::clients::Client {
        main: played(),
        release: has_release_track.then(played),
    };
    Plan::of_clients(
        "",
        ClientList::new(description, labels, (0..count).map(client).collect()),
    )
}

pub(super) fn played() -> Body {
    Body::sync(|_| unreachable!("the world plays the code"))
}

fn needs_reserve(plan: &mut Plan) -> bool {
    match &mut plan.shape {
        Shape::Fields(members) => !members.0.is_empty(),
        Shape::Clients(list) => list.get_mut().description.steps.has_steps(),
        _ => unreachable!("there are no others here"),
    }
}
