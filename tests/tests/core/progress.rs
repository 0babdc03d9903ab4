//! Seeing a teardown: its progress, its events, its log lines and the user's lines in its report.

use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;
use teardown_core::progress::Event;
use teardown_core::{
    BoundedShutdown, BoundedTeardown, Group, Options, SharedTeardown, Status, Step,
};
use teardown_tests::PATIENCE;
use teardown_tests::child::in_child;
use teardown_tests::latch::{Latch, OnDrop, hang};
use tracing::Level;

use crate::capture::Capture;
use crate::flavour::on_every_flavour;
use crate::support::*;

/// A client that says when it has begun, and ends when told to.
fn held(begun: &Latch, hold: &Latch) -> BoundedShutdown {
    let (begin, wait) = (begun.raiser(), hold.waiter());
    BoundedShutdown::new("held").await_termination(move |_| (begin(), wait()).1)
}

fn listen(options: Options) -> (Options, Arc<Mutex<Vec<Event>>>) {
    let events = Arc::new(Mutex::new(Vec::new()));
    let kept = Arc::clone(&events);
    (
        options.on_event(move |event| kept.lock().unwrap().push(event.clone())),
        events,
    )
}

#[test]
fn progress_names_what_is_running_and_counts_the_rest() {
    let (begun, hold) = (Latch::new(), Latch::new());
    let mut clients = Group::new();
    let first = clients.add("first", healthy());
    let second = clients.add_after("second\n", held(&begun, &hold), [first]);
    clients.add_after("third", healthy(), [second]);
    let teardown = clients.start_teardown_with(within(PATIENCE));
    begun.wait();

    let progress = teardown.progress();
    assert_eq!((progress.ended(), progress.total()), (1, 3));
    assert_eq!(progress.elapsed() + progress.remaining(), PATIENCE);
    let [running] = progress.running().collect::<Vec<_>>()[..] else {
        panic!("{progress:?}")
    };
    assert_eq!(
        (running.step(), running.location().unwrap().file()),
        (Step::AwaitTermination, file!())
    );
    assert!(running.waited() <= progress.elapsed());
    let line = progress.to_string();
    assert!(
        line.starts_with(r"still waiting for second\n (await_termination, "),
        "{line}"
    );
    assert!(
        line.contains("); 1 of 3 ended, ") && line.ends_with("s left"),
        "{line}"
    );

    let stored = serde_json::to_value(&progress).unwrap();
    assert_eq!([&stored["ended"], &stored["total"]], [1, 3]);
    let running = &stored["running"][0];
    assert_eq!(
        json!([running["path"], running["step"]]),
        json!(["second\n", "await_termination"])
    );

    hold.raise();
    while !teardown.is_finished() {
        std::thread::yield_now();
    }
    let progress = teardown.progress();
    assert_eq!(
        (
            progress.ended(),
            progress.total(),
            progress.running().count()
        ),
        (3, 3, 0)
    );
    assert_eq!(progress.elapsed(), teardown.close().elapsed());
}

#[test]
fn a_field_whose_entries_are_not_known_yet_counts_as_one() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown]
        first: BoundedShutdown,
        #[teardown(after = first, via = [healthy(), healthy()])]
        later: (),
    }

    let (begun, hold) = (Latch::new(), Latch::new());
    let first = held(&begun, &hold);
    let teardown = Service { first, later: () }.start_teardown();
    begun.wait();
    assert_eq!(teardown.progress().total(), 2);
    hold.raise();
    assert_eq!(teardown.close().entries().count(), 3);
}

#[test]
fn the_line_has_the_ten_longest_waits() {
    let (begun, hold) = (Latch::new(), Latch::new());
    let teardown = [(); 12].map(|()| held(&begun, &hold)).start_teardown();
    begun.wait_for(12);
    let progress = teardown.progress();
    assert!(
        progress
            .running()
            .map(|it| it.waited())
            .is_sorted_by(|a, b| a >= b)
    );
    let line = progress.to_string();
    assert!(
        line.matches("await_termination").count() == 10 && line.contains(") and 2 more; 0 of 12"),
        "{line}"
    );
    hold.raise();
    assert!(teardown.close().is_clean());
}

#[test]
fn a_listener_has_every_entry_once_and_in_order_before_close_returns() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown]
        clients: Vec<BoundedShutdown>,
        #[teardown(each = _, shutdown = pending::<()>().await)]
        crowd: Vec<()>,
        #[teardown(each = _ in listed, shutdown = ())]
        listed: [(); 2],
        #[teardown]
        shared: SharedTeardown<[BoundedShutdown; 2]>,
        quiet: String,
        panics: OnDrop,
    }

    on_every_flavour(|flavour| {
        let service = Service {
            clients: vec![healthy(), stuck().release(|| Err::<(), _>("refused"))],
            crowd: vec![(); 100],
            listed: [(); 2],
            shared: SharedTeardown::new([healthy(), healthy()]),
            quiet: "no entry".to_owned(),
            panics: OnDrop::new(|| panic!("on purpose")),
        };
        let (options, events) = listen(within(SHORT).name("renamed").progress_every(Duration::MAX));
        let report = flavour.run(|| service.start_teardown_with(options));

        let events = events.lock().unwrap();
        let [
            Event::Started { name, timeout, .. },
            ended @ ..,
            Event::Finished(last),
        ] = &events[..]
        else {
            panic!("{events:?}")
        };
        assert_eq!((&**name, *timeout), ("renamed", SHORT));
        assert_eq!((report.name(), report.timeout()), ("renamed", SHORT));
        assert_eq!(last.to_string(), report.to_string());
        let describe = |event: &Event| match event {
            Event::EntryEnded(entry) => format!("{entry:?}"),
            other => panic!("{other:?}"),
        };
        let mut ended: Vec<_> = ended.iter().map(describe).collect();
        let mut entries: Vec<_> = report.entries().map(|entry| format!("{entry:?}")).collect();
        ended.sort();
        entries.sort();
        assert_eq!((ended.len(), ended), (107, entries));
    });
}

