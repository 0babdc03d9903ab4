//! Runs `lifecycle-child` in a process group of its own, and signals only that.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use rustix::fs::{CWD, FileType, Mode, mknodat};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use teardown_tests::PATIENCE;
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_lifecycle-child");
/// The guarantee for `timeout=500`: that, the default grace, and one second.
pub const BOUND: Duration = Duration::from_millis(500 + 100 + 1000);

/// A child that has not been started.
pub struct Setup {
    pub command: Command,
    folder: TempDir,
}

pub fn setup(words: &str) -> Setup {
    setup_with(Command::new(PROGRAM), words)
}

/// `{folder}` in the words stands for a folder that has the FIFO `fifo`.
pub fn setup_with(mut command: Command, words: &str) -> Setup {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path();
    File::create(path.join("log")).unwrap();
    mknodat(CWD, path.join("fifo"), FileType::Fifo, Mode::RWXU, 0).unwrap();
    // The first `log=` counts, so the words can name another.
    let words = format!("{words} log={{folder}}/log");
    command
        .args(
            words
                .split(' ')
                .map(|word| word.replace("{folder}", path.to_str().unwrap())),
        )
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .env("RUST_BACKTRACE", "0")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(File::create(path.join("stderr")).unwrap());
    // A group's leader cannot start a session, which makes a group too.
    if !words.contains("takes-terminal") {
        command.process_group(0);
    }
    Setup { command, folder }
}

/// The child behind a launcher, such as `nohup`, which is given with its arguments.
pub fn setup_behind(launcher: &[&str], words: &str) -> Setup {
    let mut command = Command::new(launcher[0]);
    command.args(&launcher[1..]).arg(PROGRAM);
    setup_with(command, words)
}

/// A child that has printed `ready` as PID 1. `None` if this machine allows no PID namespace.
pub fn start_as_pid_1(words: &str) -> Option<Child> {
    start_under_pid_1(&[], words)
}

/// Like `start_as_pid_1`, but the launcher is PID 1, and gets the signals.
pub fn start_under_pid_1(launcher: &[&str], words: &str) -> Option<Child> {
    let unshare = [
        "unshare",
        "--user",
        "--map-root-user",
        "--pid",
        "--fork",
        "--kill-child",
    ];
    let trial = Command::new(unshare[0])
        .args(&unshare[1..])
        .arg("true")
        .output();
    if !trial.is_ok_and(|output| output.status.success()) {
        teardown_tests::skip("this machine allows no PID namespace");
        return None;
    }
    let mut child = setup_behind(&[&unshare, launcher].concat(), words).start();
    let outer = child.pid.as_raw_nonzero();
    let inner = fs::read_to_string(format!("/proc/{outer}/task/{outer}/children")).unwrap();
    let status = fs::read_to_string(format!("/proc/{}/status", inner.trim())).unwrap();
    assert!((status.lines()).any(|line| line.starts_with("NSpid") && line.ends_with("\t1")));
    child.pid = Pid::from_raw(inner.trim().parse().unwrap()).unwrap();
    Some(child)
}

/// A child that has printed `ready`.
pub fn start(words: &str) -> Child {
    setup(words).start()
}

impl Setup {
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn spawn(mut self) -> Child {
        let mut process = self.command.spawn().unwrap();
        let stdout = BufReader::new(process.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            stdout
                .lines()
                .try_for_each(|line| sender.send(line.unwrap()))
        });
        Child {
            pid: Pid::from_child(&process),
            process,
            lines,
            stdout: Vec::new(),
            first_signal: None,
            folder: self.folder,
        }
    }

    pub fn start(self) -> Child {
        let mut child = self.spawn();
        child.wait_for("ready");
        child
    }
}

pub struct Child {
    /// Where signals go.
    pub pid: Pid,
    process: process::Child,
    lines: mpsc::Receiver<String>,
    stdout: Vec<String>,
    first_signal: Option<Instant>,
    folder: TempDir,
}

