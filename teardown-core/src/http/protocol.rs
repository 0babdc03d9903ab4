//! Tells HTTP/2 from HTTP/1 by its first bytes, and notices whether an HTTP/2 peer answers pings.
//!
//! hyper-util's `auto` builder does the first too, but keeps the answer to itself. A teardown needs
//! it, since the same call that sends a GOAWAY closes an HTTP/1 connection on the spot.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::settings::BoxIo;

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

/// Holds most request heads whole, so that the detection costs no further system call.
const FIRST_READ: usize = 1024;

/// A connection whose first bytes were read, and are read again.
pub(super) struct Detected {
    io: BoxIo,
    unread: Vec<u8>,
    /// `None` on HTTP/1.
    frames: Option<Frames>,
}

pub(super) async fn detect(mut io: BoxIo) -> io::Result<Detected> {
    let mut unread = Vec::new();
    while unread.len() < PREFACE.len() && PREFACE.starts_with(&unread) {
        let read = |cx: &mut Context<'_>| {
            let mut bytes = [0; FIRST_READ];
            let mut buffer = ReadBuf::new(&mut bytes);
            ready!(io.as_mut().poll_read(cx, &mut buffer))?;
            unread.extend_from_slice(buffer.filled());
            Poll::Ready(io::Result::Ok(buffer.filled().len()))
        };
        if std::future::poll_fn(read).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let frames = unread.starts_with(PREFACE).then(Frames::new);
    Ok(Detected { io, unread, frames })
}

impl Detected {
    /// On HTTP/2, a flag that is set whenever the peer answers a ping.
    pub(super) fn ping_answered(&self) -> Option<Arc<AtomicBool>> {
        Some(Arc::clone(&self.frames.as_ref()?.ping_answered))
    }
}

/// Follows the boundaries of the frames that arrive. Checking them is left to hyper.
struct Frames {
    /// What is left of the preface, or of a frame's payload.
    to_skip: usize,
    /// Length (3 bytes), type, flags and stream (4 bytes).
    header: [u8; 9],
    filled: usize,
    ping_answered: Arc<AtomicBool>,
}

impl Frames {
    const PING: u8 = 6;
    const ACK: u8 = 1;

    fn new() -> Self {
        Self {
            to_skip: PREFACE.len(),
            header: [0; 9],
            filled: 0,
            ping_answered: Arc::default(),
        }
    }

    fn follow(&mut self, mut bytes: &[u8]) {
        loop {
            let skipped = self.to_skip.min(bytes.len());
            self.to_skip -= skipped;
            let Some((&byte, rest)) = bytes[skipped..].split_first() else {
                return;
            };
            (self.header[self.filled], bytes) = (byte, rest);
            self.filled += 1;
            if self.filled == self.header.len() {
                let [high, middle, low, kind, flags, ..] = self.header;
                self.to_skip = u32::from_be_bytes([0, high, middle, low]) as usize;
                self.filled = 0;
                if kind == Self::PING && flags & Self::ACK != 0 {
                    self.ping_answered.store(true, Ordering::Relaxed);
                }
            }
        }
    }
}

impl AsyncRead for Detected {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        if self.unread.is_empty() {
            ready!(self.io.as_mut().poll_read(cx, buffer))?;
        } else {
            let count = self.unread.len().min(buffer.remaining());
            buffer.put_slice(&self.unread[..count]);
            self.unread = self.unread.split_off(count);
        }
        if let Some(frames) = &mut self.frames {
            frames.follow(&buffer.filled()[before..]);
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Detected {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.io.as_mut().poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.io.as_mut().poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.io.as_mut().poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.io.as_mut().poll_shutdown(cx)
    }
}
