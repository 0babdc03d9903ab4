//! Rolling restarts of two servers behind HAProxy, whose retries are off.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::Duration;

use rustix::process::Signal;
use tokio::runtime::Runtime;

use crate::eventually;
use crate::load::{Counts, Load};
use crate::program::{Port, Program, system_program};

/// Restarts a `Server` with that delay that many times under load, and returns what the callers saw.
pub fn roll(serve: &str, delay: Duration, restarts: usize) -> [Counts; 3] {
    let (folder, runtime) = (tempfile::tempdir().unwrap(), Runtime::new().unwrap());
    let (front, ports) = (Port::reserve(), [Port::reserve(), Port::reserve()]);
    let start = |port| Program::serve(serve, "ours", port, delay);
    let mut servers = ports.each_ref().map(start);
    let (file, admin) = (folder.path().join("config"), folder.path().join("admin"));
    fs::write(&file, config(&admin, &front, &ports)).unwrap();
    let mut haproxy = Command::new(system_program("haproxy"));
    let _haproxy = Program::start(haproxy.arg("-db").arg("-f").arg(&file), &front);

    let load = Load::start(&runtime, |_| front.address(), 0);
    let mut random = fastrand::Rng::with_seed(0);
    for turn in (0..2).cycle().take(restarts) {
        eventually("both servers to be up", || are_all_up(&admin));
        thread::sleep(Duration::from_millis(random.u64(50..200)));
        servers[turn].signal(Signal::TERM);
        assert!(servers[turn].wait().success(), "{}", servers[turn].log());
        servers[turn] = start(&ports[turn]);
    }
    load.end(&runtime)
}

/// HTTP/2 callers reach the servers over HTTP/2, as gRPC does.
fn config(admin: &Path, front: &Port, ports: &[Port; 2]) -> String {
    let (admin, front) = (admin.display(), front.address());
    let [a, b] = ports.each_ref().map(Port::address);
    format!(
        "global
            maxconn 1000
            stats socket {admin}
        defaults
            mode http
            retries 0
            retry-on none
            http-reuse always
            timeout connect 10s
            timeout check 10s
            timeout client 30s
            timeout server 30s
        frontend front
            bind {front}
            use_backend http2 if {{ fc_http_major 2 }}
            default_backend http1
        backend http1
            option httpchk GET /ready
            server a {a} check inter 100ms fall 1 rise 1
            server b {b} check inter 100ms fall 1 rise 1
        backend http2
            server a {a} proto h2 track http1/a
            server b {b} proto h2 track http1/b\n"
    )
}

fn are_all_up(admin: &Path) -> bool {
    let mut table = String::new();
    if let Ok(mut socket) = UnixStream::connect(admin) {
        // Type 4 is the servers.
        socket.write_all(b"show stat -1 4 -1\n").unwrap();
        socket.read_to_string(&mut table).unwrap();
    }
    table.matches(",UP,").count() == 4
}
