//! Stops the `ingest` example under load, and looks for every acknowledged record on disk.
#![cfg(unix)]

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

const PATIENCE: Duration = Duration::from_secs(60);
/// How many records a client sends before it reads their acknowledgements.
const WINDOW: usize = 50;

fn build_example() -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--example", "ingest"]);
    cargo.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    assert!(cargo.status().unwrap().success());
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("../debug/examples/ingest")
}

/// Sends records until the server hangs up, and returns those that it acknowledged.
fn send_records(client: usize, address: &str, is_under_way: mpsc::Sender<()>) -> Vec<String> {
    let mut server = TcpStream::connect(address).unwrap();
    server.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut answers = BufReader::new(server.try_clone().unwrap()).lines();
    let mut acknowledged = Vec::new();
    for window in 0..100_000 {
        let records = Vec::from_iter((0..WINDOW).map(|at| format!("{client}-{window}-{at}")));
        _ = server.write_all((records.join("\n") + "\n").as_bytes());
        for record in records {
            match answers.next() {
                Some(Ok(answer)) if answer == "ok" => acknowledged.push(record),
                _ => return acknowledged,
            }
            if acknowledged.len() == 1 {
                is_under_way.send(()).unwrap();
            }
        }
    }
    panic!("the server never hung up");
}

fn stop_under_load(example: &Path, folder: &Path, after: Duration, stop: fn(Pid)) -> Vec<String> {
    let mut service = Command::new(example)
        .arg(folder)
        .env_remove("NOTIFY_SOCKET")
        .process_group(0)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut output = BufReader::new(service.stdout.take().unwrap()).lines();
    let listening = output.next().unwrap().unwrap();
    let address = listening.strip_prefix("listening on ").unwrap();
    let acknowledged = thread::scope(|scope| {
        let (is_under_way, started) = mpsc::channel();
        let clients = [0, 1, 2, 3].map(|client| {
            let is_under_way = is_under_way.clone();
            scope.spawn(move || send_records(client, address, is_under_way))
        });
        let are_under_way = clients
            .iter()
            .all(|_| started.recv_timeout(PATIENCE).is_ok());
        thread::sleep(after);
        stop(Pid::from_child(&service));
        assert!(are_under_way);
        clients.map(|client| client.join().unwrap()).concat()
    });
    let exit = service.wait_with_output().unwrap();
    let report = String::from_utf8(exit.stderr).unwrap();
    assert!(exit.status.success(), "{}\n{report}", exit.status);
    assert!(report.contains("5 of 5 completed"), "{report}");
    acknowledged
}

#[test]
fn a_hundred_stops_at_random_moments_lose_no_acknowledged_record() {
    let (example, mut random) = (build_example(), fastrand::Rng::with_seed(1));
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("ingest-{}", process::id()));
    let sigterm: fn(Pid) = |service| kill_process(service, Signal::TERM).unwrap();
    let ctrl_c: fn(Pid) = |service| kill_process_group(service, Signal::INT).unwrap();
    let mut total = 0;
    for (round, stop) in [sigterm, ctrl_c].repeat(50).into_iter().enumerate() {
        let after = Duration::from_micros(random.u64(..150_000));
        let acknowledged = stop_under_load(&example, &folder, after, stop);

        let mut gunzip = Command::new("gzip");
        let archive = gunzip.arg("-dc").arg(folder.join("archive.gz")).output();
        let archive = archive.unwrap();
        assert!(archive.status.success(), "round {round}: a corrupt archive");
        let read = |name| (name, fs::read(folder.join(name)).unwrap());
        let archive = ("archive.gz", archive.stdout);
        for (name, content) in [archive, read("audit.log"), read("buffered.log")] {
            let content = String::from_utf8(content).unwrap();
            let stored = HashSet::<_>::from_iter(content.lines());
            let lost = acknowledged.iter().find(|it| !stored.contains(it.as_str()));
            assert_eq!(lost, None, "round {round}: missing from {name}");
        }
        total += acknowledged.len();
        fs::remove_dir_all(&folder).unwrap();
    }
    println!("{total} records were acknowledged");
}
