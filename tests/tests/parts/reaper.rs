use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, mpsc};
use std::thread;
use std::time::Duration;

use futures_lite::future::{block_on, poll_once};
use teardown_core::reaper::{AcquireError, Reaper};
use teardown_core::testing::{Behavior, CallLog};
use teardown_core::{
    BoundedShutdown, BoundedTeardown, ErrorKind, Options, Plan, SharedTeardown, Status, Step,
    StepValue,
};

use crate::waiting::{LONG, Polled, SHORT, assert_ran_out, close_within, hold, only_entry, until};

fn closing<V: StepValue + 'static>(
    shutdown: impl FnOnce() -> V + Send + 'static,
) -> BoundedShutdown {
    BoundedShutdown::new("client").shutdown(shutdown)
}

fn failing(kind: io::ErrorKind) -> BoundedShutdown {
    closing(move || Err::<(), _>(io::Error::from(kind)))
}

fn panicking() -> BoundedShutdown {
    closing(|| -> () { panic!("close failed") })
}

/// A reaper, and the kind and path of what reaches its `on_fatal`.
fn watched(max: usize) -> (Reaper, mpsc::Receiver<(ErrorKind, String)>) {
    let (told, fatal) = mpsc::channel();
    let reaper = Reaper::new(max).on_fatal(move |error| {
        told.send((error.kind(), error.path().to_string())).unwrap();
        panic!("the handler's own panic");
    });
    (reaper, fatal)
}

#[test]
fn a_dropped_slot_is_returned_unused() {
    let reaper = Reaper::new(1);
    let slot = reaper.acquire().unwrap();
    assert_eq!(reaper.try_acquire().unwrap_err(), AcquireError::Full);
    assert!(
        reaper.await_idle(Duration::ZERO),
        "an open slot is not a close"
    );
    drop(slot);
    assert_eq!(reaper.available_slots(), 1);
}

#[test]
fn a_reaper_of_size_zero_says_so_instead_of_hanging() {
    let reaper = Reaper::new(0);
    let attempts = [
        reaper.acquire(),
        reaper.try_acquire(),
        reaper.acquire_timeout(Duration::MAX),
        block_on(reaper.acquire_async()),
    ];
    assert_eq!(
        attempts.map(Result::unwrap_err),
        [AcquireError::ZeroCapacity; 4]
    );
}

#[test]
fn the_largest_size_and_timeouts_do_not_overflow() {
    let reaper = Reaper::new(usize::MAX);
    reaper
        .acquire_timeout(Duration::MAX)
        .unwrap()
        .close_eventually("a", closing(|| ()));
    assert!(reaper.await_idle(Duration::MAX));
    assert_eq!(reaper.available_slots(), usize::MAX);
}

#[test]
fn slots_go_out_in_turn_to_every_kind_of_waiter() {
    let (reaper, (served, order)) = (Reaper::new(1), mpsc::channel());
    let first = reaper.acquire().unwrap();
    thread::scope(|scope| {
        for turn in 0..9 {
            let (reaper, served) = (&reaper, served.clone());
            scope.spawn(move || {
                let _slot = match turn % 3 {
                    0 => reaper.acquire(),
                    1 => reaper.acquire_timeout(LONG),
                    _ => block_on(reaper.acquire_async()),
                };
                served.send(turn).unwrap();
            });
            until(|| reaper.waiting() == turn + 1);
        }
        drop(first);
    });
    assert!(order.try_iter().eq(0..9));
}

#[test]
fn nobody_overtakes_a_waiter_that_has_yet_to_wake() {
    let reaper = Reaper::new(1);
    let slot = reaper.acquire().unwrap();
    let waiter = Polled::pending(reaper.acquire_async());
    drop(slot);
    assert_eq!(reaper.try_acquire().unwrap_err(), AcquireError::Full);
    assert!(waiter.output().is_ok());
}

