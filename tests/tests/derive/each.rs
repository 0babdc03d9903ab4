//! Steps that run for every item of a field.

use std::collections::BTreeMap;
use std::sync::{Arc, Barrier, Mutex};
use std::thread::{self, ThreadId};

use teardown_core::{BoundedTeardown, Status};
use teardown_tests::paths;

use crate::log::{Client, Log, clean_report, close_cleanly};

#[test]
fn items_run_side_by_side_and_fail_alone() {
    #[derive(BoundedTeardown)]
    struct Pool {
        #[teardown(each = result, with = all, shutdown = { all.wait(); result })]
        results: Vec<Result<(), &'static str>>,
        all: Barrier,
    }
    let (results, all) = (vec![Ok(()), Err("no"), Ok(())], Barrier::new(3));
    let report = Pool { results, all }.start_teardown().close();
    assert_eq!(paths(&report), ["results[0]", "results[1]", "results[2]"]);
    let statuses: Vec<_> = report.entries().map(|entry| entry.status()).collect();
    assert_eq!(
        statuses,
        [Status::Completed, Status::Failed, Status::Completed]
    );
}

#[test]
fn an_option_has_one_item_or_none() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(each = cache, shutdown = cache.close())]
        cache: Option<Client>,
    }
    let log = Log::default();
    assert!(paths(&clean_report(Service { cache: None })).is_empty());
    let cache = Some(log.client("cache"));
    assert_eq!(paths(&clean_report(Service { cache })), ["cache[0]"]);
    assert_eq!(log.events(), ["cache.close", "cache.drop"]);
}

#[test]
fn pairs_are_reported_by_key_and_steps_see_both_halves() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(each = (topic, client), shutdown = client.note(topic))]
        owned: BTreeMap<&'static str, Client>,
        #[teardown(each = (id, client), shutdown = client.close(), release = client.note(&id.to_string()))]
        shared: Vec<(u8, Client)>,
        #[teardown(each = (_, client), shutdown = async { client.close() }.await)]
        unnamed: [(char, Client); 1],
    }
    let log = Log::default();
    let report = clean_report(Service {
        owned: BTreeMap::from([("orders", log.client("a"))]),
        shared: vec![(7, log.client("b"))],
        unnamed: [('x', log.client("c"))],
    });
    assert_eq!(paths(&report), ["owned[orders]", "shared[7]", "unnamed[x]"]);
    assert_eq!(
        log.sorted(),
        [
            "a.drop", "a.orders", "b.7", "b.close", "b.drop", "c.close", "c.drop"
        ]
    );
}

#[test]
fn each_item_has_its_own_handle() {
    #[derive(BoundedTeardown)]
    struct Pool {
        #[teardown(each = c, with = log, handle = c.name, shutdown = drop(c), release = log.push(handle))]
        clients: Vec<Client>,
        log: Log,
    }
    let log = Log::default();
    let clients = vec![log.client("a"), log.client("b")];
    close_cleanly(Pool {
        clients,
        log: log.clone(),
    });
    assert_eq!(log.sorted(), ["a", "a.drop", "b", "b.drop"]);
}

#[test]
fn the_items_are_listed_on_a_worker_when_the_fields_turn_comes() {
    type Registry = Arc<Mutex<Vec<Client>>>;
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(shutdown = acceptor.0.lock().unwrap().push(acceptor.1))]
        acceptor: (Registry, Client),
        #[teardown(
            after = acceptor,
            with = caller,
            each = client in {
                assert_ne!(thread::current().id(), *caller);
                open.lock().unwrap().drain(..).collect::<Vec<_>>()
            },
            shutdown = client.close(),
        )]
        open: Registry,
        caller: ThreadId,
    }
    let (log, open) = (Log::default(), Registry::default());
    let report = clean_report(Service {
        acceptor: (Arc::clone(&open), log.client("late")),
        open,
        caller: thread::current().id(),
    });
    assert_eq!(paths(&report), ["acceptor", "open[0]"]);
    assert_eq!(log.events(), ["late.close", "late.drop"]);
}

#[test]
fn a_listing_may_await_and_its_field_outlives_the_items() {
    struct Broker {
        topics: tokio::sync::Mutex<Vec<(u8, Client)>>,
        _connection: Client,
    }
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(each = (id, topic) in broker.topics.lock().await.drain(..), shutdown = topic.close())]
        broker: Broker,
    }
    let log = Log::default();
    let broker = Broker {
        topics: vec![(4, log.client("topic"))].into(),
        _connection: log.client("connection"),
    };
    assert_eq!(paths(&clean_report(Service { broker })), ["broker[4]"]);
    assert_eq!(
        log.events(),
        ["topic.close", "topic.drop", "connection.drop"]
    );
}

#[test]
fn a_listing_that_fails_is_the_fields_own_entry() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(each = client in failing?, shutdown = client.close())]
        failing: Result<Vec<Client>, &'static str>,
        #[teardown(each = client in panicking.unwrap(), shutdown = client.close())]
        panicking: Option<Vec<Client>>,
    }
    let report = Service {
        failing: Err("no"),
        panicking: None,
    }
    .start_teardown()
    .close();
    assert_eq!(report.entry("failing").unwrap().status(), Status::Failed);
    assert_eq!(
        report.entry("panicking").unwrap().status(),
        Status::Panicked
    );
}

#[test]
fn a_key_and_its_value_that_both_panic_in_drop_are_reported() {
    struct Bomb(Log);
    impl Bomb {
        fn touch(&self) {}
    }
    impl std::fmt::Display for Bomb {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("key")
        }
    }
    impl Drop for Bomb {
        fn drop(&mut self) {
            self.0.push("dropped");
            panic!("in a drop");
        }
    }
    type Bombs = Vec<(Bomb, Bomb)>;

    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(each = (k, v), shutdown = { k.touch(); v.touch() })]
        blocking: Bombs,
        #[teardown(each = (_, v), shutdown = async { v.touch() }.await)]
        asynchronous: Bombs,
        #[teardown(each = (k, v), shutdown = k.touch(), release = v.touch())]
        shared: Bombs,
        #[teardown(each = (k, v) in listed, shutdown = v.touch())]
        listed: Bombs,
        #[teardown(each = (k, v), via = { v.touch(); teardown_core::Group::new() })]
        via: Bombs,
    }
    let log = Log::default();
    let bombs = || vec![(Bomb(log.clone()), Bomb(log.clone()))];
    let service = Service {
        blocking: bombs(),
        asynchronous: bombs(),
        shared: bombs(),
        listed: bombs(),
        via: bombs(),
    };
    let report = service.start_teardown().close();
    for field in ["blocking", "asynchronous", "shared", "listed", "via"] {
        let entry = report.entry(&format!("{field}[key]"));
        let status = entry.map(|entry| entry.status());
        assert_eq!(status, Some(Status::Panicked), "{field}: {report}");
    }
    assert_eq!(log.events(), ["dropped"; 10]);
}
