//! A process that a test owns: its output, its signals, and its end.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use teardown_tests::PATIENCE;
use tempfile::NamedTempFile;

/// Polls until `check` gives a value, or patience runs out.
pub fn eventually<T>(mut check: impl FnMut() -> Option<T>) -> Option<T> {
    let began = Instant::now();
    loop {
        let value = check();
        if value.is_some() || began.elapsed() > PATIENCE {
            return value;
        }
        thread::sleep(Duration::from_millis(10));
    }
}

/// A command whose process dies with this thread, even if the test runner is killed.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("setpriv");
    command.args(["--pdeathsig", "KILL"]).arg(program);
    // Proxy, `OTEL_*` and `PG*` settings could send a client elsewhere.
    command.env_clear();
    command
}

/// The package's own program, in one of its roles.
pub fn role(name: &str) -> Command {
    let mut command = command(env!("CARGO_BIN_EXE_real-clients"));
    command.arg(name);
    command
}

pub struct Process {
    child: Child,
    output: NamedTempFile,
    last_signal: Signal,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let output = NamedTempFile::new().unwrap();
        let append = || File::options().append(true).open(&output).unwrap();
        let child = command
            .stdin(Stdio::null())
            .stdout(append())
            .stderr(append())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        Self {
            child,
            output,
            last_signal: Signal::KILL,
        }
    }

    /// For a server that must clean up after itself.
    pub fn end_with(&mut self, signal: Signal) {
        self.last_signal = signal;
    }

    pub fn output(&self) -> String {
        text_of(self.output.path())
    }

    /// The rest of the first whole line that holds `text`, or `None` if the process ends without one.
    pub fn try_await_line(&mut self, text: &str) -> Option<String> {
        eventually(|| {
            let ended = self.child.try_wait().unwrap().is_some();
            let output = self.output();
            let rest = output
                .split_once(text)
                .and_then(|(_, rest)| rest.split_once('\n'));
            (ended || rest.is_some()).then(|| rest.map(|(rest, _)| rest.to_owned()))
        })
        .flatten()
    }

    pub fn await_line(&mut self, text: &str) -> String {
        self.try_await_line(text)
            .unwrap_or_else(|| panic!("no {text:?} in:\n{}", self.output()))
    }

    pub fn await_exit(&mut self) -> ExitStatus {
        eventually(|| self.child.try_wait().unwrap())
            .unwrap_or_else(|| panic!("the process does not exit:\n{}", self.output()))
    }

    pub fn terminate(&self) {
        kill_process(self.pid(), Signal::TERM).unwrap();
    }

    /// Ends it as a crash would, without thawing it first.
    pub fn kill(&mut self) {
        for pid in children(self.pid()) {
            _ = kill_process(pid, Signal::CONT);
        }
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// The addresses of its listening TCP sockets, as `/proc` spells them.
    pub fn listening_addresses(&self) -> Vec<String> {
        let folder = format!("/proc/{}", self.child.id());
        let open: Vec<_> = (fs::read_dir(format!("{folder}/fd")).unwrap())
            .filter_map(|descriptor| fs::read_link(descriptor.ok()?.path()).ok())
            .collect();
        let table = |name| fs::read_to_string(format!("{folder}/net/{name}")).unwrap_or_default();
        (table("tcp") + &table("tcp6"))
            .lines()
            .map(|line| Vec::from_iter(line.split_whitespace()))
            .filter(|row| row[3] == "0A" && open.contains(&format!("socket:[{}]", row[9]).into()))
            .map(|row| row[1].split_once(':').unwrap().0.to_owned())
            .collect()
    }

    /// Stops the process and then its children, as PostgreSQL has one for each connection.
    pub fn freeze(&self) {
        stop(self.pid());
        children(self.pid()).for_each(stop);
    }

    pub fn thaw(&self) {
        for pid in children(self.pid()).chain([self.pid()]) {
            _ = kill_process(pid, Signal::CONT);
        }
    }

    fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Once reaped, the id may belong to a stranger.
        if let Ok(None) = self.child.try_wait() {
            self.thaw();
            _ = kill_process(self.pid(), self.last_signal);
            _ = self.child.wait();
        }
    }
}

pub fn text_of(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()
}

/// Returns only when every thread has stopped, since the signal takes effect later than it is sent.
fn stop(pid: Pid) {
    kill_process(pid, Signal::STOP).unwrap();
    let stopped = eventually(|| {
        fs::read_dir(format!("/proc/{}/task", pid.as_raw_nonzero()))
            .unwrap()
            .filter_map(|thread| state_and_parent(&thread.ok()?.path()))
            .all(|(state, _)| matches!(state, 'T' | 'Z'))
            .then_some(())
    });
    assert!(stopped.is_some(), "{pid:?} does not stop");
}

fn children(parent: Pid) -> impl Iterator<Item = Pid> {
    fs::read_dir("/proc").unwrap().filter_map(move |process| {
        let process = process.ok()?;
        let pid = Pid::from_raw(process.file_name().to_str()?.parse().ok()?)?;
        (state_and_parent(&process.path())?.1 == Some(parent)).then_some(pid)
    })
}

fn state_and_parent(process: &Path) -> Option<(char, Option<Pid>)> {
    let stat = fs::read_to_string(process.join("stat")).ok()?;
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    let state = fields.next()?.parse().ok()?;
    Some((state, Pid::from_raw(fields.next()?.parse().ok()?)))
}
