//! Asks what a type implements, without an error if it does not.

use std::marker::PhantomData;
use std::ops::Deref;

use super::logic::{No, Yes};
use crate::api::BoundedTeardown;
use crate::derive_support::by_reference::ArcFieldTeardown;
use crate::derive_support::last_owner::LastOwner;
use crate::order::Order;

pub fn probe<T: ?Sized>() -> Probe<T> {
    Probe(PhantomData)
}

#[derive(Debug)]
pub struct Probe<T: ?Sized>(PhantomData<T>);

/// Has each of [`Probe`]'s methods, for the types that lack them there.
#[derive(Debug)]
pub struct Otherwise;

impl<T: ?Sized> Deref for Probe<T> {
    type Target = Otherwise;

    fn deref(&self) -> &Otherwise {
        &Otherwise
    }
}

macro_rules! questions {
    ($($method:ident: [$($bound:tt)*],)*) => {$(
        impl<T: $($bound)*> Probe<T> {
            pub fn $method(self) -> Yes {
                Yes
            }
        }

        impl Otherwise {
            pub fn $method(&self) -> No {
                No
            }
        }
    )*};
}

questions! {
    has_teardown: [BoundedTeardown],
    has_teardown_in_arc: [ArcFieldTeardown],
    can_be_sent: [Send],
    can_be_last_owner: [LastOwner<Content: Send + Sync>],
    content_has_teardown: [LastOwner<Content: BoundedTeardown>],
}

impl<T: LastOwner<Content: BoundedTeardown>> Probe<T> {
    /// What `teardown_order()` shows for a field that has `last_owner` and no steps.
    pub fn content_order(self) -> Option<fn() -> Order> {
        Some(T::Content::teardown_order)
    }
}

impl Otherwise {
    pub fn content_order(&self) -> Option<fn() -> Order> {
        None
    }
}
