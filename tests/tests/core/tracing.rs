//! Each test has a process of its own, because tracing caches what subscribers want process-wide.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use teardown_core::reaper::Reaper;
use teardown_core::{BoundedShutdown, BoundedTeardown, Group, Options, Status, Step};
use teardown_tests::PATIENCE;
use teardown_tests::child::in_child;
use teardown_tests::latch::{Latch, hang};
use tracing::span::{Attributes, Id};
use tracing::{Event, Subscriber, info, info_span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::capture::Capture;
use crate::flavour::{current_thread, on_every_flavour};
use crate::support::*;

fn failing(text: &'static str) -> BoundedShutdown {
    BoundedShutdown::new("failing").shutdown(move || Err::<(), _>(text))
}

#[test]
fn steps_log_under_their_entry_the_teardown_and_the_callers_span() {
    in_child(|| {
        let capture = Capture::default();
        let clients = group([
            (
                "blocking",
                BoundedShutdown::new("").shutdown(|| info!("blocking")),
            ),
            (
                "awaited",
                BoundedShutdown::new("").shutdown_async(async { info!("awaited") }),
            ),
        ]);
        let in_main = || info_span!("main").in_scope(|| close(clients.name("Service")));
        assert!(capture.during(in_main).is_clean());

        assert_eq!(capture.lines().len(), 2);
        for line in capture.lines() {
            let entry = format!("entry{{{}}}", line.fields["message"]);
            assert_eq!(line.spans, ["main{}", "teardown{Service}", &entry]);
        }
    });
}

#[test]
fn each_failure_and_give_up_is_a_warning_that_is_out_before_close_returns() {
    in_child(|| {
        let capture = Capture::default();
        let clients = group([("a", failing("refused")), ("b", stuck()), ("c", healthy())]);
        let report = capture.during(|| close_within(SHORT, clients));

        let [failure, give_up] = &capture.lines()[..] else {
            panic!("{:?}", capture.lines())
        };
        assert_eq!(failure.fields["message"], "a: shutdown failed: refused");
        assert_eq!(
            (&*give_up.fields["path"], &*give_up.fields["step"]),
            ("b", "shutdown")
        );
        let thread = report.entry("b").unwrap().thread().unwrap();
        assert_eq!(give_up.fields["thread"], format!("{thread:?}"));
        assert!(give_up.fields["waited"].ends_with('s'));
        assert!(give_up.logged_on.starts_with("teardown-") && give_up.logged_on != thread);
    });
}

#[test]
fn what_ends_late_is_logged_and_does_not_change_the_report() {
    in_child(|| {
        let (capture, hold) = (Capture::default(), Latch::new());
        let wait = hold.waiter();
        let fails_late = BoundedShutdown::new("").shutdown(move || {
            wait();
            Err::<(), _>("refused")
        });
        let ends_late = BoundedShutdown::new("").shutdown(hold.waiter());
        let clients = group([("ends", ends_late), ("fails", fails_late)]);
        let report = capture.during(|| close_within(SHORT, clients));
        let table = report.to_string();

        hold.raise();
        capture.logged.wait_for(4);
        let mut late = capture.messages().split_off(2);
        late.sort();
        assert!(late[0].starts_with("ends: shutdown ended late"), "{late:?}");
        assert_eq!(
            late[1],
            "fails: shutdown failed: refused (after its give-up)"
        );
        assert_eq!(report.to_string(), table);
    });
}

#[test]
fn the_warning_names_a_blocked_runtime() {
    in_child(|| {
        let capture = Capture::default();
        let sleep = async { tokio::time::sleep(Duration::from_millis(1)).await };
        let client = BoundedShutdown::new("").shutdown_async(sleep);
        let runtime = current_thread();
        _ = capture.during(|| runtime.block_on(async { close_within(SHORT, client) }));
        assert!(capture.messages()[0].contains("current-thread"));
    });
}

#[test]
fn a_users_text_cannot_forge_a_log_line() {
    in_child(|| {
        let capture = Capture::default();
        let clients = group([("a\nWARN b", failing("\u{1b}[31mred\r\n"))]).name("x\ny");
        _ = capture.during(|| close(clients));
        let [line] = &capture.lines()[..] else {
            panic!()
        };
        let mut texts = line.fields.values().chain(&line.spans);
        assert!(
            !texts.any(|text| text.contains(char::is_control)),
            "{line:?}"
        );
    });
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Call {
    NewSpan,
    Enter,
    Event,
    Close,
}

/// Misbehaves in one of its methods.
struct Faulty(Call, fn());

impl Faulty {
    fn on(&self, call: Call) {
        if call == self.0 {
            self.1();
        }
    }
}

impl<S: Subscriber> Layer<S> for Faulty {
    fn on_new_span(&self, _: &Attributes<'_>, _: &Id, _: Context<'_, S>) {
        self.on(Call::NewSpan);
    }

    fn on_enter(&self, _: &Id, _: Context<'_, S>) {
        self.on(Call::Enter);
    }

    fn on_event(&self, _: &Event<'_>, _: Context<'_, S>) {
        self.on(Call::Event);
    }

    fn on_close(&self, _: Id, _: Context<'_, S>) {
        self.on(Call::Close);
    }
}

fn survives(fault: fn()) {
    for call in [Call::NewSpan, Call::Enter, Call::Event, Call::Close] {
        on_every_flavour(|flavour| {
            let (flushed, released) = (Latch::new(), Latch::new());
            let clients = group([
                (
                    "healthy",
                    BoundedShutdown::new("").shutdown(flushed.raiser()),
                ),
                ("stuck", stuck().release(released.raiser())),
            ]);
            let subscriber = tracing_subscriber::registry().with(Faulty(call, fault));
            let options = Options::new().timeout(SHORT).release_grace(SHORT);

            let started = Instant::now();
            let report = flavour.run(|| {
                tracing::subscriber::with_default(subscriber, || {
                    clients.start_teardown_with(options)
                })
            });
            assert!(started.elapsed() < 2 * SHORT + LATENESS, "{call:?}");
            assert_eq!((flushed.count(), released.count()), (1, 1), "{call:?}");
            assert_completed(&report, "healthy");
            assert_entry(&report, "stuck", Status::Abandoned, Step::Shutdown);
        });
    }
}

#[test]
fn a_subscriber_that_blocks_holds_up_neither_close_nor_a_step() {
    in_child(|| survives(hang));
}

#[test]
fn a_subscriber_that_panics_loses_nothing() {
    in_child(|| survives(|| panic!("on purpose")));
}

#[test]
fn a_stuck_subscriber_does_not_cost_a_quick_teardown_its_whole_budget() {
    in_child(|| {
        let subscriber = tracing_subscriber::registry().with(Faulty(Call::Event, hang));
        let started = Instant::now();
        _ = tracing::subscriber::with_default(subscriber, || close_within(PATIENCE, failing("")));
        assert_took(started, Duration::from_secs(1));
    });
}

#[test]
fn a_subscriber_that_gets_stuck_midway_holds_up_no_release_and_no_later_step() {
    static PIPE_IS_FULL: AtomicBool = AtomicBool::new(false);

    in_child(|| {
        for call in [Call::NewSpan, Call::Enter] {
            PIPE_IS_FULL.store(false, Relaxed);
            let released = Latch::new();
            let mut clients = Group::new();
            let fills_pipe =
                BoundedShutdown::new("").shutdown(|| PIPE_IS_FULL.store(true, Relaxed));
            let first = clients.add("first", fills_pipe);
            let caught = healthy().release(released.raiser()).timeout(SHORT);
            let caught = clients.add_after("caught", caught, [first]);
            clients.add_after("later", healthy(), [caught]);

            let write = || {
                if PIPE_IS_FULL.load(Relaxed) {
                    hang();
                }
            };
            let subscriber = tracing_subscriber::registry().with(Faulty(call, write));
            let report =
                tracing::subscriber::with_default(subscriber, || close_within(PATIENCE, clients));
            assert_entry(&report, "caught", Status::Abandoned, Step::Shutdown);
            assert_eq!(released.count(), 1);
            assert_completed(&report, "later");
        }
    });
}

/// A teardown of `first`, and after it a logger that fails unless `warned` has been raised.
fn then_a_logger(first: BoundedShutdown, warned: &Latch) -> Group {
    let warned = warned.clone();
    let flush = move || (warned.count() > 0).then_some(()).ok_or("too early");
    let mut clients = Group::new();
    let first = clients.add("first", first);
    clients.add_after("logger", BoundedShutdown::new("").shutdown(flush), [first]);
    clients
}

#[test]
fn a_warning_is_out_before_the_steps_of_a_later_field_begin() {
    in_child(|| {
        for first in [failing("refused"), stuck().timeout(SHORT)] {
            let capture = Capture::default();
            let clients = then_a_logger(first, &capture.logged);
            let slow = Faulty(Call::Event, || {
                std::thread::sleep(Duration::from_millis(100))
            });
            let subscriber = tracing_subscriber::registry().with(slow).with(capture);
            let report =
                tracing::subscriber::with_default(subscriber, || close_within(PATIENCE, clients));
            assert_completed(&report, "logger");
        }
    });
}

#[test]
fn a_stuck_warning_costs_a_later_field_only_part_of_its_time() {
    in_child(|| {
        let mut clients = Group::new();
        let first = clients.add("first", failing("refused"));
        clients.add_after(
            "later",
            healthy().timeout(Duration::from_millis(900)),
            [first],
        );
        let subscriber = tracing_subscriber::registry().with(Faulty(Call::Event, hang));
        let report =
            tracing::subscriber::with_default(subscriber, || close_within(PATIENCE, clients));
        assert_completed(&report, "later");
    });
}

#[test]
fn a_reaper_is_idle_only_once_its_warnings_are_out() {
    static WRITTEN: AtomicBool = AtomicBool::new(false);

    in_child(|| {
        let write_slowly = || {
            std::thread::sleep(SHORT / 10);
            WRITTEN.store(true, Relaxed);
        };
        let unblocked = Latch::new();
        let given_up = BoundedShutdown::new("").shutdown(unblocked.waiter());
        for client in [
            failing("lost"),
            given_up.release(unblocked.raiser()).timeout(SHORT),
        ] {
            WRITTEN.store(false, Relaxed);
            let reaper = close_on_a_reaper(client, write_slowly);
            assert!(reaper.await_idle(PATIENCE) && WRITTEN.load(Relaxed));
        }
    });
}

#[test]
fn a_stuck_subscriber_does_not_keep_a_reapers_slot() {
    in_child(|| assert!(close_on_a_reaper(failing("lost"), hang).await_idle(SHORT + SLACK)));
}

fn close_on_a_reaper(client: BoundedShutdown, write: fn()) -> Reaper {
    let reaper = Reaper::new(1);
    let subscriber = tracing_subscriber::registry().with(Faulty(Call::Event, write));
    let close = || reaper.acquire().unwrap().close_eventually("client", client);
    tracing::subscriber::with_default(subscriber, close);
    reaper
}
