//! The OS refuses every new thread.

use std::sync::mpsc;
use std::time::Instant;

use teardown_core::{BoundedShutdown, BoundedTeardown, Options, Status, Step};
use teardown_tests::PATIENCE;
use teardown_tests::child::in_child_with;
use teardown_tests::latch::{Latch, OnDrop};
use teardown_tests::refusal::{HUGE_STACKS, refuse_threads};

use crate::flavour::Flavour;
use crate::support::*;

#[test]
fn close_is_on_time_and_no_client_is_lost_or_dropped_on_the_caller() {
    in_child_with(HUGE_STACKS, || {
        let (sender, dropped_on) = mpsc::channel();
        let ran = Latch::new();
        let refusal = refuse_threads();
        let flavours = [
            Flavour::Blocking,
            Flavour::OtherExecutor,
            Flavour::CurrentThread,
        ];
        for flavour in flavours {
            let (sender, run) = (sender.clone(), ran.raiser());
            let client = OnDrop::new(move || sender.send(thread_name()).unwrap());
            let client = BoundedShutdown::new("client")
                .release(ran.raiser())
                .shutdown(move || {
                    run();
                    drop(client);
                });

            let started = Instant::now();
            let report = flavour.run(|| client.start_teardown_with(Options::new().timeout(SHORT)));
            assert_took(started, SHORT);
            assert_entry(&report, "client", Status::NotStarted, Step::Shutdown);
            assert_eq!(report.entry("client").unwrap().thread(), None);
        }
        assert!(dropped_on.try_recv().is_err());

        drop(refusal);
        assert!(close(healthy()).is_clean());
        ran.wait_for(2 * flavours.len());
        for _ in flavours {
            assert!(
                dropped_on
                    .recv_timeout(PATIENCE)
                    .unwrap()
                    .starts_with("teardown-")
            );
        }
    });
}

#[test]
fn fields_that_are_only_dropped_and_get_no_worker_are_not_clean() {
    #[derive(BoundedTeardown)]
    struct Buffers {
        first: OnDrop,
        second: OnDrop,
    }

    in_child_with(HUGE_STACKS, || {
        let dropped = Latch::new();
        let [first, second] = [(); 2].map(|()| OnDrop::new(dropped.raiser()));
        let refusal = refuse_threads();
        let options = Options::new().timeout(SHORT / 10);
        let report = Buffers { first, second }
            .start_teardown_with(options)
            .close();
        assert!(!report.is_clean() && dropped.count() == 0, "{report}");
        assert_entry(&report, "first", Status::NotStarted, Step::Drop);
        assert_entry(&report, "second", Status::NotStarted, Step::Drop);

        drop(refusal);
        assert!(close(healthy()).is_clean());
        dropped.wait_for(2);
    });
}

#[test]
fn a_refusal_that_passes_only_delays_the_teardown() {
    in_child_with(HUGE_STACKS, || {
        let refusal = refuse_threads();
        let teardown = healthy().start_teardown();
        assert!(!teardown.is_finished());
        drop(refusal);
        assert!(teardown.close().is_clean());
    });
}

#[test]
fn the_launcher_keeps_asking_for_workers_with_nobody_waiting() {
    in_child_with(HUGE_STACKS, || {
        let (begun, ran) = (Latch::new(), Latch::new());
        let begin = begun.raiser();
        let occupier = BoundedShutdown::new("").shutdown(move || {
            begin();
            teardown_tests::latch::hang();
        });
        occupier.start_teardown().detach();
        begun.wait();

        let refusal = refuse_threads();
        let client = BoundedShutdown::new("client").shutdown(ran.raiser());
        let report = client.timeout(SHORT).start_teardown().close();
        assert_entry(&report, "client", Status::NotStarted, Step::Shutdown);
        drop(refusal);
        ran.wait();
    });
}
