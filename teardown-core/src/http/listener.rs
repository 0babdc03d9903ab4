//! A listener of either family, and how it is closed without resetting the callers in its queue.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::task::{Context, Poll};

use tokio::net::{TcpListener, TcpStream};
#[cfg(unix)]
use tokio::net::{UnixListener, UnixStream};

use super::stream::Stream;

/// The address that stands for a Unix socket's peer. It is not loopback, so that no check of
/// addresses trusts it by accident.
pub(super) const UNIX_PEER: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::UNSPECIFIED), 0);

/// More than any accept queue holds by default. It ends the last accepts under a flood.
const MOST_QUEUED: usize = 1 << 16;

/// What a [`Server`](crate::http::Server) accepts from: tokio's `TcpListener` or `UnixListener`.
#[derive(Debug)]
pub struct Listener(Family);

#[derive(Debug)]
enum Family {
    Tcp(TcpListener),
    #[cfg(unix)]
    Unix(UnixListener),
}

impl From<TcpListener> for Listener {
    fn from(listener: TcpListener) -> Self {
        Self(Family::Tcp(listener))
    }
}

#[cfg(unix)]
impl From<UnixListener> for Listener {
    fn from(listener: UnixListener) -> Self {
        Self(Family::Unix(listener))
    }
}

impl Listener {
    /// `None` for a Unix socket.
    pub(super) fn local_addr(&self) -> Option<SocketAddr> {
        self.socket().local_addr().ok()?.as_socket()
    }

    pub(super) fn poll_accept(
        &self,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<(Stream, SocketAddr)>> {
        match &self.0 {
            Family::Tcp(listener) => {
                (listener.poll_accept(cx)).map_ok(|(stream, peer)| (Stream::tcp(stream), peer))
            }
            #[cfg(unix)]
            Family::Unix(listener) => {
                (listener.poll_accept(cx)).map_ok(|(stream, _)| (Stream::Unix(stream), UNIX_PEER))
            }
        }
    }

    /// Takes what is in the accept queue, and closes the listener as soon as that is empty. It asks
    /// the kernel and not tokio, so it works on any thread, however busy the runtime is.
    pub(super) fn close(self) -> Backlog {
        let mut queued = Vec::new();
        for _ in 0..MOST_QUEUED {
            match self.socket().accept() {
                Ok((socket, peer)) => queued.push(Queued(socket, peer.as_socket())),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(error) if concerns_one_caller(&error) => {}
                Err(_) if !self.may_have_callers() => break,
                Err(_) => {
                    let unfinished = Some(self);
                    return Backlog { queued, unfinished };
                }
            }
        }
        let unfinished = None;
        Backlog { queued, unfinished }
    }

    /// With no descriptor free, `accept` fails whether or not anyone is waiting.
    #[cfg(unix)]
    fn may_have_callers(&self) -> bool {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};

        let socket = self.socket();
        let mut readable = [PollFd::new(&*socket, PollFlags::IN)];
        poll(&mut readable, Some(&Timespec::default())).is_err()
            || readable[0].revents().contains(PollFlags::IN)
    }

    #[cfg(not(unix))]
    fn may_have_callers(&self) -> bool {
        true
    }

    fn socket(&self) -> socket2::SockRef<'_> {
        match &self.0 {
            Family::Tcp(listener) => listener.into(),
            #[cfg(unix)]
            Family::Unix(listener) => listener.into(),
        }
    }
}

/// Whether the next `accept` may be tried at once.
pub(super) fn concerns_one_caller(error: &io::Error) -> bool {
    use io::ErrorKind::{ConnectionAborted, ConnectionRefused, ConnectionReset, Interrupted};

    matches!(
        error.kind(),
        ConnectionAborted | ConnectionRefused | ConnectionReset | Interrupted
    )
}

/// What was in the accept queue.
pub(super) struct Backlog {
    pub(super) queued: Vec<Queued>,
    /// The listener, if callers remain that could not be accepted, as for want of descriptors.
    pub(super) unfinished: Option<Listener>,
}

/// An accepted socket that tokio does not know of yet, and its peer unless it is a Unix socket.
pub(super) struct Queued(socket2::Socket, Option<SocketAddr>);

impl Queued {
    /// Must be called inside the runtime.
    pub(super) fn register(self) -> io::Result<(Stream, SocketAddr)> {
        let Self(socket, peer) = self;
        socket.set_nonblocking(true)?;
        #[cfg(unix)]
        if peer.is_none() {
            return Ok((
                Stream::Unix(UnixStream::from_std(socket.into())?),
                UNIX_PEER,
            ));
        }
        let stream = Stream::tcp(TcpStream::from_std(socket.into())?);
        Ok((stream, peer.unwrap_or(UNIX_PEER)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn both_ways_to_accept_set_tcp_nodelay() {
        let listener = Listener::from(TcpListener::bind("127.0.0.1:0").await.unwrap());
        let address = listener.local_addr().unwrap();
        let _first = TcpStream::connect(address).await.unwrap();
        let accepted = std::future::poll_fn(|cx| listener.poll_accept(cx)).await;
        let _second = TcpStream::connect(address).await.unwrap();
        let queued = listener.close().queued.pop().unwrap().register();

        for (stream, _) in [accepted.unwrap(), queued.unwrap()] {
            assert!(matches!(stream, Stream::Tcp(stream) if stream.nodelay().unwrap()));
        }
    }
}
