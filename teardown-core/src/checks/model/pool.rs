use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use shuttle::thread;

use super::sync::{advance, until_quiet};
use super::{Latch, check};
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::pool::{current_worker, pool};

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

#[test]
fn a_job_runs_while_a_step_waits_for_it() {
    check(|| {
        let done = Latch::default();
        let client = BoundedShutdown::new("client").shutdown(done.waiter());
        let caller = thread::spawn(move || client.start_teardown().close());
        pool().run(move || done.open());
        assert!(caller.join().unwrap().is_clean());
    });
}

#[test]
fn a_deadline_that_nobody_awaits_holds_beside_a_teardown_that_races_to_start_the_pool() {
    const TIMEOUT: Duration = Duration::from_secs(10);
    check(|| {
        let quick = BoundedShutdown::new("quick").shutdown(|| ());
        let caller = thread::spawn(move || quick.start_teardown().close());
        let (step, released) = (Latch::default(), Latch::default());
        let release = released.clone();
        let unwatched = BoundedShutdown::new("stuck")
            .shutdown(step.waiter())
            .release(move || release.open())
            .timeout(TIMEOUT)
            .start_teardown();
        advance(TIMEOUT);
        released.wait();
        step.open();
        assert!(unwatched.close().was_incomplete());
        // The clock may have moved past its deadline too.
        _ = caller.join().unwrap();
    });
}

/// An executor's waker may block, so it belongs on a worker while the OS gives threads.
struct OnWorker(Latch);

impl Wake for OnWorker {
    fn wake(self: Arc<Self>) {
        assert!(current_worker().is_some(), "woken outside a worker");
        self.0.open();
    }
}

#[test]
fn a_poll_as_the_pool_starts_does_not_call_its_waker() {
    check(|| {
        let (step, woken) = (Latch::default(), Latch::default());
        let waker = Waker::from(Arc::new(OnWorker(woken.clone())));
        let client = BoundedShutdown::new("client").shutdown(step.waiter());
        let mut teardown = client.start_teardown();
        let poll = Pin::new(&mut teardown).poll(&mut Context::from_waker(&waker));
        assert!(poll.is_pending());
        step.open();
        woken.wait();
    });
}

#[test]
fn a_wake_as_the_pool_starts_is_left_to_a_worker() {
    check(|| {
        let other = thread::spawn(run_a_job);
        let woken = Latch::default();
        pool().wake(Waker::from(Arc::new(OnWorker(woken.clone()))));
        woken.wait();
        other.join().unwrap();
    });
}
