//! `each`: finding a field's items, which is client code and so runs on a worker.
//!
//! An iterator may block midway. So its items go into a buffer that another worker can reach, and
//! those that have waited there for a moment are torn down without waiting for the rest.

use std::any::Any;
use std::cell::RefCell;
use std::future::{Future, pending, poll_fn};
use std::marker::PhantomData;
use std::mem;
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::Poll;
use std::time::Duration;

use crate::engine::plan::batch::{Batch, BatchKind};
use crate::engine::plan::body::{Body, BoxFuture};
use crate::engine::plan::{Member, Plan};
use crate::engine::run::{Place, StepContext, StepResult};
use crate::foundation::sync::{Mutex, now, thread_local};
use crate::foundation::unwind::{Panic, catch, catch_async};
use crate::pool::{Alarm, pool};
use crate::step::kind::StepSet;
use crate::step::outcome::{BoxError, Outcome};

/// An iterator that yields more is taken to be endless.
const MOST_ITEMS: usize = 2_000_000;
/// How long an item waits for the iterator's end.
const PATIENCE: Duration = Duration::from_millis(10);

/// How an iterator of `T` ended. Whatever it yielded is torn down either way.
#[derive(Debug)]
pub struct Collected<T> {
    result: Result<StepResult, Panic>,
    item: PhantomData<fn() -> T>,
}

thread_local! {
    /// The `Yielded` of the listing that is being polled. It is not an argument of [`collect`], whose
    /// items the derive has yet to check: a use of them as `Send` would add a second compile error.
    static YIELDED: RefCell<Option<Arc<dyn Any + Send + Sync>>> = const { RefCell::new(None) };
}

/// Runs the iterator to its end, for the listing that is being polled.
pub fn collect<I: IntoIterator<Item: 'static>>(iterable: I) -> Collected<I::Item> {
    let current = YIELDED.with(|current| current.borrow().clone());
    let result = catch(|| {
        let yielded = current
            .as_ref()
            .and_then(|it| it.downcast_ref::<Yielded<I::Item>>());
        let yielded = yielded.expect("the derive collects only inside a listing");
        for (count, item) in iterable.into_iter().enumerate() {
            yielded.push(item);
            if count == MOST_ITEMS {
                return Ok(Outcome::text(format!(
                    "`each` stopped after more than {MOST_ITEMS} items, so any others were only \
                     dropped; end the iterator, or keep the items in a `Vec`, which has no limit"
                )));
            }
        }
        Ok(Outcome::done())
    });
    let item = PhantomData;
    Collected { result, item }
}

/// The items that have not been handed to the teardown yet.
struct Yielded<T> {
    items: Mutex<Vec<T>>,
    this: Weak<dyn HandOver>,
    /// Locked throughout a hand-over, so that the listing cannot end in the middle of one.
    receiver: Mutex<Option<Receiver<T>>>,
}

struct Receiver<T> {
    place: Place,
    plan_of: PlanOf<T>,
    items_so_far: usize,
}

/// Takes some items, and the position of the first.
type PlanOf<T> = Box<dyn Fn(Vec<T>, usize) -> Plan + Send>;

impl<T> Yielded<T> {
    fn push(&self, item: T) {
        let mut items = self.items.lock();
        items.push(item);
        let is_first = items.len() == 1;
        drop(items);
        if is_first {
            pool().set_alarm(now() + PATIENCE, Arc::new(Impatience(self.this.clone())));
            pool().dispatch();
        }
    }

    /// Starts the items' teardown. After them, `last` is dropped and the listing is over.
    fn hand_over(&self, last: Option<Member>) {
        let mut slot = self.receiver.lock();
        let Some(receiver) = &mut *slot else {
            return;
        };
        let items = mem::take(&mut *self.items.lock());
        let first = receiver.items_so_far;
        receiver.items_so_far += items.len();
        let is_over = last.is_some();
        let items = Member::new(None, (receiver.plan_of)(items, first));
        receiver
            .place
            .run([items].into_iter().chain(last).collect());
        if is_over {
            *slot = None;
        }
    }
}

