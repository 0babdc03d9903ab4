//! Running a test again in a process that something else has set up.

use std::env;
use std::path::Path;
use std::process::Command;

use teardown_tests::child::output_of;

const IS_RERUN: &str = "TEARDOWN_TEST_RERUN";

pub fn is_rerun() -> bool {
    env::var_os(IS_RERUN).is_some()
}

/// Runs the test with `wrapper` in front of its command line, and fails unless it passes.
pub fn rerun(wrapper: &[&str], program: &Path, test: &str) {
    let mut command = Command::new(wrapper[0]);
    command
        .args(&wrapper[1..])
        .arg(program)
        .args([test, "--exact"]);
    let output = output_of(command.env(IS_RERUN, "1"));
    assert!(output.contains("1 passed"), "{output}");
}

/// Like [`rerun`], in new namespaces and after the shell's `setup`. Where the machine allows no such
/// namespaces, it says so and runs nothing.
pub fn rerun_unshared(namespaces: &str, setup: &str, test: &str) {
    let script = format!(r#"{setup} && exec "$0" "$@""#);
    let wrapper = [
        "unshare",
        "--map-root-user",
        namespaces,
        "sh",
        "-c",
        &script,
    ];
    let trial = Command::new(wrapper[0])
        .args(&wrapper[1..])
        .arg("true")
        .output();
    if trial.is_ok_and(|trial| trial.status.success()) {
        rerun(&wrapper, &env::current_exe().unwrap(), test);
    } else {
        teardown_tests::skip(&format!(
            "this machine does not allow `unshare {namespaces}`"
        ));
    }
}
