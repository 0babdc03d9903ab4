//! Properties of the schedule, the job queues and the report over random teardowns, with no threads and
//! on a simulated clock.

mod outcome;
mod scenario;
mod shared;
mod world;

use std::sync::atomic::Ordering;

use outcome::{Logged, Outcome};
use scenario::{AMPLE, Client, Conditions, Scenario};
use world::{LatePlans, World};

use crate::foundation::time::{MILLISECOND, Nanos, SECOND};
use crate::foundation::unwind::catch;
use crate::report::{Entry, Status, Step};
use crate::step::kind::StepKind::{self, AwaitTermination, Drop, Handle, Release, Shutdown};

const SEEDS: u64 = 1_000;
const ALL: [StepKind; 5] = [Handle, Shutdown, AwaitTermination, Release, Drop];

fn check(all_conditions: &[Conditions], property: fn(&Outcome)) {
    for_each_seed(all_conditions, |seed, conditions| {
        let (scenario, plan) = Scenario::generate(seed, conditions);
        property(&World::run(scenario, plan, LatePlans::new()));
    });
}

fn for_each_seed(all_conditions: &[Conditions], check: impl Fn(u64, Conditions)) {
    let first = super::seed() * SEEDS;
    for &conditions in all_conditions {
        for seed in first..first + SEEDS {
            let checked = catch(|| check(seed, conditions));
            assert!(
                checked.is_ok(),
                "in teardown {seed} in {conditions:?} conditions"
            );
        }
    }
}

#[test]
fn close_is_never_past_the_bound_whatever_the_clients_and_the_log_do() {
    check(&[Conditions::Faulty, Conditions::Arbitrary], |run| {
        assert!(run.elapsed() <= run.closed_at);
        assert!(run.closed_at <= run.scenario.deadline() + run.scenario.grace);
    });
}

