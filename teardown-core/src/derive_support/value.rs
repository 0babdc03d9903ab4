//! Reads the value of a derived step, whatever its type.
//!
//! Generated code calls `read(step).peel().peel()...outcome()`. Each rung below has its own `peel`,
//! for the types that it understands, and derefs to the next. Method lookup stops at the first rung
//! whose impl fits, which gives specialization on stable Rust. One `peel` removes one `Result` or
//! `Option`, and a value that has been read stays `()`.
//!
//! A rung that refuses a type puts its bound on the method. Lookup ignores those, so the rung is
//! chosen and then fails with the message of the bound's trait.

use std::any::{Any, type_name};
use std::cell::Cell;
use std::convert::Infallible;
use std::error::Error;
use std::fmt::{self, Debug, Display};
use std::ops::Deref;
use std::sync::Arc;

use super::check::Passed;
use crate::step::outcome::{BoxError, Outcome};
use crate::step::value::StepValue;

/// Starts on the value of `shutdown` or `release`.
pub fn read<T>(value: T) -> Value<T, false, true> {
    Value::new(Ok(value))
}

/// Starts on the value of `await_termination`.
pub fn read_wait<T>(value: T) -> Value<T, true, true> {
    Value::new(Ok(value))
}

/// What is still to be read, or the outcome if that is already settled.
pub struct Unread<T>(Cell<Result<T, Outcome>>);

impl<T> Unread<T> {
    // Rungs are reached through `Deref`, so they only have `&self`.
    fn then<U, const WAIT: bool>(
        &self,
        read: impl FnOnce(T) -> Result<U, Outcome>,
    ) -> Value<U, WAIT, false> {
        Value::new(self.0.replace(Err(Outcome::done())).and_then(read))
    }

    fn done<const WAIT: bool>(&self) -> Value<(), WAIT, false> {
        self.then(|_| Ok(()))
    }

    /// For a `shutdown` that no `await_termination` follows. Only a `bool` does not pass.
    pub fn without_wait(&self) -> Passed<Value<T, false, true>> {
        Passed(Value::new(self.0.replace(Err(Outcome::done()))))
    }

    /// Refuses a value that every `peel` has left unread.
    pub fn outcome(&self) -> Result<Outcome, BoxError>
    where
        T: Shallow,
    {
        Ok(Outcome::done())
    }
}

impl<T, E> Unread<Result<T, E>> {
    fn or<const WAIT: bool>(&self, read: impl FnOnce(E) -> Outcome) -> Value<T, WAIT, false> {
        self.then(|result| result.map_err(read))
    }
}

impl<T> Debug for Unread<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unread").finish_non_exhaustive()
    }
}

macro_rules! rungs {
    ($(#[$doc:meta] $rung:ident => $next:ty,)*) => {$(
        #[$doc]
        #[derive(Debug)]
        pub struct $rung<T, const WAIT: bool, const OUTERMOST: bool>($next);

        impl<T, const WAIT: bool, const OUTERMOST: bool> $rung<T, WAIT, OUTERMOST> {
            fn new(state: Result<T, Outcome>) -> Self {
                Self(<$next>::new(state))
            }
        }

        impl<T, const WAIT: bool, const OUTERMOST: bool> Deref for $rung<T, WAIT, OUTERMOST> {
            type Target = $next;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }
    )*};
}

impl<T> Unread<T> {
    fn new(state: Result<T, Outcome>) -> Self {
        Self(Cell::new(state))
    }
}

rungs! {
    /// `()`. As the first rung, it also settles the type of a step that never returns.
    Value => NeverFails<T, WAIT, OUTERMOST>,
    /// A result that cannot fail. It also settles the error type of a bare `Ok(())`.
    NeverFails => Known<T, WAIT, OUTERMOST>,
    /// `bool`, `Option`, and results whose error is behind a pointer.
    Known => TypedError<T, WAIT, OUTERMOST>,
    /// A result whose error can be kept as it is.
    TypedError => WrappedError<T, WAIT, OUTERMOST>,
    /// A result whose error lends one: a boxed error, anyhow's or eyre's.
    WrappedError => DisplayError<T, WAIT, OUTERMOST>,
    /// A result whose error has only a message.
    DisplayError => DebugError<T, WAIT, OUTERMOST>,
    /// A result whose error has only a `Debug` form.
    DebugError => AnyError<T, WAIT, OUTERMOST>,
    /// A result whose error has only the name of its type.
    AnyError => Future<T, WAIT, OUTERMOST>,
    /// Work that was never awaited.
    Future => Generic<T, WAIT, OUTERMOST>,
    /// A type parameter that is known only to be a `StepValue`.
    Generic => Other<T, WAIT, OUTERMOST>,
    /// Anything else.
    Other => Unread<T>,
}

impl<const WAIT: bool, const OUTERMOST: bool> Value<(), WAIT, OUTERMOST> {
    pub fn peel(&self) -> Value<(), WAIT, false> {
        self.done()
    }

