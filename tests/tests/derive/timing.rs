//! `delay`, a field's `reserve`, `on_give_up` and `name = expr` reach the runtime, and the order.

use std::future::pending;
use std::time::Duration;

use teardown_core::{BoundedTeardown, Status, Step};

use crate::log::{Client, Log, clean_report};

#[test]
fn a_delay_comes_once_between_the_fields_turn_and_its_steps() {
    const PAUSE: Duration = Duration::from_millis(200);
    #[derive(BoundedTeardown)]
    #[teardown(timeout = "1m", partial = Parts)]
    struct Service<T: AsRef<str>> {
        #[teardown(shutdown = _ = ready.as_ref())]
        ready: T,
        #[teardown(after = ready, delay = PAUSE, each = server, shutdown = server.close())]
        http: Vec<Client>,
    }
    let log = Log::default();
    let http = || vec![log.client("a"), log.client("b")];
    let whole = clean_report(Service {
        ready: "",
        http: http(),
    });
    let twin = clean_report(Parts {
        ready: Some(""),
        http: Some(http()),
    });
    for report in [whole, twin] {
        let turn = report
            .entry("ready")
            .unwrap()
            .ended(Step::Shutdown)
            .unwrap();
        for path in ["http[0]", "http[1]"] {
            let began = report.entry(path).unwrap().began(Step::Shutdown).unwrap();
            assert!(began >= turn + PAUSE, "{report}");
        }
    }
}

#[test]
fn a_fields_reserve_is_taken_from_those_before_it() {
    #[derive(BoundedTeardown)]
    #[teardown(timeout = "100m", reserve = "1m")]
    struct Service {
        #[teardown(shutdown = http.push((remaining.as_secs_f64() / 60.0).round().to_string()))]
        http: Log,
        #[teardown(after = http, reserve = "30m", shutdown = ())]
        journal: (),
        #[teardown(after = journal, shutdown = ())]
        logs: (),
    }
    let log = Log::default();
    _ = clean_report(Service {
        http: log.clone(),
        journal: (),
        logs: (),
    });
    assert_eq!(log.events(), ["69"]);
}

#[test]
fn cancel_drops_a_pending_step_and_the_innermost_setting_wins() {
    // It keeps the waker, and so the step that is left.
    static STUCK: tokio::sync::Notify = tokio::sync::Notify::const_new();
    #[derive(BoundedTeardown)]
    struct Inner {
        #[teardown(shutdown = { inherited.close(); pending::<()>().await })]
        inherited: Client,
    }
    #[derive(BoundedTeardown)]
    #[teardown(timeout = "1s", release_grace = "20s", on_give_up = cancel)]
    struct Service {
        #[teardown(each = item, shutdown = { item.close(); pending::<()>().await })]
        items: Vec<Client>,
        #[teardown]
        inner: Inner,
        #[teardown(on_give_up = leave, shutdown = { left.close(); STUCK.notified().await })]
        left: Client,
    }
    let log = Log::default();
    let service = Service {
        items: vec![log.client("item")],
        inner: Inner {
            inherited: log.client("inherited"),
        },
        left: log.client("left"),
    };
    let report = service.start_teardown().close();
    assert!(
        report
            .entries()
            .all(|entry| entry.status() == Status::Abandoned),
        "{report}"
    );
    let expected = [
        "inherited.close",
        "inherited.drop",
        "item.close",
        "item.drop",
        "left.close",
    ];
    assert_eq!(log.sorted(), expected);
}

#[test]
fn a_name_may_be_any_expression_and_a_twin_skips_one_that_reads_self() {
    #[derive(BoundedTeardown)]
    #[teardown(name = format!("shard {}", self.number), partial = ShardParts)]
    struct Shard {
        number: u8,
    }
    #[derive(BoundedTeardown)]
    #[teardown(name = concat!("ten", "ant"), partial = TenantParts)]
    struct Tenant {}

    assert_eq!(clean_report(Shard { number: 7 }).name(), "shard 7");
    assert_eq!(clean_report(ShardParts::default()).name(), "ShardParts");
    assert_eq!(clean_report(Tenant {}).name(), "tenant");
    assert_eq!(clean_report(TenantParts::default()).name(), "tenant");
}

#[test]
fn every_format_of_the_order_shows_the_keys() {
    #[derive(BoundedTeardown)]
    #[teardown(in_arc, on_give_up = cancel, name = String::new())]
    struct Service {
        #[teardown(last, delay = "5s", reserve = "2s", on_give_up = leave, via = gate.clone())]
        gate: teardown_core::gate::Gate,
    }
    let order = std::sync::Arc::<Service>::teardown_order();
    for text in [
        order.to_string(),
        order.to_markdown(),
        order.to_mermaid(),
        order.to_dot(),
    ] {
        for key in [
            "(in_arc, on_give_up = cancel, name = String",
            "last",
            "via = gate.clone()",
            "delay = 5s",
            "reserve = 2s",
            "on_give_up = leave",
        ] {
            assert!(text.contains(key), "{key} is not in:\n{text}");
        }
    }
}
