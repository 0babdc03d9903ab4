//! The task of one connection, from its accept to its close.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Poll, ready};

use hyper::rt::Executor as _;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, sleep, timeout_at};

use super::connection::{Connection, Peer};
use super::executor::Executor;
use super::idle::{GRACE, IdleTimer};
use super::phase::Phase;
use super::protocol::{Detected, detect};
use super::registry::{Registration, Registry};
use super::request::answer;
use super::service::{Handler, MakeService};
use super::settings::Settings;
use super::socket::Socket;
use crate::foundation::escape::Escaped;
use crate::foundation::unwind::catching;
use crate::step::outcome::BoxError;

pub(super) fn spawn<M: MakeService>(registration: Registration, settings: Arc<Settings>, make: M) {
    // A GOAWAY for each new connection would fail the calls that callers were about to make on it.
    let go_away_at = match registration.connection.phase.get() {
        Phase::Serving => Phase::Leaving,
        _ => Phase::Draining,
    };
    let task = Task {
        registration: Arc::new(registration),
        settings,
        go_away_at,
        has_ended: false,
    };
    Executor.execute(task.run(make));
}

struct Task {
    registration: Arc<Registration>,
    settings: Arc<Settings>,
    /// The phase in which an HTTP/2 connection is sent away.
    go_away_at: Phase,
    has_ended: bool,
}

impl Task {
    async fn run<M: MakeService>(mut self, make: M) {
        let ended = catching(pin!(self.unless_cut(make))).await;
        if let Err(panic) = ended {
            let peer = Peer(self.connection().peer);
            (self.registry()).note_panic(format_args!("the connection from {peer}"), panic);
        }
        self.has_ended = true;
    }

    async fn unless_cut<M: MakeService>(&self, make: M) {
        let connection = self.connection();
        // A tokio task's waker never changes.
        let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
        connection.activity().waker = Some(waker);
        let mut work = pin!(async {
            if let Err(error) = self.serve(make).await {
                let (peer, error) = (Peer(connection.peer), Escaped(error));
                tracing::debug!(target: "teardown_core", "the connection from {peer} broke: {error}");
            }
            // Also before a teardown, since one may start while the kernel is still sending.
            poll_fn(|cx| connection.poll_sent(cx)).await;
            if connection.phase.get() > Phase::Serving {
                self.linger().await;
            }
        });
        poll_fn(|cx| match connection.phase.get() {
            Phase::Cut => Poll::Ready(()),
            _ => work.as_mut().poll(cx),
        })
        .await;
    }

    async fn serve<M: MakeService>(&self, make: M) -> Result<(), BoxError> {
        let sleep = pin!(sleep(IdleTimer::tick(&self.settings)));
        let mut timer = IdleTimer::new(self.connection(), &self.settings, sleep);
        let Some(io) = timer.unless_idle(self.handshake()).await.transpose()? else {
            return Ok(());
        };
        let handler = make.make(self.connection().peer).await?;
        // Each is boxed, so that a connection has room only for the protocol that it speaks.
        match io.ping_answered() {
            None => Box::pin(self.serve_http1(io, handler, timer)).await?,
            Some(flag) => Box::pin(self.serve_http2(io, handler, timer, &flag)).await?,
        }
        Ok(())
    }

    async fn handshake(&self) -> Result<Detected, BoxError> {
        let socket = Socket::new(Arc::clone(&self.registration.connection));
        let io = match &self.settings.wrap_socket {
            Some(wrap) => wrap(socket).await?,
            None => Box::pin(socket),
        };
        Ok(detect(io).await?)
    }

    async fn serve_http1<H: Handler>(
        &self,
        io: Detected,
        handler: H,
        mut timer: IdleTimer<'_>,
    ) -> hyper::Result<()> {
        let readiness = self.settings.readiness.as_deref();
        let service = service_fn(move |it| answer(&self.registration, readiness, &handler, it));
        let http = (self.settings.http1).serve_connection(TokioIo::new(io), service);
        let mut http = http.with_upgrades();
        match timer.unless_idle(&mut http).await {
            Some(ended) => ended?,
            // hyper would wait for the rest of a first head.
            None if !self.connection().activity().has_served() => return Ok(()),
            // hyper closes at once, unless a handler that has answered still reads its request.
            None => {
                Pin::new(&mut http).graceful_shutdown();
                (&mut http).await?;
            }
        }
        drop(http);
        // Whoever took over an upgraded connection still has the socket.
        poll_fn(|_| {
            let activity = self.connection().activity();
            if activity.is_upgraded() && !activity.is_released {
                return Poll::Pending;
            }
            Poll::Ready(Ok(()))
        })
        .await
    }

    async fn serve_http2<H: Handler>(
        &self,
        io: Detected,
        handler: H,
        mut timer: IdleTimer<'_>,
        ping_answered: &AtomicBool,
    ) -> hyper::Result<()> {
        let (connection, readiness) = (self.connection(), self.settings.readiness.as_deref());
        let service = service_fn(move |it| answer(&self.registration, readiness, &handler, it));
        let mut http = pin!((self.settings.http2).serve_connection(TokioIo::new(io), service));
        timer.is_http2 = true;
        let until_sent_away = poll_fn(|cx| {
            if connection.phase.get() >= self.go_away_at {
                return Poll::Ready(None);
            }
            http.as_mut().poll(cx).map(Some)
        });
        if let Some(Some(ended)) = timer.unless_idle(until_sent_away).await {
            return ended;
        }

        // This sends a GOAWAY and a ping. Once the peer answers that, hyper closes when its last
        // stream ends, and knows better than the timer when that is.
        ping_answered.store(false, Ordering::Relaxed);
        http.as_mut().graceful_shutdown();
        connection.note_go_away();
        timer.has_sent_go_away = true;
        match timer.unless_idle(http.as_mut()).await {
            Some(ended) => ended,
            None if ping_answered.load(Ordering::Relaxed) => http.await,
            None => Ok(()),
        }
    }

    /// Gives the caller a moment to close first. Input that meets a closed socket causes a reset,
    /// which can overtake the last response.
    async fn linger(&self) {
        let connection = self.connection();
        let mut socket = Socket::new(Arc::clone(&self.registration.connection));
        if poll_fn(|cx| Pin::new(&mut socket).poll_shutdown(cx))
            .await
            .is_err()
        {
            return;
        }
        let deadline = (connection.phase).cap(connection.activity().idle_since + GRACE);
        let discard_input = poll_fn(|cx| {
            let mut bytes = [0; 4096];
            loop {
                let mut buffer = ReadBuf::new(&mut bytes);
                let read = ready!(Pin::new(&mut socket).poll_read(cx, &mut buffer));
                if read.is_err() || buffer.filled().is_empty() {
                    return Poll::Ready(());
                }
            }
        });
        if Instant::now() < deadline {
            _ = timeout_at(deadline, discard_input).await;
        }
    }

    fn connection(&self) -> &Connection {
        &self.registration.connection
    }

    fn registry(&self) -> &Registry {
        &self.registration.registry
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        if !self.has_ended {
            self.registry().note_runtime_gone();
        }
        // An upgraded connection's owner may keep the connection, which must not keep this task.
        self.connection().activity().waker = None;
    }
}
