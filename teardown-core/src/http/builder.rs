//! Sets a server up, and starts it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use hyper::http::uri::PathAndQuery;
use hyper::rt::Executor as _;
use hyper::server::conn::{http1, http2};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::runtime::Handle;

use super::accept::{Acceptor, Intake};
use super::executor::Executor;
use super::listener::Listener;
use super::registry::Registry;
use super::server::Server;
use super::service::MakeService;
use super::settings::{BoxIo, Settings};
use super::socket::Socket;

const NO_RUNTIME: &str = "it never ran, because `spawn` was called outside a tokio runtime; call it \
    from async code, or while holding the guard of `Runtime::enter`";

impl Server {
    /// Serves on the current tokio runtime, with the default settings.
    ///
    /// Outside a runtime, or on one without timers, the listener is closed. That is logged as an
    /// error at once, and the server's entry is `Failed`.
    pub fn spawn(listener: impl Into<Listener>, make_service: impl MakeService) -> Self {
        Self::builder().spawn(listener, make_service)
    }

    /// For a readiness path, TLS, timeouts and hyper's own settings.
    pub fn builder() -> Builder {
        Builder(Settings::default())
    }
}

/// A [`Server`]'s settings.
#[must_use = "nothing is served until `spawn`"]
pub struct Builder(Settings);

impl Builder {
    /// Answers this path itself, whatever the method or query: with 200, and with 503 from the
    /// moment that the teardown starts. Give the server a `delay` in which the balancer can notice.
    ///
    /// The leading `/` is optional. A path that no request can have, such as one with a space or a
    /// query, is logged as an error by `spawn`, and the server's entry is `Failed`.
    pub fn readiness(mut self, path: impl Into<String>) -> Self {
        let mut path = path.into();
        if !path.starts_with('/') {
            path.insert(0, '/');
        }
        self.0.readiness = Some(path);
        self
    }

    /// Wraps each accepted socket before HTTP is spoken on it, as in
    /// `.wrap_socket(move |socket| tls_acceptor.accept(socket))`.
    ///
    /// It runs on the connection's own task, within the [`head_timeout`](Self::head_timeout). An
    /// error closes that connection, and is logged at the debug level.
    pub fn wrap_socket<F, I, E>(
        mut self,
        wrap: impl FnOnce(Socket) -> F + Clone + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<I, E>> + Send + 'static,
        I: AsyncRead + AsyncWrite + Send + 'static,
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        self.0.wrap_socket = Some(Box::new(move |socket| {
            let wrapping = wrap.clone()(socket);
            Box::pin(async { Ok(Box::pin(wrapping.await.map_err(Into::into)?) as BoxIo) })
        }));
        self
    }

    /// Closes a connection whose request head takes longer than this, 30 s by default. The first
    /// head's time counts from the accept, and a later HTTP/1 head's from its first byte.
    /// `Duration::MAX` lifts the limit.
    pub fn head_timeout(mut self, timeout: Duration) -> Self {
        self.0.head_timeout = timeout;
        self
    }

    /// Closes a connection that has had no request for this long, 620 s by default. Keep it above
    /// the balancer's own, or a request may cross the close. `Duration::MAX` lifts the limit.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.0.idle_timeout = timeout;
        self
    }

    /// Changes hyper's settings for HTTP/1.
    pub fn http1(mut self, set: impl FnOnce(&mut http1::Builder) -> &mut http1::Builder) -> Self {
        set(&mut self.0.http1);
        self
    }

    /// Changes hyper's settings for HTTP/2.
    pub fn http2(
        mut self,
        set: impl FnOnce(&mut http2::Builder<Executor>) -> &mut http2::Builder<Executor>,
    ) -> Self {
        set(&mut self.0.http2);
        self
    }

    /// Like [`Server::spawn`], with these settings.
    pub fn spawn(self, listener: impl Into<Listener>, make_service: impl MakeService) -> Server {
        let listener = listener.into();
        let local_addr = listener.local_addr();
        let (intake, registry) = (Arc::new(Intake::new(listener)), Arc::new(Registry::new()));
        if let Some(path) = self.0.readiness.as_ref().filter(|path| !is_path(path)) {
            registry.fail(format!(
                "no request can have the readiness path {path:?}; give one like \"/ready\", with no \
                 space or query"
            ));
        }
        let (server, unowned) = Server::new(Arc::clone(&intake), Arc::clone(&registry), local_addr);
        let acceptor = Acceptor::new(intake, Arc::clone(&registry), self.0, unowned);
        match Handle::try_current() {
            Ok(_) => Executor.execute(acceptor.run(make_service)),
            Err(_) => registry.fail(NO_RUNTIME.to_owned()),
        }
        server
    }
}

fn is_path(text: &str) -> bool {
    PathAndQuery::try_from(text).is_ok_and(|parsed| parsed.path() == text)
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("readiness", &self.0.readiness)
            .field("head_timeout", &self.0.head_timeout)
            .field("idle_timeout", &self.0.idle_timeout)
            .finish_non_exhaustive()
    }
}