    pub fn without_wait(self) -> Passed<Self> {
        Passed(self)
    }

    pub fn outcome(&self) -> Result<Outcome, BoxError> {
        let unread: &Unread<()> = self;
        let state = unread.0.replace(Ok(()));
        Ok(state.err().unwrap_or_else(Outcome::done))
    }
}

impl<T, const WAIT: bool, const OUTERMOST: bool>
    NeverFails<Result<T, Infallible>, WAIT, OUTERMOST>
{
    pub fn peel(&self) -> Value<T, WAIT, false> {
        self.or(|never| match never {})
    }
}

impl<const WAIT: bool, const OUTERMOST: bool> Known<bool, WAIT, OUTERMOST> {
    pub fn peel(&self) -> Value<(), WAIT, false> {
        self.then(|answer| Err(Outcome::answer(answer)))
    }

    pub fn without_wait(&self) -> bool {
        false
    }
}

impl<T, const OUTERMOST: bool> Known<Option<T>, false, OUTERMOST> {
    pub fn peel(&self) -> Value<T, false, false> {
        self.then(|option| option.ok_or_else(Outcome::done))
    }
}

impl<T, const OUTERMOST: bool> Known<Option<T>, true, OUTERMOST> {
    pub fn peel(&self) -> Value<(), true, false>
    where
        Option<T>: Unambiguous,
    {
        self.done()
    }
}

/// Gives a rung its `peel` for results with one kind of error.
macro_rules! reads_errors {
    ($($rung:ident<$($param:ident)?> $error:ty, [$($bound:tt)*], $read:expr;)*) => {$(
        impl<T, $($param,)? const WAIT: bool, const OUTERMOST: bool>
            $rung<Result<T, $error>, WAIT, OUTERMOST>
        where
            $($bound)*
        {
            pub fn peel(&self) -> Value<T, WAIT, false> {
                self.or($read)
            }
        }
    )*};
}

reads_errors! {
    Known<> Box<dyn Any + Send>, [], Outcome::panic;
    Known<> Arc<dyn Error + Send + Sync>, [], Outcome::error;
    Known<E> Box<E>, [E: Error + Send + Sync + 'static], |error| Outcome::error(error as BoxError);
    Known<E> Arc<E>, [E: Error + Send + Sync + 'static],
        |error| Outcome::error(error as Arc<dyn Error + Send + Sync>);
    TypedError<E> E, [E: Error + Send + Sync + 'static], |error| Outcome::error(BoxError::from(error));
    WrappedError<E> E, [E: AsRef<dyn Error + Send + Sync> + Send + Sync + 'static], Outcome::error;
    DisplayError<E> E, [E: Display], |error| Outcome::text(error.to_string());
    DebugError<E> E, [E: Debug], |error| Outcome::text(format!("{error:?}"));
    AnyError<E> E, [], |_| Outcome::text(type_name::<E>().to_owned());
}

impl<T: IntoFuture, const WAIT: bool, const OUTERMOST: bool> Future<T, WAIT, OUTERMOST> {
    pub fn peel(&self) -> Value<(), WAIT, false>
    where
        T: Awaited,
    {
        self.done()
    }
}

impl<T: StepValue, const WAIT: bool, const OUTERMOST: bool> Generic<T, WAIT, OUTERMOST> {
    pub fn peel(&self) -> Value<(), WAIT, false> {
        self.then(|value| Err(value.into_outcome()))
    }
}

impl<T, const WAIT: bool> Other<T, WAIT, false> {
    /// What an `Ok` or a `Some` holds beyond this is the client's business.
    pub fn peel(&self) -> Value<(), WAIT, false> {
        self.done()
    }
}

impl<T, const WAIT: bool> Other<T, WAIT, true> {
    pub fn peel(&self) -> Value<(), WAIT, false>
    where
        T: Readable,
    {
        self.done()
    }
}

// Nothing implements these. Each is there for its message.

#[diagnostic::on_unimplemented(
    message = "this step makes a future and never awaits it",
    label = "nothing would wait for this",
    note = "add `.await`; if the future is inside a `Result`, write `?.await`"
)]
pub trait Awaited {}

#[diagnostic::on_unimplemented(
    message = "an `Option` does not say whether the client has terminated",
    label = "`None` could mean either",
    note = "say which it is with `.is_some()` or `.is_none()`; inside a `Result`, write `?.is_some()`"
)]
pub trait Unambiguous {}

#[diagnostic::on_unimplemented(
    message = "this step gives a `{Self}`, which could hide a failure",
    label = "a step should give `()`, a `bool` or a `Result`",
    note = "pass on any errors in it with `?`, or discard it on purpose with `_ = ...`"
)]
pub trait Readable {}

#[diagnostic::on_unimplemented(
    message = "this step's value has too many layers of `Result` and `Option`",
    label = "five are read, and a failure could hide below them",
    note = "remove some with `?`"
)]
pub trait Shallow {}