#[test]
fn the_grace_is_used_only_for_releases_and_drops() {
    check(&[Conditions::Faulty], |run| {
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
    check(&[Conditions::Healthy], |run| {
        assert!(run.report.is_clean());
        let dropped_at = |path: &str| run.histories[path].returned_at(Drop).unwrap();
        for (path, client, history) in run.clients() {
            let is_over = |earlier: &String| dropped_at(earlier) <= history.began[0].1;
            assert!(client.after.iter().all(is_over), "{path}");
        }
        let last = run.clients().map(|(path, ..)| dropped_at(path)).max();
        // A struct with a delay and no client still has its delay.
        assert!(run.elapsed() >= last.unwrap_or(0));
        assert!(run.elapsed() == last.unwrap_or(0) || run.scenario.has_idle_delay);
        assert!(run.closed_at <= run.elapsed() + 5 * MILLISECOND);
    });
}

#[test]
fn nothing_starts_beside_an_earlier_step_that_was_not_given_up() {
    check(&[Conditions::Faulty, Conditions::Arbitrary], |run| {
        for (path, client, history) in run.clients() {
            let began = history.began[0].1;
            for earlier in &client.after {
                let mut steps = (run.histories[earlier].began.iter())
                    .filter(|(step, _)| matches!(step, Shutdown | AwaitTermination));
                let has_returned = |&(step, _): &(StepKind, _)| {
                    (run.histories[earlier].returned_at(step)).is_some_and(|at| at <= began)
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
fn reserves_leave_each_field_at_least_half_of_its_structs_window() {
    check(&[Conditions::Faulty], |run| {
        for (path, client, _) in run.clients() {
            let least = AMPLE >> client.depth;
            assert!(run.given_up_at(path).is_none_or(|at| at >= least), "{path}");
        }
    });
}

#[test]
fn a_field_is_given_up_early_by_the_largest_sum_of_reserves_behind_it() {
    fn behind(run: &Outcome, name: &str) -> Nanos {
        let later =
            (run.scenario.outermost.iter()).filter(|(_, it)| it.after.iter().any(|it| it == name));
        later
            .map(|(name, it)| it.reserve + behind(run, name))
            .max()
            .unwrap_or(0)
    }

    check(&[Conditions::Faulty], |run| {
        let longest = run
            .scenario
            .outermost
            .keys()
            .map(|name| behind(run, name))
            .max();
        let cut = 1_f64.min(AMPLE as f64 / 2.0 / longest.unwrap_or(0).max(1) as f64);
        for (path, ..) in run.clients().filter(|(_, client, _)| client.depth == 1) {
            let step = run.report.entry(path).and_then(Entry::step);
            let (Some(at), Some(Step::Shutdown | Step::AwaitTermination)) =
                (run.given_up_at(path), step)
            else {
                continue;
            };
            let name = path.split('[').next().unwrap();
            let expected = AMPLE - (behind(run, name) as f64 * cut) as Nanos;
            assert!(
                at.abs_diff(expected) <= 1,
                "{path}: {at}, and not {expected}"
            );
        }
    });
}

#[test]
fn a_delay_runs_from_the_fields_turn() {
    check(&[Conditions::Healthy], |run| {
        for (path, client, history) in run.clients() {
            assert!(history.began[0].1 >= client.delay, "{path}");
            let name = path.split(['[', '.']).next().unwrap();
            for earlier in client
                .after
                .iter()
                .filter(|earlier| !earlier.starts_with(name))
            {
                let turn = run.histories[earlier].returned_at(Drop).unwrap();
                assert!(history.began[0].1 >= turn + client.delay, "{path}");
            }
        }
    });
}

#[test]
fn a_delay_leaves_the_steps_half_of_their_time_and_ends_at_an_interruption() {
    check(&[Conditions::Arbitrary], |run| {
        let Scenario {
            timeout,
            worker_delay,
            ..
        } = run.scenario;
        let starts_at_once = |client: &Client| client.depth == 1 && client.steps.has_steps();
        for (path, _, history) in run
            .clients()
            .filter(|(_, client, _)| starts_at_once(client))
        {
            let name = path.split('[').next().unwrap();
            if run.scenario.outermost[name].after.is_empty() && worker_delay < MILLISECOND {
                let latest = (timeout / 2).min(run.scenario.deadline());
                // It may also wait for the log, and for workers.
                assert!(
                    history.began[0].1 <= latest + SECOND + 50 * MILLISECOND,
                    "{path}"
                );
            }
        }
    });
}

#[test]
fn a_wait_that_takes_exactly_what_remains_is_not_given_up() {
    check(&[Conditions::Faulty], |run| {
        for (path, _, history) in run.clients().filter(|(_, client, _)| client.uses_remaining) {
            let entry = run.report.entry(path).unwrap();
            if entry.began(Step::AwaitTermination).is_some() {
                let ended = entry
                    .ended(Step::AwaitTermination)
                    .map(|at| at.as_nanos() as Nanos);
                assert_eq!(ended, history.returned_at(AwaitTermination), "{path}");
            }
        }
    });
}

#[test]
fn a_healthy_log_has_every_entry_once_and_then_the_end_before_close_returns() {
    check(&[Conditions::Healthy, Conditions::Faulty], |run| {
        let in_time = run.log.iter().filter(|(_, at)| *at <= run.closed_at);
        let events: Vec<_> = in_time
            .map(|(event, _)| event)
            .filter(|it| !matches!(it, Logged::Warning(_)))
            .collect();
        let [Logged::Started, entries @ .., Logged::Finished] = &events[..] else {
            panic!("{events:?}");
        };
        let in_report = run
            .report
            .entries()
            .map(|it| Logged::Entry(it.path().raw(), it.status()));
        assert_eq!(entries.len(), in_report.clone().count());
        assert!(in_report.into_iter().all(|entry| entries.contains(&&entry)));
    });
}

#[test]
fn steps_begin_only_once_a_healthy_log_has_the_warnings_about_earlier_fields() {
    check(&[Conditions::Faulty], |run| {
        for (path, client, history) in run
            .clients()
            .filter(|(_, client, _)| client.steps.has_steps())
        {
            for earlier in &client.after {
                let began = history.began[0].1;
                // A later warning, about its release, may come after the wait for that has run out.
                if run.given_up_at(earlier).is_some_and(|at| at < began) {
                    let warned = run
                        .log
                        .iter()
                        .find(|(it, _)| *it == Logged::Warning(earlier.clone()));
                    assert!(warned.unwrap().1 <= began, "{path} and {earlier}");
                }
            }
        }
    });
}

#[test]
fn no_healthy_client_is_starved_by_the_others() {
    check(&[Conditions::Faulty], |run| {
        for (path, client, _) in run.clients() {
            if client.steps.has_steps() && client.is_instant(&ALL) && !client.says_no {
                assert_eq!(run.status(path), Status::Completed, "{path}");
            }
        }
    });
}

#[test]
fn every_step_release_and_drop_runs_exactly_once() {
    check(
        &[
            Conditions::Healthy,
            Conditions::Faulty,
            Conditions::Arbitrary,
        ],
        |run| {
            for (path, client, history) in run.clients() {
                let (steps, returns) = (client.steps, |step| {
                    client.takes[step as usize].is_some()
                        || (step == AwaitTermination && client.uses_remaining)
                });
                let mut is_reached = true;
                for (step, is_declared) in [
                    (Handle, steps.handle),
                    (Shutdown, steps.shutdown),
                    (AwaitTermination, steps.wait),
                ] {
                    let runs = is_reached && is_declared;
                    assert_eq!(
                        history.times_begun(step),
                        usize::from(runs),
                        "{path} {step:?}"
                    );
                    is_reached &= !runs || returns(step);
                }

                let has_handle = !steps.handle || (client.gives_handle && returns(Handle));
                let releases = steps.release && has_handle;
                assert_eq!(
                    history.times_begun(Release),
                    usize::from(releases),
                    "{path}"
                );
                // A release that never returns holds up the drop, unless it was sent aside.
                if !releases || returns(Release) {
                    assert_eq!(history.times_begun(Drop), usize::from(is_reached), "{path}");
                }
                assert!(history.times_begun(Drop) <= 1, "{path}");
            }
        },
    );
}

#[test]
fn the_report_tells_the_truth_and_the_counter_agrees() {
    check(&[Conditions::Faulty, Conditions::Arbitrary], |run| {
        for (path, client, history) in run
            .clients()
            .filter(|(_, client, _)| !client.is_unannotated)
        {
            let entry = run.report.entry(path).unwrap();
            if entry.status() == Status::Completed {
                assert!(
                    history
                        .returned_at(Drop)
                        .is_some_and(|at| at <= run.elapsed()),
                    "{path}"
                );
                assert!(!(client.steps.wait && client.says_no), "{path}");
            }
        }
        let stragglers = run.report.entries().filter(|entry| entry.was_incomplete());
        let counted = run.scenario.counter.load(Ordering::Relaxed);
        assert_eq!(counted, stragglers.count() as u64);
        assert_eq!(run.report.is_clean(), counted == 0);
        assert!(!run.report.was_interrupted() || run.scenario.interruption.is_some());
    });
}
