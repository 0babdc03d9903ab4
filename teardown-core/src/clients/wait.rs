//! Waits that can say what they are waiting for.
//!
//! A client's threads and tasks do the work, so the step's own thread or chain of awaits would show
//! only that it waits for them.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use crate::engine::plan::body::{Body, BoxFuture};
use crate::engine::run::StepContext;
use crate::report::StuckAt;
use crate::step::outcome::BoxError;
use crate::step::value::StepValue;

/// A wait that blocks. It is given the time that remains.
pub(super) fn blocking<V: StepValue>(
    describe: impl Fn() -> Option<String> + Send + Sync + 'static,
    wait: impl FnOnce(Duration) -> V + Send + 'static,
) -> Body {
    Body::sync(|context| {
        context.inspect_with(move || describe().map(StuckAt::described));
        let remaining = context.remaining();
        context.run(|| Ok(wait(remaining).into_outcome()));
    })
}

/// A wait that holds no thread.
pub(super) fn pending(
    describe: impl Fn() -> Option<String> + Send + Sync + 'static,
    wait: impl Future<Output: StepValue> + Send + 'static,
) -> Body {
    Body::of_async(|context| await_described(context, describe, wait))
}

/// The body of [`pending`], for a wait that first needs its context.
pub(super) fn await_described(
    context: &mut StepContext,
    describe: impl Fn() -> Option<String> + Send + Sync + 'static,
    wait: impl Future<Output: StepValue> + Send + 'static,
) -> BoxFuture<'_> {
    context.inspect_with(move || describe().map(StuckAt::described));
    Box::pin(context.run_async(Box::pin(async { Ok(wait.await.into_outcome()) })))
}

/// Describes a client without keeping it alive, so that its drop stays in its own entry.
pub(super) fn describing<T: Send + Sync + 'static>(
    client: &Arc<T>,
    describe: fn(&T) -> String,
) -> impl Fn() -> Option<String> + Send + Sync + 'static + use<T> {
    let client = Arc::downgrade(client);
    move || client.upgrade().map(|client| describe(&client))
}

/// Makes a wait's error `Incomplete`. `TeardownError::downcast_ref` still finds what is inside.
pub(super) fn timed_out(error: impl Into<BoxError>) -> BoxError {
    io::Error::new(io::ErrorKind::TimedOut, error).into()
}

/// "1 connection", "2 connections".
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
