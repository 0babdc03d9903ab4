//! The system calls that can block, by their numbers on x86-64 and aarch64.

/// What a thread that is blocked in a system call waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Wait {
    /// The file, pipe or socket whose descriptor is the first argument.
    Descriptor,
    /// Whatever the epoll descriptor in the first argument watches.
    Epoll,
    /// Descriptors that are listed in the process's memory, which is not read.
    Poll,
    /// A path that is in the process's memory.
    Path,
    /// The child process whose id is the argument at this position.
    Child(usize),
    Futex,
    Time,
    Signal,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Syscall {
    pub(super) name: &'static str,
    pub(super) wait: Wait,
    pub(super) arguments: [u64; 2],
}

/// aarch64 has only the newer form of some calls.
const ABSENT: u64 = u64::MAX;

/// The name, the number on x86-64, the number on aarch64, and what it waits for.
const KNOWN: &[(&str, u64, u64, Wait)] = &[
    ("read", 0, 63, Wait::Descriptor),
    ("write", 1, 64, Wait::Descriptor),
    ("close", 3, 57, Wait::Descriptor),
    ("fstat", 5, 80, Wait::Descriptor),
    ("ioctl", 16, 29, Wait::Descriptor),
    ("pread64", 17, 67, Wait::Descriptor),
    ("pwrite64", 18, 68, Wait::Descriptor),
    ("readv", 19, 65, Wait::Descriptor),
    ("writev", 20, 66, Wait::Descriptor),
    ("sendfile", 40, 71, Wait::Descriptor),
    ("connect", 42, 203, Wait::Descriptor),
    ("accept", 43, 202, Wait::Descriptor),
    ("sendto", 44, 206, Wait::Descriptor),
    ("recvfrom", 45, 207, Wait::Descriptor),
    ("sendmsg", 46, 211, Wait::Descriptor),
    ("recvmsg", 47, 212, Wait::Descriptor),
    ("fcntl", 72, 25, Wait::Descriptor),
    ("flock", 73, 32, Wait::Descriptor),
    ("fsync", 74, 82, Wait::Descriptor),
    ("fdatasync", 75, 83, Wait::Descriptor),
    ("ftruncate", 77, 46, Wait::Descriptor),
    ("getdents64", 217, 61, Wait::Descriptor),
    ("sync_file_range", 277, 84, Wait::Descriptor),
    ("fallocate", 285, 47, Wait::Descriptor),
    ("accept4", 288, 242, Wait::Descriptor),
    ("preadv", 295, 69, Wait::Descriptor),
    ("pwritev", 296, 70, Wait::Descriptor),
    ("recvmmsg", 299, 243, Wait::Descriptor),
    ("syncfs", 306, 267, Wait::Descriptor),
    ("sendmmsg", 307, 269, Wait::Descriptor),
    ("epoll_wait", 232, ABSENT, Wait::Epoll),
    ("epoll_pwait", 281, 22, Wait::Epoll),
    ("epoll_pwait2", 441, 441, Wait::Epoll),
    ("poll", 7, ABSENT, Wait::Poll),
    ("select", 23, ABSENT, Wait::Poll),
    ("pselect6", 270, 72, Wait::Poll),
    ("ppoll", 271, 73, Wait::Poll),
    ("io_uring_enter", 426, 426, Wait::Poll),
    ("open", 2, ABSENT, Wait::Path),
    ("stat", 4, ABSENT, Wait::Path),
    ("rename", 82, ABSENT, Wait::Path),
    ("unlink", 87, ABSENT, Wait::Path),
    ("openat", 257, 56, Wait::Path),
    ("newfstatat", 262, 79, Wait::Path),
    ("unlinkat", 263, 35, Wait::Path),
    ("renameat", 264, 38, Wait::Path),
    ("statx", 332, 291, Wait::Path),
    ("wait4", 61, 260, Wait::Child(0)),
    ("waitid", 247, 95, Wait::Child(1)),
    ("futex", 202, 98, Wait::Futex),
    ("futex_waitv", 449, 449, Wait::Futex),
    ("nanosleep", 35, 101, Wait::Time),
    ("clock_nanosleep", 230, 115, Wait::Time),
    ("pause", 34, ABSENT, Wait::Signal),
    ("rt_sigtimedwait", 128, 137, Wait::Signal),
    ("rt_sigsuspend", 130, 133, Wait::Signal),
];

impl Syscall {
    /// Reads a thread's `syscall` file: a decimal number, and then the arguments in hexadecimal.
    pub(super) fn parse(line: &str) -> Option<Self> {
        let mut words = line.split_whitespace();
        let number: u64 = words.next()?.parse().ok()?;
        let &(name, _, _, wait) = KNOWN.iter().find(|&&(_, x86_64, aarch64, _)| {
            (cfg!(target_arch = "x86_64") && number == x86_64)
                || (cfg!(target_arch = "aarch64") && number == aarch64)
        })?;
        let mut argument = || u64::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok();
        let arguments = [argument()?, argument()?];
        Some(Self {
            name,
            wait,
            arguments,
        })
    }

    /// An argument that is a C `int`. The upper half of its register may hold anything.
    pub(super) fn int_argument(&self, position: usize) -> i32 {
        self.arguments[position] as i32
    }
}
