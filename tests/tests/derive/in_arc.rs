//! `in_arc`: state that is closed through a reference, while others still hold it.

use std::sync::{Arc, Mutex, RwLock};
use std::thread;
use std::time::Duration;

use teardown_core::gate::Gate;
use teardown_core::reaper::Reaper;
use teardown_core::timer::TimerService;
use teardown_core::{BoundedTeardown, Options, Report, Status};
use teardown_tests::latch::OnDrop;
use teardown_tests::paths;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::documented::assert_runs_as_documented;
use crate::log::{Client, Log, clean_report, close_cleanly};

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
struct State {
    config: Client,
    #[teardown(after = cache, with = config, shutdown = db.note(config.name), release = db.close())]
    db: Client,
    #[teardown(shutdown = async { cache.close() }.await)]
    cache: Client,
}

fn state(log: &Log) -> Arc<State> {
    let [config, db, cache] = ["config", "db", "cache"].map(|name| log.client(name));
    Arc::new(State { config, db, cache })
}

const STEPS: [&str; 3] = ["cache.close", "db.config", "db.close"];

#[derive(BoundedTeardown)]
struct Owned(#[teardown(name = "client", shutdown = client.close())] Client);

fn statuses(report: &Report) -> Vec<Status> {
    report.entries().map(|entry| entry.status()).collect()
}

#[test]
fn it_waits_for_no_other_clone() {
    let log = Log::default();
    let state = state(&log);
    let stuck_handler = Arc::clone(&state);
    assert_eq!(paths(&clean_report(state)), ["db", "cache"]);
    assert_eq!(log.events(), STEPS);
    assert_eq!(Arc::strong_count(&stuck_handler), 1);
}

#[test]
fn the_last_clone_is_dropped_on_a_worker_before_close_returns() {
    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    struct Watched {
        #[teardown(shutdown = db.close())]
        db: Client,
        _watch: OnDrop,
    }
    let (log, caller) = (Log::default(), thread::current().id());
    let db = log.client("db");
    let noted = log.clone();
    let _watch = OnDrop::new(move || noted.push(format!("{}", thread::current().id() == caller)));
    close_cleanly(Arc::new(Watched { db, _watch }));
    assert_eq!(log.events(), ["db.close", "db.drop", "false"]);
}

#[test]
fn the_steps_run_once_for_clones_in_one_teardown_and_in_later_ones() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown]
        left: Arc<State>,
        #[teardown]
        right: Arc<State>,
    }
    let log = Log::default();
    let state = state(&log);
    let (left, right) = (Arc::clone(&state), Arc::clone(&state));
    let report = clean_report(Service { left, right });
    assert_eq!(paths(&report), ["left.db", "left.cache"]);
    assert_eq!(report.entry("right.cache").unwrap().path(), "left.cache");
    assert_eq!(paths(&clean_report(Arc::clone(&state))), ["db", "cache"]);
    assert_eq!(log.events(), STEPS);
}

#[test]
fn the_steps_run_once_for_clones_that_race() {
    for _ in 0..20 {
        let log = Log::default();
        let state = state(&log);
        thread::scope(|threads| {
            for clone in vec![Arc::clone(&state); 4] {
                threads.spawn(|| assert_eq!(paths(&clean_report(clone)), ["db", "cache"]));
            }
        });
        assert_eq!(log.events(), STEPS);
    }
}

#[test]
fn a_new_value_is_not_taken_for_one_that_has_gone() {
    for _ in 0..50 {
        let log = Log::default();
        close_cleanly(state(&log));
        assert_eq!(log.events()[..3], STEPS);
    }
}

#[test]
fn a_clone_that_another_is_ordered_after_only_lets_go() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(after = early)]
        late: Arc<State>,
        #[teardown]
        early: Arc<State>,
    }
    let log = Log::default();
    let state = state(&log);
    let (late, early) = (Arc::clone(&state), Arc::clone(&state));
    close_cleanly(Service { late, early });
    assert_eq!(log.events(), STEPS);
}

#[derive(BoundedTeardown)]
#[teardown(in_arc, timeout = "1h", release_grace = "20s")]
struct Slow {
    #[teardown(
        shutdown = { db.note("begun"); db.log.wait_for("go"); Err::<(), _>("refused") },
        release = db.close(),
    )]
    db: Client,
}

