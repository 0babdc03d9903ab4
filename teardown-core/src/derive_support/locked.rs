//! A client in a `Mutex<Option<T>>` or `RwLock<Option<T>>` of an `in_arc` type.
//!
//! A handler may hold the lock for ever, so the client is taken on a worker, at the field's turn.

use std::sync::{Mutex, PoisonError, RwLock};

use super::arc_field::ArcField;
use super::by_reference::CloseByReference;
use crate::api::BoundedTeardown;
use crate::api::nest::nest;
use crate::engine::plan::Plan;
use crate::engine::plan::description::Maker;
use crate::order::Order;

macro_rules! takes_content {
    ($(#[$meta:meta])* $lock:ty, [$($bound:tt)*], |$field:ident| $guard:expr) => {
        $(#[$meta])*
        impl<T: BoundedTeardown + $($bound)* + 'static> CloseByReference for $lock {
            fn plan($field: ArcField<Self>) -> Plan {
                Plan::made_at_its_turn(Maker::Lock, move |context| {
                    Box::pin(async move {
                        let content = $guard.take();
                        context.run_in_place(nest(content));
                    })
                })
            }

            fn order() -> Order {
                T::teardown_order()
            }
        }
    };
}

takes_content!(Mutex<Option<T>>, [Send], |lock| lock
    .lock()
    .unwrap_or_else(PoisonError::into_inner));
takes_content!(RwLock<Option<T>>, [Send + Sync], |lock| lock
    .write()
    .unwrap_or_else(PoisonError::into_inner));

// tokio's locks need no runtime.
takes_content!(
    #[cfg(feature = "tokio")]
    tokio::sync::Mutex<Option<T>>,
    [Send],
    |lock| lock.lock().await
);
takes_content!(
    #[cfg(feature = "tokio")]
    tokio::sync::RwLock<Option<T>>,
    [Send + Sync],
    |lock| lock.write().await
);
