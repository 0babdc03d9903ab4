//! Runs a test's body in a process of its own, for what must see a process exit or change its
//! limits.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::PATIENCE;

const IS_CHILD: &str = "TEARDOWN_TEST_CHILD";
const BODY_ENDED: &str = "the child's body has ended";

/// Runs the closure, which must be written directly in a `#[test]` function, in a child process.
/// Fails unless it passes and the process then exits. The child's stdin stays open and silent.
pub fn in_child<F: FnOnce()>(body: F) {
    in_child_with(&[], body);
}

/// Like [`in_child`], with more in the child's environment.
pub fn in_child_with<F: FnOnce()>(vars: &[(&str, &str)], body: F) {
    if env::var_os(IS_CHILD).is_some() {
        body();
        return println!("{BODY_ENDED}");
    }
    let closure = std::any::type_name::<F>();
    let (_crate, test) = closure.split_once("::").unwrap();
    let test = test.trim_end_matches("::{{closure}}");

    let mut command = Command::new(env::current_exe().unwrap());
    // With one test thread the harness runs the test on `main`, and needs no thread itself.
    command.args([
        test,
        "--exact",
        "--include-ignored",
        "--nocapture",
        "--test-threads=1",
    ]);
    command.env(IS_CHILD, "1").envs(vars.iter().copied());
    let output = output_of(&mut command);
    assert!(output.contains(BODY_ENDED), "{test} did not run:\n{output}");
}

/// All that the command prints. Fails unless it exits with success within [`PATIENCE`].
pub fn output_of(command: &mut Command) -> String {
    let mut log = tempfile::tempfile().unwrap();
    command.stdin(Stdio::piped());
    command.stdout(log.try_clone().unwrap());
    command.stderr(log.try_clone().unwrap());
    let mut child = command.spawn().unwrap();

    let deadline = Instant::now() + PATIENCE;
    while child.try_wait().unwrap().is_none() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(5));
    }
    let exited = child.try_wait().unwrap().is_some();
    if !exited {
        child.kill().unwrap();
    }
    let status = child.wait().unwrap();

    let mut output = String::new();
    log.rewind().unwrap();
    log.read_to_string(&mut output).unwrap();
    assert!(exited, "the process did not exit:\n{output}");
    assert!(status.success(), "{status}:\n{output}");
    output
}
