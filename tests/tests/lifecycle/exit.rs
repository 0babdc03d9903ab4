//! What happens between the report and the end of the process.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::Duration;

use rustix::process::Signal;

use crate::child::{BOUND, Child, setup, start, within};

const WRITTEN: usize = 1 << 20;
const ENDS: [&str; 5] = [
    "tokio",
    "current-thread",
    "tokio small-pool",
    "main",
    "main current-thread small-pool",
];

/// With the reading end of a FIFO, to which tokio has acknowledged more than fits.
fn start_writing(words: &str) -> (Child, File) {
    let setup = setup(&format!("{words} writes={{folder}}/fifo"));
    let fifo = setup.path("fifo");
    let reader = thread::spawn(|| File::open(fifo).unwrap());
    (setup.start(), reader.join().unwrap())
}

#[test]
fn a_write_that_tokio_acknowledged_finishes_however_long_it_blocks() {
    let started = ENDS.map(|end| {
        let (mut child, fifo) = start_writing(end);
        child.signal(Signal::TERM);
        child.wait_for("closed db");
        (child, fifo)
    });
    // Longer than a thread gets that is not known to be writing.
    thread::sleep(Duration::from_millis(1500));
    for (child, fifo) in started {
        assert_eq!(io::read_to_string(fifo).unwrap().len(), WRITTEN);
        child.exit().assert_closed(0);
    }
}

#[test]
fn a_write_that_is_still_queued_finishes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    for end in ["tokio", "main tokio"] {
        let words = format!(
            "{end} small-pool pool-is-busy=1500 writes={}",
            path.display()
        );
        start(&words).terminate().assert_closed(0);
        assert_eq!(fs::read(&path).unwrap().len(), WRITTEN);
    }
}

#[test]
fn a_busy_write_from_the_last_moment_finishes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    for end in ENDS.iter().cycle().take(40) {
        let words = format!("{end} writes-last={}", path.display());
        start(&words).terminate().assert_closed(0);
        assert_eq!(fs::read(&path).unwrap().len(), WRITTEN, "{end}");
    }
}

#[test]
fn a_write_that_cannot_finish_is_code_1_inside_the_bound() {
    for end in ENDS {
        let exit = within(BOUND, || {
            let (child, _unread) = start_writing(&format!("{end} timeout=500"));
            child.terminate()
        });
        let text = "file writes did not finish in time";
        exit.assert_closed(1).assert_no_watchdog().assert_said(text);
        assert!(exit.log.contains(text), "{exit:#?}");
    }
}

#[test]
fn a_pending_read_costs_at_most_a_second_and_is_no_failure() {
    for end in ["tokio", "main"] {
        let words = format!("{end} task-reads-stdin");
        within(Duration::from_millis(1500), || start(&words).terminate()).assert_closed(0);
        let words = format!("{words} timeout=0 options-timeout=500");
        within(BOUND, || start(&words).terminate()).assert_closed(0);
    }
}

#[test]
#[cfg(target_env = "gnu")]
fn exit_handlers_run_unless_a_step_that_was_given_up_still_runs() {
    for words in ["", "failing=1", "tokio"] {
        let exit = start(&format!("exit-handler {words}")).terminate();
        exit.assert_printed(&["exit handler"]);
    }
    // The step is cancelled, and its read goes on, on a thread of tokio's.
    let exit = start("exit-handler tokio reads-stdin timeout=500").terminate();
    assert!(!exit.assert_code(1).printed("exit handler"), "{exit:#?}");

    let exit = start("exit-handler flushes-after-stuck timeout=1000").terminate();
    exit.assert_code(1).assert_no_watchdog();
    let stdout = exit.stdout.concat();
    assert!(
        stdout.contains("half a line") && !stdout.contains("exit handler"),
        "{exit:#?}"
    );
}

#[test]
fn the_report_is_whole_on_a_stderr_that_does_not_block() {
    let (stderr, mut reader) = UnixStream::pair().unwrap();
    stderr.set_nonblocking(true).unwrap();
    let mut filler = 0;
    while let Ok(written) = io::Write::write(&mut &stderr, &[b'.'; 4096]) {
        filler += written;
    }
    let mut setup = setup("failing=1");
    setup.command.stderr(OwnedFd::from(stderr));
    let mut child = setup.start();
    child.signal(Signal::TERM);
    child.wait_for("closed db");
    thread::sleep(Duration::from_millis(400));

    let mut text = String::new();
    reader.read_to_string(&mut text).unwrap();
    let report = &text[filler..];
    assert!(report.starts_with("shutdown on SIGTERM\n"), "{report}");
    assert!(report.contains("the broker said"), "{report}");
    child.exit().assert_closed(1);
}

/// Signals all before it waits for any, so that their work overlaps.
fn assert_all_flush_after_sigterm(started: impl IntoIterator<Item = Child>) {
    let mut started = Vec::from_iter(started);
    started
        .iter_mut()
        .for_each(|child| child.signal(Signal::TERM));
    for child in started {
        child.exit().assert_closed(0).assert_printed(&["flushed"]);
    }
}

#[test]
fn under_main_a_blocking_task_finishes_even_beside_a_pending_read() {
    let ends = ["", "current-thread", "task-reads-stdin"];
    let words = |end| format!("main other=blocking-task works=1500 {end}");
    assert_all_flush_after_sigterm(ends.map(|end| start(&words(end))));
}

#[test]
fn under_main_a_task_that_blocks_its_worker_finishes_however_many_there_are() {
    let words = |count| format!("main tokio workers={count} other=task-that-blocks works=1500");
    assert_all_flush_after_sigterm([1, 2].map(|count| start(&words(count))));
}

#[test]
fn a_task_that_blocks_for_good_is_code_1_inside_the_bound() {
    for task in [
        "other=blocking-task",
        "other=task-that-blocks tokio workers=1",
        "other=task-that-blocks tokio workers=2",
    ] {
        let words = format!("main {task} flush=hangs timeout=500");
        let exit = within(BOUND, || start(&words).terminate());
        let text = "a tokio task is still blocking its thread";
        exit.assert_closed(1).assert_no_watchdog().assert_said(text);
    }
}

#[test]
fn a_stuck_guard_in_a_cancelled_task_is_named_and_released() {
    for runtime in ["", "current-thread"] {
        let words = format!("main {runtime} other=guard-in-tokio-task flush=hangs timeout=3000");
        let exit = start(&words).terminate();
        (exit.assert_closed(1).assert_no_watchdog())
            .assert_said("sink")
            .assert_printed(&["released sink"]);
        assert!(!exit.stderr.contains("blocking its thread"), "{exit:#?}");
    }
}

#[test]
fn jobs_that_failed_before_the_shutdown_are_counted_in_one_line() {
    let exit = start("main other=failed-jobs").terminate();
    exit.assert_closed(0).assert_said(
        r"before the shutdown, 2 jobs or tasks failed, the latest sink: the disk\u{1b} is full",
    );
    let exit = start("main other=queue flush=fails").terminate();
    let stderr = &exit.assert_closed(1).stderr;
    assert!(!stderr.contains("before the shutdown"), "{exit:#?}");
}
