//! An accepted socket of either family, and what the kernel knows about it.

use std::io;
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::pin::Pin;
use std::task::{Context, Poll};

use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
#[cfg(unix)]
use tokio::net::UnixStream;

/// Bytes in both directions.
pub(super) trait Io: AsyncRead + AsyncWrite + Send {}

impl<T: AsyncRead + AsyncWrite + Send> Io for T {}

pub(super) enum Stream {
    Tcp(TcpStream),
    #[cfg(unix)]
    Unix(UnixStream),
}

impl Stream {
    pub(super) fn tcp(stream: TcpStream) -> Self {
        // This fails only if the peer has already gone, which the first read reports.
        _ = stream.set_nodelay(true);
        Self::Tcp(stream)
    }

    pub(super) fn io(&mut self) -> Pin<&mut (dyn Io + Unpin)> {
        match self {
            Self::Tcp(stream) => Pin::new(stream),
            #[cfg(unix)]
            Self::Unix(stream) => Pin::new(stream),
        }
    }

    /// Asks the kernel, since tokio's readiness is stale while its threads are busy.
    pub(super) fn has_unread_input(&self) -> bool {
        matches!(self.socket().peek(&mut [MaybeUninit::uninit()]), Ok(1..))
    }

    /// Ready once the kernel has sent all that was written, or the connection has broken.
    ///
    /// A closed socket answers any input with a reset, which discards what it had not yet sent. So
    /// does the end of a container's network.
    #[cfg(any(target_os = "android", target_os = "linux"))]
    pub(super) fn poll_sent(&self, cx: &mut Context<'_>) -> Poll<()> {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};
        use tokio::io::Interest;

        // What a Unix socket has written is with its peer already.
        let Self::Tcp(stream) = self else {
            return Poll::Ready(());
        };
        // With this mark, the socket is writable only while nothing is unsent.
        if self.socket().set_tcp_notsent_lowat(1).is_err() {
            return Poll::Ready(());
        }
        let check = || {
            let mut writable = [PollFd::new(stream, PollFlags::OUT)];
            match rustix::io::retry_on_intr(|| poll(&mut writable, Some(&Timespec::default())))? {
                0 => Err(io::Error::from(io::ErrorKind::WouldBlock)),
                _ => Ok(()),
            }
        };
        let must_wait = |result: io::Result<()>| {
            result.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
        };
        while must_wait(check()) {
            if std::task::ready!(stream.poll_write_ready(cx)).is_err() {
                break;
            }
            // Clears tokio's readiness, unless the socket has become writable meanwhile.
            _ = stream.try_io(Interest::WRITABLE, check);
        }
        Poll::Ready(())
    }

    /// Only Linux can tell what is unsent.
    #[cfg(not(any(target_os = "android", target_os = "linux")))]
    pub(super) fn poll_sent(&self, _: &mut Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }

    /// Ends both directions, which wakes whoever waits for either.
    pub(super) fn cut(&self) -> io::Result<()> {
        self.socket().shutdown(Shutdown::Both)
    }

    fn socket(&self) -> SockRef<'_> {
        match self {
            Self::Tcp(stream) => stream.into(),
            #[cfg(unix)]
            Self::Unix(stream) => stream.into(),
        }
    }
}
