//! The service and all its servers, with a record of the writes it has acknowledged.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use crate::http::Request;
use crate::outcome::Outcome;
use crate::process::{Process, role};
use crate::servers::{Server, texts};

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
}

impl Stack {
    /// Without RabbitMQ, which takes long to start.
    pub fn start() -> Self {
        Self::start_with(None)
    }

    pub fn with_rabbit() -> Self {
        Self::start_with(Some(Server::rabbit()))
    }

    /// Returns once every backend has taken some writes.
    fn start_with(rabbit: Option<Server>) -> Self {
        let inbox = texts("consumer", 20);
        let mut servers = vec![
            Server::postgres(),
            Server::redis(),
            Server::nats(),
            Server::producer(),
            Server::consumer(&inbox),
            Server::traces(),
            Server::logs(),
        ];
        servers.extend(rabbit);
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
        };
        assert!(stack.send("/ready").succeeds());
        for backend in stack.writable() {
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

    /// Sends SIGTERM, and checks that both the teardown and the process end on time.
    pub fn terminate(&mut self) -> Outcome {
        let began = Instant::now();
        self.service.terminate();
        let outcome = Outcome::of(&mut self.service);
        let lived = began.elapsed();
        assert!(outcome.elapsed <= lived);
        assert!(lived < BOUND + SCHEDULING, "it exited after {lived:?}");
        outcome
    }

    pub fn assert_healthy_backends_lost_nothing(&mut self) {
        for server in &mut self.servers {
            if Some(server.name) != self.frozen {
                server.assert_holds(&self.acknowledged[server.name]);
            }
        }
    }
}
