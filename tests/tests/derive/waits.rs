//! Which field waits for which, and that a run keeps to what `teardown_order` says.

use teardown_core::BoundedTeardown;

use crate::documented::{assert_runs_as_documented, documented};
use crate::log::{Client, Log, close_cleanly};

#[derive(BoundedTeardown)]
struct Storage {
    #[teardown(after = cache, shutdown = disk.close())]
    disk: Client,
    #[teardown(shutdown = cache.close())]
    cache: Client,
}

/// Declared out of order, with a diamond, a nested struct and every kind of release-only field.
#[derive(BoundedTeardown)]
struct Service {
    config: Client,
    #[teardown(release = channel.close())]
    channel: Client,
    #[teardown(after = [jobs, events])]
    storage: Storage,
    #[teardown(after = http, shutdown = jobs.close())]
    jobs: Client,
    #[teardown(after = http, shutdown = async { events.close() }.await)]
    events: Client,
    #[teardown(shutdown = http.close())]
    http: Client,
    #[teardown(after = channel, shutdown = metrics.close())]
    metrics: Client,
    #[teardown(after = [], release = lock.close())]
    lock: Client,
    #[teardown(release = executor.close())]
    executor: Client,
    #[teardown(drop_first)]
    span: Client,
}

fn service(log: &Log) -> Service {
    Service {
        config: log.client("config"),
        channel: log.client("channel"),
        storage: Storage {
            disk: log.client("storage.disk"),
            cache: log.client("storage.cache"),
        },
        jobs: log.client("jobs"),
        events: log.client("events"),
        http: log.client("http"),
        metrics: log.client("metrics"),
        lock: log.client("lock"),
        executor: log.client("executor"),
        span: log.client("span"),
    }
}

#[test]
fn a_release_only_field_waits_for_all_that_do_not_wait_for_it() {
    let expected = [
        ["first", "span", ""],
        ["1", "http", ""],
        ["1", "lock", ""],
        ["2", "jobs", "http"],
        ["2", "events", "http"],
        ["3", "storage", "jobs, events"],
        ["3.1", "storage.cache", ""],
        ["3.2", "storage.disk", "storage.cache"],
        ["4", "channel", "storage"],
        ["5", "metrics", "channel"],
        ["6", "executor", "metrics"],
        ["last", "config", "every stage"],
    ];
    assert_eq!(documented::<Service>(), expected);
}

#[test]
fn a_run_takes_the_documented_order() {
    assert_runs_as_documented(service);
}

#[test]
fn a_run_waits_for_nothing_that_is_not_documented() {
    // Each step blocks until another has run that the table does not put before or after it.
    #[derive(BoundedTeardown)]
    struct Independent {
        #[teardown(shutdown = slow.log.wait_for("second.close"))]
        slow: Client,
        #[teardown(shutdown = first.log.wait_for("eager.close"))]
        first: Client,
        #[teardown(after = first, shutdown = second.close())]
        second: Client,
        #[teardown(after = [], release = eager.close())]
        eager: Client,
        #[teardown(release = { left.close(); left.log.wait_for("right.close") })]
        left: Client,
        #[teardown(release = { right.close(); right.log.wait_for("left.close") })]
        right: Client,
    }
    let waits = documented::<Independent>()
        .into_iter()
        .map(|[_, _, waits]| waits);
    assert_eq!(
        waits.collect::<Vec<_>>(),
        ["", "", "", "first", "slow, second", "slow, second"]
    );
    let log = Log::default();
    let [slow, first, second, eager, left, right] =
        ["slow", "first", "second", "eager", "left", "right"].map(|name| log.client(name));
    close_cleanly(Independent {
        slow,
        first,
        second,
        eager,
        left,
        right,
    });
    log.assert_order("slow.drop", "left.close");
}

#[test]
fn two_release_only_fields_with_dependents_do_not_wait_in_a_circle() {
    #[derive(BoundedTeardown)]
    struct Crossed {
        #[teardown(release = a.close())]
        a: Client,
        #[teardown(release = b.close())]
        b: Client,
        #[teardown(after = a, shutdown = after_a.close())]
        after_a: Client,
        #[teardown(after = b, shutdown = after_b.close())]
        after_b: Client,
    }
    let log = Log::default();
    let [a, b, after_a, after_b] = ["a", "b", "after_a", "after_b"].map(|name| log.client(name));
    close_cleanly(Crossed {
        a,
        b,
        after_a,
        after_b,
    });
    let closes: Vec<_> = log
        .events()
        .into_iter()
        .filter(|e| e.ends_with("close"))
        .collect();
    assert_eq!(
        closes,
        ["b.close", "after_b.close", "a.close", "after_a.close"]
    );
}