#[test]
fn a_cancelled_waiter_passes_on_its_turn_and_its_slot() {
    let reaper = Reaper::new(1);
    let slot = reaper.acquire().unwrap();
    let [in_line, served, last] = [(); 3].map(|()| Polled::pending(reaper.acquire_async()));
    drop((in_line, slot));
    assert!(served.is_woken() && !last.is_woken());
    drop(served);
    drop(last.output().unwrap());
    assert_eq!((reaper.available_slots(), reaper.waiting()), (1, 0));
}

#[test]
fn a_timeout_leaves_the_line() {
    let reaper = Reaper::new(1);
    let slot = reaper.acquire_timeout(Duration::ZERO).unwrap();
    for timeout in [Duration::ZERO, Duration::from_millis(10)] {
        assert_eq!(
            reaper.acquire_timeout(timeout).unwrap_err(),
            AcquireError::TimedOut
        );
    }
    drop(slot);
    assert_eq!((reaper.available_slots(), reaper.waiting()), (1, 0));
}

#[test]
fn a_slot_is_held_until_each_part_of_the_close_has_ended() {
    for step in [
        Step::Shutdown,
        Step::AwaitTermination,
        Step::Release,
        Step::Drop,
    ] {
        let (reaper, log) = (Reaper::new(1), CallLog::new());
        reaper
            .acquire()
            .unwrap()
            .close_eventually("a", log.client("a").on(step, Behavior::Stick));
        log.wait_for("a", step);
        assert!(!reaper.await_idle(Duration::from_millis(20)), "{step:?}");
        assert_eq!(reaper.available_slots(), 0);
        log.let_go("a");
        assert!(reaper.await_idle(LONG));
        assert_eq!((reaper.available_slots(), log.steps("a").len()), (1, 4));
    }
}

#[test]
fn a_give_up_frees_no_slot_and_a_late_panic_is_still_fatal() {
    let ((reaper, fatal), (let_go, held), (released, gave_up)) =
        (watched(1), hold(), mpsc::channel());
    let client = closing(move || -> () {
        held();
        panic!("late");
    });
    let client = client
        .release(move || released.send(()))
        .timeout(Duration::from_millis(10));
    reaper.acquire().unwrap().close_eventually("stuck", client);
    gave_up
        .recv_timeout(Duration::from_secs(20))
        .expect("the client's own timeout applies");
    assert_eq!(
        reaper.acquire_timeout(SHORT).unwrap_err(),
        AcquireError::TimedOut
    );

    drop(let_go);
    assert!(reaper.acquire_timeout(LONG).is_ok());
    assert_eq!(
        fatal.try_iter().collect::<Vec<_>>(),
        [(ErrorKind::Panicked, "stuck".into())]
    );
}

#[test]
fn only_panics_and_fatal_errors_reach_the_handler() {
    let (reaper, fatal) = watched(1);
    let clients = [
        ("fails", failing(io::ErrorKind::BrokenPipe)),
        ("panics", panicking()),
        ("alive", closing(|| ()).await_termination(|_| false)),
        ("memory", failing(io::ErrorKind::OutOfMemory)),
    ];
    for (name, client) in clients {
        reaper.acquire().unwrap().close_eventually(name, client);
    }
    assert!(reaper.await_idle(LONG));
    let expected = [
        (ErrorKind::Panicked, "panics".into()),
        (ErrorKind::Fatal, "memory".into()),
    ];
    assert_eq!(fatal.try_iter().collect::<Vec<_>>(), expected);
}

#[test]
fn the_clients_name_begins_the_paths_of_its_parts() {
    let (reaper, fatal) = watched(1);
    reaper
        .acquire()
        .unwrap()
        .close_eventually("tenant", vec![closing(|| ()), panicking()]);
    assert_eq!(
        fatal.recv_timeout(LONG),
        Ok((ErrorKind::Panicked, "tenant[1]".into()))
    );
}

