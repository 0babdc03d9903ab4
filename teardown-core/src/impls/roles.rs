//! The roles of the library's own types, and of those from std and tokio.

use std::sync::{Condvar, atomic, mpsc};

use crate::api::{BoundedTeardown, SharedTeardown};
use crate::derive_support::lints::facts::leaves;
use crate::derive_support::lints::{Container, Top};
use crate::derive_support::role::{HasRole, Role, SharedClient, Work};
use crate::gate::Gate;
use crate::process::Subprocess;
use crate::reaper::Reaper;
use crate::timer::TimerService;
use crate::worker::Worker;

leaves! {
    /// Has a teardown, and needs no order.
    Standalone: IsMoreThanSignal, MustClose, DropLoses;
    /// A signal whose teardown is its drop.
    Sender: IsSignal;
    /// Has no teardown, and is no client in an `Arc`.
    Flag: ;
    /// Is shared, and is rightly dropped last.
    #[cfg(feature = "tokio")]
    Executor: IsShared, IsClient, IsMoreThanSignal;
    /// Is work and shared, but does not make a struct that holds it shared.
    #[cfg(feature = "tokio-util")]
    Tracker: IsWork, IsShared, IsMoreThanSignal, MustClose, DropLoses;
}

impl Role for Standalone {}
impl Role for Sender {}
impl Role for Flag {}
#[cfg(feature = "tokio")]
impl Role for Executor {}
#[cfg(feature = "tokio-util")]
impl Role for Tracker {}

macro_rules! roles {
    ($($(#[$meta:meta])* [$($parameters:tt)*] $type:ty => $role:ty,)*) => {$(
        $(#[$meta])*
        #[doc(hidden)]
        impl<$($parameters)*> HasRole for $type {
            type Role = $role;
        }
    )*};
}

roles! {
    [] Worker => Work,
    [] TimerService => Work,
    [T] Gate<T> => Work,
    [T] std::thread::JoinHandle<T> => Work,
    [] Reaper => Standalone,
    [] std::process::Child => Standalone,
    [C] Subprocess<C> => Standalone,
    #[cfg(feature = "tokio-process")]
    [] tokio::process::Child => Standalone,
    [T] mpsc::Sender<T> => Sender,
    [T] mpsc::SyncSender<T> => Sender,
    // A `Mutex<bool>` with a `Condvar` is std's way to signal.
    [] bool => Flag,
    [] Condvar => Flag,
    [] atomic::AtomicBool => Flag,
    [] atomic::AtomicU8 => Flag,
    [] atomic::AtomicI8 => Flag,
    [] atomic::AtomicU16 => Flag,
    [] atomic::AtomicI16 => Flag,
    [] atomic::AtomicU32 => Flag,
    [] atomic::AtomicI32 => Flag,
    [] atomic::AtomicU64 => Flag,
    [] atomic::AtomicI64 => Flag,
    [] atomic::AtomicUsize => Flag,
    [] atomic::AtomicIsize => Flag,
    [T] atomic::AtomicPtr<T> => Flag,
}

#[cfg(feature = "tokio")]
roles! {
    [] crate::worker::Task => Work,
    [T] tokio::task::JoinHandle<T> => Work,
    [T] tokio::task::JoinSet<T> => Work,
    [] tokio::task::AbortHandle => Standalone,
    [] tokio::runtime::Runtime => Executor,
    [T] tokio::sync::mpsc::Sender<T> => Sender,
    [T] tokio::sync::mpsc::UnboundedSender<T> => Sender,
    [T] tokio::sync::broadcast::Sender<T> => Sender,
    [T] tokio::sync::watch::Sender<T> => Sender,
    [T] tokio::sync::oneshot::Sender<T> => Sender,
    [] tokio::sync::Notify => Flag,
    [] tokio::sync::Semaphore => Flag,
}

#[cfg(feature = "tokio-util")]
roles! {
    [] tokio_util::sync::CancellationToken => crate::derive_support::role::Signal,
    [] tokio_util::task::TaskTracker => Tracker,
    [T] tokio_util::task::AbortOnDropHandle<T> => Work,
}

/// Stands for the sharing itself, whatever is shared.
#[derive(Debug)]
pub enum Sharing {}

roles!([] Sharing => SharedClient,);

/// It is a shared client, and also work if its content is.
impl<T: BoundedTeardown + Send + Sync + 'static> Container for SharedTeardown<T> {
    type Content<InArc, Rest> = Top<Sharing, InArc, Top<T, InArc, Rest>>;
}
