//! Clients that do their worst.

use std::future::poll_fn;
use std::sync::mpsc;
use std::task::Poll;
use std::{io, iter};

use teardown_core::{BoundedShutdown, BoundedTeardown, Guard, Status};
use teardown_tests::PATIENCE;
use teardown_tests::child::in_child;
use teardown_tests::latch::{Latch, OnDrop, hang};

use crate::support::*;

#[test]
fn a_guard_never_drops_a_steps_error_on_its_own_thread() {
    #[derive(Debug, thiserror::Error)]
    #[error("failed")]
    struct Failed(OnDrop);

    in_child(|| {
        for _ in 0..500 {
            let (sender, dropped_on) = mpsc::channel();
            let error = Failed(OnDrop::new(move || sender.send(thread_name()).unwrap()));
            drop(Guard::new(
                BoundedShutdown::new("").shutdown(|| Err::<(), _>(io::Error::other(error))),
            ));
            let thread = dropped_on.recv_timeout(PATIENCE).unwrap();
            assert!(
                thread.starts_with("teardown-") && thread != "teardown-clock",
                "{thread}"
            );
        }
    });
}

#[test]
fn panics_in_a_step_and_in_the_drops_of_what_the_library_holds_are_all_reported() {
    in_child(|| {
        let bomb = |text: &'static str| OnDrop::new(move || panic!("{text}"));
        let (held, skipped) = (
            bomb("in the future's drop"),
            bomb("in the skipped wait's drop"),
        );
        let shutdown = poll_fn(move |_| -> Poll<()> {
            let _ = &held;
            panic!("in the poll")
        });
        let client = BoundedShutdown::new("client").shutdown_async(shutdown);
        let report = close(client.await_termination(move |_| drop(skipped)));

        let table = report.to_string();
        for text in [
            "in the poll",
            "in the future's drop",
            "in the skipped wait's drop",
        ] {
            assert!(table.contains(text), "{table}");
        }
    });
}

#[derive(BoundedTeardown)]
struct Listed<I: Iterator<Item = u8> + Send + 'static> {
    #[teardown(each = _, with = closed, shutdown = closed.raise())]
    items: I,
    closed: Latch,
}

#[test]
fn what_an_iterator_yielded_before_it_blocked_is_torn_down() {
    in_child(|| {
        let blocks = iter::repeat_with(hang).map(|()| 0);
        let (items, closed) = ((0..5).chain(blocks), Latch::new());
        let report = close_within(
            SHORT,
            Listed {
                items,
                closed: closed.clone(),
            },
        );

        assert_eq!(closed.count(), 5, "{report}");
        assert_eq!(report.entry("items").unwrap().status(), Status::Abandoned);
        (0..5).for_each(|index| assert_completed(&report, &format!("items[{index}]")));
    });
}

#[test]
fn items_that_come_slowly_are_numbered_through() {
    in_child(|| {
        // Each item comes only once the one before it has been closed.
        let closed = Latch::new();
        let counted = closed.clone();
        let items = (0..3).inspect(move |&item| counted.wait_for(item.into()));
        let report = close_within(10 * SHORT, Listed { items, closed });
        assert_eq!(paths(&report), ["items[0]", "items[1]", "items[2]"]);
        assert!(report.is_clean());
    });
}

#[test]
#[ignore = "tears down two million items"]
fn an_endless_iterator_is_refused() {
    in_child(|| {
        let (items, closed) = (iter::repeat(0), Latch::new());
        let report = close_within(
            PATIENCE,
            Listed {
                items,
                closed: closed.clone(),
            },
        );
        let error = report.entries().next().unwrap().error().unwrap();
        assert!(
            error.to_string().contains("more than 2000000 items"),
            "{error}"
        );
        assert_eq!(
            (closed.count(), report.entries().count()),
            (2_000_001, 2_000_002)
        );
    });
}

#[test]
fn every_character_that_reorders_text_is_escaped() {
    let marks = ['\u{61c}', '\u{200e}', '\u{200f}'].into_iter();
    for mark in marks
        .chain('\u{202a}'..='\u{202e}')
        .chain('\u{2066}'..='\u{2069}')
    {
        let key = format!("a{mark}b");
        let report = close(std::collections::BTreeMap::from([(key, healthy())]));
        let table = report.to_string();
        assert!(
            !table.contains(mark) && table.contains(&mark.escape_unicode().to_string()),
            "{table:?}"
        );
    }
}
