//! Each test has a process of its own, and signals only that.

use std::sync::mpsc;
use std::time::Instant;

use futures_lite::future::block_on;
use rustix::process::{Signal as Os, getpid, kill_process};
use teardown_core::signal::{Signal, Signals};
use teardown_core::testing::{Behavior, CallLog};
use teardown_core::{BoundedShutdown, BoundedTeardown, ErrorKind, Options, Step, Teardown};
use teardown_tests::child::in_child;

use crate::waiting::{LONG, Polled};

fn send(signal: Os) {
    kill_process(getpid(), signal).unwrap();
}

/// Sends a signal, and returns once every `Signals` installed so far has it.
fn deliver(signal: Os) {
    let witness = Signals::install().unwrap();
    send(signal);
    witness.wait();
}

fn stuck(log: &CallLog, signals: &Signals) -> Teardown {
    let options = Options::new()
        .timeout(LONG * 60)
        .release_grace(LONG)
        .interrupt_on(signals);
    let client = log
        .client("db")
        .on(Step::Shutdown, Behavior::StickUntilReleased);
    client.start_teardown_with(options)
}

#[test]
fn a_signal_from_before_the_wait_counts() {
    in_child(|| {
        let signals = Signals::install().unwrap();
        deliver(Os::TERM);
        deliver(Os::INT);
        assert_eq!(signals.wait(), Signal::Terminate);
        assert_eq!(block_on(signals.clone().wait_async()), Signal::Interrupt);
        Polled::pending(signals.wait_async());
    });
}

#[test]
fn one_signal_ends_every_wait_under_way() {
    in_child(|| {
        let signals = Signals::install().unwrap();
        let waits = [(); 2].map(|()| Polled::pending(signals.wait_async()));
        deliver(Os::TERM);
        assert_eq!(waits.map(Polled::output), [Signal::Terminate; 2]);
    });
}

#[test]
fn a_second_ctrl_c_runs_the_releases_and_reports_at_once() {
    in_child(|| {
        let (signals, log) = (Signals::install().unwrap(), CallLog::new());
        send(Os::INT);
        signals.wait();
        let teardown = stuck(&log, &signals);
        log.wait_for("db", Step::Shutdown);
        assert!(!teardown.is_finished(), "the first signal was consumed");

        let pressed = Instant::now();
        send(Os::INT);
        let report = teardown.close();
        assert!(
            pressed.elapsed() < LONG / 6 && report.was_interrupted(),
            "{report}"
        );
        log.assert_called_once("db", Step::Release);
        assert_eq!(
            report.into_result().unwrap_err().kind(),
            ErrorKind::Interrupted
        );
    });
}

#[test]
fn a_signal_that_no_wait_consumed_interrupts_a_later_teardown() {
    in_child(|| {
        let signals = Signals::install().unwrap();
        deliver(Os::INT);
        assert!(stuck(&CallLog::new(), &signals).close().was_interrupted());
    });
}

#[test]
fn a_signal_that_a_wait_consumes_interrupts_nothing() {
    in_child(|| {
        let (signals, log) = (Signals::install().unwrap(), CallLog::new());
        let teardown = stuck(&log, &signals);
        let wait = Polled::pending(signals.wait_async());
        deliver(Os::INT);
        wait.output();
        log.let_go("db");
        let report = teardown.close();
        assert!(report.is_clean() && !report.was_interrupted(), "{report}");
    });
}

#[test]
fn a_cancelled_wait_leaves_its_signal_to_interrupt() {
    in_child(|| {
        let signals = Signals::install().unwrap();
        let teardown = stuck(&CallLog::new(), &signals);
        let wait = Polled::pending(signals.wait_async());
        deliver(Os::INT);
        drop(wait);
        assert!(teardown.close().was_interrupted());
        assert_eq!(signals.wait(), Signal::Interrupt);
    });
}

#[test]
fn it_interrupts_a_detached_teardown_after_the_signals_are_dropped() {
    in_child(|| {
        let (released, heard) = mpsc::channel();
        let client = BoundedShutdown::new("db")
            .shutdown_async(std::future::pending::<()>())
            .release(move || released.send(()));
        let options = Options::new().interrupt_on(&Signals::install().unwrap());
        let teardown = client.start_teardown_with(options.timeout(LONG * 60));
        teardown.detach();
        assert!(heard.try_recv().is_err());
        deliver(Os::INT);
        assert!(heard.recv_timeout(LONG).is_ok());
    });
}

#[test]
fn a_repeated_sigterm_interrupts_nothing_and_sighup_no_longer_kills() {
    in_child(|| {
        let (signals, log) = (Signals::install().unwrap(), CallLog::new());
        send(Os::TERM);
        signals.wait();
        let teardown = stuck(&log, &signals);
        send(Os::HUP);
        deliver(Os::TERM);
        log.let_go("db");
        let report = teardown.close();
        assert!(report.is_clean() && !report.was_interrupted(), "{report}");
    });
}

#[test]
fn a_child_that_the_consumed_signal_ended_too_has_completed() {
    use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

    in_child(|| {
        let signals = Signals::install().unwrap();
        let close_ended_child = || {
            let child = std::process::Command::new("sleep")
                .arg("60")
                .spawn()
                .unwrap();
            let pid = Pid::from_child(&child);
            kill_process(pid, Os::INT).unwrap();
            waitid(
                WaitId::Pid(pid),
                WaitIdOptions::EXITED | WaitIdOptions::NOWAIT,
            )
            .unwrap();
            child
                .start_teardown_with(Options::new().interrupt_on(&signals))
                .close()
        };
        assert!(!close_ended_child().is_clean());
        send(Os::INT);
        signals.wait();
        assert!(close_ended_child().is_clean());
    });
}
