use teardown_core::{BoundedShutdown, Group};
use teardown_tests::PATIENCE;

use crate::paused_clock::on_paused_clock;
use crate::support::*;

#[test]
fn it_has_a_row_an_entry_with_a_bar_and_what_went_wrong() {
    let mut clients = Group::new().name("Service");
    clients.add("cache", healthy());
    clients.add("publisher", stuck());
    let report = close_within(2 * SHORT, clients);
    let table = report.to_string();
    let [heading, cache, publisher, why] = table.lines().collect::<Vec<_>>()[..] else {
        panic!("{table}")
    };

    assert!(heading.starts_with("teardown of Service: 1 of 2 completed in "));
    assert!(heading.ends_with("(timeout 2.00s)"));
    assert!(cache.starts_with("  cache      completed ") && cache.ends_with('·'));
    assert!(publisher.starts_with("  publisher  abandoned ") && publisher.ends_with("████"));
    assert_eq!(cache.chars().count(), publisher.chars().count());
    assert!(why.contains("shutdown was given up after "));
    assert!(why.ends_with(report.entry("publisher").unwrap().thread().unwrap()));
}

#[test]
fn a_long_run_of_completed_entries_is_folded_and_no_failure_is() {
    let client = |index| match index {
        500 => BoundedShutdown::new("").shutdown(|| Err::<(), _>("refused")),
        _ => healthy(),
    };
    let table =
        on_paused_clock(within(PATIENCE), Vec::from_iter((0..1_000).map(client))).to_string();
    assert_eq!(table.lines().count(), 11, "{table}");
    for part in [
        "999 of 1000",
        "(497 more)",
        "[500]",
        "refused",
        "(496 more)",
    ] {
        assert!(table.contains(part), "{part} in {table}");
    }
}

#[test]
fn the_slowest_entries_are_never_folded_and_the_alternate_form_folds_nothing() {
    let client = |index: u32| {
        let time = if index % 10 == 5 {
            SHORT / 100 * index
        } else {
            Default::default()
        };
        BoundedShutdown::new("").shutdown_async(async move { tokio::time::sleep(time).await })
    };
    let report = on_paused_clock(within(PATIENCE), Vec::from_iter((0..100).map(client)));
    let table = report.to_string();
    let labels: Vec<_> = table.lines().skip(1).map(|row| row[2..12].trim()).collect();
    let expected = "[0]|[1]|[2]|(52 more)|[55]|(9 more)|[65]|(9 more)|[75]|(9 more)|[85]|(9 more)|[95]|(4 more)";
    assert_eq!(labels.join("|"), expected, "{table}");
    assert_eq!(format!("{report:#}").lines().count(), 101);
}

#[test]
fn a_users_text_cannot_forge_a_line_or_a_colour() {
    let forged = "a\n  b  completed\u{1b}[32m\r\u{85}\u{2028}\u{202e}";
    let failing = BoundedShutdown::new("").shutdown(move || Err::<(), _>(forged));
    let panicking = BoundedShutdown::new("").shutdown(move || -> () { panic!("{forged}") });
    let report = close(group([(forged, failing), ("panicking", panicking)]).name(forged));
    assert!(report.entry(forged).is_some());

    let (table, error) = (report.to_string(), report.into_result().unwrap_err());
    assert_eq!(table.lines().count(), 5, "{table}");
    let is_plain = |text: &str| {
        text.chars()
            .all(|c| matches!(c, ' '..='~' | '█' | '·' | '└' | 'µ'))
    };
    assert!(table.lines().all(is_plain), "{table:?}");
    assert!(is_plain(&error.to_string()) && is_plain(&error.suppressed()[0].to_string()));
}

#[test]
fn an_empty_teardown_is_clean() {
    let report = close(Group::new());
    assert!(report.is_clean() && report.entries().next().is_none());
    assert!(
        report
            .to_string()
            .starts_with("teardown of Group: 0 of 0 completed")
    );
}
