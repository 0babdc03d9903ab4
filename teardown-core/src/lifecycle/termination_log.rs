//! The file whose text Kubernetes shows as the message of a container that has ended.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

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
        let writer = SideThread::spawn("teardown-log")?;
        Ok(Some(Self {
            path: path.into(),
            writer,
        }))
    }

    /// Replaces the file's text, without waiting. `make` runs on the writer's thread.
    pub(super) fn write(&self, make: impl FnOnce() -> String + Send + 'static) {
        let path = Arc::clone(&self.path);
        self.writer.run(move || {
            let text = make();
            _ = open(&path).and_then(|mut file| file.write_all(text.as_bytes()));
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
    options.write(true).truncate(true).open(path)
}

/// The headings, and then as many of the entries that did not complete as fit.
pub(super) fn message(headings: &[&str], report: Option<&Report>) -> String {
    let line = |text: &str| format!("{}\n", cut_to_bytes(text, LONGEST_LINE));
    let mut message: String = headings.iter().copied().map(line).collect();
    let entries = report.into_iter().flat_map(Report::entries);
    let mut stragglers = entries.filter(|entry| entry.error().is_some());
    while let Some(entry) = stragglers.next() {
        let next = line(&describe(entry));
        if message.len() + next.len() > LONGEST - ROOM_FOR_COUNT {
            return format!("{message}and {} more\n", 1 + stragglers.count());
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
