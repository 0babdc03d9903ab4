//! The parent's view of one service: it sends the signals, and sees how the process ends.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Result, ensure};
use rustix::fs::{CWD, FileType, Mode, mknodat};
use rustix::process::{Pid, kill_process};

use super::fault::Fault;
use crate::observation::exits_in_time;

/// Before each signal, so that the service has settled and a second signal is not a repeat.
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Code(i32),
    BySignal,
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation {
    pub end: End,
    pub healthy_finished: usize,
}

impl Observation {
    /// Runs the subject with that index on the fault with that index.
    pub fn make(fault_index: usize, subject_index: usize) -> Result<Self> {
        let fault = Fault::ALL[fault_index];
        let folder = tempfile::tempdir()?;
        mknodat(
            CWD,
            folder.path().join("fifo"),
            FileType::Fifo,
            Mode::RWXU,
            0,
        )?;
        let (mut stderr, _unread) = UnixStream::pair()?;
        if fault == Fault::FullStderr {
            stderr.set_nonblocking(true)?;
            while stderr.write(b".").is_ok() {}
            stderr.set_nonblocking(false)?;
        }

        let mut child = Command::new("env")
            .args((fault == Fault::BlockedSigterm).then_some("--block-signal=TERM"))
            .arg(env::current_exe()?)
            .args([
                "process",
                &fault_index.to_string(),
                &subject_index.to_string(),
            ])
            .current_dir(&folder)
            .env("RUST_BACKTRACE", "0")
            .env_remove("NOTIFY_SOCKET")
            .env_remove("TEARDOWN_TIMEOUT")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(OwnedFd::from(stderr))
            .spawn()?;
        let mut output = BufReader::new(child.stdout.take().expect("piped")).lines();
        let began = output.next();
        for signal in fault.signals() {
            thread::sleep(PAUSE);
            kill_process(Pid::from_child(&child), *signal)?;
        }
        let exited = exits_in_time(&mut child)?;
        ensure!(
            began.transpose()?.as_deref() == Some("began"),
            "a child failed before it had started, under {fault:?}"
        );

        let lines = output.collect::<io::Result<Vec<_>>>()?;
        Ok(Self {
            end: if exited {
                child.wait()?.code().map_or(End::BySignal, End::Code)
            } else {
                End::Never
            },
            healthy_finished: (lines.iter())
                .filter(|line| {
                    line.starts_with("finished Closes") || *line == "finished WritesFile"
                })
                .count(),
        })
    }
}
