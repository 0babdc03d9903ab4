//! The guide's code is that of `examples/guide`, and what it shows is what that code prints. So is
//! the README's compile error.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

const GUIDE: &str = include_str!("../../docs/guide.md");
const README: &str = include_str!("../../README.md");
const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/guide");

fn blocks<'a>(page: &'a str, fence: &'a str) -> impl Iterator<Item = &'a str> {
    let rests = page.split(fence).skip(1);
    rests.map(|rest| rest.split_once("```").unwrap().0)
}

/// The first block of that kind below the heading.
fn block(heading: &str, fence: &'static str) -> &'static str {
    let (_, below) = GUIDE.split_once(&format!(". {heading}\n")).unwrap();
    blocks(below, fence).next().unwrap()
}

fn source(name: &str) -> String {
    fs::read_to_string(format!("{FOLDER}/{name}.rs")).unwrap()
}

/// Builds the example, and gives cargo's record of it and of each crate that it needs.
fn build(example: &str) -> Vec<Value> {
    let output = Command::new(env!("CARGO"))
        .args(["build", "--message-format=json", "--example", example])
        .current_dir(Path::new(FOLDER).join("../.."))
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
    let records = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    records.map(Result::unwrap).collect()
}

fn program(example: &str) -> Command {
    let records = build(example);
    let record = records.iter().find(|it| it["target"]["name"] == example);
    let mut program = Command::new(record.unwrap()["executable"].as_str().unwrap());
    program.env_clear().env("NO_COLOR", "1");
    program
}

/// What rustc says of a program whose files are in `src`, with the crates that the examples have.
fn errors_in(files: &[(&str, String)]) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("src")).unwrap();
    for (name, code) in files {
        fs::write(folder.path().join("src").join(name), code).unwrap();
    }

    let mut rustc = Command::new(Path::new(env!("CARGO")).with_file_name("rustc"));
    rustc.args(["--edition=2024", "--emit=metadata", "src/main.rs"]);
    let records = build("guide_cafe");
    for name in [
        "anyhow",
        "axum",
        "teardown_core",
        "tokio",
        "tracing_subscriber",
    ] {
        let record = records.iter().find(|it| it["target"]["name"] == name);
        let library = PathBuf::from(record.unwrap()["filenames"][0].as_str().unwrap());
        rustc.arg(format!("--extern={name}={}", library.display()));
        rustc.arg("-L").arg(library.parent().unwrap());
    }
    let output = rustc.current_dir(&folder).output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(errors.contains("due to 1 previous error"), "{errors}");
    errors
}

