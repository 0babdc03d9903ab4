//! Whatever hangs, the process is gone within the bound.

use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::Duration;

use rustix::process::Signal;
use teardown_tests::refusal::HUGE_STACKS;

use crate::child::{BOUND, Exit, setup, start, within};

const WATCHDOG: &str = "ending the process after";

#[track_caller]
fn terminate(words: &str) -> Exit {
    within(BOUND, || start(&format!("timeout=500 {words}")).terminate())
}

#[test]
fn a_stuck_step_is_given_up_and_released() {
    let exit = terminate("stuck");
    exit.assert_closed(1).assert_said("2 of 3 completed");
    assert!(
        exit.printed("released") && !exit.stderr.contains(WATCHDOG),
        "{exit:#?}"
    );
}

#[test]
fn the_options_timeout_overrides_the_values() {
    let exit = within(BOUND, || start("stuck options-timeout=500").terminate());
    exit.assert_closed(1).assert_said("(timeout 500ms)");
}

#[test]
fn a_start_up_that_never_ends() {
    let exit = terminate("start-up=hangs options-timeout=500");
    exit.assert_code(1)
        .assert_said("start-up has not reached `run`");
    assert!(exit.took > Duration::from_millis(600), "{exit:#?}");
    assert_eq!(exit.log, exit.stderr);
}

#[test]
fn a_start_up_that_sees_the_request_rolls_back() {
    terminate("start-up=rolls-back").assert_closed(0);
}

#[test]
fn the_budget_counts_from_the_request_and_not_from_run() {
    let bound = Duration::from_millis(3000 + 100 + 1000);
    let exit = within(bound, || {
        start("stuck timeout=3000 start-up=1500").terminate()
    });
    exit.assert_closed(1).assert_said("2 of 3 completed");
}

#[test]
fn healthy_clients_close_although_start_up_outlasted_the_values_budget() {
    start("timeout=500 start-up=1500")
        .terminate()
        .assert_closed(0);
}

fn is_stuck_on_tokios_threads(words: &str) {
    let exit = terminate(&format!("tokio {words}"));
    exit.assert_closed(1).assert_said("2 of 3 completed");
    assert!(!exit.stderr.contains(WATCHDOG), "{exit:#?}");

    let exit = terminate(&format!("tokio {words} returns"));
    exit.assert_closed(1)
        .assert_said("a tokio runtime's drop waits")
        .assert_said("\nqueue: ");
}

#[test]
fn a_step_stuck_in_tokio_fs() {
    is_stuck_on_tokios_threads("reads-file={folder}/fifo");
}

#[test]
fn a_step_stuck_in_a_read_of_stdin() {
    is_stuck_on_tokios_threads("reads-stdin");
}

#[test]
fn a_blocked_task() {
    terminate("tokio blocked-task").assert_closed(0);
    let exit = terminate("tokio blocked-task returns");
    exit.assert_closed(1)
        .assert_said("a tokio runtime's drop waits");
}

#[test]
fn a_task_that_blocks_the_only_thread_of_the_runtime() {
    let exit = terminate("current-thread blocked-task");
    exit.assert_closed(1)
        .assert_said("the executor of `run_async` is blocked");
}

#[test]
fn a_stderr_that_is_full() {
    let exit = within(BOUND, || {
        let (mut stderr, _unread) = UnixStream::pair().unwrap();
        stderr.set_nonblocking(true).unwrap();
        while stderr.write(b".").is_ok() {}
        stderr.set_nonblocking(false).unwrap();
        let mut setup = setup("timeout=500");
        setup.command.stderr(OwnedFd::from(stderr));
        setup.start().terminate()
    });
    assert!(
        exit.assert_closed(1).log.contains("held up by its output"),
        "{exit:#?}"
    );
}

#[test]
fn a_stderr_that_is_closed() {
    let (stderr, _) = UnixStream::pair().unwrap();
    let mut setup = setup("");
    setup.command.stderr(OwnedFd::from(stderr));
    setup.start().terminate().assert_closed(0);
}

#[test]
fn a_thread_that_holds_the_lock_of_stderr() {
    start("holds-stderr")
        .terminate()
        .assert_closed(0)
        .assert_said("2 of 2 completed");
}

#[test]
#[cfg(target_env = "gnu")]
fn a_stuck_exit_handler() {
    let exit = terminate("stuck-exit-handler");
    exit.assert_closed(1)
        .assert_said("2 of 2 completed")
        .assert_said("an exit handler");
}

#[test]
fn a_stuck_subscriber() {
    terminate("stuck-subscriber").assert_closed(0);
    terminate("stuck-subscriber stuck")
        .assert_closed(1)
        .assert_said("2 of 3 completed");
}

#[test]
fn the_os_refuses_threads() {
    let terminate = |words: &str| {
        let mut setup = setup(&format!("refuses-threads timeout=500 {words}"));
        setup.command.envs(HUGE_STACKS.iter().copied());
        setup.start().terminate()
    };
    within(BOUND, || terminate("blocking")).assert_closed(0);
    within(BOUND, || terminate("current-thread")).assert_closed(0);
    assert!(
        within(BOUND, || terminate("stuck"))
            .assert_closed(1)
            .printed("released")
    );
    let exit = within(BOUND, || terminate("current-thread blocked-task"));
    exit.assert_closed(1).assert_said(WATCHDOG);
}

#[test]
fn a_process_that_is_frozen_across_its_deadline_still_gets_its_grace() {
    let mut child = start("stuck timeout=1500 grace=1000 release-takes=400");
    child.signal(Signal::TERM);
    for line in ["began", "closed db", "closed cache"] {
        child.wait_for(line);
    }
    child.signal(Signal::STOP);
    thread::sleep(Duration::from_millis(1500 + 1000 + 1000));
    child.signal(Signal::CONT);
    let exit = child.exit();
    exit.assert_closed(1).assert_said("teardown of Service");
    assert!(
        exit.printed("released") && !exit.stderr.contains(WATCHDOG),
        "{exit:#?}"
    );
}

#[test]
fn exit_prints_the_chain_of_awaits_after_the_report() {
    // The grace leaves the watchdog no say in how long the symbols may take.
    let exit = start("tokio reads-stdin timeout=1000 grace=30000").terminate();
    let last = exit.assert_closed(1).stderr.lines().last().unwrap();
    assert!(
        last.starts_with("queue: ") && last.contains("clients.rs"),
        "{exit:#?}"
    );
}

#[test]
fn a_drop_first_field_that_hangs_is_bounded_by_its_values_timeout() {
    let exit = terminate("drop-first-hangs");
    exit.assert_code(1)
        .assert_said("look at `drop_first` fields");
}

#[test]
fn a_run_that_ends_beside_start_up_does_not_shorten_its_time() {
    let exit = start("other=run other-timeout=500 start-up=2500").terminate();
    exit.assert_closed(0).assert_printed(&["flushed"]);
}

#[test]
fn the_only_run_sets_the_bound_even_from_a_task() {
    let exit = terminate("tokio runs-in-task blocked-task returns");
    exit.assert_closed(1).assert_said(WATCHDOG);
}
