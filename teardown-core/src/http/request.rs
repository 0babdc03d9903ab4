//! Answers one request, and keeps it counted until the last of its response has left hyper.

use std::io::IoSlice;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};

use hyper::body::{Body, Buf, Frame, Incoming, SizeHint};
use hyper::header::{CONNECTION, HeaderValue};
use hyper::{Method, Request, Response, StatusCode, Version};
use pin_project_lite::pin_project;

use super::phase::Phase;
use super::registry::Registration;
use super::service::Handler;
use crate::foundation::unwind::{Panic, catch, catching};
use crate::step::outcome::BoxError;

/// A request is under way for as long as this exists.
struct UnderWay {
    registration: Arc<Registration>,
    key: usize,
}

impl UnderWay {
    fn panicked(&self, panic: Panic) -> BoxError {
        let name = self.registration.connection.name_request(self.key);
        let registry = &self.registration.registry;
        registry.note_panic(format_args!("the handler of {name}"), panic);
        "the handler panicked".into()
    }
}

impl Drop for UnderWay {
    fn drop(&mut self) {
        self.registration.connection.end_request(self.key);
    }
}

/// The request counts from this call, before its future is first polled.
pub(super) fn answer<H: Handler>(
    registration: &Arc<Registration>,
    readiness: Option<&str>,
    handler: &H,
    mut request: Request<Incoming>,
) -> impl Future<Output = Result<Response<CountedBody<H::Body>>, BoxError>> + Send + use<H> {
    let path = request.uri().path();
    let under_way = Arc::new(UnderWay {
        key: (registration.connection).begin_request(request.method(), path),
        registration: Arc::clone(registration),
    });
    let handler = (readiness != Some(path)).then(|| handler.clone());
    let is_connect = request.method() == Method::CONNECT;
    let is_http1 = request.version() < Version::HTTP_2;
    (request.extensions_mut()).insert(registration.registry.stop.clone());

    async move {
        let connection = &under_way.registration.connection;
        let mut response = match handler {
            Some(handler) => {
                let handled = catching(pin!(handler.handle(request))).await;
                (handled.map_err(|panic| under_way.panicked(panic))??).map(Some)
            }
            None => readiness_response(connection.phase.get()),
        };
        let status = response.status();
        if status == StatusCode::SWITCHING_PROTOCOLS && is_http1
            || is_connect && status.is_success()
        {
            connection.note_upgrade(under_way.key);
        } else if is_http1 && connection.phase.get() > Phase::Serving {
            (response.headers_mut()).insert(CONNECTION, HeaderValue::from_static("close"));
        }
        Ok(response.map(|body| CountedBody { body, under_way }))
    }
}

fn readiness_response<B>(phase: Phase) -> Response<Option<B>> {
    let mut response = Response::new(None);
    if phase > Phase::Serving {
        *response.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
    }
    response
}

pin_project! {
    /// A response's body, or the empty one of the readiness path.
    pub(super) struct CountedBody<B> {
        #[pin]
        body: Option<B>,
        under_way: Arc<UnderWay>,
    }
}

impl<B: Body<Error: Into<BoxError>>> Body for CountedBody<B> {
    type Data = CountedData<B::Data>;
    type Error = BoxError;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Self::Data>, BoxError>>> {
        let this = self.project();
        let Some(body) = this.body.as_pin_mut() else {
            return Poll::Ready(None);
        };
        let count = |data| CountedData {
            data,
            _under_way: Arc::clone(this.under_way),
        };
        match catch(|| body.poll_frame(cx)) {
            Ok(polled) => (polled.map_ok(|frame| frame.map_data(count))).map_err(Into::into),
            Err(panic) => Poll::Ready(Some(Err(this.under_way.panicked(panic)))),
        }
    }

    fn is_end_stream(&self) -> bool {
        self.body.as_ref().is_none_or(B::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        (self.body.as_ref()).map_or_else(|| SizeHint::with_exact(0), B::size_hint)
    }
}

/// A piece of a body. HTTP/2 drops the body once it has queued the last piece, and keeps that for as
/// long as flow control holds it back.
pub(super) struct CountedData<D> {
    data: D,
    _under_way: Arc<UnderWay>,
}

impl<D: Buf> Buf for CountedData<D> {
    fn remaining(&self) -> usize {
        self.data.remaining()
    }

    fn chunk(&self) -> &[u8] {
        self.data.chunk()
    }

    fn chunks_vectored<'a>(&'a self, slices: &mut [IoSlice<'a>]) -> usize {
        self.data.chunks_vectored(slices)
    }

    fn advance(&mut self, count: usize) {
        self.data.advance(count);
    }
}