trait HandOver: Send + Sync {
    fn hand_over_so_far(&self);
}

impl<T: Send> HandOver for Yielded<T> {
    fn hand_over_so_far(&self) {
        self.hand_over(None);
    }
}

struct Impatience(Weak<dyn HandOver>);

impl Alarm for Impatience {
    fn ring(self: Arc<Self>) {
        if self.0.strong_count() > 0 {
            pool().run(move || self.0.upgrade().iter().for_each(|it| it.hand_over_so_far()));
        }
    }
}

type Ending = Arc<Mutex<Option<Result<StepResult, Panic>>>>;

/// Where the end of a listing of `T` is announced.
#[derive(Debug)]
pub struct Listing<T>(Ending, PhantomData<fn() -> T>);

impl<T> Listing<T> {
    /// Announces the end and never returns. The suspended future then holds whatever the
    /// expression left of the field, until it is dropped after the items.
    pub async fn run(self, list: impl Future<Output = Result<Collected<T>, BoxError>>) {
        let ended = match catch_async(list).await {
            Ok(Ok(collected)) => collected.result,
            Ok(Err(error)) => Ok(Err(error)),
            Err(panic) => Err(panic),
        };
        *self.0.lock() = Some(ended);
        pending().await
    }
}

pub(super) type List<T> = Box<dyn FnOnce(Listing<T>) -> BoxFuture<'static> + Send>;

/// A plan that lists the items, and runs the plans made of them in its own place.
pub(super) fn deferred<T: Send + 'static>(
    list: List<T>,
    steps: StepSet,
    is_async: bool,
    plan_of: PlanOf<T>,
) -> Plan {
    let lister = Body::of_async(move |context| {
        Box::pin(async move {
            let receiver = Receiver {
                place: context.place(),
                plan_of,
                items_so_far: 0,
            };
            let yielded = Arc::new_cyclic(|this: &Weak<Yielded<T>>| Yielded {
                items: Mutex::default(),
                this: this.clone(),
                receiver: Mutex::new(Some(receiver)),
            });
            let ending = Ending::default();
            let mut field = list(Listing(Arc::clone(&ending), PhantomData));
            await_end(&mut field, &ending, Arc::clone(&yielded) as _, context).await;
            yielded.hand_over(Some(Member::plain(None, field)));
        })
    });
    // The listing has the turn and the reserve that the items would have.
    let own_steps = StepSet {
        shutdown: steps.has_steps(),
        release: !steps.has_steps(),
        ..StepSet::default()
    };
    let batch = Batch {
        kind: BatchKind::Deferred {
            uses_grace: steps.release,
        },
        is_async,
        ..Batch::of_body(own_steps, lister)
    };
    Plan::of_batch("", batch)
}

/// Polls the expression until it has ended or been cancelled, and reports what went wrong.
async fn await_end(
    field: &mut BoxFuture<'static>,
    ending: &Ending,
    yielded: Arc<dyn Any + Send + Sync>,
    context: &mut StepContext,
) {
    let mut listing = poll_fn(|cx| {
        let outer = YIELDED.with(|current| current.replace(Some(Arc::clone(&yielded))));
        _ = field.as_mut().poll(cx);
        YIELDED.with(|current| current.replace(outer));
        ending.lock().take().map_or(Poll::Pending, Poll::Ready)
    });
    // Only an expression that waits depends on the runtime's being alive.
    let ended = match poll_fn(|cx| Poll::Ready(Pin::new(&mut listing).poll(cx))).await {
        Poll::Ready(ended) => Some(ended),
        Poll::Pending => context
            .poll_step(listing)
            .await
            .map(|polled| polled.and_then(|it| it)),
    };
    if let Some(ended) = ended {
        context.read(ended);
    }
}
