//! What a failed shutdown leaves for `kubectl describe`.

use rustix::fs::{CWD, FileType, Mode, OFlags, mknodat, open};

use crate::child::{setup, start};

#[test]
fn a_clean_shutdown_writes_nothing() {
    assert_eq!(start("").terminate().assert_closed(0).log, "");
}

#[test]
fn it_has_the_reason_and_the_stragglers_even_if_main_returns() {
    let setup = setup("stuck failing=1 timeout=500 returns");
    std::fs::write(setup.path("log"), "old text\n".repeat(400)).unwrap();
    let exit = setup.start().terminate();
    let [reason, stuck, failed] = exit.log.lines().collect::<Vec<_>>()[..] else {
        panic!("{exit:#?}")
    };
    assert_eq!(reason, "shutdown on SIGTERM");
    assert!(
        stuck.starts_with("queue: ")
            && stuck.contains("clients.rs:")
            && stuck.contains("shutdown was given up"),
        "{stuck}"
    );
    assert!(
        failed.starts_with("failing-0: ") && failed.contains(r"«no»\nREADY=1"),
        "{failed}"
    );
}

#[test]
fn it_keeps_the_first_stragglers_that_fit_and_counts_the_rest() {
    let log = start("failing=500").terminate().log;
    assert!((3500..=4096).contains(&log.len()), "{}", log.len());
    let lines: Vec<_> = log.lines().collect();
    let [_reason, shown @ .., last] = &lines[..] else {
        panic!("{log}")
    };
    for (index, line) in shown.iter().enumerate() {
        assert!(line.starts_with(&format!("failing-{index}: ")), "{log}");
    }
    assert_eq!(*last, format!("and {} more", 500 - shown.len()));
}

#[test]
fn one_long_line_is_cut_and_leaves_room_for_the_next() {
    let name = "é".repeat(3000);
    let log = start(&format!("stuck name={name} failing=1 timeout=500"))
        .terminate()
        .log;
    assert!(log.contains("é...\nfailing-0: "), "{log}");
}

#[test]
fn a_log_that_is_missing_full_or_unwritable_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name).display().to_string();
    for fifo in ["unread", "full"] {
        mknodat(CWD, path(fifo), FileType::Fifo, Mode::RWXU, 0).unwrap();
    }
    let full = open(path("full"), OFlags::RDWR | OFlags::NONBLOCK, Mode::empty()).unwrap();
    while rustix::io::write(&full, &[0; 4096]).is_ok() {}

    for name in ["missing", "unread", "full", "."] {
        let exit = start(&format!("failing=1 log={}", path(name))).terminate();
        exit.assert_closed(1).assert_said("2 of 3 completed");
    }
    assert!(!folder.path().join("missing").exists());
}

#[test]
fn it_is_written_although_no_descriptor_is_free() {
    let setup = setup("uses-all-descriptors failing=1");
    std::fs::write(setup.path("log"), "old text\n".repeat(400)).unwrap();
    let log = setup.start().terminate().log;
    assert!(log.starts_with("shutdown on SIGTERM\nfailing-0: "), "{log}");
    assert_eq!(log.lines().count(), 2, "{log}");
}
