//! What a step that was given up keeps, and what it costs afterwards.

use std::future::pending;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_lite::future::yield_now;
use teardown_core::{BoundedShutdown, BoundedTeardown, ErrorKind, Group, OnGiveUp};
use teardown_tests::child::in_child;
use teardown_tests::latch::{Latch, hang};
use tracing::info_span;
use tracing_subscriber::layer::SubscriberExt;

use crate::subscriber::Closed;
use crate::support::*;
use crate::{eventually, live_bytes};

#[derive(BoundedTeardown)]
struct Keyed {
    #[teardown(each = (key, _), shutdown = if *key == 0 { hang() }, release = ())]
    items: Vec<(usize, [u8; 100])>,
}

#[test]
fn a_stuck_step_keeps_none_of_the_memory_of_those_that_ended() {
    const ROUNDS: usize = 6;

    in_child(|| {
        let before = live_bytes();
        for round in 0..ROUNDS {
            let mut clients = Group::new();
            match round % 3 {
                0 => clients.add("stuck", stuck()),
                1 => clients.add(
                    "stuck",
                    BoundedShutdown::new("")
                        .shutdown_async(pending::<()>())
                        .on_give_up(OnGiveUp::Leave),
                ),
                _ => clients.add(
                    "stuck",
                    Keyed {
                        items: (0..1_000).map(|key| (key, [0; 100])).collect(),
                    },
                ),
            };
            (0..1_000).for_each(|index| _ = clients.add(index.to_string(), healthy()));
            assert!(close_within(SHORT / 2, clients).was_incomplete());
        }
        eventually(|| live_bytes() < before + ROUNDS * 10_000);
    });
}

#[test]
fn a_thousand_cancelled_give_ups_leave_no_socket_lock_or_memory() {
    in_child(|| {
        let sockets = || std::fs::read_dir("/proc/self/fd").unwrap().count();
        let (runtime, lock) = (
            tokio::runtime::Runtime::new().unwrap(),
            Arc::new(tokio::sync::Mutex::new(())),
        );
        let options = within(Duration::from_millis(1)).runtime(runtime.handle().clone());
        let give_up = || {
            let (sockets, lock) = (UnixStream::pair().unwrap(), Arc::clone(&lock));
            let client = BoundedShutdown::new("").shutdown_async(async move {
                let _held = (sockets, lock.try_lock().unwrap(), vec![1_u8; 10_000]);
                pending::<()>().await;
            });
            let report = client
                .on_give_up(OnGiveUp::Cancel)
                .start_teardown_with(options.clone())
                .close();
            assert_eq!(
                report.into_result().unwrap_err().kind(),
                ErrorKind::Incomplete
            );
        };
        give_up();
        let (sockets_before, bytes_before) = (sockets(), live_bytes());
        (0..1_000).for_each(|_| give_up());
        assert_eq!((sockets(), Arc::strong_count(&lock)), (sockets_before, 1));
        eventually(|| live_bytes() < bytes_before + 20_000);
    });
}

#[test]
fn a_pending_step_lets_go_of_the_callers_span_and_keeps_its_own() {
    in_child(|| {
        let closed = Closed::default();
        let client = BoundedShutdown::new("").shutdown_async(pending::<()>());
        let client = client.on_give_up(OnGiveUp::Leave);
        tracing::subscriber::with_default(
            tracing_subscriber::registry().with(closed.clone()),
            || {
                _ = info_span!("caller").in_scope(|| close_within(SHORT, client));
            },
        );
        eventually(|| closed.names() == ["entry", "teardown", "caller"]);
    });
}

#[test]
fn the_busy_steps_of_many_teardowns_cost_a_runtimes_drop_one_short_wait() {
    let drop_runtime = |poll_takes: Duration| {
        let (runtime, begun) = (
            tokio::runtime::Builder::new_current_thread()
                .build()
                .unwrap(),
            Latch::new(),
        );
        for _ in 0..200 {
            let begin = begun.raiser();
            let busy = async move {
                begin();
                loop {
                    std::thread::sleep(poll_takes);
                    yield_now().await;
                }
            };
            let options = within(Duration::ZERO).runtime(runtime.handle().clone());
            _ = BoundedShutdown::new("")
                .shutdown_async(busy)
                .on_give_up(OnGiveUp::Leave)
                .start_teardown_with(options)
                .close();
        }
        begun.wait_for(200);
        let started = Instant::now();
        drop(runtime);
        assert_took(started, Duration::ZERO);
    };
    // Polls that outlast the wait, and polls that each end just within it.
    in_child(|| {
        [2 * SHORT, Duration::from_millis(19)]
            .into_iter()
            .for_each(drop_runtime)
    });
}