#[test]
fn a_panic_while_planning_is_fatal_and_spares_the_caller() {
    struct Unplannable;
    impl BoundedTeardown for Unplannable {
        fn into_plan(self) -> Plan {
            panic!("no plan")
        }
    }

    let (reaper, fatal) = watched(1);
    reaper
        .acquire()
        .unwrap()
        .close_eventually("broken", Unplannable);
    assert_eq!(
        fatal.recv_timeout(LONG),
        Ok((ErrorKind::Panicked, "broken".into()))
    );
    let open = [(reaper.acquire().unwrap(), "broken", Unplannable)];
    let report = reaper.close_all(open, Options::new());
    assert_eq!(
        (only_entry(&report).status(), reaper.available_slots()),
        (Status::Panicked, 1)
    );
}

#[test]
fn a_client_keeps_a_timeout_longer_than_the_default() {
    let (reaper, (tell, told)) = (Reaper::new(1), mpsc::channel());
    let client = closing(|| ()).await_termination(move |remaining| tell.send(remaining));
    reaper
        .acquire()
        .unwrap()
        .close_eventually("patient", client.timeout(LONG * 60));
    assert!(told.recv_timeout(LONG).unwrap() > LONG * 50);
}

#[test]
fn a_shared_client_keeps_its_slot_until_a_late_loan_is_back() {
    let (reaper, log) = (Reaper::new(1), CallLog::new());
    let options = Options::new().timeout(Duration::ZERO);
    let shared = SharedTeardown::with_options(log.client("db"), options);
    let loan = shared.get();
    reaper.acquire().unwrap().close_eventually("db", shared);
    assert!(!reaper.await_idle(SHORT));
    drop(loan);
    assert!(reaper.await_idle(LONG));
    log.assert_called_once("db", Step::Drop);
}

#[test]
fn a_value_with_nothing_to_close_frees_its_slot() {
    let reaper = Reaper::new(2);
    reaper
        .acquire()
        .unwrap()
        .close_eventually("none", None::<BoundedShutdown>);
    reaper
        .acquire()
        .unwrap()
        .close_eventually("empty", Vec::<BoundedShutdown>::new());
    assert!(reaper.await_idle(LONG));
    assert_eq!(reaper.available_slots(), 2);
}

#[test]
fn open_and_closing_clients_never_exceed_the_bound() {
    struct Open(Arc<AtomicUsize>);
    impl Drop for Open {
        fn drop(&mut self) {
            self.0.fetch_sub(1, SeqCst);
        }
    }

    let (reaper, open) = (Reaper::new(3), Arc::new(AtomicUsize::new(0)));
    let churn = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..200 {
            let slot = match random.u8(..4) {
                0 => block_on(poll_once(reaper.acquire_async())).and_then(Result::ok),
                1 => reaper.acquire_timeout(Duration::from_micros(100)).ok(),
                _ => Some(reaper.acquire_timeout(LONG).unwrap()),
            };
            let Some(slot) = slot else { continue };
            assert!(open.fetch_add(1, SeqCst) < 3);
            let (connection, fault) = (Open(Arc::clone(&open)), random.u8(..4));
            let client = closing(move || {
                let _connection = connection;
                match fault {
                    0 => std::panic::resume_unwind(Box::new("quietly")),
                    1 => thread::sleep(Duration::from_millis(3)),
                    _ => {}
                }
            });
            slot.close_eventually("client", client.timeout(Duration::from_millis(1)));
        }
    };
    thread::scope(|scope| (0..6).for_each(|seed| _ = scope.spawn(move || churn(seed))));
    assert!(reaper.await_idle(LONG));
    assert_eq!((open.load(SeqCst), reaper.available_slots()), (0, 3));
}

