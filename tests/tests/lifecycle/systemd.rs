//! The notifications, on a socket that the test binds.

use std::ffi::OsStr;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::Path;
use std::process;

use rustix::process::Signal;
use teardown_tests::PATIENCE;

use crate::child::{Child, Setup, setup};

fn start_with(mut setup: Setup, address: impl AsRef<OsStr>) -> Child {
    setup.command.env("NOTIFY_SOCKET", address);
    setup.start()
}

fn start(words: &str) -> (Child, UnixDatagram) {
    let setup = setup(words);
    let path = setup.path("notify");
    let socket = UnixDatagram::bind(&path).unwrap();
    (start_with(setup, path), socket)
}

fn receive(socket: &UnixDatagram) -> String {
    let mut buffer = [0; 1 << 16];
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let length = socket.recv(&mut buffer).unwrap();
    String::from_utf8(buffer[..length].to_vec()).unwrap()
}

/// Every message that is waiting.
fn drain(socket: &UnixDatagram) -> Vec<String> {
    let mut buffer = [0; 1 << 16];
    socket.set_nonblocking(true).unwrap();
    let next = || {
        let length = socket.recv(&mut buffer).ok()?;
        Some(String::from_utf8(buffer[..length].to_vec()).unwrap())
    };
    std::iter::from_fn(next).collect()
}

fn field<'a>(message: &'a str, key: &str) -> &'a str {
    let value = (message.lines()).find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
    value.unwrap_or_else(|| panic!("no {key} in {message:?}"))
}

/// Binds a socket and fills its queue.
fn full_socket(path: &Path) -> UnixDatagram {
    let socket = UnixDatagram::bind(path).unwrap();
    let mut senders = Vec::new();
    // A sender's own buffer may fill first, so it is full once a new sender is refused.
    loop {
        let sender = UnixDatagram::unbound().unwrap();
        sender.set_nonblocking(true).unwrap();
        if sender.send_to(b"filler", path).is_err() {
            return socket;
        }
        while sender.send_to(b"filler", path).is_ok() {}
        senders.push(sender);
    }
}

#[test]
fn it_is_ready_then_stopping_with_its_budget() {
    let (mut child, socket) = start("timeout=200000 waits-for-a-line");
    assert_eq!(receive(&socket), "READY=1\n");

    child.signal(Signal::TERM);
    let stopping = receive(&socket);
    assert_eq!(field(&stopping, "STOPPING"), "1");
    assert_eq!(field(&stopping, "STATUS"), "shutdown on SIGTERM");
    let micros: u64 = field(&stopping, "EXTEND_TIMEOUT_USEC").parse().unwrap();
    assert!((200_000_000..203_000_000).contains(&micros), "{stopping}");

    child.send_line();
    child.exit().assert_closed(0);
    let last = drain(&socket).pop().unwrap();
    assert_eq!(field(&last, "STATUS"), "shutdown on SIGTERM; all completed");
}

#[test]
fn an_abstract_name_works_too() {
    let name = format!("teardown-test-{}-{}", process::id(), fastrand::u64(..));
    let socket = UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let child = start_with(setup("tokio"), format!("@{name}"));
    assert_eq!(receive(&socket), "READY=1\n");
    child.terminate().assert_closed(0);
    assert_eq!(field(&receive(&socket), "STOPPING"), "1");
}

#[test]
fn a_start_up_that_a_signal_cut_short_is_never_ready() {
    let (child, socket) = start("start-up=300");
    child.terminate().assert_closed(0);
    let messages = drain(&socket).concat();
    assert!(
        messages.starts_with("STOPPING=1\n") && !messages.contains("READY"),
        "{messages}"
    );
}

#[test]
fn a_job_that_asks_to_stop_before_run_is_ready_first_and_once() {
    for words in ["", "start-up=400", "other=run", "main then=is-slow"] {
        let (child, socket) = start(&format!("requests {words}"));
        child.exit().assert_closed(0);
        let messages = drain(&socket).concat();
        assert!(messages.starts_with("READY=1\nSTOPPING=1\n"), "{messages}");
        assert_eq!(messages.matches("READY").count(), 1, "{messages}");
    }
}

#[test]
fn main_is_ready_only_if_start_succeeds() {
    for (words, is_ready) in [("", true), ("then=fails", false), ("then=waits", false)] {
        let (child, socket) = start(&format!("main {words}"));
        if is_ready {
            assert_eq!(receive(&socket), "READY=1\n");
        }
        if words == "then=fails" {
            child.exit();
        } else {
            child.terminate();
        }
        let messages = drain(&socket).concat();
        assert!(messages.starts_with("STOPPING=1\n"), "{messages}");
        assert!(!messages.contains("READY"), "{messages}");
    }
}

#[test]
fn an_errors_text_cannot_forge_a_notification() {
    let (child, socket) = start("failing=1");
    assert_eq!(receive(&socket), "READY=1\n");
    child.terminate().assert_closed(1);
    let messages = drain(&socket).concat();
    assert!(
        messages.contains(r"«no»\nREADY=1") && !messages.contains("\nREADY"),
        "{messages}"
    );
}

#[test]
fn a_socket_that_is_missing_full_or_no_address_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let _unread = full_socket(&folder.path().join("full"));
    let too_long = "x".repeat(200);
    for name in ["missing", "full", &too_long] {
        start_with(setup(""), folder.path().join(name))
            .terminate()
            .assert_closed(0);
    }
    start_with(setup(""), "").terminate().assert_closed(0);
}

#[test]
fn readiness_is_sent_once_a_full_socket_has_room() {
    let setup = setup("current-thread");
    let path = setup.path("notify");
    let socket = full_socket(&path);
    // On this runtime it prints `ready` only after `run_async` has tried to notify.
    let _child = start_with(setup, path);
    while receive(&socket) != "READY=1\n" {}
}

#[test]
fn the_status_says_what_a_slow_shutdown_waits_for() {
    for (words, text) in [
        ("waits-for-a-line", "queue"),
        ("start-up=hangs", "start-up"),
    ] {
        let (mut child, socket) = start(words);
        child.signal(Signal::TERM);
        let message = std::iter::repeat_with(|| receive(&socket)).find(|it| it.contains(text));
        assert!(field(&message.unwrap(), "STATUS").contains(text));
    }
}
