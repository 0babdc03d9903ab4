//! What the builder collects, and every connection reads.

use std::pin::Pin;
use std::time::Duration;

use hyper::server::conn::{http1, http2};
use hyper_util::rt::TokioTimer;

use super::executor::Executor;
use super::socket::Socket;
use super::stream::Io;
use crate::step::outcome::BoxError;

pub(super) type BoxIo = Pin<Box<dyn Io>>;

type Handshake = Pin<Box<dyn Future<Output = Result<BoxIo, BoxError>> + Send>>;

pub(super) struct Settings {
    pub(super) readiness: Option<String>,
    pub(super) wrap_socket: Option<Box<dyn Fn(Socket) -> Handshake + Send + Sync>>,
    pub(super) head_timeout: Duration,
    pub(super) idle_timeout: Duration,
    pub(super) http1: http1::Builder,
    pub(super) http2: http2::Builder<Executor>,
}

impl Default for Settings {
    fn default() -> Self {
        let mut http1 = http1::Builder::new();
        // hyper's timeout for a head also runs while the connection is idle. Closing that after 30 s
        // would race with the next request of any balancer that keeps it longer.
        http1.timer(TokioTimer::new()).header_read_timeout(None);
        let mut http2 = http2::Builder::new(Executor);
        http2.timer(TokioTimer::new());
        Self {
            readiness: None,
            wrap_socket: None,
            head_timeout: Duration::from_secs(30),
            // The balancer should be the one to close, and some keep a connection for ten minutes.
            idle_timeout: Duration::from_secs(620),
            http1,
            http2,
        }
    }
}
