//! Feeds a duration and a status for each entry to the `metrics` crate, and prints what Prometheus
//! would scrape.
//!
//! Nothing scrapes a process that has exited. So this suits the teardowns that a process outlives,
//! such as that of a tenant; after the last one, push the metrics instead.

use std::future::pending;
use std::time::Duration;

use metrics_exporter_prometheus::PrometheusBuilder;
use teardown_core::progress::Event;
use teardown_core::{BoundedShutdown, BoundedTeardown, Group, Options};

fn record(event: &Event) {
    if let Event::EntryEnded(entry) = event {
        // Each item of a collection has a path of its own. With many, label by the field alone.
        let path = entry.path().to_string();
        let status = entry.status().to_string();
        metrics::histogram!("teardown_entry_seconds", "entry" => path.clone())
            .record(entry.elapsed());
        metrics::counter!("teardown_entries_total", "entry" => path, "status" => status)
            .increment(1);
    }
}

fn tenant() -> Group {
    let client = BoundedShutdown::new;
    let mut tenant = Group::new().name("tenant");
    tenant.add("cache", client("cache").shutdown(|| ()));
    tenant.add(
        "db",
        client("db").shutdown(|| Err::<(), _>("connection reset")),
    );
    tenant.add("queue", client("queue").shutdown_async(pending::<()>()));
    tenant
}

fn close_and_scrape() -> anyhow::Result<String> {
    let prometheus = PrometheusBuilder::new()
        .set_buckets(&[0.1, 10.0])?
        .install_recorder()?;
    let options = Options::new()
        .timeout(Duration::from_millis(500))
        .on_event(record);
    // Every event has been handled by the time `close` returns.
    let report = tenant().start_teardown_with(options).close();
    println!("{report}\n");
    Ok(prometheus.render())
}

fn main() -> anyhow::Result<()> {
    print!("{}", close_and_scrape()?);
    Ok(())
}

#[test]
fn each_entry_has_one_status_and_one_duration() {
    let scraped = close_and_scrape().unwrap();
    let value = |series: String| -> f64 {
        let value = scraped.lines().find_map(|line| line.strip_prefix(&series));
        let value = value.unwrap_or_else(|| panic!("no {series} in\n{scraped}"));
        value.trim().parse().unwrap()
    };
    for (entry, status) in [
        ("cache", "completed"),
        ("db", "failed"),
        ("queue", "abandoned"),
    ] {
        let labels = format!(r#"entry="{entry}",status="{status}""#);
        assert_eq!(value(format!("teardown_entries_total{{{labels}}}")), 1.0);
        assert_eq!(
            value(format!(
                r#"teardown_entry_seconds_count{{entry="{entry}"}}"#
            )),
            1.0
        );
    }
    let seconds = |entry| value(format!(r#"teardown_entry_seconds_sum{{entry="{entry}"}}"#));
    assert!(seconds("cache") < seconds("queue"), "{scraped}");
}
