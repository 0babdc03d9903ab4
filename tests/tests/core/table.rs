use std::future::pending;

use teardown_core::{BoundedShutdown, BoundedTeardown, Group};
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
fn nothing_that_has_a_name_is_folded() {
    let mut clients = Group::new();
    let items = |count| Vec::from_iter((0..count).map(|_| healthy()));
    clients.add("many", items(20));
    clients.add("few", items(2));
    for number in 0..20 {
        clients.add(format!("client {number}"), healthy());
    }
    let table = on_paused_clock(within(PATIENCE), clients).to_string();
    assert_eq!(table.lines().count(), 1 + 4 + 2 + 20, "{table}");
    assert!(table.contains("(17 more)") && table.contains("few[1]"));
}

fn failing(why: &'static str) -> BoundedShutdown {
    BoundedShutdown::new("").shutdown(move || Err::<(), _>(why))
}

#[test]
fn like_failures_are_told_once_with_their_count() {
    let hanging = |_| BoundedShutdown::new("").shutdown_async(pending::<()>());
    let report = on_paused_clock(within(PATIENCE), [0; 4].map(hanging));
    let table = report.to_string();
    assert_eq!(table.matches("  abandoned ").count(), 4, "{table}");
    assert_eq!(table.matches("was given up").count(), 1, "{table}");
    assert!(table.contains("└ 4 × "), "{table}");
    assert_eq!(format!("{report:#}").matches("was given up").count(), 4);

    let client = |index| match index % 100 {
        7 => failing("disk full"),
        50.. => failing("refused"),
        _ => healthy(),
    };
    let clients = Vec::from_iter((0..1_000).map(client));
    let table = on_paused_clock(within(PATIENCE), clients).to_string();
    for (count, why) in [(10, "disk full"), (500, "refused")] {
        let lines = Vec::from_iter(table.lines().filter(|line| line.ends_with(why)));
        let is_counted = |line: &str| line.contains(&format!("└ {count} × "));
        assert!(lines.len() == 1 && is_counted(lines[0]), "{table}");
    }
    assert_eq!(table.lines().count(), 32, "{table}");
}

#[test]
fn so_are_those_of_one_entry() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let _entered = runtime.enter();
    let fail = |why| async move { Err::<(), _>(why) };
    let tasks = tokio::task::JoinSet::from_iter(["refused", "lost", "refused"].map(fail));
    let table = close(tasks).to_string();
    assert_eq!(table.lines().count(), 4, "{table}");
    assert!(table.contains("2 × await_termination failed: refused"));
}

#[test]
fn a_reserve_that_went_mostly_unused_is_pointed_out() {
    #[derive(BoundedTeardown)]
    #[teardown(timeout = "10s")]
    struct Service {
        #[teardown(shutdown = pending::<()>().await)]
        jobs: (),
        #[teardown(after = jobs, reserve = "3s", shutdown = tokio::time::sleep(db).await)]
        db: std::time::Duration,
    }

    let table = |db| on_paused_clock(Default::default(), Service { jobs: (), db }).to_string();
    let quick = table(SHORT / 50);
    let hint = "2.98s of the 3.00s that was kept from jobs went unused; a smaller `reserve`";
    assert!(quick.contains(hint), "{quick}");
    assert!(!table(2 * SHORT).contains("unused"));
}

#[test]
fn wide_names_keep_the_columns_in_line() {
    let names = ["queue", "注文", "📦", "cafe\u{301}"];
    let table = close(group(names.map(|name| (name, healthy())))).to_string();
    for (name, spaces) in names.into_iter().zip([2, 3, 5, 3]) {
        let row = format!("\n  {name}{:spaces$}completed", "");
        assert!(table.contains(&row), "{table}");
    }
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
