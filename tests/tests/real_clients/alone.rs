//! A program that has one client, and a witness that is torn down after it.

use std::time::{Duration, Instant};

use crate::outcome::Outcome;
use crate::process::{Process, role};
use crate::servers::Server;

/// A hurried program's timeout, the release grace, and two seconds for scheduling.
const BOUND: Duration = Duration::from_millis(6_100);

pub struct Alone {
    pub process: Process,
    hurried: bool,
}

impl Alone {
    pub fn start(client: &str, texts: &[String], servers: &[Server]) -> Self {
        Self::spawn(client, texts, servers, false)
    }

    /// With a short timeout. Returns once it is connected and waits for the signal.
    pub fn hurried(client: &str, servers: &[Server]) -> Self {
        let mut program = Self::spawn(client, &["hurried".into()], servers, true);
        program.process.await_line("ready for the signal");
        program
    }

    fn spawn(client: &str, texts: &[String], servers: &[Server], hurried: bool) -> Self {
        let mut command = role("alone");
        command.arg(client).args(texts);
        command.envs(servers.iter().map(|server| (server.name, &server.address)));
        command.envs(hurried.then_some(("hurried", "yes")));
        let process = Process::spawn(&mut command);
        Self { process, hurried }
    }

    pub fn terminate(mut self) -> Outcome {
        let (began, hurried) = (Instant::now(), self.hurried);
        self.process.terminate();
        self.process.await_exit();
        let lived = began.elapsed();
        assert!(!hurried || lived < BOUND, "it exited after {lived:?}");
        self.outcome()
    }

    pub fn outcome(mut self) -> Outcome {
        let outcome = Outcome::of(&mut self.process);
        self.process.await_line("the witness was flushed");
        outcome
    }
}
