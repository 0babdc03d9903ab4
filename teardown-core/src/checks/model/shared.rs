use std::time::Duration;

use shuttle::thread;

use super::sync::{advance, wind_down};
use super::{Tally, check};
use crate::api::{BoundedShutdown, SharedTeardown};
use crate::engine::plan::Options;
use crate::report::Status;

const TIMEOUT: Duration = Duration::from_secs(10);

fn client(steps: &Tally) -> SharedTeardown<BoundedShutdown> {
    let client = BoundedShutdown::new("client").shutdown(steps.raiser());
    SharedTeardown::with_options(client, Options::new().timeout(TIMEOUT))
}

#[test]
fn racing_starts_run_the_steps_once_and_share_a_report() {
    check(|| {
        let steps = Tally::default();
        let shared = client(&steps);
        let other = shared.clone();
        let other = thread::spawn(move || other.start().close());
        let (mine, theirs) = (shared.start().close(), other.join().unwrap());
        assert!(mine.is_clean());
        assert!(std::ptr::eq(
            mine.entries().next().unwrap(),
            theirs.entries().next().unwrap()
        ));
        assert_eq!(steps.get(), 1);
    });
}

#[test]
fn no_step_runs_beside_a_loan_that_races_with_the_start() {
    check(|| {
        let steps = Tally::default();
        let shared = client(&steps);
        let (borrower, seen) = (shared.clone(), steps.clone());
        let borrower = thread::spawn(move || {
            if let Some(loan) = borrower.get() {
                let second = loan.clone();
                drop(loan);
                thread::yield_now();
                assert_eq!(seen.get(), 0);
                drop(second);
            }
        });
        assert!(shared.start().close().is_clean());
        assert_eq!(steps.get(), 1);
        borrower.join().unwrap();
    });
}

#[test]
fn a_loan_that_comes_back_at_the_deadline_loses_no_step() {
    check(|| {
        let steps = Tally::default();
        let shared = client(&steps);
        let loan = shared.get();
        let teardown = shared.start();
        let clock = thread::spawn(|| advance(TIMEOUT));
        drop(loan);
        let report = teardown.close();
        let statuses: Vec<_> = report.entries().map(|entry| entry.status()).collect();
        assert_eq!(report.was_incomplete(), statuses != [Status::Completed]);
        clock.join().unwrap();
        wind_down();
        assert_eq!(steps.get(), 1);
    });
}

#[test]
fn the_last_of_two_racing_drops_starts_it() {
    check(|| {
        let steps = Tally::default();
        let shared = client(&steps);
        let other = shared.clone();
        let other = thread::spawn(move || drop(other));
        drop(shared);
        other.join().unwrap();
        wind_down();
        assert_eq!(steps.get(), 1);
    });
}
