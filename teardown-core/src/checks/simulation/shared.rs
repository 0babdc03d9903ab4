//! Properties of random teardowns in which values are shared: diamonds, rings, and clones at several
//! turns, some of which are found only at their turn.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use super::for_each_seed;
use super::outcome::Outcome;
use super::scenario::{Conditions, Scenario, list_of};
use super::world::{LatePlans, World};
use crate::engine::plan::description::{Description, Kind, Labels, Maker};
use crate::engine::plan::{Member, Plan, SharedValue};
use crate::engine::record::Record;
use crate::foundation::time::{Nanos, SECOND};
use crate::report::{Segment, Status};
use crate::step::kind::{StepKind, StepSet};

/// Structs are numbered. The first is the outermost, and the next few are the shared values.
#[derive(Debug)]
struct Graph {
    structs: Vec<Vec<Field>>,
    values: usize,
}

#[derive(Debug)]
struct Field {
    /// No two fields have the same.
    name: String,
    content: Content,
    after: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
enum Content {
    Client,
    Struct(usize),
    Clone(usize),
    /// A struct that is found only at its turn.
    Late(usize),
}

impl Graph {
    fn generate(scenario: &mut Scenario) -> Self {
        let values = scenario.rng.usize(1..4);
        let mut graph = Self {
            structs: (0..=values).map(|_| Vec::new()).collect(),
            values,
        };
        (0..=values).for_each(|id| graph.fill(id, id + 1, 0, scenario));
        graph
    }

    /// Only a late struct can hold the values before `first_value`, since an `Arc` cannot be made to
    /// hold itself other than through a lock.
    fn fill(&mut self, id: usize, first_value: usize, depth: usize, scenario: &mut Scenario) {
        for position in 0..scenario.rng.usize(1..4) + usize::from(id == 0) {
            let (name, inner) = (format!("s{id}f{position}"), self.structs.len());
            let content = match scenario.rng.u8(0..10) {
                0..4 if first_value <= self.values => {
                    Content::Clone(scenario.rng.usize(first_value..=self.values))
                }
                4 | 5 if depth < 2 => Content::Struct(inner),
                6 if depth < 2 => Content::Late(inner),
                _ => Content::Client,
            };
            if let Content::Struct(_) | Content::Late(_) = content {
                let first_value = if let Content::Late(_) = content {
                    1
                } else {
                    first_value
                };
                self.structs.push(Vec::new());
                self.fill(inner, first_value, depth + 1, scenario);
            }
            if let Content::Client | Content::Late(_) = content {
                scenario.add_client(format!("#{name}"), steps(), 1, false);
            }
            let after = (0..position).filter(|_| scenario.one_in(2)).collect();
            self.structs[id].push(Field {
                name,
                content,
                after,
            });
        }
    }

    /// Every field that the teardown comes to, as its struct and position, and whether it is found late.
    fn reached(&self) -> BTreeMap<(usize, usize), bool> {
        let (mut reached, mut left) = (BTreeMap::new(), vec![(0, false)]);
        while let Some((id, is_late)) = left.pop() {
            for (position, field) in self.structs[id].iter().enumerate() {
                if reached
                    .get(&(id, position))
                    .is_none_or(|&was_late| was_late && !is_late)
                {
                    reached.insert((id, position), is_late);
                    match field.content {
                        Content::Client => {}
                        Content::Struct(inner) | Content::Clone(inner) => {
                            left.push((inner, is_late))
                        }
                        Content::Late(inner) => left.push((inner, true)),
                    }
                }
            }
        }
        reached
    }

    /// The clients in a field. Those of shared values are among them only if `through_clones`.
    fn clients_in(&self, field: &Field, through_clones: bool) -> Vec<String> {
        let (mut clients, mut seen, mut left) = (Vec::new(), BTreeSet::new(), vec![field]);
        while let Some(field) = left.pop() {
            match field.content {
                Content::Client => clients.push(format!("#{}", field.name)),
                Content::Clone(_) if !through_clones => {}
                Content::Struct(inner) | Content::Late(inner) | Content::Clone(inner) => {
                    left.extend(
                        self.structs[inner]
                            .iter()
                            .filter(|_| !seen.contains(&inner)),
                    );
                    seen.insert(inner);
                }
            }
        }
        clients
    }

