//! The wrapper through which hyper, TLS and upgraded protocols use a connection.

use std::fmt;
use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::connection::Connection;

/// An accepted socket, as [`Builder::wrap_socket`](crate::http::Builder::wrap_socket) gets it.
///
/// It tells the server what is read and written. An upgraded connection, such as a WebSocket, is
/// under way until this is dropped.
pub struct Socket(Arc<Connection>);

impl Socket {
    pub(super) fn new(connection: Arc<Connection>) -> Self {
        Self(connection)
    }

    /// The caller's address, which is `0.0.0.0:0` on a Unix socket.
    #[must_use]
    pub fn peer_addr(&self) -> SocketAddr {
        self.0.peer
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        let read = self.0.stream().io().poll_read(cx, buffer);
        if buffer.filled().len() > before {
            self.0.note_input();
        } else {
            self.0.check_not_cut()?;
        }
        read
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.0.check_not_cut()?;
        let written = self.0.stream().io().poll_write(cx, bytes);
        self.0.note_write(written.is_pending());
        written
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.0.check_not_cut()?;
        let written = self.0.stream().io().poll_write_vectored(cx, slices);
        self.0.note_write(written.is_pending());
        written
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        // After the shutdown, the kernel no longer tells what is unsent.
        ready!(self.0.poll_sent(cx));
        self.0.stream().io().poll_shutdown(cx)
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let mut activity = self.0.activity();
        activity.is_released = true;
        if activity.is_upgraded() {
            drop(activity);
            self.0.wake();
        }
    }
}

impl fmt::Debug for Socket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Socket")
            .field("peer", &self.0.peer)
            .finish_non_exhaustive()
    }
}
