//! Compile-time checks on a derived struct's types, with messages that name the fix.
//!
//! Generated code calls `SendField::pass(check(value).is_send())`. `Check` has the method for the
//! types that pass, and wraps them in `Passed`. For the rest it derefs to `Fallback`, whose method
//! gives the bare type. That lacks the trait, so rustc shows the trait's message, and since the
//! call then has no type it reports nothing further.

use std::ops::Deref;
use std::sync::Arc;

use super::clients::Clients;
use super::expansion::never;
use super::last_owner::LastOwner;
use super::listing::Collected;
use super::pair::{KeyAndValue, Pairs};

pub fn check<T>(value: T) -> Check<T> {
    Check(Fallback(value))
}

#[derive(Debug)]
pub struct Check<T>(Fallback<T>);

#[derive(Debug)]
pub struct Fallback<T>(T);

#[derive(Debug)]
pub struct Passed<T>(pub(super) T);

impl<T> Deref for Check<T> {
    type Target = Fallback<T>;

    fn deref(&self) -> &Fallback<T> {
        &self.0
    }
}

macro_rules! probes {
    ($($method:ident: $bound:ident),*) => {$(
        impl<T: $bound> Check<T> {
            pub fn $method(self) -> Passed<T> {
                Passed(self.0.0)
            }
        }

        impl<T> Fallback<T> {
            pub fn $method(&self) -> T {
                never()
            }
        }
    )*};
}

probes!(is_send: Send, has_items: IntoIterator);

impl<T: LastOwner> Check<T> {
    pub fn is_arc(self) -> Passed<Option<Arc<T::Content>>> {
        Passed(self.0.0.into_arc())
    }
}

impl<T> Fallback<T> {
    pub fn is_arc(&self) -> T {
        never()
    }
}

// These look at the `with` field inside, and it is that field's type that a refusal names.

impl<T: Send> Check<Arc<T>> {
    pub fn holds_send(self) -> Passed<Arc<T>> {
        Passed(self.0.0)
    }
}

impl<T: Sync> Check<Arc<T>> {
    pub fn holds_sync(self) -> Passed<Arc<T>> {
        Passed(self.0.0)
    }
}

impl<T> Fallback<Arc<T>> {
    pub fn holds_send(&self) -> T {
        never()
    }

    pub fn holds_sync(&self) -> T {
        never()
    }
}

// These look at the items inside, and it is the items' type that a refusal names.

impl<C: IntoIterator<Item: KeyAndValue>> Check<C> {
    pub fn has_keys(self) -> Passed<Pairs<C>> {
        Passed(Pairs(self.0.0))
    }
}

impl<C> Fallback<C> {
    pub fn has_keys(&self) -> C::Item
    where
        C: IntoIterator,
    {
        never()
    }
}

impl<T: Sync, W> Check<Clients<T, W>> {
    pub fn are_sync(self) -> Passed<Clients<T, W>> {
        Passed(self.0.0)
    }
}

impl<T, W> Fallback<Clients<T, W>> {
    pub fn are_sync(&self) -> T {
        never()
    }
}

impl<T: Send> Check<Collected<T>> {
    pub fn are_send(self) -> Passed<Collected<T>> {
        Passed(self.0.0)
    }
}

impl<T> Fallback<Collected<T>> {
    pub fn are_send(&self) -> T {
        never()
    }
}

// Here it is the refusal that has a bound to pick it, so the two change places.
#[expect(drop_bounds, reason = "asks whether the type itself has the impl")]
impl<T: Drop> Check<&T> {
    pub fn has_no_drop(self) -> T {
        never()
    }
}

impl<T> Fallback<T> {
    pub fn has_no_drop(&self) -> Passed<()> {
        Passed(())
    }
}

macro_rules! requirements {
    ($(#[$message:meta] $requirement:ident;)*) => {$(
        #[$message]
        pub trait $requirement {
            type Value;

            fn pass(passed: Self) -> Self::Value;
        }

        #[diagnostic::do_not_recommend]
        impl<T> $requirement for Passed<T> {
            type Value = T;

            fn pass(passed: Self) -> T {
                passed.0
            }
        }
    )*};
}

requirements! {
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not `Send`, but fields are torn down on other threads",
        label = "this cannot move to another thread",
        note = "use a `Send` type; or, if dropping it is all there is to do, make the attribute `#[teardown(drop_first)]`, which drops it on the caller"
    )]
    SendField;

    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not `Sync`, but `release` may use it while another step is stuck",
        label = "this cannot be shared with the releasing thread",
        note = "give `release` a value of its own with `handle = ..`, and use `handle` in it"
    )]
    SharedField;

    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not `Sync`, but `with` lends it to steps on other threads",
        label = "this cannot be shared between threads",
        note = "put it in a `Mutex`"
    )]
    LentField;

    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not `Send`, but `release` may run on another thread",
        label = "this handle cannot move to another thread",
        note = "take a handle that is `Send`, such as an `Arc`, an id or a channel's sender"
    )]
    SendHandle;

    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not `Send`, but each item is torn down on a thread of its own",
        label = "these items cannot move to another thread",
        note = "yield items that are `Send` (a type parameter needs that bound), or remove `each` and close them all in one step"
    )]
    SendItem;

    #[diagnostic::on_unimplemented(
        message = "`each` cannot list the items of `{Self}`",
        label = "this is not `IntoIterator`",
        note = "say how to get them with `each = item in expr`, or remove `each` if this is one client"
    )]
    Collection;

    #[diagnostic::on_unimplemented(
        message = "`each = (key, item)` needs pairs with a key that is `Display`, and these are `{Self}`",
        label = "reports name each item by this",
        note = "write `each = item` to have the items numbered, or make such pairs with `each = (key, item) in expr`"
    )]
    KeyAndItem;

    #[diagnostic::on_unimplemented(
        message = "`{Self}` implements `Drop`, so its fields cannot be moved out to be torn down",
        label = "this cannot derive `BoundedTeardown`",
        note = "remove the `Drop` impl; to run the teardown on drop, hold the value in a `Guard`"
    )]
    WithoutDrop;

    #[diagnostic::on_unimplemented(
        message = "this `shutdown` gives a `bool`, and nothing would read it",
        label = "`false` may mean that the client has not finished",
        note = "if it does, make this step `await_termination`, which reports `false` as incomplete",
        note = "if it does not, ignore it with `shutdown = {{ ..; }}`"
    )]
    ShutdownValue;

    #[diagnostic::on_unimplemented(
        message = "`last_owner` needs an `Arc<T>` or an `Option` of one, and this is `{Self}`",
        label = "nothing can be moved out of this once its clones are gone",
        note = "remove `last_owner`; for a `dyn` in an `Arc`, write steps that close it through a reference"
    )]
    LastOwnerField;
}
