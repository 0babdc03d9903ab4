//! `last_owner`: the content of an `Arc` is closed once no other clone is left.

use std::sync::Arc;
use std::thread;

use teardown_core::{BoundedTeardown, Status};
use teardown_tests::paths;

use crate::log::{Client, Log, clean_report};

#[derive(BoundedTeardown, Debug)]
struct Store {
    #[teardown(shutdown = file.close())]
    file: Client,
}

fn store(log: &Log) -> Arc<Store> {
    let file = log.client("file");
    Arc::new(Store { file })
}

#[test]
fn it_waits_for_the_other_clones_and_then_runs_the_contents_teardown() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(last_owner)]
        store: Arc<Store>,
        #[teardown(shutdown = sibling.close())]
        sibling: Client,
        #[teardown(after = store, shutdown = later.close())]
        later: Client,
    }
    let log = Log::default();
    let store = store(&log);
    let user = thread::spawn({
        let (store, log) = (Arc::clone(&store), log.clone());
        move || {
            log.wait_for("sibling.close");
            store.file.note("write");
        }
    });
    let report = clean_report(Service {
        store,
        sibling: log.client("sibling"),
        later: log.client("later"),
    });
    user.join().unwrap();
    assert_eq!(paths(&report), ["store.file", "sibling", "later"]);
    log.assert_order("file.write", "file.close");
    log.assert_order("file.close", "later.close");
}

#[test]
fn steps_own_the_content_and_without_any_it_is_dropped() {
    #[derive(BoundedTeardown)]
    #[teardown(partial = Parts)]
    struct Service {
        #[teardown(last_owner, with = action, shutdown = async { Client::note(&owned, action) }.await)]
        owned: Option<Arc<Client>>,
        #[teardown(last_owner, each = shard, shutdown = shard.close())]
        shards: Arc<Vec<Client>>,
        #[teardown(last_owner)]
        plain: Arc<Client>,
        #[teardown(last_owner)]
        absent: Option<Arc<Store>>,
        action: &'static str,
    }
    let log = Log::default();
    let report = clean_report(Service {
        owned: Some(Arc::new(log.client("owned"))),
        shards: Arc::new(vec![log.client("shard")]),
        plain: Arc::new(log.client("plain")),
        absent: None,
        action: "flush",
    });
    assert_eq!(paths(&report), ["owned", "shards[0]", "plain"]);
    let expected = [
        "owned.drop",
        "owned.flush",
        "plain.drop",
        "shard.close",
        "shard.drop",
    ];
    assert_eq!(log.sorted(), expected);

    let plain = Some(Arc::new(log.client("part")));
    let parts = Parts {
        plain,
        ..Parts::default()
    };
    assert_eq!(paths(&clean_report(parts)), ["plain"]);
}

#[test]
fn a_clone_that_stays_is_counted_in_the_entry() {
    #[derive(BoundedTeardown)]
    #[teardown(timeout = "500ms")]
    struct Service {
        #[teardown(last_owner)]
        store: Arc<Store>,
    }
    let log = Log::default();
    let store = store(&log);
    let others = [Arc::clone(&store), Arc::clone(&store)];
    let report = Service { store }.start_teardown().close();
    assert_eq!(report.entry("store").unwrap().status(), Status::Incomplete);
    let text = report.to_string();
    assert!(text.contains("has 2 other owners"), "{text}");
    assert!(text.contains("is dropped only later"), "{text}");
    assert!(log.events().is_empty());
    drop(others);
}

#[test]
fn the_order_shows_the_contents_fields() {
    #[derive(BoundedTeardown)]
    struct Service(#[teardown(last_owner)] Arc<Store>);
    let order = Service::teardown_order().to_string();
    assert!(order.contains("shutdown = file.close()"), "{order}");
}