#[test]
fn a_later_clone_joins_and_reports_the_same_entries() {
    let log = Log::default();
    let slow = Arc::new(Slow {
        db: log.client("db"),
    });
    let first = Arc::clone(&slow).start_teardown();
    log.wait_for("db.begun");
    let second = Arc::clone(&slow).start_teardown();
    log.push("go");
    for report in [second.close(), first.close()] {
        assert_eq!(statuses(&report), [Status::Failed], "{report}");
        assert!(report.to_string().contains("refused"), "{report}");
    }
    assert_eq!(log.events(), ["db.begun", "go", "db.close"]);
}

#[test]
fn a_later_clone_that_runs_out_of_time_interrupts_the_first() {
    let log = Log::default();
    let slow = Arc::new(Slow {
        db: log.client("db"),
    });
    let first = Arc::clone(&slow).start_teardown();
    log.wait_for("db.begun");
    let hurried = Options::new().timeout(Duration::from_millis(300));
    let second = Arc::clone(&slow).start_teardown_with(hurried).close();
    assert!(second.was_incomplete(), "{second}");
    assert_eq!(statuses(&first.close()), [Status::Abandoned]);
    assert_eq!(log.events(), ["db.begun", "db.close"]);
    log.push("go");
}

#[test]
fn a_bare_attribute_closes_handles_for_all_their_users() {
    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    struct Handles {
        #[teardown]
        token: CancellationToken,
        #[teardown(beside = [gate, timers, inner, absent])]
        tracker: Option<TaskTracker>,
        #[teardown]
        gate: Gate,
        #[teardown]
        reaper: Reaper,
        #[teardown]
        timers: TimerService,
        #[teardown(beside = [gate, timers])]
        inner: Arc<State>,
        #[teardown(beside = [gate, timers])]
        absent: Option<Arc<State>>,
    }
    let log = Log::default();
    let handles = Arc::new(Handles {
        token: CancellationToken::new(),
        tracker: Some(TaskTracker::new()),
        gate: Gate::new(),
        reaper: Reaper::new(1),
        timers: TimerService::new(),
        inner: state(&log),
        absent: None,
    });
    let expected = [
        "token",
        "tracker",
        "gate",
        "reaper",
        "timers",
        "inner.db",
        "inner.cache",
    ];
    assert_eq!(paths(&clean_report(Arc::clone(&handles))), expected);
    assert!(handles.token.is_cancelled());
    assert!(handles.tracker.as_ref().unwrap().is_closed());
    assert!(handles.gate.try_enter().is_err());
    assert!(handles.reaper.try_acquire().is_err());
    assert!(handles.timers.is_terminated());
    assert_eq!(log.events(), STEPS);
}

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
struct Locked {
    #[teardown]
    mutex: Mutex<Option<Owned>>,
    #[teardown]
    rw_lock: RwLock<Option<Owned>>,
    #[teardown]
    tokio_mutex: tokio::sync::Mutex<Option<Owned>>,
    #[teardown]
    tokio_rw_lock: Option<tokio::sync::RwLock<Option<Owned>>>,
    #[teardown]
    empty: Mutex<Option<Owned>>,
}

fn locked(log: &Log) -> Arc<Locked> {
    let owned = |name| Some(Owned(log.client(name)));
    Arc::new(Locked {
        mutex: owned("a").into(),
        rw_lock: owned("b").into(),
        tokio_mutex: owned("c").into(),
        tokio_rw_lock: Some(owned("d").into()),
        empty: None.into(),
    })
}

#[test]
fn the_content_of_a_lock_is_taken_and_torn_down_even_if_it_is_poisoned() {
    let log = Log::default();
    let locked = locked(&log);
    let poison = || {
        let _guards = (locked.mutex.lock(), locked.rw_lock.write());
        panic!("poison");
    };
    thread::scope(|threads| threads.spawn(poison).join().unwrap_err());

    let expected =
        ["mutex", "rw_lock", "tokio_mutex", "tokio_rw_lock"].map(|f| format!("{f}.client"));
    assert_eq!(paths(&clean_report(Arc::clone(&locked))), expected);
    for name in ["a", "b", "c", "d"] {
        log.assert_order(&format!("{name}.close"), &format!("{name}.drop"));
    }
    assert!(locked.tokio_mutex.try_lock().unwrap().is_none());
}

#[test]
fn a_lock_that_a_stuck_handler_holds_costs_only_its_own_field() {
    let log = Log::default();
    let locked = locked(&log);
    let guards = (locked.mutex.lock(), locked.tokio_mutex.try_lock());
    let hurried = Options::new().timeout(Duration::from_secs(2));
    let report = Arc::clone(&locked).start_teardown_with(hurried).close();
    let status = |path| {
        report
            .entry(path)
            .unwrap_or_else(|| panic!("{report}"))
            .status()
    };
    assert_eq!(["mutex", "tokio_mutex"].map(status), [Status::Abandoned; 2]);
    assert_eq!(
        ["rw_lock.client", "tokio_rw_lock.client"].map(status),
        [Status::Completed; 2]
    );

    drop(guards);
    log.wait_for("a.close");
    log.wait_for("c.close");
}

