//! What the lints know about a type. For a container, a fact holds if it does for any of the content.

use std::marker::PhantomData;

use super::logic::{Fact, No, Or, Yes};

pub trait Facts {
    /// It runs the user's code in the background.
    type IsWork: Fact;
    /// Others can still use it when it is closed.
    type IsShared: Fact;
    /// It makes a struct shared even though it is work.
    type TakesJobs: Fact;
    /// It would be shared as a field of an `in_arc` struct.
    type IsClient: Fact;
    /// It would be shared in an `Arc`.
    type IsMoreThanSignal: Fact;
    /// A field that holds it needs an attribute.
    type MustClose: Fact;
    /// The same, unless the field is lent by `with` or lies in an `in_arc` struct.
    type IsSignal: Fact;
    /// Its teardown is more than a drop.
    type DropLoses: Fact;
    /// It is behind an `Arc`.
    type IsInArc: Fact;
    /// It is not behind an `Arc`.
    type IsOwned: Fact;
}

/// Declares types with the facts that are listed after each, and with no others.
macro_rules! leaves {
    ($($(#[$meta:meta])* $name:ident: $($fact:ident),*;)*) => {$(
        $(#[$meta])*
        #[derive(Debug)]
        pub enum $name {}

        $(#[$meta])*
        const _: () = {
            use $crate::derive_support::lints::facts::none::*;
            $(type $fact = $crate::derive_support::lints::Yes;)*

            #[doc(hidden)]
            impl $crate::derive_support::lints::Facts for $name {
                type IsWork = IsWork;
                type IsShared = IsShared;
                type TakesJobs = TakesJobs;
                type IsClient = IsClient;
                type IsMoreThanSignal = IsMoreThanSignal;
                type MustClose = MustClose;
                type IsSignal = IsSignal;
                type DropLoses = DropLoses;
                type IsInArc = $crate::derive_support::lints::No;
                type IsOwned = $crate::derive_support::lints::Yes;
            }
        };
    )*};
}

pub(crate) use leaves;

/// The facts that [`leaves`] does not shadow.
pub(crate) mod none {
    pub(crate) use super::super::logic::{
        No as IsWork, No as IsShared, No as TakesJobs, No as IsClient, No as IsMoreThanSignal,
        No as MustClose, No as IsSignal, No as DropLoses,
    };
}

leaves! {
    /// A type with a hand-written impl and no role.
    HandWritten: IsClient, IsMoreThanSignal, MustClose, DropLoses;
    /// A type with no teardown.
    Unknown: IsClient, IsMoreThanSignal;
}

/// The facts of nothing, where a walk starts.
impl Facts for () {
    type IsWork = No;
    type IsShared = No;
    type TakesJobs = No;
    type IsClient = No;
    type IsMoreThanSignal = No;
    type MustClose = No;
    type IsSignal = No;
    type DropLoses = No;
    type IsInArc = No;
    type IsOwned = No;
}

impl<A: Facts, B: Facts> Facts for (A, B) {
    type IsWork = Or<A::IsWork, B::IsWork>;
    type IsShared = Or<A::IsShared, B::IsShared>;
    type TakesJobs = Or<A::TakesJobs, B::TakesJobs>;
    type IsClient = Or<A::IsClient, B::IsClient>;
    type IsMoreThanSignal = Or<A::IsMoreThanSignal, B::IsMoreThanSignal>;
    type MustClose = Or<A::MustClose, B::MustClose>;
    type IsSignal = Or<A::IsSignal, B::IsSignal>;
    type DropLoses = Or<A::DropLoses, B::DropLoses>;
    type IsInArc = Or<A::IsInArc, B::IsInArc>;
    type IsOwned = Or<A::IsOwned, B::IsOwned>;
}

/// The facts of an `Arc` whose content has the facts `F`.
#[derive(Debug)]
pub struct BehindArc<F>(PhantomData<F>);

impl<F: Facts> Facts for BehindArc<F> {
    type IsWork = F::IsWork;
    type IsShared = F::IsMoreThanSignal;
    type TakesJobs = F::TakesJobs;
    type IsClient = F::IsClient;
    type IsMoreThanSignal = F::IsMoreThanSignal;
    type MustClose = F::MustClose;
    type IsSignal = F::IsSignal;
    type DropLoses = F::DropLoses;
    type IsInArc = Yes;
    type IsOwned = No;
}
