//! What `Tasks` and `Queue` synchronise by themselves. A thread stands for each tokio task.

use std::future::{pending, ready};
use std::panic::Location;
use std::sync::Arc;

use shuttle::future::{block_on, yield_now};
use shuttle::thread::{self, JoinHandle};

use super::{Tally, check};
use crate::worker::backlog::Backlog;
use crate::worker::task_set::TaskSet;

/// Spawns into the set from a new thread, which runs the task too. It says whether it was admitted.
fn spawn(set: &Arc<TaskSet>, work: impl Future<Output = ()> + Send + 'static) -> JoinHandle<bool> {
    let set = Arc::clone(set);
    thread::spawn(move || {
        let task = set.admit(String::new(), Location::caller(), || work);
        task.map(block_on).is_ok()
    })
}

fn total(threads: impl IntoIterator<Item = JoinHandle<impl Into<usize>>>) -> usize {
    let results = threads.into_iter().map(|thread| thread.join().unwrap());
    results.map(Into::into).sum()
}

#[test]
fn a_task_that_races_the_drain_is_refused_or_waited_for() {
    check(|| {
        let (set, done) = (TaskSet::new(), Tally::default());
        let spawners = [(); 3].map(|()| {
            let finish = done.raiser();
            spawn(&set, async {
                yield_now().await;
                finish();
            })
        });
        set.live.drain();
        block_on(set.live.emptied());
        let done_by_then = done.get();
        assert_eq!(total(spawners), done_by_then);
        assert_eq!(set.live.cut_short(), 0);
    });
}

#[test]
fn a_task_that_races_the_abort_is_refused_or_dropped_and_counted() {
    check(|| {
        let set = TaskSet::new();
        let stuck = [(); 2].map(|()| spawn(&set, pending()));
        let quick = spawn(&set, ready(()));
        let description = set.live.abort().unwrap_or("0 ".to_owned());
        block_on(set.live.emptied());
        let cut_short = set.live.cut_short();
        let (stuck, quick) = (total(stuck), total([quick]));
        let named: usize = description.split(' ').next().unwrap().parse().unwrap();
        assert!(stuck <= cut_short && cut_short <= named && named <= stuck + quick);
    });
}

/// It says how many jobs were accepted.
fn sender(backlog: &Arc<Backlog<()>>) -> JoinHandle<usize> {
    let backlog = Arc::clone(backlog);
    thread::spawn(move || {
        let accepted = [block_on(backlog.push(())), backlog.try_push(())];
        accepted.iter().flatten().count()
    })
}

/// It says how many jobs it did, which is at most `most`.
fn worker(backlog: &Arc<Backlog<()>>, most: usize) -> JoinHandle<usize> {
    let backlog = Arc::clone(backlog);
    thread::spawn(move || {
        let jobs = std::iter::from_fn(|| block_on(backlog.pop())).take(most);
        jobs.inspect(|()| backlog.mark_done(1)).count()
    })
}

#[test]
fn a_job_that_races_the_close_is_given_back_or_done() {
    check(|| {
        let backlog = Arc::new(Backlog::new(1));
        let senders = [(); 2].map(|()| sender(&backlog));
        let workers = [(); 2].map(|()| worker(&backlog, usize::MAX));
        backlog.close();
        assert_eq!(total(workers), total(senders));
        assert_eq!(backlog.not_done(), 0);
    });
}

#[test]
fn a_job_that_races_the_give_up_is_given_back_done_or_counted() {
    check(|| {
        let backlog = Arc::new(Backlog::new(2));
        let senders = [(); 2].map(|()| sender(&backlog));
        let worker = worker(&backlog, usize::MAX);
        backlog.discard();
        let counted = backlog.not_done();
        let lost = total(senders) - total([worker]);
        assert!(lost == backlog.not_done() && (lost..=lost + 1).contains(&counted));
    });
}

#[test]
fn no_worker_sleeps_while_a_job_waits() {
    check(|| {
        let backlog = Arc::new(Backlog::new(2));
        // Each is busy for good with its first job, so a lost wake-up is a deadlock.
        let workers = [(); 3].map(|()| worker(&backlog, 1));
        (0..3).for_each(|_| assert!(block_on(backlog.push(())).is_ok()));
        assert_eq!(total(workers), 3);
    });
}