#[test]
fn the_other_keys_work_and_the_run_takes_the_documented_order() {
    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    struct Everything<T> {
        #[teardown(last, handle = logs.clone(), release = handle.push("logs.release"))]
        logs: Log,
        #[teardown(each = peer in peers.lock().unwrap().split_off(0), shutdown = peer.close())]
        peers: Mutex<Vec<Client>>,
        #[teardown(before = peers, via = db.lock().unwrap().take().map(Owned))]
        db: Mutex<Option<Client>>,
        #[teardown(after = peers, delay = "1ms")]
        generic: T,
    }
    assert_runs_as_documented(|log| {
        Arc::new(Everything {
            logs: log.clone(),
            peers: vec![log.client("peers"), log.client("peers")].into(),
            db: Some(log.client("db")).into(),
            generic: Mutex::new(Some(Owned(log.client("generic.client")))),
        })
    });
}

#[test]
fn settings_read_self_and_the_type_may_implement_drop() {
    #[derive(BoundedTeardown)]
    #[teardown(in_arc, name = self.label, timeout = self.budget)]
    struct Tenant {
        #[teardown(timeout = self.budget / 2, shutdown = log.push("close"))]
        log: Log,
        label: String,
        budget: Duration,
    }
    impl Drop for Tenant {
        fn drop(&mut self) {
            self.log.push("drop");
        }
    }
    let (log, budget) = (Log::default(), Duration::from_secs(40));
    let label = "acme".to_owned();
    let report = clean_report(Arc::new(Tenant {
        log: log.clone(),
        label,
        budget,
    }));
    assert_eq!((report.name(), report.timeout()), ("acme", budget));
    assert_eq!(log.events(), ["close", "drop"]);
}

#[test]
fn an_enum_may_be_in_an_arc() {
    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    enum Backend {
        Shared(#[teardown] Arc<State>),
        Direct {
            #[teardown(shutdown = db.close())]
            db: Client,
        },
        Off,
    }
    let log = Log::default();
    for (backend, expected) in [
        (Backend::Shared(state(&log)), &["db", "cache"][..]),
        (
            Backend::Direct {
                db: log.client("direct"),
            },
            &["db"],
        ),
        (Backend::Off, &[]),
    ] {
        assert_eq!(paths(&clean_report(Arc::new(backend))), expected);
    }
    log.assert_order("cache.close", "direct.close");
}

#[test]
fn the_order_says_that_unannotated_fields_go_with_the_last_clone() {
    let expected = "\
State (in_arc)
  stage 1: cache
    shutdown = async { cache.close() }.await
  stage 2: db, after cache
    with = config
    shutdown = db.note(config.name)
    release = db.close()
  last: config, dropped with the last clone";
    assert_eq!(Arc::<State>::teardown_order().to_string(), expected);
}

#[test]
fn a_generic_type_may_hold_more_of_itself() {
    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    struct Node<T: AsRef<str>> {
        #[teardown(with = name, shutdown = log.push(name.as_ref()))]
        log: Log,
        #[teardown(after = log)]
        parent: Option<Arc<Node<T>>>,
        name: T,
    }
    let log = Log::default();
    let node = |name, parent| {
        Arc::new(Node {
            log: log.clone(),
            parent,
            name,
        })
    };
    let root = node("root", None);
    let leaves = [
        node("leaf", Some(Arc::clone(&root))),
        node("leaf", Some(root)),
    ];
    assert_eq!(
        paths(&clean_report(leaves)),
        ["[0].log", "[0].parent.log", "[1].log"]
    );
    assert_eq!(log.sorted(), ["leaf", "leaf", "root"]);
}

#[test]
fn an_async_step_may_hold_a_tokio_lock_of_the_state() {
    use tokio::io::{AsyncWriteExt, BufWriter};

    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    struct Buffered {
        #[teardown(shutdown = journal.lock().await.flush().await)]
        journal: tokio::sync::Mutex<BufWriter<Vec<u8>>>,
    }
    let mut journal = BufWriter::new(Vec::new());
    futures_lite::future::block_on(journal.write_all(b"record")).unwrap();
    let state = Arc::new(Buffered {
        journal: journal.into(),
    });
    close_cleanly(Arc::clone(&state));
    assert_eq!(state.journal.blocking_lock().get_ref(), b"record");
}
