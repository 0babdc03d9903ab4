//! Compares a run with what `teardown_order` says of it.

use std::collections::BTreeSet;

use teardown_core::BoundedTeardown;

use crate::log::{Log, close_cleanly};

/// The stage, the path and the waits of each row of the documented table.
pub fn documented<T: BoundedTeardown>() -> Vec<[String; 3]> {
    let table = T::teardown_order().to_markdown().replace('`', "");
    let row = |line: &str| {
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        [1, 2, 4].map(|column| cells[column].to_owned())
    };
    table.lines().skip(4).map(row).collect()
}

/// Each client of the value must log under its own path.
#[track_caller]
pub fn assert_runs_as_documented<T: BoundedTeardown>(make: impl Fn(&Log) -> T) {
    let rows = documented::<T>();
    for _ in 0..50 {
        let log = Log::default();
        close_cleanly(make(&log));
        let events = log.events();
        let times = |path: &str| -> BTreeSet<usize> {
            let prefix = format!("{path}.");
            (0..events.len())
                .filter(|&at| events[at].starts_with(&prefix))
                .collect()
        };
        for [stage, path, waits] in &rows {
            let own = times(path);
            assert!(!own.is_empty(), "nothing happened to {path}");
            match stage.as_str() {
                "first" => assert_eq!(own.last(), Some(&0), "{events:?}"),
                "last" => assert_eq!(own.first(), Some(&(events.len() - 1)), "{events:?}"),
                _ => {
                    for earlier in waits.split_terminator(", ") {
                        let ended = *times(earlier).last().unwrap();
                        assert!(
                            own.iter().all(|&at| at > ended),
                            "{path}, {earlier}: {events:?}"
                        );
                    }
                }
            }
        }
    }
}
