//! The service and all its servers, with a record of the writes it has acknowledged.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use crate::http::Request;
use crate::outcome::Outcome;
use crate::process::{Process, role};
use crate::servers::{Condition, Server, texts};

/// The service's timeout and release grace.
const BOUND: Duration = Duration::from_millis(10_500);
const SCHEDULING: Duration = Duration::from_secs(2);

pub struct Stack {
    pub service: Process,
    pub address: String,
    pub termination_log: NamedTempFile,
    servers: Vec<Server>,
    acknowledged: HashMap<&'static str, Vec<String>>,
    frozen: Option<&'static str>,
    signalled: Option<Instant>,
}

impl Stack {
    /// Without RabbitMQ, which takes long to start.
    pub fn start() -> Self {
        Self::where_backend("postgres", Condition::Healthy)
    }

    pub fn with_rabbit() -> Self {
        Self::where_backend("rabbit", Condition::Healthy)
    }

    /// Returns once every backend that is not slow or rejecting has taken some writes.
    pub fn where_backend(backend: &str, is: Condition) -> Self {
        let condition = |name: &str| {
            if name == backend {
                is
            } else {
                Condition::Healthy
            }
        };
        let inbox = texts("consumer", 20);
        let names = ["postgres", "redis", "nats", "producer", "traces"];
        let names = names
            .into_iter()
            .chain((backend == "rabbit").then_some("rabbit"));
        let mut servers = Vec::from_iter(names.map(|name| Server::start(name, condition(name))));
        servers.extend([
            Server::consumer(&inbox, condition("consumer")),
            Server::logs(),
        ]);
        let addresses = servers.iter().map(|server| (server.name, &server.address));
        let termination_log = NamedTempFile::new().unwrap();
        let mut command = role("together");
        command
            .envs(addresses)
            .env("termination_log", termination_log.path());
        let mut service = Process::spawn(&mut command);
        let address = service.await_line("listening on ");
        service.await_line(&format!("consumed {}", inbox.last().unwrap()));

        let acknowledged = HashMap::from([("consumer", inbox)]);
        let mut stack = Self {
            service,
            address,
            termination_log,
            servers,
            acknowledged,
            frozen: None,
            signalled: None,
        };
        assert!(stack.send("/ready").succeeds());
        for backend in stack.writable() {
            if matches!(condition(backend), Condition::Slow | Condition::Rejecting) {
                continue;
            }
            for text in texts(backend, 20) {
                assert!(stack.send(&format!("/write/{backend}/{text}")).succeeds());
                stack.record(backend, text);
            }
        }
        stack
    }

    /// The backends that requests write to.
    pub fn writable(&self) -> Vec<&'static str> {
        let names = self.servers.iter().map(|server| server.name);
        names.filter(|name| *name != "consumer").collect()
    }

    pub fn send(&self, path: &str) -> Request {
        Request::send(&self.address, path).unwrap()
    }

    pub fn record(&mut self, backend: &'static str, text: String) {
        self.acknowledged.entry(backend).or_default().push(text);
    }

    pub fn server(&mut self, name: &str) -> &mut Server {
        self.servers
            .iter_mut()
            .find(|server| server.name == name)
            .unwrap()
    }

    pub fn freeze(&mut self, backend: &'static str) {
        self.server(backend).process.freeze();
        self.frozen = Some(backend);
    }

    pub fn terminate(&mut self) -> Outcome {
        self.signal();
        self.await_exit()
    }

    pub fn signal(&mut self) {
        self.signalled = Some(Instant::now());
        self.service.terminate();
    }

    /// Checks that both the teardown and the process end on time.
    pub fn await_exit(&mut self) -> Outcome {
        let outcome = Outcome::of(&mut self.service);
        let lived = self.signalled.unwrap().elapsed();
        assert!(outcome.elapsed <= lived);
        assert!(lived < BOUND + SCHEDULING, "it exited after {lived:?}");
        outcome
    }

    pub fn assert_healthy_backends_lost_nothing(&mut self) {
        self.assert_nothing_lost_but_in(self.frozen);
    }

    pub fn assert_nothing_lost_but_in(&mut self, excused: Option<&str>) {
        for server in &mut self.servers {
            match self.acknowledged.get(server.name) {
                Some(texts) if Some(server.name) != excused => server.assert_holds(texts),
                _ => {}
            }
        }
    }
}
