//! Each fix that a check names, applied to the mistake: it compiles, and no accepted write is lost.

use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::thread::{self, JoinHandle};

use teardown_core::worker::Worker;
use teardown_core::{BoundedTeardown, Status};

use crate::log::{Client, Log, close_cleanly};

/// Writes only once it is told to stop.
fn writer(log: &Log) -> Worker {
    let log = log.clone();
    let work = move |stop: teardown_core::worker::StopToken| {
        while stop.sleep(teardown_tests::PATIENCE).is_ok() {}
        log.push("written");
    };
    Worker::spawn("writer", work).unwrap()
}

/// A thread that `Sender` stops, whose output leaves it without a teardown.
fn counter(log: &Log) -> (Sender<()>, JoinHandle<usize>) {
    let (log, (stop, stopped)) = (log.clone(), channel());
    let thread = thread::spawn(move || {
        let count = stopped.iter().count();
        log.push("written");
        count
    });
    (stop, thread)
}

#[derive(BoundedTeardown)]
struct Store(#[teardown(shutdown = _0.close())] Client);

#[test]
fn a_bare_attribute_and_an_order_close_the_client_after_its_work() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown()]
        writers: Vec<Worker>,
        #[teardown(each = item in [listed], via = item)]
        listed: Worker,
        #[teardown(after = [writers, listed], shutdown = db.close())]
        db: Arc<Client>,
    }
    let log = Log::default();
    close_cleanly(Service {
        writers: vec![writer(&log)],
        listed: writer(&log),
        db: Arc::new(log.client("db")),
    });
    assert_eq!(log.events(), ["written", "written", "db.close", "db.drop"]);
}

#[test]
fn steps_wait_for_work_that_has_no_teardown() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown]
        stop: Sender<()>,
        #[teardown(await_termination = counter.join().map(drop))]
        counter: JoinHandle<usize>,
    }
    let log = Log::default();
    let (stop, counter) = counter(&log);
    close_cleanly(Service { stop, counter });
    assert_eq!(log.events(), ["written"]);
}

#[test]
fn last_owner_needs_no_order_in_any_of_its_forms() {
    #[derive(BoundedTeardown)]
    struct Service<T: BoundedTeardown, U> {
        #[teardown]
        writer: Worker,
        #[teardown(last_owner)]
        bare: Arc<Store>,
        #[teardown(last_owner, via = generic)]
        generic: Arc<T>,
        #[teardown(last_owner, shutdown = drop(dropped))]
        dropped: Arc<U>,
    }
    let log = Log::default();
    close_cleanly(Service {
        writer: writer(&log),
        bare: Arc::new(Store(log.client("bare"))),
        generic: Arc::new(Store(log.client("generic"))),
        dropped: Arc::new(log.client("dropped")),
    });
    let expected = [
        "bare.close",
        "bare.drop",
        "dropped.drop",
        "generic.close",
        "generic.drop",
        "written",
    ];
    assert_eq!(log.sorted(), expected);
}

#[test]
fn a_bool_is_either_read_or_ignored_on_purpose() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(await_termination = read.is_empty())]
        read: &'static str,
        #[teardown(shutdown = { ignored.contains("done"); })]
        ignored: Opaque,
    }
    struct Opaque;
    impl Opaque {
        fn contains(&self, _: &str) -> bool {
            false
        }
    }
    let (read, ignored) = ("unfinished", Opaque);
    let report = Service { read, ignored }.start_teardown().close();
    assert_eq!(report.entry("read").unwrap().status(), Status::Incomplete);
    assert_eq!(report.entry("ignored").unwrap().status(), Status::Completed);
}
