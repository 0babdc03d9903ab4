use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Mutex, OnceLock, RwLock};

use teardown_core::{BoundedShutdown, BoundedTeardown, Status};

use crate::support::*;

#[test]
fn wrappers_keep_their_contents_path_and_timeout() {
    fn check(wrapped: impl BoundedTeardown) {
        let plan = wrapped.into_plan();
        assert_eq!(plan.timeout(), Some(5 * SLACK));
        assert_eq!(paths(&close(plan)), ["healthy"]);
    }

    let client = || healthy().timeout(5 * SLACK);
    check(Some(client()));
    check(Box::new(client()));
    check(OnceLock::from(client()));
    check(Mutex::new(client()));
    check(RwLock::new(client()));
    check(tokio::sync::Mutex::new(client()));
    check(tokio::sync::RwLock::new(Some(Box::new(client()))));
}

#[test]
fn a_poisoned_lock_is_torn_down() {
    let locks = (Mutex::new(healthy()), RwLock::new(healthy()));
    _ = std::panic::catch_unwind(|| {
        let _held = (locks.0.lock(), locks.1.write());
        panic!("on purpose");
    });
    assert!(locks.0.is_poisoned() && locks.1.is_poisoned());
    let report = close(locks);
    assert_completed(&report, "0");
    assert_completed(&report, "1");
}

#[test]
fn collections_name_their_items() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown]
        list: Vec<Option<BoundedShutdown>>,
        #[teardown]
        queue: VecDeque<[BoundedShutdown; 2]>,
        #[teardown]
        pair: (BoundedShutdown, BoundedShutdown),
        #[teardown]
        hashed: HashMap<&'static str, BoundedShutdown>,
        #[teardown]
        sorted: BTreeMap<u32, BoundedShutdown>,
        #[teardown]
        unset: OnceLock<BoundedShutdown>,
    }

    let report = close(Service {
        list: vec![None, Some(healthy())],
        queue: [[healthy(), healthy()]].into(),
        pair: (healthy(), healthy()),
        hashed: [("us", healthy()), ("eu", healthy())].into(),
        sorted: [(10, healthy()), (9, healthy())].into(),
        unset: OnceLock::new(),
    });
    assert!(report.is_clean());
    assert_eq!(
        paths(&report).join(" "),
        "list[1] queue[0][0] queue[0][1] pair.0 pair.1 hashed[eu] hashed[us] sorted[9] sorted[10]"
    );
}

#[derive(BoundedTeardown)]
struct Link {
    #[teardown(shutdown = ())]
    client: (),
    #[teardown]
    next: Vec<Link>,
}

fn chain(depth: usize) -> Link {
    let link = |next| Link { client: (), next };
    (1..depth).fold(link(vec![]), |next, _| link(vec![next]))
}

#[test]
fn nesting_works_to_256_levels() {
    let report = close(chain(256));
    assert!(report.is_clean(), "{report}");
    assert_eq!(report.entries().count(), 256);
}

#[test]
fn deeper_nesting_is_refused_in_the_report() {
    let report = close(chain(100_000));
    let statuses: Vec<_> = report.entries().map(|entry| entry.status()).collect();
    let (last, others) = statuses.split_last().unwrap();
    assert!(others.len() >= 256 && others.iter().all(|status| *status == Status::Completed));
    assert_eq!(*last, Status::Failed);
    assert!(report.was_incomplete());
    assert!(report.to_string().contains("nested more than 256 levels"));
}

#[test]
fn a_boxed_slice_is_a_sequence() {
    let clients: Box<[_]> = Box::new([healthy(), healthy()]);
    assert_eq!(paths(&close(clients)), ["[0]", "[1]"]);
}

#[test]
fn keys_that_all_panic_when_dropped_are_reported() {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    struct Key(u8);

    impl std::fmt::Display for Key {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            self.0.fmt(f)
        }
    }

    impl Drop for Key {
        fn drop(&mut self) {
            panic!("key {}", self.0);
        }
    }

    let report = close(std::collections::BTreeMap::from_iter(
        [1, 2].map(|key| (Key(key), healthy())),
    ));
    let error = report.into_result().unwrap_err();
    assert_eq!(
        (error.kind(), error.suppressed().len()),
        (teardown_core::ErrorKind::Panicked, 1)
    );
}
