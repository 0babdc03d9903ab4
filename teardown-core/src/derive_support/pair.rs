//! `each = (key, item)`: drops the two apart. If one's `Drop` panicked while the other's panic
//! unwinds, as it would in a tuple, the process would abort.

use std::fmt::Display;
use std::future::poll_fn;
use std::iter::Map;
use std::panic::resume_unwind;
use std::task::Poll;
use std::thread;

use super::clients::Keyed;
use crate::foundation::unwind::{Panic, catch};

/// What the items of `each = (key, item)` must be.
pub trait KeyAndValue {
    /// What reports name the item by.
    fn key(&self) -> &impl Display;

    /// Drops both, and then goes on with a panic of either.
    fn drop_apart(self);
}

impl<K: Display, V> KeyAndValue for (K, V) {
    fn key(&self) -> &impl Display {
        &self.0
    }

    fn drop_apart(self) {
        let mut held = HeldPanic::none();
        let (key, value) = self;
        held.catch(|| drop(value));
        held.catch(|| drop(key));
    }
}

/// A key and its value, for as long as no step owns them.
#[derive(Debug)]
pub struct Pair<T: KeyAndValue>(Option<T>);

impl<T: KeyAndValue> Pair<T> {
    /// The tuple, for steps that share it.
    pub fn get(&self) -> &T {
        self.0.as_ref().expect("only a move empties a pair")
    }

    /// The tuple, for steps that own it.
    pub fn into_inner(mut self) -> T {
        self.0.take().expect("only a move empties a pair")
    }
}

impl<T: KeyAndValue> Keyed for Pair<T> {
    fn key(&self) -> &impl Display {
        self.get().key()
    }
}

impl<T: KeyAndValue> Drop for Pair<T> {
    fn drop(&mut self) {
        if let Some(pair) = self.0.take() {
            pair.drop_apart();
        }
    }
}

/// A collection whose items come out as [`Pair`]s.
#[derive(Debug)]
pub struct Pairs<C>(pub(super) C);

impl<C: IntoIterator<Item: KeyAndValue>> IntoIterator for Pairs<C> {
    type Item = Pair<C::Item>;
    type IntoIter = Map<C::IntoIter, fn(C::Item) -> Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter().map(|pair| Pair(Some(pair)))
    }
}

/// Holds a panic back until it is dropped, so that the variables declared after it are not dropped
/// during that panic. If one of those panics too, that panic is the one that goes on.
#[derive(Debug)]
pub struct HeldPanic(Option<Panic>);

impl HeldPanic {
    /// Holds no panic yet.
    pub fn none() -> Self {
        Self(None)
    }

    /// Runs `body`, and holds its panic.
    pub fn catch(&mut self, body: impl FnOnce()) {
        if let Err(panic) = catch(body) {
            self.0.get_or_insert(panic);
        }
    }

    /// Runs `body`, and holds a panic of its polls or, if it is left unfinished, of its drop.
    pub async fn catch_async(&mut self, body: impl Future<Output = ()>) {
        let mut running = Running(Some(Box::pin(body)), self);
        poll_fn(|cx| {
            let Running(body, held) = &mut running;
            let mut poll = Poll::Ready(());
            if let Some(body) = body {
                held.catch(|| poll = body.as_mut().poll(cx));
            }
            poll
        })
        .await;
    }
}

impl Drop for HeldPanic {
    fn drop(&mut self) {
        if let Some(panic) = self.0.take().filter(|_| !thread::panicking()) {
            resume_unwind(Box::new(panic.into_message()));
        }
    }
}

/// A future that is dropped under a [`HeldPanic`].
struct Running<'a, F>(Option<F>, &'a mut HeldPanic);

impl<F> Drop for Running<'_, F> {
    fn drop(&mut self) {
        let body = self.0.take();
        self.1.catch(|| drop(body));
    }
}
