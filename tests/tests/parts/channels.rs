use std::sync::mpsc::{self, TryRecvError};
use std::thread::{self, JoinHandle};

use teardown_core::BoundedTeardown;
use tokio::sync::{broadcast, mpsc as async_mpsc, oneshot, watch};

use crate::waiting::{LONG, close_within, only_entry};

#[track_caller]
fn close(sender: impl BoundedTeardown) {
    let report = close_within(LONG, sender);
    assert!(only_entry(&report).error().is_none(), "{report}");
}

#[test]
fn a_sender_is_dropped_as_its_shutdown_so_its_receiver_can_be_awaited_beside_it() {
    #[derive(BoundedTeardown)]
    struct Printer {
        #[teardown]
        thread: JoinHandle<Result<(), String>>,
        #[teardown]
        lines: mpsc::Sender<u32>,
    }

    let (lines, queue) = mpsc::channel();
    (1..=4).for_each(|line| lines.send(line).unwrap());
    let thread = thread::spawn(|| match queue.into_iter().sum() {
        10 => Ok(()),
        sum @ 0_u32.. => Err(format!("lines were lost: {sum}")),
    });
    assert!(close_within(LONG, Printer { thread, lines }).is_clean());
}

#[test]
fn each_kind_of_sender_closes_its_channel() {
    let (sender, receiver) = mpsc::sync_channel::<u8>(1);
    close(sender);
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Disconnected));

    let (sender, receiver) = async_mpsc::channel::<u8>(1);
    close(sender);
    assert!(receiver.is_closed());

    let (sender, receiver) = async_mpsc::unbounded_channel::<u8>();
    close(sender);
    assert!(receiver.is_closed());

    let (sender, mut receiver) = broadcast::channel::<u8>(1);
    close(sender);
    assert_eq!(
        receiver.try_recv(),
        Err(broadcast::error::TryRecvError::Closed)
    );

    let (sender, receiver) = watch::channel(0);
    close(sender);
    assert!(receiver.has_changed().is_err());

    let (sender, mut receiver) = oneshot::channel::<u8>();
    close(sender);
    assert_eq!(
        receiver.try_recv(),
        Err(oneshot::error::TryRecvError::Closed)
    );
}

#[test]
fn a_oneshot_of_unit_sends_and_needs_no_receiver() {
    let (sender, mut receiver) = oneshot::channel::<()>();
    close(sender);
    assert_eq!(receiver.try_recv(), Ok(()));
    close(oneshot::channel::<()>().0);
}