#[test]
fn a_listener_that_blocks_or_panics_costs_no_client_and_no_other_listener() {
    for fault in [hang as fn(), || panic!("on purpose")] {
        let (released, mut clients) = (Latch::new(), Group::new());
        let first = clients.add("stuck", stuck().release(released.raiser()));
        clients.add_after("later", healthy(), [first]);
        let (options, events) = listen(within(2 * SHORT).on_event(move |_| fault()));
        let report = clients.start_teardown_with(options).close();

        assert!(report.elapsed() < 2 * SHORT + LATENESS, "{report}");
        assert_completed(&report, "later");
        assert_eq!(released.count(), 1);
        assert!(matches!(
            events.lock().unwrap().last(),
            Some(Event::Finished(_))
        ));
    }
}

#[test]
fn a_stuck_listener_holds_up_close_for_a_second_and_never_past_the_bound() {
    for (timeout, expected) in [(PATIENCE, SHORT), (SHORT / 5, SHORT / 5)] {
        let options = Options::new()
            .timeout(timeout)
            .release_grace(Duration::ZERO)
            .on_event(|_| hang());
        let started = Instant::now();
        _ = healthy().start_teardown_with(options).close();
        assert_took(started, expected);
    }
}

#[test]
fn the_log_says_what_is_still_awaited_with_nobody_waiting() {
    in_child(|| {
        let (capture, begun, hold) = (Capture::of_all_levels(), Latch::new(), Latch::new());
        let started = Instant::now();
        capture.during(|| held(&begun, &hold).start_teardown().detach());
        capture.logged.wait_for(2);
        assert_took(started, SHORT);
        hold.raise();
        capture.logged.wait_for(4);

        let levels: Vec<_> = capture.lines().iter().map(|line| line.level).collect();
        assert_eq!(
            levels,
            [Level::DEBUG, Level::INFO, Level::DEBUG, Level::DEBUG]
        );
        let messages = capture.messages();
        assert!(
            messages[1].starts_with("still waiting for held (await_termination, "),
            "{messages:?}"
        );
        assert!(messages[2].starts_with("held: completed"), "{messages:?}");
        #[cfg(target_os = "linux")]
        assert!(messages[1].contains("lock"), "{messages:?}");
    });
}

#[test]
fn an_entry_has_the_line_of_the_step_that_went_wrong_or_else_of_the_client() {
    let first = line!() + 3;
    let client = |says| {
        BoundedShutdown::new("")
            .shutdown(|| ())
            .await_termination(move |_| says)
    };
    let mut clients = Group::new();
    clients.add("healthy", client(true));
    clients.add("incomplete", client(false));
    let added = line!() + 1;
    clients.add("built in", tokio_util::sync::CancellationToken::new());

    let report = close(clients);
    let lines: Vec<_> = report
        .entries()
        .map(|entry| entry.location().map(|it| (it.file(), it.line())))
        .collect();
    assert_eq!(
        lines,
        [first, first + 1, added].map(|line| Some((file!(), line)))
    );
    assert!(
        report
            .to_string()
            .contains(&format!("└ {}:{}: await_termination ", file!(), first + 1)),
        "{report}"
    );
}

#[test]
fn a_give_up_says_what_brought_it_early() {
    let mut clients = Group::new();
    let first = clients.add("first", group([("inner", stuck())]));
    clients.add_after("logs", healthy(), [first]);
    clients.add("capped", stuck().timeout(SHORT / 2));
    clients.add("plain", stuck());
    let report = clients
        .start_teardown_with(within(2 * SHORT).reserve(SHORT))
        .close();

    let why = |path| report.entry(path).unwrap().error().unwrap().to_string();
    assert!(
        why("first.inner").contains(", to keep 1.00s for logs"),
        "{report}"
    );
    assert!(
        why("capped").contains(", under its own timeout of 500ms"),
        "{report}"
    );
    assert!(
        !why("plain").contains("to keep") && !why("plain").contains("timeout"),
        "{report}"
    );
    let capped = report.entry("capped").unwrap();
    assert_eq!(capped.status(), Status::Abandoned);
    assert!((SHORT / 10..SHORT / 2 + LATENESS).contains(&capped.elapsed()));
}

#[test]
fn a_step_that_is_left_running_is_logged_with_the_reason() {
    in_child(|| {
        let capture = Capture::default();
        let left = BoundedShutdown::new("").shutdown_async(pending::<()>());
        let left = left.on_give_up(teardown_core::OnGiveUp::Leave);
        _ = capture.during(|| close_within(SHORT, [left, stuck()]));
        let mut messages = capture.messages();
        messages.sort();
        let suggests: Vec<_> = messages
            .iter()
            .map(|it| it.contains("`on_give_up = leave`"))
            .collect();
        assert_eq!(suggests, [true, false], "{messages:?}");
    });
}
