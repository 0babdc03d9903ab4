//! Which of this process's threads are in the middle of a write to a file or a pipe, or of other work.

use std::path::Path;
use std::{fs, io};

use super::OsThread;
use super::descriptor::Descriptor;
use super::syscall::{Syscall, Wait};
use crate::foundation::escape::Escaped;

/// The kernel keeps no more of a thread's name.
const LONGEST_NAME: usize = 15;
const WRITES: [&str; 4] = ["write", "pwrite64", "writev", "pwritev"];
const READS: [&str; 2] = ["read", "readv"];

pub(crate) enum Doing {
    /// It is blocked in a write to this, whose name is escaped.
    Writing(String),
    /// It is running, which is all that a busy write shows, or waits for a page of memory.
    PerhapsWriting,
    /// It is blocked in a read of a file, a pipe or a terminal. A socket's is `OtherCall`.
    Reading,
    /// It waits as a thread with nothing to do would, or has ended.
    PerhapsIdle,
    OtherCall,
}

/// The other threads whose names begin with one of these. `None` where `/proc` does not say.
pub(crate) fn threads_named(names: &[&str]) -> Option<Vec<u32>> {
    let own = OsThread::read_current()?.thread;
    let mut threads = Vec::new();
    for entry in fs::read_dir("/proc/self/task").ok()? {
        let thread = entry.ok()?.file_name().to_str()?.parse().ok()?;
        let actual = read(thread, "comm").ok()?.unwrap_or_default();
        let matches = |name: &&str| {
            !name.is_empty() && actual.starts_with(&name.as_bytes()[..name.len().min(LONGEST_NAME)])
        };
        if thread != own && names.iter().any(matches) {
            threads.push(thread);
        }
    }
    Some(threads)
}

/// `None` where `/proc` does not say.
pub(crate) fn look_at(thread: u32) -> Option<Doing> {
    let Some(line) = read(thread, "syscall").ok()? else {
        return Some(Doing::PerhapsIdle);
    };
    let line = String::from_utf8_lossy(&line);
    // A thread that is blocked outside a system call has the number -1.
    if line.starts_with("running") || line.starts_with("-1") {
        return Some(Doing::PerhapsWriting);
    }
    if !cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
        return None;
    }
    let call = match Syscall::parse(&line) {
        Some(call) if WRITES.contains(&call.name) => call,
        Some(call) if READS.contains(&call.name) => return Some(Doing::Reading),
        Some(call) if matches!(call.wait, Wait::Futex | Wait::Epoll) => {
            return Some(Doing::PerhapsIdle);
        }
        _ => return Some(Doing::OtherCall),
    };
    Some(
        match Descriptor::read(Path::new("/proc/self"), call.int_argument(0)) {
            Some(Descriptor::Path(path)) => Doing::Writing(Escaped(path).to_string()),
            Some(Descriptor::Pipe) => Doing::Writing("a pipe".to_owned()),
            // Under systemd, stdout is a socket.
            Some(Descriptor::Socket(_)) => Doing::Writing("a socket".to_owned()),
            Some(Descriptor::Other(_)) | None => Doing::PerhapsWriting,
        },
    )
}

/// `Ok(None)` if the thread has ended.
fn read(thread: u32, file: &str) -> io::Result<Option<Vec<u8>>> {
    let folder = format!("/proc/self/task/{thread}");
    match fs::read(format!("{folder}/{file}")) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(_) if !Path::new(&folder).exists() => Ok(None),
        Err(error) => Err(error),
    }
}
