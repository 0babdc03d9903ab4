//! Private servers on loopback, each read back by other means than the client under test.

mod files;
mod kafka;
mod nats;
mod postgres;
mod rabbit;
mod redis;

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, mem};

pub use rabbit::connect_to_rabbit;

use crate::process::{Process, eventually};
use crate::relay::Relay;

/// How a server treats its clients. A test freezes it once they have connected.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    Healthy,
    Slow,
    Frozen,
    Rejecting,
}

pub struct Server {
    /// The backend's name in the service, and in its report.
    pub name: &'static str,
    pub address: String,
    pub process: Process,
    /// Everything that the server holds, as text. It owns the server's folder, so it is dropped last.
    contents: Box<dyn FnMut() -> String>,
}

impl Server {
    /// Any but the consumer's cluster and the log shipper.
    pub fn start(name: &str, condition: Condition) -> Self {
        let is_rejecting = condition == Condition::Rejecting;
        let mut server = match name {
            "producer" => return Self::producer_that_is(condition),
            "traces" => return Self::traces_that_are(condition),
            "postgres" if is_rejecting => Self::postgres_with("body text CHECK (false)"),
            "postgres" => Self::postgres(),
            "redis" if is_rejecting => Self::redis_with(&["--maxmemory", "1"]),
            "redis" => Self::redis(),
            "nats" if is_rejecting => Self::nats_allowing("publish: { deny: writes }"),
            "nats" => Self::nats(),
            "rabbit" if is_rejecting => Self::rabbit_with(rabbit::NO_WRITES),
            "rabbit" => Self::rabbit(),
            _ => panic!("unknown server {name}"),
        };
        if condition == Condition::Slow {
            let (relay, mut contents) = (Relay::to(&server.address, 5_000), server.contents);
            server.address.clone_from(&relay.address);
            server.contents = Box::new(move || {
                let _keep = &relay;
                contents()
            });
        }
        server
    }

    pub fn contents(&mut self) -> String {
        (self.contents)()
    }

    /// For a server that ends when its client does.
    pub fn final_contents(&mut self) -> String {
        self.process.await_exit();
        self.contents()
    }

    /// Waits, because a server may still be reading what a client sent before it exited.
    pub fn assert_holds(&mut self, texts: &[String]) {
        assert!(!texts.is_empty(), "nothing was written to {}", self.name);
        let mut lost = Vec::new();
        eventually(|| {
            let contents = self.contents();
            lost = texts
                .iter()
                .filter(|text| !contents.contains(*text))
                .collect();
            lost.is_empty().then_some(())
        });
        assert!(lost.is_empty(), "{} lost {lost:?}", self.name);
    }
}

/// The text of one write. No text is part of another.
pub fn text(backend: &str, number: usize) -> String {
    format!("{backend}-{number:05}")
}

pub fn texts(backend: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| text(backend, number)).collect()
}

/// Debian keeps some servers off a user's `PATH`.
fn find(program: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten();
    let newest = versions.map(|version| version.path().join("bin")).max();
    let path = env::var_os("PATH").unwrap_or_default();
    // Its `rabbitmq-server` on the `PATH` is a wrapper for the system's own instance.
    newest
        .into_iter()
        .chain([PathBuf::from("/usr/lib/rabbitmq/bin")])
        .chain(env::split_paths(&path))
        .chain([PathBuf::from("/usr/sbin")])
        .map(|folder| folder.join(program))
        .find(|candidate| candidate.is_file())
        .unwrap_or_else(|| panic!("{program} is not installed: run scripts/install-servers"))
}

/// Tries again if another process takes the port before the server does.
fn on_a_free_port(ready: &str, command: impl Fn(&str) -> Command) -> (Process, String) {
    let mut output = String::new();
    for _ in 0..3 {
        let free = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let mut process = Process::spawn(&mut command(&free.port().to_string()));
        // RabbitMQ takes long on a busy machine, so a server has time for as long as it logs.
        loop {
            if process.try_await_line(ready).is_some() {
                return (process, free.to_string());
            }
            if mem::replace(&mut output, process.output()) == output {
                break;
            }
        }
    }
    panic!("the server does not start:\n{output}");
}
