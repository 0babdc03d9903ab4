//! Runs the `lifecycle` example as the README says to, and stops it as a supervisor would.

#[test]
#[cfg(unix)]
fn sigterm_lets_the_request_in_flight_finish_and_the_process_exit_with_0() {
    use std::fs;
    use std::io::{self, BufRead, BufReader, Write};
    use std::net::TcpStream;
    use std::path::Path;
    use std::process::{self, Command, Stdio};

    use rustix::process::{Pid, Signal, kill_process};

    let journal = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("orders-{}", process::id()));
    // On Unix, cargo replaces itself with the example.
    let mut example = Command::new(env!("CARGO"))
        .args(["run", "--quiet", "--example", "lifecycle", "--"])
        .arg(&journal)
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))
        .env_remove("NOTIFY_SOCKET")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(example.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let listening = lines.find(|line| line.starts_with("listening on")).unwrap();
    let mut customer = TcpStream::connect(listening.split(' ').nth(2).unwrap()).unwrap();
    customer
        .write_all(b"POST /orders HTTP/1.1\r\n\r\n")
        .unwrap();
    assert!(lines.next().unwrap().starts_with("working on POST"));

    kill_process(Pid::from_child(&example), Signal::TERM).unwrap();
    let output = example.wait_with_output().unwrap();
    let report = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(0), "{report}");
    assert!(
        report.contains("shutdown on SIGTERM\nteardown of Service: 4 of 4"),
        "{report}"
    );
    assert!(
        io::read_to_string(customer)
            .unwrap()
            .starts_with("HTTP/1.1 200")
    );

    let records = fs::read_to_string(&journal).unwrap();
    fs::remove_file(journal).unwrap();
    assert!(
        records.contains(" POST /orders") && records.contains(" stopped\n"),
        "{records}"
    );
}

#[test]
fn the_readme_shows_the_examples_struct_and_main() {
    let example = include_str!("../examples/lifecycle.rs");
    let start = example.find("#[derive(BoundedTeardown)]").unwrap();
    let end = example.find("impl Service").unwrap();
    assert!(include_str!("../../README.md").contains(&example[start..end]));
}
