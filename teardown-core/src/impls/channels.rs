//! The sending halves of channels. Dropping one is how its receiver is told to finish.

use std::sync::mpsc;

use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::Plan;

macro_rules! dropped_as_shutdown {
    ($($(#[$meta:meta])* $sender:ty,)*) => {$(
        /// Drops the sender. The channel closes once no clone of it is left.
        $(#[$meta])*
        impl<T: Send + 'static> BoundedTeardown for $sender
        where
            Self: Send,
        {
            fn into_plan(self) -> Plan {
                BoundedShutdown::named("Sender").shutdown(move || drop(self)).into_plan()
            }
        }
    )*};
}

dropped_as_shutdown! {
    mpsc::Sender<T>,
    mpsc::SyncSender<T>,
    #[cfg(feature = "tokio")]
    tokio::sync::mpsc::Sender<T>,
    #[cfg(feature = "tokio")]
    tokio::sync::mpsc::UnboundedSender<T>,
    #[cfg(feature = "tokio")]
    tokio::sync::broadcast::Sender<T>,
    #[cfg(feature = "tokio")]
    tokio::sync::watch::Sender<T>,
}

/// Sends `()` if that is what the channel carries, and otherwise drops the sender.
///
/// A receiver that is already gone is no failure.
#[cfg(feature = "tokio")]
impl<T: Send + 'static> BoundedTeardown for tokio::sync::oneshot::Sender<T> {
    fn into_plan(self) -> Plan {
        let signal = move || {
            let unit: Box<dyn std::any::Any> = Box::new(());
            if let Ok(unit) = unit.downcast::<T>() {
                _ = self.send(*unit);
            }
        };
        BoundedShutdown::named("Sender")
            .shutdown(signal)
            .into_plan()
    }
}
