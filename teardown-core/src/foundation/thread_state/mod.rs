//! What a thread of this process is doing, as Linux shows it under `/proc`.
//!
//! Only files that the kernel makes up are read. The file that a thread is stuck on is never opened
//! or asked for its metadata, since that could get stuck too. A file that is missing or has an
//! unknown format costs some detail, and is never an error.

mod activity;
mod descriptor;
mod sockets;
mod syscall;
#[cfg(all(test, target_os = "linux", not(teardown_model)))]
mod tests;
#[cfg(all(feature = "lifecycle", feature = "tokio"))]
pub(crate) mod writing;

use std::fs;
use std::path::Path;

use self::activity::Activity;
use self::sockets::Sockets;

/// A thread, by the numbers that `/proc` has for it.
///
/// They differ from `getpid` and `gettid` where `/proc` belongs to an outer PID namespace.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct OsThread {
    process: u32,
    thread: u32,
}

impl OsThread {
    /// The calling thread, or `None` where `/proc` does not show it. A thread's first call costs
    /// one `readlink`.
    pub(crate) fn current() -> Option<Self> {
        thread_local! {
            static CURRENT: Option<OsThread> = OsThread::read_current();
        }
        CURRENT.with(|current| *current)
    }

    /// A form that fits in an atomic, and is never zero.
    #[cfg(feature = "tokio")]
    pub(crate) fn to_bits(self) -> u64 {
        (u64::from(self.process) << 32) | u64::from(self.thread)
    }

    #[cfg(feature = "tokio")]
    pub(crate) fn from_bits(bits: u64) -> Option<Self> {
        (bits != 0).then_some(Self {
            process: (bits >> 32) as u32,
            thread: bits as u32,
        })
    }

    fn read_current() -> Option<Self> {
        if !cfg!(any(target_os = "linux", target_os = "android")) {
            return None;
        }
        let link = fs::read_link("/proc/thread-self").ok()?;
        let (process, thread) = link.to_str()?.split_once("/task/")?;
        Some(Self {
            process: process.parse().ok()?,
            thread: thread.parse().ok()?,
        })
    }
}

/// A phrase for each thread, such as "sleeping", or `None` where nothing is known.
///
/// Paths in the phrases are not escaped. It takes milliseconds if a thread waits on a socket.
pub(crate) fn describe_threads(threads: &[OsThread]) -> Vec<Option<String>> {
    // After a fork, or under another mount of `/proc`, the numbers mean other threads.
    let process = OsThread::read_current().map(|own| own.process);
    let ids = threads
        .iter()
        .map(|each| (Some(each.process) == process).then_some(each.thread));
    describe_under(Path::new("/proc/self"), ids)
}

fn describe_under(process: &Path, ids: impl Iterator<Item = Option<u32>>) -> Vec<Option<String>> {
    let activities: Vec<_> = ids.map(|id| Activity::read(process, id?)).collect();
    let inodes = activities.iter().flatten().flat_map(Activity::sockets);
    let sockets = Sockets::read(process, inodes.collect());
    activities
        .iter()
        .map(|activity| Some(activity.as_ref()?.describe(&sockets)))
        .collect()
}
