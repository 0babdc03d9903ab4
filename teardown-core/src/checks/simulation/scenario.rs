//! Random teardowns: their shape, their budgets, and what each client does.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use fastrand::Rng;

use crate::engine::plan::batch::{Batch, Labels};
use crate::engine::plan::{Member, Plan};
use crate::foundation::time::{LONGEST, MICROSECOND, MILLISECOND, Nanos, SECOND};
use crate::report::Segment;
use crate::step::kind::{StepKind, StepSet};

pub(super) const MAX_DEPTH: u32 = 3;
/// Enough that the innermost reserve still dwarfs the time that a worker takes to come.
pub(super) const AMPLE: Nanos = 10_000 * SECOND;

/// What may go wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Weather {
    /// Every client ends well within the budget.
    Fair,
    /// Clients are slow, stuck or failing, under an ample budget.
    Faulty,
    /// Also any budget, cap, reserve and grace, an interruption, and workers that come late.
    Wild,
}

#[derive(Debug, Clone)]
pub(super) struct Client {
    pub(super) stages: StepSet,
    pub(super) is_plain: bool,
    /// By [`StepKind`]. `None` never returns.
    pub(super) takes: [Option<Nanos>; 5],
    pub(super) gives_handle: bool,
    pub(super) says_no: bool,
    /// The clients that it must come after, directly.
    pub(super) after: Vec<String>,
}

impl Client {
    pub(super) fn is_instant(&self, stages: &[StepKind]) -> bool {
        (stages.iter()).all(|&stage| self.takes[stage as usize] == Some(0))
    }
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
    pub(super) counter: Arc<AtomicU64>,
    weather: Weather,
    rng: Rng,
}

impl Scenario {
    pub(super) fn generate(seed: u64, weather: Weather) -> (Self, Plan) {
        let mut scenario = Self {
            clients: BTreeMap::new(),
            timeout: AMPLE,
            grace: 100 * MILLISECOND,
            interruption: None,
            worker_delay: 50 * MICROSECOND,
            counter: Arc::default(),
            weather,
            rng: Rng::with_seed(seed),
        };
        if weather == Weather::Wild {
            scenario.timeout = scenario.any_time();
            scenario.grace = scenario.any_time();
            scenario.interruption = scenario.one_in(3).then(|| scenario.some_time());
            if scenario.one_in(4) {
                scenario.worker_delay = scenario.some_time();
            }
        }
        let mut plan = scenario.fields("", 1);
        let options = &mut plan.0.options;
        options.timeout = Some(scenario.timeout);
        options.release_grace = Some(scenario.grace);
        options.counter = Some(Arc::clone(&scenario.counter).into());
        (scenario, plan)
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
                self.add_client(path, StepSet::default(), true);
                children.insert(position, Member::plain(segment, String::new()));
                continue;
            }
            let plan = if depth < MAX_DEPTH && self.one_in(4) {
                self.fields(&format!("{path}."), depth + 1)
            } else {
                self.batch(&path)
            };
            let after: Vec<_> = (annotated.iter().copied())
                .filter(|_| self.one_in(2))
                .collect();
            for earlier in &after {
                self.order(&path, &format!("{prefix}f{earlier}"));
            }
            let mut child = Member::new(segment, plan);
            (child.after, child.timeout) = (after.into(), self.any_setting());
            children.insert(position, child);
            annotated.push(position);
        }
        let mut plan = Plan::of_members("", children.into_values().collect());
        plan.0.options.reserve = self.any_setting();
        plan
    }

    fn batch(&mut self, path: &str) -> Plan {
        let [shutdown, wait, release, handle] = [2, 2, 2, 3].map(|odds| self.one_in(odds));
        let stages = StepSet {
            handle: handle && release,
            shutdown: shutdown || !(wait || release),
            wait,
            release,
        };
        let items = 0..self.rng.usize(0..4);
        for item in items.clone() {
            self.add_client(format!("{path}[{item}]"), stages, false);
        }
        let batch = Batch {
            labels: Labels::Indexes,
            ..Batch::new(stages, items, |_, _| {
                unreachable!("the world plays the bodies")
            })
        };
        Plan::of_batch("", batch)
    }

    fn add_client(&mut self, path: String, stages: StepSet, is_plain: bool) {
        let is_faulty = self.weather > Weather::Fair && self.one_in(3);
        let takes = [(); 5].map(|()| match self.rng.u8(0..6) {
            _ if self.weather == Weather::Fair => Some(self.rng.u64(0..10 * MILLISECOND)),
            0 if is_faulty => None,
            1 if is_faulty => Some(self.some_time()),
            _ => Some(0),
        });
        let client = Client {
            stages,
            is_plain,
            takes,
            gives_handle: !(is_faulty && self.one_in(4)),
            says_no: is_faulty && self.one_in(4),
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

    fn one_in(&mut self, odds: u8) -> bool {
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
        (self.weather == Weather::Wild && self.one_in(3)).then(|| self.any_time())
    }
}
