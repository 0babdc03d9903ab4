//! Runs the `service` example, whose broker has stopped reading.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, process};

fn line_of<'a>(output: &'a [String], start: &str) -> Vec<&'a str> {
    let line = output.iter().find(|line| line.starts_with(start));
    let line = line.unwrap_or_else(|| panic!("no `{start}` in {output:#?}"));
    line.split_whitespace().collect()
}

/// Where the example's attribute has the publisher's flush.
fn place_of_flush() -> String {
    let mut lines = include_str!("../examples/service.rs").lines();
    let index = lines.position(|line| line.contains("events.flush()"));
    format!("service.rs:{}: ", index.unwrap() + 1)
}

#[test]
fn only_the_stuck_publisher_is_lost_and_the_process_exits_on_time() {
    let journal = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("journal-{}", process::id()));
    let mut example = Command::new(env!("CARGO"))
        .args(["run", "--quiet", "--example", "service", "--"])
        .arg(&journal)
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))
        .env_remove("NOTIFY_SOCKET")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(example.stdout.take().unwrap()).lines();
    assert!(lines.next().unwrap().unwrap().starts_with("shutting down"));
    let started = Instant::now();
    let output: Vec<_> = lines.map(Result::unwrap).collect();
    assert!(example.wait().unwrap().success());
    assert!(started.elapsed() < Duration::from_secs(4));

    for healthy in ["  http", "  heartbeat", "  journal"] {
        assert_eq!(line_of(&output, healthy)[1], "completed");
    }
    assert_eq!(line_of(&output, "  events")[1], "abandoned");
    assert_eq!(line_of(&output, "request:")[2], "200");

    let records = fs::read_to_string(&journal).unwrap();
    fs::remove_file(journal).unwrap();
    let counts = line_of(&output, "journal:");
    assert_eq!(counts[1], counts[3]);
    assert_eq!(records.lines().count().to_string(), counts[3]);
    assert!(records.contains(" POST /orders") && records.contains(" stopped\n"));

    // Had the release not closed the socket, the broker's reading would have let the flush finish.
    let bytes = line_of(&output, "broker:");
    let [received, queued] = [bytes[4], bytes[6]].map(|count| count.parse::<u64>().unwrap());
    assert!(0 < received && received < queued);

    let stuck = line_of(&output, "    └").join(" ");
    assert!(stuck.contains(&place_of_flush()), "{stuck}");
    if cfg!(target_os = "linux") {
        let peer = format!(" on TCP {} with ", bytes[9]);
        let (_, unsent) = stuck.split_once(&peer).expect(&stuck);
        let words: Vec<_> = unsent.split(' ').collect();
        assert!(
            words[0].parse::<f64>().unwrap() > 0.0 && words[2] == "unsent,",
            "{stuck}"
        );
    }
}

#[test]
fn the_picture_shows_the_examples_struct() {
    let example = include_str!("../examples/service.rs");
    let start = example.find("#[derive(BoundedTeardown)]").unwrap();
    let end = start + example[start..].find("\n}").unwrap();
    assert!(include_str!("../examples/order.rs").contains(&example[start..end]));
}
