//! A process that forks after it has begun to listen for signals.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{process, thread};

use fork::Fork;
use rustix::process::{Signal as Os, getpid, kill_process};
use teardown_core::BoundedShutdown;
use teardown_core::lifecycle::{Lifecycle, Signal};
use teardown_core::signal::Signals;
use teardown_tests::PATIENCE;
use teardown_tests::child::{in_child, in_child_with};
use teardown_tests::latch::Latch;

use crate::installed::{NO_SUPERVISOR, install};

fn in_fork(body: impl FnOnce()) {
    match fork::fork().unwrap() {
        Fork::Child => {
            thread::spawn(|| {
                thread::sleep(PATIENCE / 2);
                process::exit(2)
            });
            process::exit(catch_unwind(AssertUnwindSafe(body)).is_err().into())
        }
        Fork::Parent(child) => assert_eq!(fork::waitpid(child).unwrap(), 0),
    }
}

#[test]
fn run_refuses_with_the_cause_and_the_fix_and_closes_the_value() {
    in_child_with(NO_SUPERVISOR, || {
        let lifecycle = install();
        in_fork(|| {
            let closed = Latch::new();
            let ended = lifecycle.run(BoundedShutdown::new("client").shutdown(closed.raiser()));
            assert_eq!((ended.exit_code(), closed.count()), (1, 1));
            let reason = ended.reason().to_string();
            assert!(reason.contains("forked after") && reason.contains("install afterwards"));
        });
        assert!(!lifecycle.is_requested());
    });
}

#[test]
fn the_child_can_install_a_lifecycle_of_its_own() {
    in_child_with(NO_SUPERVISOR, || {
        let parents = install();
        in_fork(|| {
            let own: Lifecycle = install();
            kill_process(getpid(), Os::TERM).unwrap();
            let ended = own.run(BoundedShutdown::new("client").shutdown(|| ()));
            assert_eq!(ended.reason().signal(), Some(Signal::Terminate));
            assert_eq!(ended.exit_code(), 0);
        });
        assert!(!parents.is_requested());
    });
}

#[test]
fn signals_are_heard_in_the_child() {
    in_child(|| {
        let signals = Signals::install().unwrap();
        in_fork(|| {
            let send = async {
                kill_process(getpid(), Os::TERM).unwrap();
                std::future::pending().await
            };
            let heard = futures_lite::future::or(signals.wait_async(), send);
            assert_eq!(futures_lite::future::block_on(heard), Signal::Terminate);
        });
    });
}
