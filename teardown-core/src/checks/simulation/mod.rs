//! Properties of the schedule, the crews and the report over random teardowns, with no threads and
//! on a simulated clock.

mod scenario;
mod world;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use scenario::{AMPLE, Client, MAX_DEPTH, Scenario, Weather};
use world::{History, World};

use crate::foundation::time::{MILLISECOND, Nanos};
use crate::foundation::unwind::catch;
use crate::report::{Entry, Report, Status};
use crate::step::kind::StepKind::{self, AwaitTermination, Drop, Handle, Release, Shutdown};

const SEEDS: u64 = 2_000;
const ALL: [StepKind; 5] = [Handle, Shutdown, AwaitTermination, Release, Drop];

struct Outcome {
    scenario: Scenario,
    report: Report,
    histories: BTreeMap<String, History>,
}

impl Outcome {
    fn clients(&self) -> impl Iterator<Item = (&str, &Client, &History)> {
        (self.scenario.clients.iter())
            .map(|(path, client)| (&**path, client, &self.histories[path]))
    }

    fn elapsed(&self) -> Nanos {
        self.report.elapsed().as_nanos() as Nanos
    }

    fn status(&self, path: &str) -> Status {
        (self.report.entry(path)).map_or(Status::Completed, Entry::status)
    }

    /// When it stopped being waited for, if its first failure was to be given up in mid-step.
    fn given_up_at(&self, path: &str) -> Option<Nanos> {
        let entry = self.report.entry(path)?;
        let failure = entry.failures().next()?;
        // A stuck `handle` has a detail, and no time of its own.
        let is_timed = failure.cause.status == Status::Abandoned && failure.cause.detail.is_empty();
        let began = entry.began_at(failure.step).filter(|_| is_timed)?;
        Some(began + failure.waited)
    }
}

fn check(weathers: &[Weather], property: fn(&Outcome)) {
    for &weather in weathers {
        for seed in 0..SEEDS {
            let checked = catch(|| {
                let (scenario, plan) = Scenario::generate(seed, weather);
                let (report, histories) = World::run(&scenario, plan);
                property(&Outcome {
                    scenario,
                    report,
                    histories,
                });
            });
            assert!(checked.is_ok(), "with seed {seed} in {weather:?} weather");
        }
    }
}

#[test]
fn the_report_is_never_past_the_bound() {
    check(&[Weather::Faulty, Weather::Wild], |run| {
        assert!(run.elapsed() <= run.scenario.deadline() + run.scenario.grace);
    });
}

#[test]
fn the_grace_is_used_only_for_releases_and_drops() {
    check(&[Weather::Faulty], |run| {
        if run
            .clients()
            .all(|(_, client, _)| client.is_instant(&[Handle, Release, Drop]))
        {
            assert!(run.elapsed() <= run.scenario.deadline() + MILLISECOND);
        }
    });
}

#[test]
fn with_no_faults_it_is_clean_in_order_and_over_with_the_last_drop() {
    check(&[Weather::Fair], |run| {
        assert!(run.report.is_clean());
        let dropped_at = |path: &str| run.histories[path].returned_at(Drop).unwrap();
        for (path, client, history) in run.clients() {
            let is_over = |earlier: &String| dropped_at(earlier) <= history.began[0].1;
            assert!(client.after.iter().all(is_over), "{path}");
        }
        let last = run.clients().map(|(path, ..)| dropped_at(path)).max();
        assert_eq!(run.elapsed(), last.unwrap_or(0));
    });
}

#[test]
fn nothing_starts_beside_an_earlier_step_that_was_not_given_up() {
    check(&[Weather::Faulty, Weather::Wild], |run| {
        for (path, client, history) in run.clients() {
            let began = history.began[0].1;
            for earlier in &client.after {
                let mut steps = (run.histories[earlier].began.iter())
                    .filter(|(stage, _)| matches!(stage, Shutdown | AwaitTermination));
                let has_returned = |&(stage, _): &(StepKind, _)| {
                    (run.histories[earlier].returned_at(stage)).is_some_and(|at| at <= began)
                };
                let was_given_up = match run.given_up_at(earlier) {
                    Some(at) => at <= began,
                    None => run.status(earlier) != Status::Completed,
                };
                assert!(
                    steps.all(has_returned) || was_given_up,
                    "{path} and {earlier}"
                );
            }
        }
    });
}

#[test]
fn reserves_leave_each_level_at_least_half_its_window() {
    check(&[Weather::Faulty], |run| {
        for (path, ..) in run.clients() {
            assert!(
                run.given_up_at(path)
                    .is_none_or(|at| at >= AMPLE >> MAX_DEPTH)
            );
        }
    });
}

#[test]
fn no_healthy_client_is_starved_by_the_others() {
    check(&[Weather::Faulty], |run| {
        for (path, client, _) in run.clients() {
            if client.stages.has_steps() && client.is_instant(&ALL) && !client.says_no {
                assert_eq!(run.status(path), Status::Completed, "{path}");
            }
        }
    });
}

#[test]
fn every_step_release_and_drop_runs_exactly_once() {
    check(&[Weather::Fair, Weather::Faulty, Weather::Wild], |run| {
        for (path, client, history) in run.clients() {
            let (stages, returns) = (client.stages, |stage| {
                client.takes[stage as usize].is_some()
            });
            let mut is_reached = true;
            for (stage, is_declared) in [
                (Handle, stages.handle),
                (Shutdown, stages.shutdown),
                (AwaitTermination, stages.wait),
            ] {
                let runs = is_reached && is_declared;
                assert_eq!(history.times_begun(stage), runs.into(), "{path} {stage:?}");
                is_reached &= !runs || returns(stage);
            }

            let has_handle = !stages.handle || (client.gives_handle && returns(Handle));
            let releases = stages.release && has_handle;
            assert_eq!(history.times_begun(Release), releases.into(), "{path}");
            // A release that never returns holds up the drop, unless it was sent aside.
            if !releases || returns(Release) {
                assert_eq!(history.times_begun(Drop), is_reached.into(), "{path}");
            }
            assert!(history.times_begun(Drop) <= 1, "{path}");
        }
    });
}

#[test]
fn the_report_tells_the_truth_and_the_counter_agrees() {
    check(&[Weather::Faulty, Weather::Wild], |run| {
        for (path, client, history) in run.clients().filter(|(_, client, _)| !client.is_plain) {
            let entry = run.report.entry(path).unwrap();
            if entry.status() == Status::Completed {
                assert!(
                    history
                        .returned_at(Drop)
                        .is_some_and(|at| at <= run.elapsed()),
                    "{path}"
                );
                assert!(!(client.stages.wait && client.says_no), "{path}");
            }
        }
        let stragglers = run.report.entries().filter(|entry| entry.was_incomplete());
        let counted = run.scenario.counter.load(Ordering::Relaxed);
        assert_eq!(counted, stragglers.count() as u64);
        assert_eq!(run.report.is_clean(), counted == 0);
        assert!(!run.report.was_interrupted() || run.scenario.interruption.is_some());
    });
}
