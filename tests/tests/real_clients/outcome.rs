//! What a program said about its teardown before it exited.

use std::time::Duration;

use crate::process::Process;

pub const ABANDONED: &[&str] = &["Abandoned"];
/// A client that is told the time remaining gives up just before the teardown would, unless the
/// machine is busy.
pub const TIMED_OUT: &[&str] = &["Incomplete", "Abandoned"];

pub struct Outcome {
    output: String,
    exit_code: Option<i32>,
    pub elapsed: Duration,
}

impl Outcome {
    /// Fails unless the process exits by itself.
    pub fn of(process: &mut Process) -> Self {
        let exit_code = process.await_exit().code();
        let millis = process.await_line("closed after ").parse().unwrap();
        let output = process.output();
        println!("{output}");
        Self {
            output,
            exit_code,
            elapsed: Duration::from_millis(millis),
        }
    }

    /// The report says that the entry was stuck, in all of these words.
    #[track_caller]
    pub fn assert_stuck_at(&self, path: &str, words: &[&str]) {
        let prefix = format!("stuck {path} ");
        let mut lines = self.output.lines();
        let stuck_at = lines.find_map(|line| line.strip_prefix(&prefix));
        let stuck_at = stuck_at.unwrap_or_else(|| panic!("{path} has no `stuck_at`"));
        for word in words {
            assert!(stuck_at.contains(word), "no {word:?} in {stuck_at:?}");
        }
    }

    /// The exit code is 1, and this entry is among those that did not complete.
    #[track_caller]
    pub fn assert_fails_and_names(&self, path: &str) {
        let prefix = format!("entry {path} ");
        let status = self.output.lines().find_map(|it| it.strip_prefix(&prefix));
        assert!(
            status.is_some_and(|it| it != "Completed"),
            "{path}: {status:?}"
        );
        assert_eq!(self.exit_code, Some(1));
        assert!(!self.output.contains("panicked"));
    }

    /// Exactly these entries did not complete. Each is a path and the statuses it may have.
    #[track_caller]
    pub fn assert_blames(&self, expected: &[(&str, &[&str])]) {
        let entries = self
            .output
            .lines()
            .filter_map(|line| line.strip_prefix("entry "));
        let blamed: Vec<_> = entries
            .map(|entry| entry.split_once(' ').unwrap())
            .filter(|(_, status)| *status != "Completed")
            .collect();
        assert_eq!(
            Vec::from_iter(blamed.iter().map(|(path, _)| path)),
            Vec::from_iter(expected.iter().map(|(path, _)| path)),
        );
        for ((path, status), (_, allowed)) in blamed.iter().zip(expected) {
            assert!(allowed.contains(status), "{path} is {status}");
        }
        assert_eq!(self.exit_code, Some(i32::from(!expected.is_empty())));
        assert!(!self.output.contains("panicked"));
    }
}