#[test]
fn close_all_starts_every_close_before_waiting_for_any() {
    let (reaper, barrier) = (Reaper::new(8), Arc::new(Barrier::new(8)));
    let open: Vec<_> = (0..8)
        .map(|n| {
            let barrier = Arc::clone(&barrier);
            (
                reaper.acquire().unwrap(),
                format!("c{n}"),
                closing(move || _ = barrier.wait()),
            )
        })
        .collect();
    let report = reaper.close_all(open, Options::new());
    assert!(
        report.is_clean() && report.entry("c7").is_some(),
        "{report}"
    );
    assert_eq!((report.entries().count(), reaper.available_slots()), (8, 8));
}

#[test]
fn close_all_ranks_its_failures_and_keeps_them_all() {
    let (reaper, fatal) = watched(4);
    let open = [
        ("alive", closing(|| ()).await_termination(|_| false)),
        ("fails", failing(io::ErrorKind::BrokenPipe)),
        ("panics", panicking()),
        ("memory", failing(io::ErrorKind::OutOfMemory)),
    ]
    .map(|(name, client)| (reaper.acquire().unwrap(), name, client));
    let error = reaper
        .close_all(open, Options::new())
        .into_result()
        .unwrap_err();
    assert_eq!(
        (error.kind(), error.path().to_string()),
        (ErrorKind::Fatal, "memory".into())
    );
    assert_eq!(error.suppressed().len(), 3);
    assert!(fatal.try_recv().is_err());
}

#[test]
fn close_all_fails_acquires_but_a_held_slot_still_works() {
    let (reaper, log) = (Reaper::new(2), CallLog::new());
    let [listed, kept] = [(); 2].map(|()| reaper.acquire().unwrap());
    thread::scope(|scope| {
        let blocked = scope.spawn(|| reaper.acquire());
        let waiter = Polled::pending(reaper.acquire_async());
        until(|| reaper.waiting() == 2);
        assert!(
            reaper
                .close_all([(listed, "a", log.client("a"))], Options::new())
                .is_clean()
        );
        assert_eq!(blocked.join().unwrap().unwrap_err(), AcquireError::Closed);
        assert_eq!(waiter.output().unwrap_err(), AcquireError::Closed);
    });
    assert_eq!(reaper.try_acquire().unwrap_err(), AcquireError::Closed);

    kept.close_eventually("b", log.client("b"));
    assert!(reaper.await_idle(LONG));
    log.assert_called_once("b", Step::Release);
}

#[test]
fn close_all_waits_for_earlier_closes() {
    let (reaper, (let_go, held)) = (Reaper::new(3), hold());
    let [earlier, first, second] = [(); 3].map(|()| reaper.acquire().unwrap());
    earlier.close_eventually("earlier", closing(held));

    let report = reaper.close_all(
        [(first, "a", closing(|| ()))],
        Options::new().timeout(SHORT),
    );
    assert_ran_out(report.entry("earlier closes").unwrap());

    let teardown = reaper.start_close_all([(second, "b", closing(|| ()))], Options::new());
    drop(let_go);
    assert!(block_on(teardown).is_clean());
}

#[test]
fn a_client_that_close_all_gave_up_keeps_its_slot() {
    let (reaper, (let_go, held)) = (Reaper::new(1), hold());
    let open = [(reaper.acquire().unwrap(), "stuck", closing(held))];
    let report = reaper.close_all(open, Options::new().timeout(SHORT));
    assert_eq!(
        (only_entry(&report).status(), reaper.available_slots()),
        (Status::Abandoned, 0)
    );
    drop(let_go);
    assert!(reaper.await_idle(LONG));
}

#[test]
fn its_teardown_waits_for_closes_and_not_for_open_slots() {
    let (reaper, (let_go, held)) = (Reaper::new(2), hold());
    let _open = reaper.acquire().unwrap();
    reaper
        .acquire()
        .unwrap()
        .close_eventually("slow", closing(held));
    assert_ran_out(only_entry(&close_within(SHORT, reaper.clone())));
    assert_eq!(reaper.acquire().unwrap_err(), AcquireError::Closed);

    let teardown = reaper.start_teardown();
    drop(let_go);
    assert!(teardown.close().is_clean());
}
