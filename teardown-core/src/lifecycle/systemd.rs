//! Tells systemd how far the service is, as `sd_notify(3)` describes. Nothing here blocks.

use std::io;

use super::text::cut_to_bytes;
use crate::foundation::sync::Mutex;
use crate::foundation::time::{MICROSECOND, Nanos, SECOND};

/// systemd drops a whole message that is longer than 4,096 bytes.
const LONGEST_STATUS: usize = 1024;
/// Asked for beyond the watchdog's deadline, so that the watchdog acts before systemd does.
const MARGIN: Nanos = SECOND;

pub(super) struct Systemd {
    socket: socket::Socket,
    /// Held while sending, so that two threads' messages keep their order.
    stage: Mutex<Stage>,
}

/// It only moves down this list.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Starting,
    /// `READY=1` has yet to go out, because systemd's queue was full.
    ReadyIsDue,
    Ready,
    Stopping,
}

impl Systemd {
    /// `None` unless `NOTIFY_SOCKET` holds an address.
    pub(super) fn from_environment() -> Option<Self> {
        Some(Self {
            socket: socket::Socket::to(&std::env::var_os("NOTIFY_SOCKET")?)?,
            stage: Mutex::new(Stage::Starting),
        })
    }

    /// Sends `READY=1`, unless it has gone out. Fails with `WouldBlock` while systemd's queue is
    /// full.
    pub(super) fn ready(&self) -> io::Result<()> {
        self.send_ready(&mut self.stage.lock())
    }

    /// `status` is one line, and `left` the time until the watchdog acts. Every message asks for
    /// that time, and `STOPPING=1` is repeated until it has gone out, so a lost one does no harm.
    ///
    /// systemd fails a unit that stops before it was ready, so nothing is sent while
    /// `will_be_ready` and `READY=1` has not gone out.
    pub(super) fn stopping(&self, status: &str, left: Nanos, will_be_ready: bool) {
        let mut stage = self.stage.lock();
        if *stage == Stage::ReadyIsDue && self.send_ready(&mut stage).is_err() {
            return;
        }
        let stopping = match *stage {
            Stage::Starting if will_be_ready => return,
            Stage::Stopping => "",
            _ => "STOPPING=1\n",
        };
        let micros = left.saturating_add(MARGIN) / MICROSECOND;
        let status = cut_to_bytes(status, LONGEST_STATUS);
        let message = format!("{stopping}EXTEND_TIMEOUT_USEC={micros}\nSTATUS={status}\n");
        if self.socket.send(&message).is_ok() {
            *stage = Stage::Stopping;
        }
    }

    fn send_ready(&self, stage: &mut Stage) -> io::Result<()> {
        if matches!(stage, Stage::Starting | Stage::ReadyIsDue) {
            *stage = Stage::ReadyIsDue;
            self.socket.send("READY=1\n")?;
            *stage = Stage::Ready;
        }
        Ok(())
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
