//! The parent's view of one child: what it printed, and whether it exited.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::num::NonZeroUsize;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use anyhow::{Result, ensure};
use teardown_tests::refusal::HUGE_STACKS;

use crate::fault::Fault;
use crate::subject::{DEADLINE, Subject};

/// Wide, because a stuck client is stuck for good and a late one only met a busy machine.
const ON_TIME: Duration = DEADLINE.saturating_add(Duration::from_secs(1));
const PATIENCE: Duration = DEADLINE.saturating_add(Duration::from_secs(3));

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Naming {
    InResult,
    InLog,
    Nowhere,
    NoCulprit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation {
    pub on_time: bool,
    pub exited: bool,
    pub naming: Naming,
    pub healthy_finished: usize,
}

impl Observation {
    /// Runs the subject with that index on the fault with that index.
    pub fn make(fault_index: usize, subject_index: usize) -> Result<Self> {
        let fault = Fault::ALL[fault_index];
        let folder = tempfile::tempdir()?;
        let log_path = folder.path().join("log");
        let mut command = Command::new(env::current_exe()?);
        command
            .args([
                "child",
                &fault_index.to_string(),
                &subject_index.to_string(),
            ])
            .current_dir(&folder)
            .env("RUST_BACKTRACE", "0")
            .env_remove("NOTIFY_SOCKET")
            .env_remove("TEARDOWN_TIMEOUT")
            .stdout(Stdio::piped())
            .stderr(File::create(&log_path)?);
        if fault == Fault::RefusedThreads {
            command.envs(HUGE_STACKS.iter().copied());
        }

        let mut child = command.spawn()?;
        let mut output = BufReader::new(child.stdout.take().expect("piped")).lines();
        let began = output.next();
        let reader = thread::spawn(move || output.collect::<io::Result<Vec<_>>>());
        let exited = exits_in_time(&mut child)?;
        let lines = reader.join().expect("reading does not panic")?;
        let log = fs::read_to_string(log_path)?;
        ensure!(
            began.transpose()?.as_deref() == Some("began"),
            "a child failed before its shutdown began:\n{log}"
        );
        Ok(Self::read(fault, &lines, &log, exited))
    }

    fn read(fault: Fault, lines: &[String], log: &str, exited: bool) -> Self {
        let field = |key| lines.iter().find_map(|line| line.strip_prefix(key));
        let returned = field("returned ").and_then(|millis| millis.parse().ok());
        let result = field("result ").unwrap_or_default();

        let mut before_return = lines.split(|line| line.starts_with("returned "));
        let before_return = before_return.next().unwrap_or_default();

        let (healthy, faulty): (Vec<_>, Vec<_>) = fault
            .cast()
            .partition(|(_, behaviour)| behaviour.is_healthy());
        let (finished, unfinished): (Vec<_>, Vec<_>) = healthy
            .into_iter()
            .partition(|(name, _)| before_return.contains(&format!("finished {name}")));
        // With no client at fault, what a user needs to learn is which were left open.
        let culprits = if faulty.is_empty() {
            unfinished
        } else {
            faulty
        };
        let names_all = |text: &str| culprits.iter().all(|(name, _)| text.contains(name));

        Self {
            on_time: returned.is_some_and(|millis| Duration::from_millis(millis) <= ON_TIME),
            exited,
            naming: if culprits.is_empty() {
                Naming::NoCulprit
            } else if names_all(result) {
                Naming::InResult
            } else if names_all(log) {
                Naming::InLog
            } else {
                Naming::Nowhere
            },
            healthy_finished: finished.len(),
        }
    }
}

/// Kills the child if it does not.
pub fn exits_in_time(child: &mut Child) -> io::Result<bool> {
    let began = Instant::now();
    while child.try_wait()?.is_none() {
        if began.elapsed() > PATIENCE {
            child.kill()?;
            child.wait()?;
            return Ok(false);
        }
        thread::sleep(Duration::from_millis(10));
    }
    Ok(true)
}

/// Calls `observe` with each subject's index, `runs` times. The children spend their time waiting,
/// so the subjects run side by side.
pub fn observe_all<T: Send>(
    subjects: Vec<Subject>,
    runs: NonZeroUsize,
    observe: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<(Subject, Vec<T>)>> {
    let repeat = |index| {
        (0..runs.get())
            .map(|_| observe(index))
            .collect::<Result<_>>()
    };
    // The scope joins them all even after an error, so none leaves a child behind.
    thread::scope(|scope| {
        let observers: Vec<_> = (0..subjects.len())
            .map(|index| scope.spawn(move || repeat(index)))
            .collect();
        (subjects.into_iter().zip(observers))
            .map(|(subject, runs)| Ok((subject, runs.join().expect("observers do not panic")?)))
            .collect()
    })
}