/// `before` and `last` beside every other kind of field.
#[derive(BoundedTeardown)]
#[teardown(partial = LateParts)]
struct Late {
    #[teardown(last, after = traces, shutdown = logs.close())]
    logs: Client,
    #[teardown(last, shutdown = traces.close())]
    traces: Client,
    #[teardown(after = logs, shutdown = console.close())]
    console: Client,
    #[teardown(release = channel.close())]
    channel: Client,
    #[teardown(shutdown = db.close())]
    db: Client,
    #[teardown(before = db, each = server, shutdown = server.close())]
    http: Vec<Client>,
    config: Client,
}

fn late(log: &Log) -> Late {
    Late {
        logs: log.client("logs"),
        traces: log.client("traces"),
        console: log.client("console"),
        channel: log.client("channel"),
        db: log.client("db"),
        http: vec![log.client("http"), log.client("http")],
        config: log.client("config"),
    }
}

#[test]
fn a_last_field_waits_for_all_that_are_neither_last_nor_behind_one() {
    let expected = [
        ["1", "http", ""],
        ["2", "db", "http"],
        ["3", "channel", "db"],
        ["4", "traces", "channel"],
        ["5", "logs", "traces"],
        ["6", "console", "logs"],
        ["last", "config", "every stage"],
    ];
    assert_eq!(documented::<Late>(), expected);
    assert_runs_as_documented(late);
}

#[test]
fn last_holds_in_a_twin_whose_other_fields_are_unset() {
    let log = Log::default();
    close_cleanly(LateParts {
        logs: Some(log.client("logs")),
        http: Some(vec![log.client("http")]),
        ..LateParts::default()
    });
    assert_eq!(
        log.events(),
        ["http.close", "http.drop", "logs.close", "logs.drop"]
    );
}

#[test]
fn last_fields_run_side_by_side() {
    #[derive(BoundedTeardown)]
    struct Pair {
        #[teardown(last, shutdown = { a.close(); a.log.wait_for("b.close") })]
        a: Client,
        #[teardown(last, shutdown = { b.close(); b.log.wait_for("a.close") })]
        b: Client,
    }
    let log = Log::default();
    let (a, b) = (log.client("a"), log.client("b"));
    close_cleanly(Pair { a, b });
}

#[test]
fn repeated_waits_add_up_and_a_field_behind_a_cfg_carries_its_own() {
    #[derive(BoundedTeardown)]
    struct Optional {
        #[teardown(after = http, after = jobs, shutdown = db.close())]
        #[cfg_attr(test, teardown(after = [http, cache]))]
        db: Client,
        #[teardown(before = jobs, before = db, shutdown = http.close())]
        http: Client,
        #[teardown(shutdown = jobs.close())]
        jobs: Client,
        #[cfg(test)]
        #[teardown(before = http, shutdown = cache.close())]
        cache: Client,
        #[cfg(not(test))]
        #[teardown(before = db, shutdown = absent.close())]
        absent: Client,
    }
    let expected = [
        ["1", "cache", ""],
        ["2", "http", "cache"],
        ["3", "jobs", "http"],
        ["4", "db", "http, jobs, cache"],
    ];
    assert_eq!(documented::<Optional>(), expected);
    assert_runs_as_documented(|log| Optional {
        db: log.client("db"),
        http: log.client("http"),
        jobs: log.client("jobs"),
        cache: log.client("cache"),
    });
}

#[test]
fn before_does_not_bring_a_release_only_field_forward() {
    #[derive(BoundedTeardown)]
    struct Channel {
        #[teardown(release = channel.close())]
        channel: Client,
        #[teardown(before = channel, shutdown = a.close())]
        a: Client,
        #[teardown(shutdown = b.close())]
        b: Client,
    }
    assert_eq!(documented::<Channel>()[2], ["2", "channel", "a, b"]);
}
