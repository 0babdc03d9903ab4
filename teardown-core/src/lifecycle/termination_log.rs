//! The file whose text Kubernetes shows as the message of a container that has ended.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::failures::Failure;
use super::side_thread::SideThread;
use super::text::cut_to_bytes;
use crate::report::{Entry, Report};

const DEFAULT_PATH: &str = "/dev/termination-log";
/// The most that Kubernetes reads.
const LONGEST: usize = 4096;
/// So that one long error leaves room for the others.
const LONGEST_LINE: usize = 1024;
/// Kept free for the line that counts the entries left out.
const ROOM_FOR_COUNT: usize = 32;

pub(super) struct TerminationLog {
    path: Arc<Path>,
    /// Opened ahead of time, since a service that fails may have no descriptor left.
    spare: Arc<OnceLock<File>>,
    /// The file may be on a mount that hangs.
    writer: SideThread,
}

impl TerminationLog {
    /// `None` if no path was chosen, and there is no file at the default one.
    pub(super) fn new(chosen: Option<PathBuf>) -> io::Result<Option<Self>> {
        let default = || Some(PathBuf::from(DEFAULT_PATH)).filter(|path| path.exists());
        let Some(path) = chosen.or_else(default) else {
            return Ok(None);
        };
        let log = Self {
            path: path.into(),
            spare: Arc::default(),
            writer: SideThread::spawn("teardown-log")?,
        };
        let (path, spare) = (Arc::clone(&log.path), Arc::clone(&log.spare));
        (log.writer).run(move || _ = open(&path).map(|file| spare.set(file)));
        Ok(Some(log))
    }

    /// Replaces the file's text, without waiting. `make` runs on the writer's thread.
    pub(super) fn write(&self, make: impl FnOnce() -> String + Send + 'static) {
        let (path, spare) = (Arc::clone(&self.path), Arc::clone(&self.spare));
        self.writer.run(move || {
            let text = make();
            // The file may have been made or replaced since the spare was opened.
            let fresh = open(&path).ok();
            if let Some(mut file) = fresh.as_ref().or(spare.get()) {
                // It is cut last, so that an exit at any moment does not leave it empty. A FIFO can
                // be neither rewound nor cut, and needs neither.
                _ = file.rewind();
                _ = file.write_all(text.as_bytes());
                _ = file.set_len(text.len() as u64);
            }
        });
    }

    pub(super) fn wait_until_written(&self, deadline: Instant) {
        self.writer.wait_until_idle(deadline);
    }
}

/// It never creates the file, and does not wait for a FIFO's reader.
fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        rustix::fs::OFlags::NONBLOCK.bits() as i32,
    );
    options.write(true).open(path)
}

/// The headings, and then as many of the failures' lines as fit.
pub(super) fn message(headings: &[&str], failures: &[Failure]) -> String {
    let line = |text: &str| format!("{}\n", cut_to_bytes(text, LONGEST_LINE));
    let mut message: String = headings.iter().copied().map(line).collect();
    let texts = failures.iter().filter_map(Failure::text);
    let entries = (failures.iter().filter_map(Failure::report)).flat_map(Report::entries);
    let stragglers = entries.filter(|entry| entry.error().is_some());
    let total = texts.clone().count() + stragglers.clone().count();
    let lines = texts
        .map(line)
        .chain(stragglers.map(|entry| line(&describe(entry))));
    for (shown, next) in lines.enumerate() {
        if message.len() + next.len() > LONGEST - ROOM_FOR_COUNT {
            return format!("{message}and {} more\n", total - shown);
        }
        message += &next;
    }
    message
}

fn describe(entry: &Entry) -> String {
    let failures: Vec<_> = entry
        .failures()
        .map(|it| it.in_table().to_string())
        .collect();
    format!("{}: {}", entry.path(), failures.join("; "))
}
