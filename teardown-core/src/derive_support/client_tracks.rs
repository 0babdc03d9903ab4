//! The tracks of a derived field's client: what each owns, and the order in which it drops that.
//!
//! The client goes before the `with` fields, each apart, so that a panic in one drop does not reach
//! the next.

use std::ptr::fn_addr_eq;
use std::sync::Arc;

use crate::engine::plan::body::{Body, BoxFuture, Started};
use crate::engine::plan::client_list::{Client, TrackCode};
use crate::engine::run::StepContext;
use crate::foundation::unwind::catching;

pub(super) type SharedBody<T, W> = fn(&T, &W, &mut StepContext);
pub(super) type SharedAsyncBody<T, W> =
    for<'a> fn(&'a T, &'a W, &'a mut StepContext) -> BoxFuture<'a>;

/// A body that runs every step, and drops the client.
pub(super) struct Owned<T, W>(pub(super) fn(T, &W, &mut StepContext));

impl<T, W> Clone for Owned<T, W> {
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

impl<T: 'static, W: 'static> TrackCode<(T, W)> for Owned<T, W> {
    #[inline]
    fn start(&self, (item, with): (T, W), mut context: Box<StepContext>) -> Started {
        context.guard(|context| self.0(item, &with, context));
        context.guard(|_| drop(with));
        Started::Returned(context)
    }

    fn is_same(&self, other: &Self) -> bool {
        fn_addr_eq(self.0, other.0)
    }
}

pub(super) struct OwnedAsync<T, W>(
    pub(super) for<'a> fn(T, &'a W, &'a mut StepContext) -> BoxFuture<'a>,
);

impl<T, W> Clone for OwnedAsync<T, W> {
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

impl<T: Send + 'static, W: Send + Sync + 'static> TrackCode<(T, W)> for OwnedAsync<T, W> {
    fn start(&self, (item, with): (T, W), mut context: Box<StepContext>) -> Started {
        let body = self.0;
        Started::Async(Box::pin(async move {
            let result = catching(body(item, &with, &mut context)).await;
            context.read_panic(result);
            context.guard(|_| drop(with));
            context
        }))
    }

    fn is_same(&self, other: &Self) -> bool {
        fn_addr_eq(self.0, other.0)
    }
}

/// A body that borrows the client, which the track that ends last drops.
pub(super) struct Borrowing<T, W, B> {
    item: Arc<T>,
    with: W,
    body: B,
}

pub(super) type Shared<T, W> = Borrowing<T, W, SharedBody<T, W>>;
pub(super) type SharedAsync<T, W> = Borrowing<T, W, SharedAsyncBody<T, W>>;

impl<T, W, B> Borrowing<T, W, B> {
    pub(super) fn new(item: Arc<T>, with: W, body: B) -> Self {
        Self { item, with, body }
    }

    fn drop_parts(self, context: &mut StepContext) {
        context.guard(|_| drop(self.item));
        context.guard(|_| drop(self.with));
    }
}

impl<T: Send + Sync + 'static, W: Send + 'static> Shared<T, W> {
    pub(super) fn into_body(self) -> Body {
        Body::sync(|context| self.run(context))
    }

    fn run(self, context: &mut StepContext) {
        context.guard(|context| (self.body)(&self.item, &self.with, context));
        context.finish();
        self.drop_parts(context);
    }
}

impl<T: Send + Sync + 'static, W: Send + 'static> Client for Shared<T, W> {
    fn start(self, mut context: Box<StepContext>) -> Started {
        self.run(&mut context);
        Started::Returned(context)
    }
}

impl<T: Send + Sync + 'static, W: Send + Sync + 'static> SharedAsync<T, W> {
    pub(super) fn into_body(self) -> Body {
        Body::of_async(|context| Box::pin(self.run(context)))
    }

    async fn run(self, context: &mut StepContext) {
        let result = catching((self.body)(&self.item, &self.with, context)).await;
        context.read_panic(result);
        context.finish_async().await;
        self.drop_parts(context);
    }
}

impl<T: Send + Sync + 'static, W: Send + Sync + 'static> Client for SharedAsync<T, W> {
    fn start(self, mut context: Box<StepContext>) -> Started {
        Started::Async(Box::pin(async move {
            self.run(&mut context).await;
            context
        }))
    }
}
