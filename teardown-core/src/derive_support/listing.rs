//! `each`: finding a field's items, which is client code and so runs on a worker.

use std::future::{Future, pending, poll_fn};
use std::sync::Arc;
use std::task::Poll;

use crate::engine::plan::batch::{Batch, Body, BoxFuture, Kind};
use crate::engine::plan::{Member, Plan};
use crate::foundation::sync::Mutex;
use crate::foundation::unwind::{Panic, catch, catch_async};
use crate::step::kind::StepSet;
use crate::step::outcome::{BoxError, Outcome};

/// An iterator's items. If it panicked, those that it had yielded are still torn down.
#[derive(Debug)]
pub struct Collected<T> {
    items: Vec<T>,
    panic: Option<Panic>,
}

/// Runs the iterator to its end.
pub fn collect<I: IntoIterator>(iterable: I) -> Collected<I::Item> {
    let mut items = Vec::new();
    let panic = catch(|| {
        let iterator = iterable.into_iter();
        // A hint is only a hint.
        _ = items.try_reserve(iterator.size_hint().0);
        iterator.for_each(|item| items.push(item));
    });
    let panic = panic.err();
    Collected { items, panic }
}

type Listed<T> = Result<Result<Collected<T>, BoxError>, Panic>;

/// Where the items are handed over.
#[derive(Debug)]
pub struct Listing<T>(Arc<Mutex<Option<Listed<T>>>>);

impl<T> Listing<T> {
    /// Hands over the items and never returns. The suspended future then holds whatever the
    /// expression left of the field, until it is dropped after the items.
    pub async fn run(self, list: impl Future<Output = Result<Collected<T>, BoxError>>) {
        let listed = catch_async(list).await;
        *self.0.lock() = Some(listed);
        pending().await
    }
}

pub(super) type List<T> = Box<dyn FnOnce(Listing<T>) -> BoxFuture<'static> + Send>;

/// A plan that lists the items, and then runs the batch made of them in its own place.
pub(super) fn deferred<T: Send + 'static>(
    list: List<T>,
    stages: StepSet,
    is_async: bool,
    into_batch: impl FnOnce(Vec<T>) -> Batch + Send + 'static,
) -> Plan {
    let lister = Body::of_async(move |context| {
        Box::pin(async move {
            let slot = Arc::new(Mutex::new(None));
            let mut field = list(Listing(Arc::clone(&slot)));
            let mut listing = poll_fn(|cx| {
                _ = field.as_mut().poll(cx);
                slot.lock().take().map_or(Poll::Pending, Poll::Ready)
            });
            // Only an expression that waits depends on the runtime's being alive.
            let first_poll = poll_fn(|cx| Poll::Ready(std::pin::Pin::new(&mut listing).poll(cx)));
            let listed = match first_poll.await {
                Poll::Ready(listed) => Some(listed),
                Poll::Pending => context.poll_step(listing).await.map(|r| r.and_then(|r| r)),
            };

            let mut items = Vec::new();
            if let Some(listed) = listed {
                context.read(match listed {
                    Ok(Ok(collected)) => {
                        items = collected.items;
                        collected.panic.map_or(Ok(Ok(Outcome::done())), Err)
                    }
                    Ok(Err(error)) => Ok(Err(error)),
                    Err(panic) => Err(panic),
                });
            }
            let items = Member::new(None, Plan::of_batch("", into_batch(items)));
            context.run_in_place(Plan::of_members(
                "",
                vec![items, Member::plain(None, field)],
            ));
        })
    });
    // Like a handle, the listing is waited for into the grace if a release depends on it.
    let stages = StepSet {
        handle: stages.release,
        shutdown: stages.has_steps(),
        wait: false,
        release: stages.release,
    };
    let batch = Batch {
        kind: Kind::Deferred { awaited: None },
        is_async,
        ..Batch::single(stages, lister)
    };
    Plan::of_batch("", batch)
}