    /// Whether any order is asked for that cannot be kept, found in the slowest and plainest way.
    fn has_cycle(&self) -> bool {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        enum Point {
            Start(usize, usize),
            End(usize, usize),
        }
        let mut arcs = Vec::new();
        for &(id, at) in self.reached().keys() {
            let field = &self.structs[id][at];
            arcs.push((Point::Start(id, at), Point::End(id, at)));
            arcs.extend(
                field
                    .after
                    .iter()
                    .map(|&it| (Point::End(id, it), Point::Start(id, at))),
            );
            if let Content::Struct(inner) | Content::Late(inner) | Content::Clone(inner) =
                field.content
            {
                for member in 0..self.structs[inner].len() {
                    arcs.push((Point::Start(id, at), Point::Start(inner, member)));
                    arcs.push((Point::End(inner, member), Point::End(id, at)));
                }
            }
        }
        loop {
            let (waiting, before) = (
                BTreeSet::from_iter(arcs.iter().map(|arc| arc.1)),
                arcs.len(),
            );
            arcs.retain(|arc| waiting.contains(&arc.0));
            if arcs.len() == before {
                return before > 0;
            }
        }
    }
}

fn steps() -> StepSet {
    StepSet::of(&[StepKind::Shutdown])
}

#[derive(Clone)]
struct Planner {
    graph: Arc<Graph>,
    records: Vec<Arc<Record>>,
    times_planned: Arc<Mutex<BTreeMap<usize, usize>>>,
}

struct CloneOf(usize, Planner);

impl SharedValue for CloneOf {
    fn plan(&self) -> Plan {
        *self
            .1
            .times_planned
            .lock()
            .unwrap()
            .entry(self.0)
            .or_default() += 1;
        self.1.plan(self.0)
    }
}

impl Planner {
    fn plan(&self, id: usize) -> Plan {
        let one = |kind| list_of(Description::new(kind, steps(), false), Labels::None, 1);
        let member = |field: &Field| {
            let plan = match field.content {
                Content::Client => one(Kind::Clients),
                Content::Late(_) => one(Kind::MakesPlan(Maker::Expression)),
                Content::Struct(inner) => self.plan(inner),
                Content::Clone(value) => Plan::of_clone(
                    Arc::clone(&self.records[value]),
                    CloneOf(value, self.clone()),
                ),
            };
            Member {
                after: field.after.clone().into(),
                ..Member::new(Some(Segment::Field(field.name.clone().into())), plan)
            }
        };
        Plan::of_fields("", self.graph.structs[id].iter().map(member).collect())
    }
}

fn check(all_conditions: &[Conditions], property: impl Fn(&Graph, &Outcome)) {
    for_each_seed(all_conditions, |seed, conditions| {
        let mut scenario = Scenario::new(seed, conditions);
        let planner = Planner {
            graph: Arc::new(Graph::generate(&mut scenario)),
            records: (0..4).map(|_| Record::new()).collect(),
            times_planned: Arc::default(),
        };
        let mut late_plans = LatePlans::new();
        for field in planner.graph.structs.iter().flatten() {
            if let Content::Late(inner) = field.content {
                late_plans.insert(format!("#{}", field.name), planner.plan(inner));
            }
        }
        let plan = scenario.with_budget(planner.plan(0));
        property(&planner.graph, &World::run(scenario, plan, late_plans));
        let times_planned = planner.times_planned.lock().unwrap();
        assert!(
            conditions != Conditions::Healthy || times_planned.values().all(|&times| times == 1)
        );
    });
}

fn began(run: &Outcome, client: &str) -> Nanos {
    run.histories[client].began[0].1
}

fn ended(run: &Outcome, client: &str) -> Nanos {
    run.histories[client].returned_at(StepKind::Drop).unwrap()
}

/// Whether all clients of each field began after all clients of the fields that it is ordered after.
fn is_in_order(graph: &Graph, run: &Outcome, looks_through_earlier_clones: bool) -> bool {
    graph.reached().keys().all(|&(id, at)| {
        let field = &graph.structs[id][at];
        let later = graph.clients_in(field, true);
        field.after.iter().all(|&earlier| {
            let earlier =
                graph.clients_in(&graph.structs[id][earlier], looks_through_earlier_clones);
            // A client that is also inside the later field is in a ring, and cannot come before itself.
            let mut earlier = earlier.iter().filter(|it| !later.contains(it));
            earlier.all(|earlier| later.iter().all(|it| ended(run, earlier) <= began(run, it)))
        })
    })
}

#[test]
fn each_client_runs_once_and_is_listed_once_and_nothing_waits_for_itself() {
    check(&[Conditions::Healthy], |graph, run| {
        assert!(run.closed_at < SECOND, "{}", run.report);
        for &(id, at) in graph.reached().keys() {
            let Field {
                name,
                content: Content::Client,
                ..
            } = &graph.structs[id][at]
            else {
                continue;
            };
            assert_eq!(
                run.histories[&format!("#{name}")].times_begun(StepKind::Shutdown),
                1
            );
            let listed = run
                .report
                .entries()
                .filter(|it| it.path().raw().ends_with(name));
            assert_eq!(
                Vec::from_iter(listed.map(|it| it.status())),
                [Status::Completed]
            );
        }
    });
}

#[test]
fn a_clean_report_means_that_every_clones_after_held() {
    check(&[Conditions::Healthy], |graph, run| {
        assert!(
            !run.report.is_clean() || is_in_order(graph, run, false),
            "{graph:?}\n{}",
            run.report
        );
    });
}

#[test]
fn without_a_cycle_it_also_means_that_what_is_after_a_clone_came_after_its_value() {
    check(&[Conditions::Healthy], |graph, run| {
        if run.report.is_clean() && !graph.has_cycle() {
            assert!(is_in_order(graph, run, true), "{}", run.report);
        }
    });
}

#[test]
fn only_a_clone_that_is_found_late_can_fail_and_some_do() {
    let (failed, cycles) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
    check(&[Conditions::Healthy], |graph, run| {
        let late = graph.reached().into_iter().filter(|(_, is_late)| *is_late);
        let late = Vec::from_iter(late.map(|((id, at), _)| &graph.structs[id][at].name));
        for entry in run.report.entries().filter(|it| it.error().is_some()) {
            assert!(
                late.iter().any(|name| entry.path().raw().ends_with(*name)),
                "{}",
                run.report
            );
            assert_eq!(entry.status(), Status::Failed);
        }
        failed.set(failed.get() + usize::from(!run.report.is_clean()));
        cycles.set(cycles.get() + usize::from(graph.has_cycle()));
    });
    assert!(
        failed.get() > 20 && cycles.get() > 100,
        "{failed:?} {cycles:?}"
    );
}

#[test]
fn an_entry_is_found_under_every_path_to_it() {
    check(&[Conditions::Healthy], |graph, run| {
        let mut left = vec![(0, String::new(), 0)];
        while let Some((id, prefix, depth)) = left.pop() {
            for Field { name, content, .. } in graph.structs[id].iter().filter(|_| depth < 6) {
                let path = format!("{prefix}{name}");
                match *content {
                    Content::Client => assert!(
                        run.report
                            .entry(&path)
                            .unwrap()
                            .path()
                            .raw()
                            .ends_with(name)
                    ),
                    Content::Struct(inner) | Content::Late(inner) | Content::Clone(inner) => {
                        left.push((inner, path + ".", depth + 1));
                    }
                }
            }
        }
    });
}

#[test]
fn whatever_the_clients_do_close_is_in_time_no_step_runs_twice_and_the_report_is_true() {
    check(
        &[Conditions::Faulty, Conditions::Arbitrary],
        |graph, run| {
            assert!(run.closed_at <= run.scenario.deadline() + run.scenario.grace);
            assert!(
                run.histories
                    .values()
                    .all(|it| it.times_begun(StepKind::Shutdown) == 1)
            );
            assert_eq!(
                run.report.is_clean(),
                run.report.entries().all(|it| it.error().is_none())
            );
            if run.report.is_clean() {
                let all = graph.structs[0]
                    .iter()
                    .flat_map(|field| graph.clients_in(field, true));
                all.for_each(|client| assert!(ended(run, &client) <= run.elapsed()));
            }
        },
    );
}
