use std::pin::pin;
use std::task::{Context, Waker};
use std::time::Duration;

use shuttle::future::block_on;
use shuttle::thread;

use super::sync::{advance, yield_now};
use super::{Latch, Tally, check};
use crate::api::BoundedShutdown;
use crate::engine::plan::Options;
use crate::reaper::{AcquireError, Reaper};

const TIMEOUT: Duration = Duration::from_secs(10);

fn spawn<R: Send + 'static>(
    reaper: &Reaper,
    body: impl FnOnce(&Reaper) -> R + Send + 'static,
) -> thread::JoinHandle<R> {
    let reaper = reaper.clone();
    thread::spawn(move || body(&reaper))
}

fn assert_at_rest(reaper: &Reaper, slots: usize) {
    assert!(reaper.await_idle(Duration::MAX));
    assert_eq!((reaper.available_slots(), reaper.waiting()), (slots, 0));
}

#[test]
fn racing_acquires_never_exceed_the_bound() {
    check(|| {
        let (reaper, opened, closed) = (Reaper::new(1), Tally::default(), Tally::default());
        let users = [false, true].map(|is_async| {
            let (opened, closed) = (opened.clone(), closed.clone());
            spawn(&reaper, move |reaper| {
                let slot = match is_async {
                    true => block_on(reaper.acquire_async()),
                    false => reaper.acquire(),
                };
                assert_eq!(opened.get(), closed.get(), "another client is not closed");
                opened.raiser()();
                let client = BoundedShutdown::new("client").shutdown(closed.raiser());
                slot.unwrap().close_eventually("client", client);
            })
        });
        users.into_iter().for_each(|user| user.join().unwrap());
        assert_at_rest(&reaper, 1);
        assert_eq!(closed.get(), 2);
    });
}

#[test]
fn a_waiter_cancelled_as_it_is_served_passes_the_slot_on() {
    check(|| {
        let reaper = Reaper::new(1);
        let slot = reaper.acquire().unwrap();
        let others = {
            let cancelled = pin!(reaper.acquire_async());
            assert!(
                cancelled
                    .poll(&mut Context::from_waker(Waker::noop()))
                    .is_pending()
            );
            [
                spawn(&reaper, |reaper| drop(reaper.acquire().unwrap())),
                thread::spawn(|| drop(slot)),
            ]
        };
        others.into_iter().for_each(|other| other.join().unwrap());
        assert_at_rest(&reaper, 1);
    });
}

#[test]
fn a_waiter_that_times_out_as_it_is_served_loses_no_slot() {
    check(|| {
        let reaper = Reaper::new(1);
        let slot = reaper.acquire().unwrap();
        let waiter = spawn(&reaper, |reaper| drop(reaper.acquire_timeout(TIMEOUT)));
        let clock = thread::spawn(|| advance(TIMEOUT));
        drop(slot);
        waiter.join().and(clock.join()).unwrap();
        assert_at_rest(&reaper, 1);
    });
}

#[test]
fn nobody_overtakes_a_waiter() {
    check(|| {
        let (reaper, served) = (Reaper::new(1), Tally::default());
        let (slot, serve) = (reaper.acquire().unwrap(), served.raiser());
        let first = spawn(&reaper, |reaper| reaper.acquire().map(|_slot| serve()));
        while reaper.waiting() == 0 {
            yield_now();
        }
        let holder = thread::spawn(|| drop(slot));
        let _slot = reaper.acquire().unwrap();
        assert_eq!(served.get(), 1);
        first.join().unwrap().unwrap();
        holder.join().unwrap();
    });
}

#[test]
fn a_close_that_ends_as_it_is_given_up_frees_its_slot_last_and_once() {
    check(|| {
        let (reaper, step, ended) = (Reaper::new(1), Latch::default(), Tally::default());
        let (wait, end, release) = (step.waiter(), ended.raiser(), ended.raiser());
        let client = BoundedShutdown::new("client")
            .shutdown(|| (wait(), end()).1)
            .release(|| (yield_now(), release()).1)
            .timeout(TIMEOUT);
        reaper.acquire().unwrap().close_eventually("client", client);
        let clock = thread::spawn(|| advance(TIMEOUT));
        let opener = thread::spawn(move || step.open());
        let slot = reaper.acquire().unwrap();
        assert_eq!(ended.get(), 2);
        drop(slot);
        clock.join().and(opener.join()).unwrap();
        assert_at_rest(&reaper, 1);
    });
}

#[test]
fn close_all_ends_a_racing_wait_and_waits_for_the_earlier_close() {
    check(|| {
        let (reaper, closed) = (Reaper::new(2), Tally::default());
        let client = || BoundedShutdown::new("client").shutdown(closed.raiser());
        let [earlier, listed] = [(); 2].map(|()| reaper.acquire().unwrap());
        let waiters = [(); 2].map(|()| spawn(&reaper, Reaper::acquire));
        earlier.close_eventually("earlier", client());

        let report = reaper.close_all([(listed, "listed", client())], Options::new());
        assert!(report.is_clean() && closed.get() == 2, "{report}");
        let results = waiters.map(|waiter| waiter.join().unwrap().err());
        // Only the earlier close's slot can have come back before the refusal.
        assert!(results.contains(&Some(AcquireError::Closed)));
        assert_at_rest(&reaper, 2);
    });
}