impl Child {
    #[track_caller]
    pub fn wait_for(&mut self, line: &str) {
        while !self.stdout.iter().any(|seen| seen == line) {
            match self.lines.recv_timeout(PATIENCE) {
                Ok(next) => self.stdout.push(next),
                Err(_) => panic!("no `{line}` in {:?}\n{}", self.stdout, self.read("stderr")),
            }
        }
    }

    pub fn signal(&mut self, signal: Signal) {
        self.first_signal.get_or_insert_with(Instant::now);
        kill_process(self.pid, signal).unwrap();
    }

    pub fn signal_group(&mut self, signal: Signal) {
        kill_process_group(self.pid, signal).unwrap();
    }

    /// Sends a signal late enough that it is not taken for a repeat of one that has been heard.
    pub fn signal_again(&mut self, signal: Signal) {
        thread::sleep(Duration::from_millis(400));
        self.signal(signal);
    }

    pub fn send_line(&mut self) {
        writeln!(self.process.stdin.as_ref().unwrap()).unwrap();
    }

    pub fn terminate(mut self) -> Exit {
        self.signal(Signal::TERM);
        self.exit()
    }

    /// Waits for the child to exit by itself. Its stdin stays open.
    #[track_caller]
    pub fn exit(mut self) -> Exit {
        let began = Instant::now();
        let status = loop {
            if let Some(status) = self.process.try_wait().unwrap() {
                break status;
            }
            assert!(
                began.elapsed() < PATIENCE,
                "it did not exit: {:?}",
                self.stdout
            );
            thread::sleep(Duration::from_millis(2));
        };
        let took = self.first_signal.unwrap_or(began).elapsed();
        self.stdout.extend(self.lines.iter());
        Exit {
            status,
            took,
            stdout: self.stdout.clone(),
            stderr: self.read("stderr"),
            log: self.read("log"),
        }
    }

    fn read(&self, name: impl AsRef<Path>) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if let Ok(None) = self.process.try_wait() {
            _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
            _ = self.process.wait();
        }
    }
}

#[derive(Debug)]
pub struct Exit {
    pub status: ExitStatus,
    /// From the first signal.
    pub took: Duration,
    pub stdout: Vec<String>,
    pub stderr: String,
    pub log: String,
}

impl Exit {
    pub fn printed(&self, line: &str) -> bool {
        self.stdout.iter().any(|seen| seen == line)
    }

    #[track_caller]
    pub fn assert_code(&self, code: i32) -> &Self {
        assert_eq!(self.status.code(), Some(code), "{self:#?}");
        self
    }

    /// It exited with that code, and both healthy clients were closed.
    #[track_caller]
    pub fn assert_closed(&self, code: i32) -> &Self {
        assert!(
            self.printed("closed db") && self.printed("closed cache"),
            "{self:#?}"
        );
        self.assert_code(code)
    }

    /// These lines were printed, in this order.
    #[track_caller]
    pub fn assert_printed(&self, lines: &[&str]) -> &Self {
        let printed = (self.stdout.iter()).filter(|line| lines.contains(&line.as_str()));
        assert!(printed.eq(lines), "not {lines:?} in {self:#?}");
        self
    }

    /// The program ended by itself, and not by the watchdog.
    #[track_caller]
    pub fn assert_no_watchdog(&self) -> &Self {
        assert!(!self.stderr.contains("ending the process"), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn assert_said(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "no `{text}` in {self:#?}");
        self
    }
}

/// Holds the child to the exact bound. A busy machine can make any process late, so it has a few
/// tries; a bound that the library misses is missed every time.
#[track_caller]
pub fn within(bound: Duration, run: impl Fn() -> Exit) -> Exit {
    let mut late = Vec::new();
    for _ in 0..4 {
        let exit = run();
        if exit.took <= bound {
            return exit;
        }
        late.push(exit.took);
    }
    panic!("it took {late:?}, and the bound is {bound:?}");
}
