//! Looks through a field's containers.
//!
//! Generated code calls `walk::<T, D>().step().step()...found()`. A walk has a stack of types to look
//! at, and the facts of those that it has seen. Each `step` takes the top one: a container is replaced
//! by its content, and anything else adds its facts. A trait could not do this by recursion, since
//! most types implement none of ours.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap, LinkedList, VecDeque};
use std::marker::PhantomData;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::{Arc, Mutex, OnceLock, RwLock};

use super::facts::{BehindArc, Facts, HandWritten, Unknown};
use super::holding::{Annotated, Depth, Derived, Struct};
use super::logic::{Bit, No, Or, Yes};
use crate::api::{BoundedTeardown, Guard};
use crate::derive_support::expansion::never;
use crate::derive_support::role::HasRole;

pub fn walk<T: ?Sized, D: Depth>() -> Walk<Top<T, No, ()>, (), D> {
    never()
}

/// A stack: `T`, which may be behind an `Arc`, and then `Rest`. The empty one is `()`.
#[derive(Debug)]
pub struct Top<T: ?Sized, InArc, Rest>(PhantomData<(InArc, Rest, T)>);

/// A type that counts as its content.
pub trait Container {
    /// The stack `Rest`, with the content on top.
    type Content<InArc, Rest>;
}

macro_rules! containers {
    ($($(#[$meta:meta])* [$($parameters:tt)*] $container:ty,)*) => {$(
        $(#[$meta])*
        impl<$($parameters)*> Container for $container {
            type Content<InArc, Rest> = Top<T, InArc, Rest>;
        }
    )*};
}

containers! {
    [T] Option<T>,
    [T, E] Result<T, E>,
    [T: ?Sized] Box<T>,
    [T] Pin<T>,
    [T: BoundedTeardown] Guard<T>,
    [T] [T],
    [T, const N: usize] [T; N],
    [T] Vec<T>,
    [T] VecDeque<T>,
    [T] LinkedList<T>,
    [K, T, S] HashMap<K, T, S>,
    [K, T] BTreeMap<K, T>,
    [T: ?Sized] Cell<T>,
    [T: ?Sized] RefCell<T>,
    [T] OnceCell<T>,
    [T] OnceLock<T>,
    [T: ?Sized] Mutex<T>,
    [T: ?Sized] RwLock<T>,
    #[cfg(feature = "tokio")]
    [T: ?Sized] tokio::sync::Mutex<T>,
    #[cfg(feature = "tokio")]
    [T: ?Sized] tokio::sync::RwLock<T>,
    #[cfg(feature = "tokio")]
    [T] tokio::sync::OnceCell<T>,
}

impl<T: ?Sized> Container for Arc<T> {
    type Content<InArc, Rest> = Top<T, Yes, Rest>;
}

macro_rules! tuples {
    () => {
        impl Container for () {
            type Content<InArc, Rest> = Rest;
        }
    };
    ($first:ident $($other:ident)*) => {
        impl<$first, $($other),*> Container for ($first, $($other,)*) {
            type Content<InArc, Rest> =
                Top<$first, InArc, <($($other,)*) as Container>::Content<InArc, Rest>>;
        }

        tuples!($($other)*);
    };
}

tuples!(A B C D E F G H I J K L);

macro_rules! rungs {
    ($(#[$doc:meta] $rung:ident => $next:ident,)*) => {$(
        #[$doc]
        #[derive(Debug)]
        pub struct $rung<Stack, Seen, D>($next<Stack, Seen, D>);

        impl<Stack, Seen, D> Deref for $rung<Stack, Seen, D> {
            type Target = $next<Stack, Seen, D>;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }
    )*};
}

rungs! {
    /// The stack is empty, or has a container on top.
    Walk => WithRole,
    /// The top type says what it is.
    WithRole => WithDerive,
    /// It is derived.
    WithDerive => WithImpl,
    /// It has a hand-written impl.
    WithImpl => Other,
}

/// It is anything else.
#[derive(Debug)]
pub struct Other<Stack, Seen, D>(PhantomData<(Stack, Seen, D)>);

/// The walk after a type with the facts `F`.
type Next<F, InArc, Rest, Seen, D> = Walk<Rest, (Seen, <InArc as Bit>::If<BehindArc<F>, F>), D>;

impl<Seen, D> Walk<(), Seen, D> {
    pub fn step(self) -> Self {
        self
    }
}

impl<T: Container + ?Sized, InArc, Rest, Seen, D> Walk<Top<T, InArc, Rest>, Seen, D> {
    pub fn step(self) -> Walk<T::Content<InArc, Rest>, Seen, D> {
        never()
    }
}

impl<T: HasRole + ?Sized, InArc: Bit, Rest, Seen, D> WithRole<Top<T, InArc, Rest>, Seen, D> {
    pub fn step(&self) -> Next<T::Role, InArc, Rest, Seen, D> {
        never()
    }
}

type OfStruct<T, D> = Struct<<D as Depth>::Read<T>, <T as Derived<<D as Depth>::Less>>::HasSteps>;

impl<T, InArc: Bit, Rest, Seen, D: Depth> WithDerive<Top<T, InArc, Rest>, Seen, D>
where
    T: Derived<D::Less> + ?Sized,
{
    pub fn step(&self) -> Next<OfStruct<T, D>, InArc, Rest, Seen, D> {
        never()
    }
}

impl<T: BoundedTeardown, InArc: Bit, Rest, Seen, D> WithImpl<Top<T, InArc, Rest>, Seen, D> {
    pub fn step(&self) -> Next<HandWritten, InArc, Rest, Seen, D> {
        never()
    }
}

impl<T: ?Sized, InArc: Bit, Rest, Seen, D> Other<Top<T, InArc, Rest>, Seen, D> {
    pub fn step(&self) -> Next<Unknown, InArc, Rest, Seen, D> {
        never()
    }
}

impl<Stack, Seen: Facts, D> Walk<Stack, Seen, D> {
    /// Ends the walk. What is left on the stack is not checked.
    pub fn found(self) -> Found<Seen> {
        Found(PhantomData)
    }

    /// Ends it for an annotated field.
    pub fn annotated(self) -> Annotated<Seen, Seen::IsShared> {
        never()
    }

    /// Ends it for an annotated field of an `in_arc` struct.
    pub fn annotated_in_arc(self) -> Annotated<Seen, Or<Seen::IsShared, Seen::IsClient>> {
        never()
    }

    /// Ends it for a field with `last_owner`, which nobody else can use by the time it is closed.
    pub fn annotated_last_owner(self) -> Annotated<Seen, No> {
        never()
    }
}

/// The facts of a field's type.
#[derive(Debug)]
pub struct Found<F>(PhantomData<F>);
