use std::time::Duration;

use shuttle::thread;

use super::sync::{advance, until_quiet};
use super::{Latch, check};
use crate::pool::pool;

fn run_a_job() {
    let done = Latch::default();
    let job = done.clone();
    pool().run(move || job.open());
    done.wait();
}

#[test]
fn a_job_that_arrives_as_the_threads_exit_still_runs() {
    check(|| {
        run_a_job();
        until_quiet();
        let clock = thread::spawn(|| advance(Duration::from_secs(1)));
        run_a_job();
        clock.join().unwrap();
    });
}

#[test]
fn jobs_that_race_to_start_the_pool_all_run() {
    check(|| {
        let other = thread::spawn(run_a_job);
        run_a_job();
        other.join().unwrap();
    });
}
