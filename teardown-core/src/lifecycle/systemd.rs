//! Tells systemd how far the service is, as `sd_notify(3)` describes. Nothing here blocks.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use super::text::cut_to_bytes;
use crate::foundation::time::{MICROSECOND, Nanos, SECOND};

/// systemd drops a whole message that is longer than 4,096 bytes.
const LONGEST_STATUS: usize = 1024;
/// Asked for beyond the watchdog's deadline, so that the watchdog acts before systemd does.
const MARGIN: Nanos = SECOND;

pub(super) struct Systemd {
    socket: socket::Socket,
    has_sent_stopping: AtomicBool,
}

impl Systemd {
    /// `None` unless `NOTIFY_SOCKET` holds an address.
    pub(super) fn from_environment() -> Option<Self> {
        Some(Self {
            socket: socket::Socket::to(&std::env::var_os("NOTIFY_SOCKET")?)?,
            has_sent_stopping: AtomicBool::new(false),
        })
    }

    /// Fails with `WouldBlock` while systemd's queue is full.
    pub(super) fn ready(&self) -> io::Result<()> {
        self.socket.send("READY=1\n")
    }

    /// `status` is one line, and `left` the time until the watchdog acts. Every message asks for
    /// that time, and `STOPPING=1` is repeated until it has gone out, so a lost one does no harm.
    pub(super) fn stopping(&self, status: &str, left: Nanos) {
        let is_repeat = self.has_sent_stopping.load(Ordering::Relaxed);
        let stopping = if is_repeat { "" } else { "STOPPING=1\n" };
        let micros = left.saturating_add(MARGIN) / MICROSECOND;
        let status = cut_to_bytes(status, LONGEST_STATUS);
        let message = format!("{stopping}EXTEND_TIMEOUT_USEC={micros}\nSTATUS={status}\n");
        if self.socket.send(&message).is_ok() {
            self.has_sent_stopping.store(true, Ordering::Relaxed);
        }
    }
}

#[cfg(unix)]
mod socket {
    use std::ffi::OsStr;
    use std::io;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::net::{SocketAddr, UnixDatagram};

    /// It is not connected, because systemd binds its address anew when it is executed again.
    pub(super) struct Socket(UnixDatagram, SocketAddr);

    impl Socket {
        pub(super) fn to(address: &OsStr) -> Option<Self> {
            let address = match address.as_bytes() {
                [b'/', ..] => SocketAddr::from_pathname(address).ok()?,
                #[cfg(target_os = "linux")]
                [b'@', name @ ..] => {
                    use std::os::linux::net::SocketAddrExt;
                    SocketAddr::from_abstract_name(name).ok()?
                }
                _ => return None,
            };
            let socket = UnixDatagram::unbound().ok()?;
            socket.set_nonblocking(true).ok()?;
            Some(Self(socket, address))
        }

        pub(super) fn send(&self, message: &str) -> io::Result<()> {
            self.0.send_to_addr(message.as_bytes(), &self.1).map(drop)
        }
    }
}

#[cfg(not(unix))]
mod socket {
    pub(super) enum Socket {}

    impl Socket {
        pub(super) fn to(_: &std::ffi::OsStr) -> Option<Self> {
            None
        }

        pub(super) fn send(&self, _: &str) -> std::io::Result<()> {
            match *self {}
        }
    }
}
