//! What a server asks of the user's services, under two short names.

use std::future::poll_fn;
use std::net::SocketAddr;

use hyper::body::{Body, Incoming};
use hyper::{Request, Response};
use tower_service::Service;

use crate::step::outcome::BoxError;

/// What makes a tower service for each caller. It is implemented for every such
/// `Service<SocketAddr>` that is `Clone`, and cannot be implemented otherwise.
///
/// | you have | pass |
/// |---|---|
/// | an axum `Router` | `router.into_make_service()`, or `router.into_make_service_with_connect_info::<SocketAddr>()` |
/// | tonic's `Routes` | `routes.into_axum_router().into_make_service()` |
/// | any other `Service<Request<Incoming>>` | `tower::make::Shared::new(service)` |
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not make a service for each caller",
    label = "for an axum `Router`, add `.into_make_service()`",
    note = "a `Router` that is called directly rebuilds its layers for every request",
    note = "for tonic's `Routes`, add `.into_axum_router().into_make_service()`",
    note = "for any other tower service, pass `tower::make::Shared::new(service)`",
    note = "a `Server` takes a `Service<SocketAddr>` that gives a `Service<Request<Incoming>>`; both \
            must be `Clone`, and they, their futures and the response's body `Send + 'static`"
)]
pub trait MakeService: Clone + Send + 'static {
    #[doc(hidden)]
    type Handler: Handler;

    #[doc(hidden)]
    fn make(self, peer: SocketAddr)
    -> impl Future<Output = Result<Self::Handler, BoxError>> + Send;
}

#[diagnostic::do_not_recommend]
impl<M> MakeService for M
where
    M: Service<SocketAddr, Response: Handler, Error: Into<BoxError>, Future: Send>,
    M: Clone + Send + 'static,
{
    type Handler = M::Response;

    async fn make(mut self, peer: SocketAddr) -> Result<M::Response, BoxError> {
        poll_fn(|cx| self.poll_ready(cx).map_err(Into::into)).await?;
        self.call(peer).await.map_err(Into::into)
    }
}

/// A tower service that answers requests.
pub trait Handler: Clone + Send + 'static {
    type Body: Body<Data: Send, Error: Into<BoxError>> + Send + 'static;

    fn handle(
        self,
        request: Request<Incoming>,
    ) -> impl Future<Output = Result<Response<Self::Body>, BoxError>> + Send + 'static;
}

impl<S, B> Handler for S
where
    S: Service<Request<Incoming>, Response = Response<B>, Error: Into<BoxError>, Future: Send>,
    S: Clone + Send + 'static,
    B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
{
    type Body = B;

    async fn handle(mut self, request: Request<Incoming>) -> Result<Response<B>, BoxError> {
        poll_fn(|cx| self.poll_ready(cx).map_err(Into::into)).await?;
        self.call(request).await.map_err(Into::into)
    }
}
