//! `via`: another value is torn down in the field's place.

use std::collections::BTreeMap;
use std::io;
use std::num::ParseIntError;
use std::thread;

use teardown_core::{BoundedTeardown, Status};
use teardown_tests::paths;

use crate::documented::assert_runs_as_documented;
use crate::log::{Client, Log, clean_report, close_cleanly};

#[derive(BoundedTeardown)]
struct Recipe {
    #[teardown(shutdown = client.close())]
    client: Client,
}

fn recipe(client: Client) -> Recipe {
    client.note("via");
    Recipe { client }
}

#[test]
fn the_value_is_torn_down_under_the_fields_path_at_the_fields_turn() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(after = db, shutdown = logs.close())]
        logs: Client,
        #[teardown(after = http, via = recipe(db))]
        db: Client,
        #[teardown(via = async { recipe(http) }.await)]
        http: Client,
    }
    let service = |log: &Log| Service {
        logs: log.client("logs"),
        db: log.client("db"),
        http: log.client("http"),
    };
    let report = clean_report(service(&Log::default()));
    assert_eq!(paths(&report), ["logs", "db.client", "http.client"]);
    assert_runs_as_documented(service);
}

#[test]
fn it_runs_on_a_worker_and_sees_the_with_fields() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(with = caller, via = { assert_ne!(thread::current().id(), *caller); recipe(db) })]
        db: Client,
        caller: thread::ThreadId,
    }
    let log = Log::default();
    close_cleanly(Service {
        db: log.client("db"),
        caller: thread::current().id(),
    });
    assert_eq!(log.events(), ["db.via", "db.close", "db.drop"]);
}

#[test]
fn what_it_leaves_of_the_field_is_dropped_after_its_value() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(via = recipe(pair.0))]
        pair: (Client, Client),
    }
    let log = Log::default();
    let pair = (log.client("taken"), log.client("left"));
    close_cleanly(Service { pair });
    assert_eq!(
        log.events(),
        ["taken.via", "taken.close", "taken.drop", "left.drop"]
    );
}

#[test]
fn an_error_or_a_panic_is_the_fields_entry_and_stops_no_other() {
    fn broken(_: &Client) -> Recipe {
        panic!("no recipe");
    }
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(via = { "x".parse::<u8>()?; recipe(failed) })]
        failed: Client,
        #[teardown(via = broken(&panicked))]
        panicked: Client,
        #[teardown(after = [failed, panicked], shutdown = db.close())]
        db: Client,
    }
    let log = Log::default();
    let [failed, panicked, db] = ["failed", "panicked", "db"].map(|name| log.client(name));
    let report = Service {
        failed,
        panicked,
        db,
    }
    .start_teardown()
    .close();
    let statuses: Vec<_> = report.entries().map(|entry| entry.status()).collect();
    assert_eq!(paths(&report), ["failed", "panicked", "db"]);
    assert_eq!(
        statuses,
        [Status::Failed, Status::Panicked, Status::Completed]
    );
    let error = report.entry("failed").unwrap().error().unwrap();
    assert!(
        std::error::Error::source(error)
            .unwrap()
            .is::<ParseIntError>()
    );
    log.assert_order("failed.drop", "db.close");
    log.assert_order("panicked.drop", "db.close");
}

#[test]
fn one_that_is_stuck_is_given_up_and_its_value_is_still_closed_if_it_comes() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(timeout = "300ms", via = { db.log.wait_for("go"); recipe(db) })]
        db: Client,
    }
    let log = Log::default();
    let report = Service {
        db: log.client("db"),
    }
    .start_teardown()
    .close();
    assert!(report.entry("db").unwrap().was_incomplete(), "{report}");
    log.push("go");
    log.wait_for("db.close");
}