/// What is the same in every run: no time, port, folder or finding about a stuck step.
fn steady(line: &str) -> Option<String> {
    // Whether a reserve went unused depends on the disk.
    if line.contains("went unused") {
        return None;
    }
    if let Some(failure) = line.strip_prefix("    └ ") {
        let failure = failure.split(", ").next()?.split(" after ").next()?;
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

/// Compares what was printed to stderr with the first block of text below the heading.
fn assert_is_shown(heading: &str, output: &Output, code: i32) {
    let printed = String::from_utf8_lossy(&output.stderr);
    let steady = |text: &str| text.lines().filter_map(steady).collect::<Vec<_>>();
    let shown = block(heading, "```text\n");
    assert_eq!(steady(&printed), steady(shown), "{printed}");
    assert_eq!(output.status.code(), Some(code), "{printed}");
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
fn a_forgotten_after_gives_the_error_that_is_shown() {
    let errors = errors_in(&[
        ("main.rs", source("cafe")),
        ("store.rs", source("store")),
        (
            "service.rs",
            source("service").replace("after = orders, ", ""),
        ),
    ]);
    assert!(errors.starts_with(block("Order", "```text\n")), "{errors}");
}

#[test]
fn a_forgotten_field_gives_the_error_that_the_readme_shows() {
    let service = blocks(README, "```rust,no_run\n").next().unwrap();
    let service = service.replace("    #[teardown(after = http)]\n", "");
    let errors = errors_in(&[("main.rs", service)]);
    let shown = blocks(README, "```text\n").next().unwrap();
    assert!(errors.starts_with(shown), "{errors}");
}

#[test]
fn the_stuck_publisher_is_given_up() {
    let output = program("guide_stuck").output().unwrap();
    assert_is_shown("Steps of your own", &output, 0);
}

#[cfg(unix)]
mod serving {
    use std::io::{self, BufRead, BufReader, Write};
    use std::net::TcpStream;
    use std::process::{Child, ChildStdout, Stdio};
    use std::thread;
    use std::time::{Duration, Instant};

    use rustix::process::{Pid, Signal, kill_process};
    use tempfile::TempDir;

    use super::*;

    struct Cafe {
        process: Child,
        stdout: BufReader<ChildStdout>,
        address: String,
        folder: TempDir,
    }

    impl Cafe {
        fn open(program: &mut Command) -> Self {
            let folder = tempfile::tempdir().unwrap();
            let mut process = (program.current_dir(&folder))
                .env("ADDRESS", "127.0.0.1:0")
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap();
            let mut stdout = BufReader::new(process.stdout.take().unwrap());
            let mut line = String::new();
            stdout.read_line(&mut line).unwrap();
            let address = line.strip_prefix("listening on ").unwrap().trim().into();
            Self {
                process,
                stdout,
                address,
                folder,
            }
        }

        fn ask(&self, request: &str, body: &str) -> String {
            let mut socket = TcpStream::connect(&self.address).unwrap();
            let head = format!("{request} HTTP/1.0\r\ncontent-length: {}", body.len());
            let request = format!("{head}\r\n\r\n{body}");
            socket.write_all(request.as_bytes()).unwrap();
            io::read_to_string(socket).unwrap()
        }

        fn stop(self) -> (Output, TempDir) {
            kill_process(Pid::from_child(&self.process), Signal::INT).unwrap();
            io::read_to_string(self.stdout).unwrap();
            (self.process.wait_with_output().unwrap(), self.folder)
        }

        /// Stops it while the guide's customers are ordering. Gives the orders that were accepted,
        /// and those that were saved.
        fn stop_under_load(self) -> (Output, usize, usize) {
            let script = block("Stop it under load", "```sh\n");
            let mut customers = Command::new("sh")
                .args(["-c", &script.replace("127.0.0.1:8080", &self.address)])
                .env("no_proxy", "*")
                .current_dir(&self.folder)
                .spawn()
                .unwrap();
            let count = |folder: &TempDir, file| {
                let text = fs::read_to_string(folder.path().join(file));
                text.unwrap_or_default().lines().count()
            };
            let began = Instant::now();
            while count(&self.folder, "accepted") == 0 {
                assert!(began.elapsed().as_secs() < 60, "is curl installed?");
                thread::sleep(Duration::from_millis(5));
            }
            // Fills the backlog, however slowly curl starts on a busy machine.
            const OUR_ORDERS: usize = 80;
            for _ in 0..OUR_ORDERS {
                assert!(self.ask("POST /orders", "tea").ends_with("accepted\n"));
            }

            let (output, folder) = self.stop();
            assert!(customers.wait().unwrap().success());
            let accepted = OUR_ORDERS + count(&folder, "accepted");
            (output, accepted, count(&folder, "orders"))
        }
    }

    #[test]
    fn the_first_server_answers_and_stops() {
        let cafe = Cafe::open(&mut program("guide_hello"));
        assert!(cafe.ask("GET /", "").ends_with("open\n"));
        assert_is_shown("A server", &cafe.stop().0, 0);
    }

    #[test]
    fn a_stop_under_load_saves_every_order_that_was_accepted() {
        let (output, accepted, saved) = Cafe::open(&mut program("guide_cafe")).stop_under_load();
        assert_is_shown("Stop it under load", &output, 0);
        assert_eq!(saved, accepted);
    }

    #[test]
    fn with_too_little_time_the_report_counts_the_orders_that_were_lost() {
        assert!(GUIDE.contains("`TEARDOWN_TIMEOUT=5s cargo run`"));
        let cafe = Cafe::open(program("guide_cafe").env("TEARDOWN_TIMEOUT", "5s"));
        let (output, accepted, saved) = cafe.stop_under_load();
        assert_is_shown("When time runs out", &output, 1);

        let report = String::from_utf8(output.stderr).unwrap();
        let (before, _) = report.rsplit_once(" jobs ").expect(&report);
        let counted: usize = before.rsplit(' ').next().unwrap().parse().expect(&report);
        // Each of the four workers may have saved its order just as it was counted.
        let lost = accepted - saved;
        assert!((lost..=lost + 4).contains(&counted), "{lost}: {report}");
    }
}
