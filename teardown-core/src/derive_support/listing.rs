//! `each`: finding a field's items, which is client code and so runs on a worker.
//!
//! An iterator may block midway. So its items go into a buffer that another worker can reach, and
//! those that have waited there for a moment are torn down without waiting for the rest.

use std::any::Any;
use std::cell::RefCell;
use std::future::{Future, pending};
use std::marker::PhantomData;
use std::mem;
use std::sync::{Arc, Weak};

use super::expression::Evaluation;
use crate::engine::context::StepResult;
use crate::engine::plan::Plan;
use crate::engine::plan::body::{Body, BoxFuture};
use crate::engine::plan::clients::ClientList;
use crate::engine::plan::description::{Description, Kind, Maker};
use crate::foundation::sync::{Mutex, now, thread_local};
use crate::foundation::unwind::{Panic, catch, catch_async};
use crate::pool::{Alarm, pool};
use crate::schedule::policy::LISTING_PATIENCE;
use crate::step::kind::StepSet;
use crate::step::outcome::{BoxError, Outcome};

/// An iterator that yields more is taken to be endless.
const MOST_ITEMS: usize = 2_000_000;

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

/// The items whose teardown has not been started yet.
struct Yielded<T> {
    items: Mutex<Vec<T>>,
    this: Weak<dyn StartItems>,
    /// `None` once the listing has ended. It is locked while items are started, so that the listing
    /// cannot end in the middle of that.
    starter: Mutex<Option<Starter<T>>>,
}

/// Starts the teardown of some items, given the position of the first.
struct Starter<T> {
    start: Box<dyn Fn(Vec<T>, usize) + Send>,
    items_so_far: usize,
}

impl<T> Yielded<T> {
    fn push(&self, item: T) {
        let mut items = self.items.lock();
        items.push(item);
        let is_first = items.len() == 1;
        drop(items);
        if is_first {
            pool().set_alarm(
                now() + LISTING_PATIENCE,
                Arc::new(Impatience(self.this.clone())),
            );
            pool().dispatch();
        }
    }
}

trait StartItems: Send + Sync {
    fn start_items(&self, are_the_last: bool);
}

impl<T: Send> StartItems for Yielded<T> {
    fn start_items(&self, are_the_last: bool) {
        let mut slot = self.starter.lock();
        if let Some(starter) = &mut *slot {
            let (items, first) = (mem::take(&mut *self.items.lock()), starter.items_so_far);
            starter.items_so_far += items.len();
            (starter.start)(items, first);
        }
        slot.take_if(|_| are_the_last);
    }
}

struct Impatience(Weak<dyn StartItems>);

impl Alarm for Impatience {
    fn ring(self: Arc<Self>) {
        if self.0.strong_count() > 0 {
            pool().run(move || self.0.upgrade().iter().for_each(|it| it.start_items(false)));
        }
    }
}

/// Where the end of a listing of `T` is announced.
#[derive(Debug)]
pub struct Listing<T>(Evaluation<StepResult>, PhantomData<fn() -> T>);

impl<T> Listing<T> {
    /// Announces the end and never returns. The suspended future then holds whatever the
    /// expression left of the field, until it is dropped after the items.
    pub async fn run(self, list: impl Future<Output = Result<Collected<T>, BoxError>>) {
        let ended = match catch_async(list).await {
            Ok(Ok(collected)) => collected.result,
            Ok(Err(error)) => Ok(Err(error)),
            Err(panic) => Err(panic),
        };
        self.0.end(ended);
        pending().await
    }
}

pub(super) type List<T> = Box<dyn FnOnce(Listing<T>) -> BoxFuture<'static> + Send>;

/// A plan that lists the items, and runs the plans made of them in its own place.
pub(super) fn listed_at_its_turn<T: Send + 'static>(
    list: List<T>,
    steps: StepSet,
    is_async: bool,
    plan_of: impl Fn(Vec<T>, usize) -> Plan + Send + 'static,
) -> Plan {
    let lister = Body::of_async(move |context| {
        Box::pin(async move {
            let place = context.place();
            let starter = Starter {
                start: Box::new(move |items, first| place(plan_of(items, first))),
                items_so_far: 0,
            };
            let yielded = Arc::new_cyclic(|this: &Weak<Yielded<T>>| Yielded {
                items: Mutex::default(),
                this: this.clone(),
                starter: Mutex::new(Some(starter)),
            });
            let evaluation = Evaluation::default();
            let mut field = list(Listing(evaluation.clone(), PhantomData));
            let poll = |cx: &mut std::task::Context<'_>| {
                let own = Some(Arc::clone(&yielded) as _);
                let outer = YIELDED.with(|current| current.replace(own));
                _ = field.as_mut().poll(cx);
                YIELDED.with(|current| current.replace(outer));
            };
            if let Some(ended) = evaluation.drive(context, poll).await {
                context.read(ended);
            }
            yielded.start_items(true);
            context.run_in_place(Plan::unannotated(field));
        })
    });
    // The listing has the turn and the reserve that the items would have.
    let own_steps = StepSet {
        shutdown: steps.has_steps(),
        release: !steps.has_steps(),
        ..StepSet::default()
    };
    let description = Description::new(Kind::MakesPlan(Maker::Expression), own_steps, is_async);
    Plan::of_clients("", ClientList::one(description, lister))
}
