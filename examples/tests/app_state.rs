//! Runs the `app_state` example, and reads the journal that it leaves.

use std::path::Path;
use std::process::Command;
use std::{fs, process};

#[test]
fn the_journal_is_whole_although_a_stuck_handler_holds_the_state() {
    let journal = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("orders-{}", process::id()));
    let example = Command::new(env!("CARGO"))
        .args(["run", "--quiet", "--example", "app_state", "--"])
        .arg(&journal)
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))
        .output()
        .unwrap();
    assert!(example.status.success(), "{example:?}");
    let output = String::from_utf8(example.stdout).unwrap();

    // Counted while the process ran, so no `Drop` at its exit can have done the flush.
    for fact in ["before: 0 of 100", "after: 100 of 100", "still held: 1"] {
        assert!(output.contains(fact), "no `{fact}` in:\n{output}");
    }
    for row in [
        ["http", "completed"],
        ["handlers", "abandoned"],
        ["state.journal", "completed"],
    ] {
        let is_row = |line: &str| line.split_whitespace().take(2).eq(row);
        assert!(output.lines().any(is_row), "no {row:?} in:\n{output}");
    }

    let records = fs::read_to_string(&journal).unwrap();
    fs::remove_file(journal).unwrap();
    let expected: Vec<_> = (1..=100)
        .map(|number| format!("/orders/{number}"))
        .collect();
    assert_eq!(Vec::from_iter(records.lines()), expected);
}
