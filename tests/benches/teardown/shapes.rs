//! The shapes that services really hold, each timed from the signal to the return.

use std::future::pending;
use std::io;
use std::pin::pin;
use std::sync::{Arc, Mutex, Once};
use std::time::{Duration, Instant};

use futures_lite::future::poll_once;
use teardown_core::lifecycle::Lifecycle;
use teardown_core::{BoundedShutdown, BoundedTeardown, OnGiveUp, Options};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::subject::{Work, close, deadline, each, in_tokio, once_idle};

/// The value is made, and its tasks are waiting, before the clock starts.
fn awaited<T: BoundedTeardown>(entries: usize, make: impl FnOnce() -> T) -> Duration {
    in_tokio(async {
        let clients = make();
        let started = once_idle().await;
        let report = clients.start_teardown().await;
        let took = started.elapsed();
        assert!(report.is_clean() && report.entries().count() == entries);
        took
    })
}

pub fn ready_async_steps(count: usize) -> Duration {
    #[derive(BoundedTeardown)]
    struct Clients {
        #[teardown(each = client, shutdown = async { client.run() }.await)]
        clients: Vec<Work>,
    }

    awaited(count, || Clients {
        clients: vec![Work::Nothing; count],
    })
}

/// The same tasks as the peers have.
fn spawn_tasks(count: usize) -> (CancellationToken, Vec<JoinHandle<()>>) {
    let token = CancellationToken::new();
    let spawn = |_| {
        let token = token.clone();
        tokio::spawn(async move {
            token.cancelled().await;
            Work::Nothing.run();
        })
    };
    let tasks = (0..count).map(spawn).collect();
    (token, tasks)
}

pub fn tasks_in_each(count: usize) -> Duration {
    #[derive(BoundedTeardown)]
    struct Tasks {
        #[teardown]
        token: CancellationToken,
        #[teardown(each = task, await_termination = task.await)]
        tasks: Vec<JoinHandle<()>>,
    }

    awaited(count + 1, || {
        let (token, tasks) = spawn_tasks(count);
        Tasks { token, tasks }
    })
}

pub fn task_handles(count: usize) -> Duration {
    awaited(count + 1, || spawn_tasks(count))
}

#[derive(BoundedTeardown, Clone)]
struct OneField {
    #[teardown(shutdown = client.run())]
    client: Work,
}

pub fn one_field_structs(count: usize) -> Duration {
    close(
        vec![
            OneField {
                client: Work::Nothing
            };
            count
        ],
        count,
    )
}

/// Half as many structs, so that there are as many entries.
pub fn two_field_structs(count: usize) -> Duration {
    #[derive(BoundedTeardown, Clone)]
    struct TwoFields {
        #[teardown(shutdown = first.run())]
        first: Work,
        #[teardown(shutdown = second.run())]
        second: Work,
    }

    let (first, second) = (Work::Nothing, Work::Nothing);
    close(vec![TwoFields { first, second }; count / 2], count)
}

pub fn ten_field_structs(count: usize) -> Duration {
    macro_rules! ten_fields {
        ($($field:ident)*) => {{
            #[derive(BoundedTeardown, Clone)]
            struct TenFields {
                $(#[teardown(shutdown = $field.run())] $field: Work,)*
            }
            TenFields { $($field: Work::Nothing,)* }
        }};
    }

    close(vec![ten_fields!(a b c d e f g h i j); count / 10], count)
}

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
struct InArc(#[teardown(shutdown = _0.run())] Work);

pub fn values_in_arcs(count: usize) -> Duration {
    let values = (0..count).map(|_| Arc::new(InArc(Work::Nothing)));
    close(values.collect::<Vec<_>>(), count)
}

pub fn clones_of_one_arc(count: usize) -> Duration {
    let value = Arc::new(InArc(Work::Nothing));
    close(vec![value; count], 1)
}

/// Each link is found only when the lock that holds it has been taken.
pub fn chain_of_arcs(count: usize) -> Duration {
    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    struct Link {
        #[teardown(shutdown = client.run())]
        client: Work,
        #[teardown]
        next: Mutex<Option<Arc<Link>>>,
    }

    let link = |next, _| {
        let (client, next) = (Work::Nothing, Mutex::new(next));
        Some(Arc::new(Link { client, next }))
    };
    close((0..count).fold(None, link), count)
}

pub fn closures(count: usize) -> Duration {
    let client = |_| BoundedShutdown::new("").shutdown(|| Work::Nothing.run());
    close((0..count).map(client).collect::<Vec<_>>(), count)
}

pub fn under_a_subscriber(count: usize) -> Duration {
    static SUBSCRIBER: Once = Once::new();
    SUBSCRIBER.call_once(|| tracing_subscriber::fmt().with_writer(io::sink).init());
    each(count, Work::Nothing)
}

/// The request comes from the thread that then runs the teardown, as the peers' does. A process
/// has one request, so there is no warm figure, and it must end before the watchdog's time.
pub fn under_a_lifecycle(count: usize) -> Duration {
    in_tokio(async {
        let lifecycle = Lifecycle::install().unwrap();
        let clients = vec![
            OneField {
                client: Work::Nothing
            };
            count
        ];
        let mut run = pin!(lifecycle.run_async(clients));
        // As in a service, and like the peers' tasks, it is already waiting.
        assert!(poll_once(&mut run).await.is_none());
        let started = once_idle().await;
        lifecycle.request("the benchmark");
        let ended = run.await;
        let took = started.elapsed();
        assert!(ended.exit_code() == 0 && ended.report().entries().count() == count);
        took
    })
}

fn lateness(clients: impl BoundedTeardown, count: usize, on_give_up: OnGiveUp) -> Duration {
    in_tokio(async {
        let options = (Options::new().timeout(deadline(count))).on_give_up(on_give_up);
        let started = Instant::now();
        let report = clients.start_teardown_with(options).await;
        let took = started.elapsed();
        assert_eq!(
            report
                .entries()
                .filter(|entry| entry.was_incomplete())
                .count(),
            count
        );
        took - deadline(count)
    })
}

pub fn pending_items(count: usize, on_give_up: OnGiveUp) -> Duration {
    #[derive(BoundedTeardown)]
    struct Clients(#[teardown(each = _, shutdown = pending::<()>().await)] Vec<()>);

    lateness(Clients(vec![(); count]), count, on_give_up)
}

/// Each is a field of its own, so each is given up on its own.
pub fn pending_fields(count: usize) -> Duration {
    #[derive(BoundedTeardown, Clone)]
    struct TwoFields(
        #[teardown(shutdown = pending::<()>().await)] (),
        #[teardown(shutdown = pending::<()>().await)] (),
    );

    lateness(vec![TwoFields((), ()); count / 2], count, OnGiveUp::Leave)
}
