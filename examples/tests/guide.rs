//! The guide's code is that of `examples/guide`, and its output is what those programs print.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::{Command, Output};

const GUIDE: &str = include_str!("../../docs/guide.md");
const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/guide");

fn blocks<'a>(page: &'a str, fence: &'a str) -> impl Iterator<Item = &'a str> {
    let rests = page.split(fence).skip(1);
    rests.map(|rest| rest.split_once("```").unwrap().0)
}

fn example(name: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["run", "--quiet", "--example", &format!("guide_{name}")])
        .current_dir(Path::new(FOLDER).join("../.."))
        .env_remove("NOTIFY_SOCKET")
        .env_remove("RUST_LOG")
        .env("NO_COLOR", "1");
    cargo
}

/// What is the same in every run: no time, port, folder or finding about a stuck step.
fn steady(line: &str) -> Option<String> {
    if line.starts_with(" INFO") || line.starts_with(" WARN") || line.starts_with("        ") {
        return None;
    }
    if let Some(failure) = line.strip_prefix("    └ ") {
        let (failure, _) = failure.split_once(" after ").unwrap_or((failure, ""));
        let (_, from_line_number) = failure.split_once(".rs:").unwrap_or(("", failure));
        return Some(from_line_number.to_owned());
    }
    let is_measured = |word: &&str| {
        let is_time = word.starts_with(|c: char| c.is_ascii_digit()) && word.ends_with('s');
        is_time || word.contains(['█', '·']) || word.starts_with("127.0.0.1:")
    };
    let words = line.split_whitespace().filter(|word| !is_measured(word));
    Some(words.collect::<Vec<_>>().join(" "))
}

/// Compares with the first block of text after the program's source.
fn assert_is_shown(name: &str, output: &Output) {
    let source = fs::read_to_string(format!("{FOLDER}/{name}.rs")).unwrap();
    let (_, below) = GUIDE.split_once(&source).unwrap();
    let shown = blocks(below, "```text\n").next().unwrap();
    let printed = String::from_utf8([&output.stdout[..], &output.stderr].concat()).unwrap();

    let steady = |text: &str| text.lines().filter_map(steady).collect::<Vec<_>>();
    assert_eq!(steady(&printed), steady(shown), "{printed}");
}

#[test]
fn the_blocks_are_the_source_files() {
    let shown: BTreeSet<_> = blocks(GUIDE, "```rust\n").map(str::to_owned).collect();
    let sources: BTreeSet<_> = fs::read_dir(FOLDER)
        .unwrap()
        .map(|file| fs::read_to_string(file.unwrap().path()).unwrap())
        .collect();

    let differing: Vec<_> = shown.symmetric_difference(&sources).cloned().collect();
    assert!(
        differing.is_empty(),
        "in only one place:\n{}",
        differing.join("\n")
    );
}

#[test]
fn the_error_that_is_shown_is_that_of_the_struct_without_its_order() {
    let case = include_str!("../../ui-tests/tests/refused/unordered_in_the_guide.rs");
    let message = include_str!("../../ui-tests/tests/refused/unordered_in_the_guide.stderr");
    let program = include_str!("../guide/order.rs").replace("after = till, ", "");
    let mut paragraphs = program.split("\n\n");
    assert!(case.contains(paragraphs.find(|it| it.contains("struct")).unwrap()));

    let shown = blocks(GUIDE, "```text\n").find(|block| block.starts_with("error"));
    for line in shown.unwrap().lines() {
        let line = line.trim_start_matches(|c: char| c.is_ascii_digit());
        assert!(message.contains(line), "{line}");
    }
}

#[test]
fn each_program_prints_what_is_shown() {
    for name in ["timeout", "one_field", "order", "shared_state", "stuck"] {
        let output = example(name).output().unwrap();
        assert_is_shown(name, &output);
        assert!(output.status.success(), "{name}");
    }
}

#[test]
#[cfg(unix)]
fn sigterm_with_a_customer_connected_saves_the_order_and_exits_with_1() {
    use std::io::{BufRead, BufReader, Read, Write};
    use std::net::TcpStream;
    use std::process::Stdio;

    use rustix::process::{Pid, Signal, kill_process};

    // On Unix, cargo replaces itself with the example.
    let mut service = example("lifecycle")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdout = BufReader::new(service.stdout.take().unwrap());
    let mut printed = String::new();
    stdout.read_line(&mut printed).unwrap();
    let mut customer = TcpStream::connect(printed.split_whitespace().last().unwrap()).unwrap();
    customer.write_all(b"2 coffees\n").unwrap();
    customer.read_exact(&mut [0; 3]).unwrap();

    kill_process(Pid::from_child(&service), Signal::TERM).unwrap();
    stdout.read_to_string(&mut printed).unwrap();
    let mut output = service.wait_with_output().unwrap();
    assert!(printed.contains("still waiting for handlers"), "{printed}");
    assert!(printed.contains("was given up"), "{printed}");
    output.stdout = printed.into_bytes();
    assert_is_shown("lifecycle", &output);
    assert_eq!(output.status.code(), Some(1));
}
