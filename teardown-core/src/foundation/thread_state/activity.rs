//! One look at a thread, and the words for it.

use std::fs;
use std::path::Path;

use super::descriptor::{Descriptor, watched_sockets};
use super::sockets::{Socket, Sockets};
use super::syscall::{Syscall, Wait};

pub(super) enum Activity {
    Running,
    Suspended,
    Blocked(Blocked),
}

pub(super) struct Blocked {
    syscall: Option<Syscall>,
    /// The kernel function that it sleeps in.
    kernel_function: Option<String>,
    /// As it is while it waits for a disk or a network file system.
    is_uninterruptible: bool,
    descriptor: Option<Descriptor>,
    watched_sockets: Vec<u64>,
}

impl Activity {
    /// `None` if the thread has ended, or none of its files says anything.
    pub(super) fn read(process: &Path, thread: u32) -> Option<Self> {
        let read = |file| {
            let bytes = fs::read(process.join(format!("task/{thread}/{file}"))).ok()?;
            Some(String::from_utf8_lossy(&bytes).trim().to_owned())
        };
        // The state follows the thread's name, which is in parentheses and may hold anything.
        let state = read("stat").and_then(|stat| stat.rsplit_once(") ")?.1.chars().next());
        let syscall = read("syscall");
        match (state, syscall.as_deref()) {
            (Some('Z' | 'X'), _) => return None,
            (Some('T' | 't'), _) => return Some(Self::Suspended),
            (_, Some("running")) | (Some('R'), None) => return Some(Self::Running),
            _ => {}
        }
        let syscall = syscall.as_deref().and_then(Syscall::parse);
        let descriptor_of = |wait| Some(syscall.filter(|call| call.wait == wait)?.int_argument(0));
        let blocked = Blocked {
            syscall,
            kernel_function: read("wchan").filter(|name| !matches!(name.as_str(), "" | "0")),
            is_uninterruptible: state == Some('D'),
            descriptor: descriptor_of(Wait::Descriptor)
                .and_then(|number| Descriptor::read(process, number)),
            watched_sockets: descriptor_of(Wait::Epoll)
                .map_or_else(Vec::new, |number| watched_sockets(process, number)),
        };
        let is_known = state.is_some() || syscall.is_some() || blocked.kernel_function.is_some();
        is_known.then_some(Self::Blocked(blocked))
    }

    /// The inodes of the sockets that its description can name.
    pub(super) fn sockets(&self) -> Vec<u64> {
        let Self::Blocked(blocked) = self else {
            return Vec::new();
        };
        let own = blocked.descriptor.as_ref().and_then(Descriptor::socket);
        blocked.watched_sockets.iter().copied().chain(own).collect()
    }

    pub(super) fn describe(&self, sockets: &Sockets) -> String {
        match self {
            Self::Running => "busy on a CPU".to_owned(),
            Self::Suspended => "suspended by a signal or a debugger".to_owned(),
            Self::Blocked(blocked) if blocked.is_uninterruptible => {
                format!("{} (uninterruptible)", blocked.describe(sockets))
            }
            Self::Blocked(blocked) => blocked.describe(sockets),
        }
    }
}

const ON_A_LOCK: &str = "waiting on a lock or condition";
const SLEEPING: &str = "sleeping";

impl Blocked {
    fn describe(&self, sockets: &Sockets) -> String {
        let Some(call @ Syscall { name, wait, .. }) = self.syscall else {
            return self.describe_without_syscall();
        };
        match wait {
            Wait::Descriptor => match self.target(sockets) {
                Some(target) => format!("blocked in {name} on {target}"),
                None => format!("blocked in {name}"),
            },
            Wait::Epoll | Wait::Poll => match self.only_watched_connection(sockets) {
                Some(socket) => format!("waiting for I/O in {name}, which watches {socket}"),
                None => format!("waiting for I/O in {name}"),
            },
            Wait::Path if self.sleeps_in(&["wait_for_partner", "fifo_open"]) => {
                format!("blocked in {name} on a FIFO whose other end is not open")
            }
            Wait::Path => format!("blocked in {name}"),
            Wait::Child(position) => match call.int_argument(position) {
                // For `waitid`, the first argument says whether the second is a process id.
                id @ 1.. if position == 0 || call.int_argument(0) == 1 => {
                    format!("waiting for the child process {id}")
                }
                _ => "waiting for a child process".to_owned(),
            },
            Wait::Futex => ON_A_LOCK.to_owned(),
            Wait::Time => SLEEPING.to_owned(),
            Wait::Signal => "waiting for a signal".to_owned(),
        }
    }

    fn describe_without_syscall(&self) -> String {
        match &self.kernel_function {
            _ if self.sleeps_in(&["futex"]) => ON_A_LOCK.to_owned(),
            _ if self.sleeps_in(&["nanosleep"]) => SLEEPING.to_owned(),
            Some(function) => format!("blocked in the kernel's {function}"),
            None => "blocked in the kernel".to_owned(),
        }
    }

    fn target(&self, sockets: &Sockets) -> Option<String> {
        Some(match self.descriptor.as_ref()? {
            Descriptor::Socket(inode) => sockets
                .get(*inode)
                .map_or_else(|| "a socket".to_owned(), Socket::to_string),
            Descriptor::Pipe => match self.syscall?.int_argument(0) {
                0 => "stdin, which is a pipe",
                1 => "stdout, which is a pipe",
                2 => "stderr, which is a pipe",
                _ => "a pipe",
            }
            .to_owned(),
            Descriptor::Path(path) if self.sleeps_in(&["pipe"]) => format!("the FIFO {path}"),
            Descriptor::Path(path) => path.clone(),
            Descriptor::Other(kind) => format!("a descriptor of the kind {kind}"),
        })
    }

    /// A blocking client that wraps an async one waits in an epoll of its own.
    fn only_watched_connection<'a>(&self, sockets: &'a Sockets) -> Option<&'a Socket> {
        let mut connections = (self.watched_sockets.iter())
            .filter_map(|&inode| sockets.get(inode))
            .filter(|socket| matches!(socket, Socket::Tcp(_)));
        connections.next().filter(|_| connections.next().is_none())
    }

    /// By a part of the function's name, since the whole differs between kernels.
    fn sleeps_in(&self, parts: &[&str]) -> bool {
        let function = self.kernel_function.as_deref().unwrap_or_default();
        parts.iter().any(|part| function.contains(part))
    }
}
