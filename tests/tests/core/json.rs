//! Users store this format, so these tests change only by gaining fields.

use serde_json::{Value, json};
use teardown_core::{BoundedShutdown, BoundedTeardown, Fatal, Group};
use teardown_tests::{PATIENCE, latch::Latch};

use crate::support::*;

/// Replaces what differs from run to run, after checking its type.
fn steady(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(steady),
        Value::Object(fields) => {
            for (key, value) in fields {
                match value {
                    Value::Number(time) if key.ends_with("_us") && time.is_u64() => {
                        *value = json!(0)
                    }
                    Value::String(name) if key == "thread" && name.starts_with("teardown-") => {
                        *value = json!("teardown-1");
                    }
                    Value::String(_) if key == "location" => *value = json!("src/main.rs:1:1"),
                    Value::String(_) | Value::Null if key == "stuck_at" => *value = Value::Null,
                    _ => steady(value),
                }
            }
        }
        _ => {}
    }
}

fn shown_in_the_manual(block: usize) -> Value {
    let page = include_str!("../../../docs/reports.md");
    let rest = page.split("```json").nth(block + 1).unwrap();
    let mut shown = serde_json::from_str(rest.split_once("```").unwrap().0).unwrap();
    steady(&mut shown);
    shown
}

#[test]
fn version_1_is_what_the_manual_shows() {
    let publisher = stuck().release(|| Err::<(), _>("connection reset"));
    let clients = group([("cache", healthy()), ("publisher", publisher)]).name("Service");
    let mut stored = serde_json::to_value(close_within(SHORT, clients)).unwrap();
    assert_eq!(stored["timeout_us"], 1_000_000);
    assert!(stored["elapsed_us"].as_u64().unwrap() >= 1_000_000);

    steady(&mut stored);
    assert_eq!(stored, shown_in_the_manual(0), "{stored:#}");
}

#[test]
fn progress_is_what_the_manual_shows() {
    let begun = Latch::new();
    let raises = begun.clone();
    let publisher = BoundedShutdown::new("").shutdown_async(async move {
        raises.raise();
        std::future::pending::<()>().await;
    });
    let mut clients = Group::new();
    let cache = clients.add("cache", healthy());
    clients.add_after("publisher", publisher, [cache]);
    let teardown = clients.start_teardown_with(within(PATIENCE));
    begun.wait();

    let mut stored = serde_json::to_value(teardown.progress()).unwrap();
    teardown.interrupter().interrupt();
    steady(&mut stored);
    assert_eq!(stored, shown_in_the_manual(1), "{stored:#}");
}

/// Fails unless `today` has every field of `released`, with the same value. It may have more.
fn assert_keeps(today: &Value, released: &Value, at: &str) {
    match (today, released) {
        (Value::Object(today), Value::Object(released)) => {
            for (key, value) in released {
                let at = format!("{at}.{key}");
                let kept = today.get(key).unwrap_or_else(|| panic!("{at} is gone"));
                assert_keeps(kept, value, &at);
            }
        }
        (Value::Array(today), Value::Array(released)) if today.len() == released.len() => {
            for (index, (today, released)) in today.iter().zip(released).enumerate() {
                assert_keeps(today, released, &format!("{at}[{index}]"));
            }
        }
        _ => assert_eq!(today, released, "{at}"),
    }
}

/// The first release wrote `released-report.json` for this same teardown. Never edit that file.
#[test]
fn every_field_of_a_released_report_keeps_its_name_and_meaning() {
    let new = || BoundedShutdown::new("");
    let refused = || Err::<(), _>("refused");
    let mut clients = Group::new().name("Service");
    let completed = healthy().await_termination(|_| true).release(|| ());
    clients.add("completed", completed);
    clients.add(
        "failed",
        new().shutdown(refused).await_termination(|_| true),
    );
    clients.add(
        "fatal",
        new().release(|| Err::<(), _>(Fatal::new("corrupt"))),
    );
    clients.add(
        "panicked",
        new().shutdown(|| -> () { panic!("on purpose") }),
    );
    clients.add("incomplete", new().await_termination(|_| false));
    clients.add(
        "abandoned",
        stuck().release(|| Err::<(), _>("connection reset")),
    );
    clients.add("not started", healthy().timeout(Default::default()));
    clients.add("items\n\"", vec![healthy(), healthy()]);

    let mut today = serde_json::to_value(close_within(SHORT, clients)).unwrap();
    let mut released: Value = serde_json::from_str(include_str!("released-report.json")).unwrap();
    for report in [&mut today, &mut released] {
        // The times are microseconds, and count from the start of the teardown.
        let second = 1_000_000;
        let time = |pointer| report.pointer(pointer).and_then(Value::as_u64).unwrap();
        assert_eq!(time("/timeout_us"), second);
        let given_up =
            time("/entries/5/steps/0/began_us") + time("/entries/5/failures/0/waited_us");
        let times = [
            second,
            given_up + 1,
            time("/entries/5/steps/1/began_us") + 1,
            time("/entries/5/steps/1/ended_us") + 1,
            time("/elapsed_us") + 1,
            30 * second,
        ];
        assert!(times.is_sorted(), "{times:?}");
        steady(report);
    }
    assert_keeps(&today, &released, "report");
}

#[test]
fn statuses_and_steps_keep_their_names() {
    let new = || BoundedShutdown::new("");
    let bomb = teardown_tests::latch::OnDrop::new(|| panic!("on purpose"));
    let report = close([
        new().await_termination(|_| false),
        new().release(|| Err::<(), _>(Fatal::new("corrupt"))),
        new()
            .shutdown(|| Err::<(), _>("refused"))
            .await_termination(move |_| drop(bomb)),
    ]);
    let stored = serde_json::to_value(report).unwrap();
    let failures = (stored["entries"].as_array().unwrap().iter())
        .flat_map(|entry| entry["failures"].as_array().unwrap())
        .map(|failure| json!([failure["status"], failure["step"], failure["fatal"]]));
    let expected = json!([
        ["incomplete", "await_termination", false],
        ["failed", "release", true],
        ["failed", "shutdown", false],
        ["panicked", "drop", false],
    ]);
    assert_eq!(failures.collect::<Value>(), expected);

    let unbegun = serde_json::to_value(close_within(Default::default(), healthy())).unwrap();
    assert_eq!(unbegun["entries"][0]["status"], "not_started");
}

#[test]
fn a_users_text_is_stored_as_it_was() {
    let text = "a\n\"b\"\u{1b}";
    let client = BoundedShutdown::new(text).shutdown(move || Err::<(), _>(text));
    let stored = serde_json::to_value(close(client)).unwrap();
    assert_eq!(stored["entries"][0]["path"], text);
    assert_eq!(stored["entries"][0]["failures"][0]["message"], text);
}
