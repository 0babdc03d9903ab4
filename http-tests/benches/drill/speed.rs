//! `Server` beside `axum::serve`: requests a second, and the close of many idle connections.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Resource, Signal, getrlimit, setrlimit};
use teardown_http_tests::PATIENCE;
use teardown_http_tests::program::{Port, Program};

use crate::{SERVE, spread};

const KINDS: [&str; 2] = ["ours", "axum"];
const IDLE_CONNECTIONS: usize = 10_000;

pub fn requests_a_second(pairs: usize) {
    let (mut ratios, mut rates) = (Vec::new(), Vec::new());
    for pair in 0..pairs {
        let mut rate = [0.0; 2];
        // Each goes first in half of the pairs.
        for index in [pair % 2, 1 - pair % 2] {
            rate[index] = wrk(KINDS[index]);
        }
        ratios.push(rate[0] / rate[1]);
        rates.push(rate[1]);
    }
    let ([least, median, greatest], [_, rate, _]) = (spread(ratios), spread(rates));
    println!(
        "{median:.2} of axum::serve's {rate:.0} requests a second; {pairs} pairs, from {least:.2} to {greatest:.2}"
    );
}

fn wrk(kind: &str) -> f64 {
    let port = Port::reserve();
    let _server = Program::serve(SERVE, kind, &port, Duration::ZERO);
    let url = format!("http://{}/", port.address());
    let output = Command::new("wrk")
        .args(["-t1", "-c64", "-d1s", &url])
        .output();
    let text = String::from_utf8(output.expect("run scripts/install-servers").stdout).unwrap();
    assert!(
        !text.contains("errors") && !text.contains("Non-2xx"),
        "{text}"
    );
    let rate = text.lines().find_map(|it| it.strip_prefix("Requests/sec:"));
    rate.unwrap().trim().parse().unwrap()
}

pub fn idle_connections(runs: usize) {
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    setrlimit(Resource::Nofile, limit).unwrap();
    for kind in KINDS {
        let [least, median, greatest] = spread((0..runs).map(|_| exit_when_idle(kind)).collect());
        println!(
            "{kind}: {median:.0} ms from SIGTERM to the exit with {IDLE_CONNECTIONS} idle connections; {runs} runs, from {least:.0} to {greatest:.0}"
        );
    }
}

/// In milliseconds.
fn exit_when_idle(kind: &str) -> f64 {
    let port = Port::reserve();
    let mut server = Program::serve(SERVE, kind, &port, Duration::ZERO);
    let answered_once = |_| {
        let mut socket = TcpStream::connect(port.address()).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket
            .write_all(b"GET / HTTP/1.1\r\nhost: drill\r\n\r\n")
            .unwrap();
        assert!(socket.read(&mut [0; 1024]).unwrap() > 0);
        socket
    };
    let _callers = Vec::from_iter((0..IDLE_CONNECTIONS).map(answered_once));
    thread::sleep(Duration::from_millis(1200));

    let signalled = Instant::now();
    server.signal(Signal::TERM);
    assert!(server.wait().success(), "{}", server.log());
    signalled.elapsed().as_secs_f64() * 1000.0
}
