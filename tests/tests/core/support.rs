use std::time::{Duration, Instant};

use teardown_core::{BoundedShutdown, BoundedTeardown, Group, Options, Report, Status, Step};
use teardown_tests::latch::hang;
pub use teardown_tests::paths;

/// A budget that a test means to spend. Healthy steps have ample time within it.
pub const SHORT: Duration = Duration::from_secs(1);
/// How late a deadline may be met on two busy cores. It is well short of [`SHORT`], so that a wait
/// that is made twice cannot pass.
pub const LATENESS: Duration = Duration::from_millis(400);
/// What two busy cores may add to anything else.
pub const SLACK: Duration = Duration::from_secs(2);

/// The grace is one that no release outlasts, and is spent only if something is wrong.
pub fn within(timeout: Duration) -> Options {
    Options::new().timeout(timeout).release_grace(10 * SLACK)
}

pub fn healthy() -> BoundedShutdown {
    BoundedShutdown::new("healthy").shutdown(|| ())
}

pub fn stuck() -> BoundedShutdown {
    BoundedShutdown::new("stuck").shutdown(hang)
}

pub fn group<T: BoundedTeardown>(members: impl IntoIterator<Item = (&'static str, T)>) -> Group {
    let mut group = Group::new();
    for (name, member) in members {
        group.add(name, member);
    }
    group
}

pub fn close(value: impl BoundedTeardown) -> Report {
    value.start_teardown().close()
}

pub fn close_within(timeout: Duration, value: impl BoundedTeardown) -> Report {
    value.start_teardown_with(within(timeout)).close()
}

#[track_caller]
pub fn assert_completed(report: &Report, path: &str) {
    let status = report.entry(path).map(|entry| entry.status());
    assert_eq!(status, Some(Status::Completed), "{path} in {report}");
}

#[track_caller]
pub fn assert_entry(report: &Report, path: &str, status: Status, step: Step) {
    let found = report
        .entry(path)
        .map(|entry| (entry.status(), entry.step()));
    assert_eq!(found, Some((status, Some(step))), "{path} in {report}");
}

#[track_caller]
pub fn assert_took(started: Instant, expected: Duration) {
    assert_on_time(started.elapsed(), expected);
}

#[track_caller]
pub fn assert_on_time(took: Duration, expected: Duration) {
    let allowed = expected..expected + LATENESS;
    assert!(allowed.contains(&took), "{took:?} is not in {allowed:?}");
}

pub fn thread_name() -> String {
    std::thread::current().name().unwrap_or("").to_owned()
}
