//! The process is frozen or forked, or an executor misbehaves.

use std::pin::Pin;
use std::process::Command;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use fork::Fork;
use teardown_core::gate::Gate;
use teardown_core::{BoundedShutdown, BoundedTeardown, Options, Status, Step};
use teardown_tests::child::in_child;
use teardown_tests::latch::{Latch, hang};

use crate::eventually;
use crate::support::*;

#[test]
fn releases_get_their_grace_from_when_a_frozen_process_runs_again() {
    in_child(|| {
        let (begun, released) = (Latch::new(), Latch::new());
        let (begin, release) = (begun.raiser(), released.raiser());
        let client = BoundedShutdown::new("client")
            .shutdown(move || (begin(), hang()).1)
            .release(move || (std::thread::sleep(SHORT / 10), release()).1);
        let teardown =
            client.start_teardown_with(Options::new().timeout(2 * SHORT).release_grace(SHORT));
        begun.wait();

        let freeze = format!(
            "kill -STOP {0}; sleep 4; kill -CONT {0}",
            std::process::id()
        );
        let mut freezer = Command::new("sh").args(["-c", &freeze]).spawn().unwrap();
        let report = teardown.close();
        assert_eq!(released.count(), 1, "{report}");
        assert!(report.elapsed() >= 4 * SHORT, "{report}");
        assert_entry(&report, "client", Status::Abandoned, Step::Shutdown);
        assert!(
            report
                .entry("client")
                .unwrap()
                .ended(Step::Release)
                .is_some()
        );
        assert!(freezer.wait().unwrap().success());
    });
}

#[test]
fn the_child_of_a_fork_has_workers_of_its_own() {
    in_child(|| {
        assert!(close(healthy()).is_clean());
        match fork::fork().unwrap() {
            Fork::Child => {
                std::process::exit(i32::from(!close_within(SHORT, healthy()).is_clean()))
            }
            Fork::Parent(child) => assert_eq!(fork::waitpid(child).unwrap(), 0),
        }
    });
}

struct Blocks(Latch);

impl Wake for Blocks {
    fn wake(self: Arc<Self>) {
        self.0.raise();
        hang();
    }
}

#[test]
fn a_waker_that_blocks_stalls_no_other_teardown() {
    in_child(|| {
        let woken = Latch::new();
        let waker = Waker::from(Arc::new(Blocks(woken.clone())));
        let mut cx = Context::from_waker(&waker);
        let mut teardown = stuck().timeout(SHORT).start_teardown();
        assert!(Pin::new(&mut teardown).poll(&mut cx).is_pending());
        let gate = Gate::new();
        let _pass = gate.try_enter().unwrap();
        let mut drain = Box::pin(gate.drain_then_async(SHORT, || async {}));
        assert!(drain.as_mut().poll(&mut cx).is_pending());
        eventually(|| woken.count() == 2);

        let released = Latch::new();
        stuck()
            .release(released.raiser())
            .timeout(SHORT / 10)
            .start_teardown()
            .detach();
        eventually(|| released.count() == 1);
    });
}