#[test]
fn with_each_it_runs_for_every_item_side_by_side() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(each = db, via = { db.note("begun"); db.log.wait_for("b.begun"); recipe(db) })]
        numbered: Vec<Client>,
        #[teardown(each = (key, db), via = { db.note(key); recipe(db) })]
        keyed: BTreeMap<&'static str, Client>,
        #[teardown(each = db in listed.drain(..), via = db.map(recipe)?)]
        listed: Vec<io::Result<Client>>,
    }
    let log = Log::default();
    let service = Service {
        numbered: vec![log.client("a"), log.client("b")],
        keyed: BTreeMap::from([("eu", log.client("c"))]),
        listed: vec![Err(io::Error::other("lost")), Ok(log.client("d"))],
    };
    let report = service.start_teardown().close();
    let entries = report
        .entries()
        .map(|entry| (entry.path().to_string(), entry.status()));
    let expected = [
        ("numbered[0].client", Status::Completed),
        ("numbered[1].client", Status::Completed),
        ("keyed[eu].client", Status::Completed),
        ("listed[0]", Status::Failed),
        ("listed[1].client", Status::Completed),
    ];
    assert_eq!(
        Vec::from_iter(entries),
        expected.map(|(path, status)| (path.to_owned(), status))
    );
    log.assert_order("c.eu", "c.close");
}

#[test]
fn it_works_with_generics_and_in_a_twin() {
    #[derive(BoundedTeardown)]
    #[teardown(partial = Parts)]
    struct Service<T: Into<Client>> {
        #[teardown(via = recipe(first.into()))]
        first: T,
        #[teardown(with = label, via = { second.note(label); recipe(second) })]
        second: Client,
        label: String,
    }
    let log = Log::default();
    let parts = Parts {
        first: Some(log.client("first")),
        second: Some(log.client("second")),
        label: None,
    };
    let report = parts.start_teardown().close();
    assert_eq!(
        report.entry("first.client").unwrap().status(),
        Status::Completed
    );
    assert_eq!(report.entry("second").unwrap().status(), Status::Failed);

    close_cleanly(Service {
        first: log.client("first"),
        second: log.client("second"),
        label: "labelled".to_owned(),
    });
    log.assert_order("second.labelled", "second.close");
}

#[test]
fn a_blocking_expression_asks_nothing_of_its_field_but_send() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(via = cell.take().map(recipe))]
        cell: std::cell::Cell<Option<Client>>,
    }
    let log = Log::default();
    close_cleanly(Service {
        cell: Some(log.client("db")).into(),
    });
    assert_eq!(log.events(), ["db.via", "db.close", "db.drop"]);
}

#[test]
fn cancel_drops_a_pending_expression_with_its_field() {
    #[derive(BoundedTeardown)]
    #[teardown(timeout = "300ms", release_grace = "20s", on_give_up = cancel)]
    struct Service {
        #[teardown(via = { std::future::pending::<()>().await; recipe(db) })]
        db: Client,
    }
    let log = Log::default();
    let report = Service {
        db: log.client("db"),
    }
    .start_teardown()
    .close();
    assert_eq!(report.entry("db").unwrap().status(), Status::Abandoned);
    assert_eq!(log.events(), ["db.drop"]);
}

#[test]
fn with_no_time_left_the_release_of_its_value_still_runs() {
    #[derive(BoundedTeardown)]
    struct Forced(#[teardown(shutdown = _0.log.wait_for("go"), release = _0.close())] Client);
    #[derive(BoundedTeardown)]
    #[teardown(timeout = "0s", release_grace = "20s")]
    struct Service {
        #[teardown(via = Forced(db))]
        db: Client,
    }
    let log = Log::default();
    let report = Service {
        db: log.client("db"),
    }
    .start_teardown()
    .close();
    assert!(report.was_incomplete(), "{report}");
    assert_eq!(log.events(), ["db.close"]);
    log.push("go");
}

#[tokio::test]
async fn it_runs_in_the_callers_runtime() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(via = { tokio::time::sleep(pause).await; tokio::spawn(async {}) })]
        pause: std::time::Duration,
    }
    let pause = std::time::Duration::from_millis(1);
    let report = Service { pause }.start_teardown().await;
    assert!(report.is_clean(), "{report}");
    assert_eq!(paths(&report), ["pause"]);
}
