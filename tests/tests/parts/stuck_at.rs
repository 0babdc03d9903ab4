//! What a report says of an entry that ran out of time.

use std::ffi::OsStr;
use std::fs::{File, OpenOptions};
use std::future::poll_fn;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::pin::Pin;
use std::process::{self, Command};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;
use std::{env, thread};

use teardown_core::gate::Gate;
use teardown_core::reaper::Reaper;
use teardown_core::timer::TimerService;
use teardown_core::worker::{Task, Worker};
use teardown_core::{BoundedShutdown, BoundedTeardown, Report, Status, StepValue};
use teardown_tests::child::in_child;
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio_util::task::TaskTracker;

use crate::child::shell;
use crate::rerun::{is_rerun, rerun, rerun_unshared};
use crate::waiting::{LONG, SHORT, close_within, hold, only_entry};

/// Long enough for a busy machine to take its look before the give-up.
const BUDGET: Duration = Duration::from_secs(3);

#[track_caller]
fn stuck_at_in(report: &Report) -> String {
    println!("{report}");
    let stuck_at = only_entry(report).stuck_at();
    stuck_at.unwrap_or_else(|| panic!("{report}")).to_string()
}

#[track_caller]
fn stuck_at(value: impl BoundedTeardown) -> String {
    stuck_at_in(&close_within(BUDGET, value))
}

/// A look is put off while symbols are loaded, so a test that wants a chain of awaits loads them
/// first. Otherwise a test beside it could do so just then.
fn load_symbols() {
    drop(backtrace::Backtrace::new());
}

fn step<V: StepValue>(step: impl FnOnce() -> V + Send + 'static) -> BoundedShutdown {
    BoundedShutdown::new("client").shutdown(step)
}

/// A connection, and its other end, which reads nothing.
fn connection() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    (client, listener.accept().unwrap().0)
}

/// A FIFO that a read blocks on, and a way to end that read.
fn fifo(path: &Path) -> (File, impl FnOnce() + use<>) {
    assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
    let writer = OpenOptions::new()
        .read(true)
        .write(true)
        .open(path)
        .unwrap();
    (File::open(path).unwrap(), move || drop(writer))
}

#[test]
fn a_full_socket_names_its_peer_and_the_unsent_bytes() {
    let (mut client, server) = connection();
    let said = stuck_at(step(move || -> std::io::Result<()> {
        loop {
            client.write_all(&[0; 1 << 16])?;
        }
    }));
    let peer = server.local_addr().unwrap();
    assert!(
        said.starts_with(&format!("blocked in sendto on TCP {peer} with ")),
        "{said}"
    );
    assert!(said.ends_with("B unsent"), "{said}");
}

#[test]
fn a_blocking_client_with_a_runtime_of_its_own_names_its_connection() {
    let (client, server) = connection();
    client.set_nonblocking(true).unwrap();
    let worker = Worker::spawn("db", |_| {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_io()
            .build()?;
        runtime.block_on(async { tokio::net::TcpStream::from_std(client)?.readable().await })
    });
    let (said, peer) = (stuck_at(worker.unwrap()), server.local_addr().unwrap());
    assert!(
        said.ends_with(&format!("which watches TCP {peer}")),
        "{said}"
    );
}

#[test]
fn a_fifo_is_named_by_its_path() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().canonicalize().unwrap().join("jobs");
    let (mut reader, _end) = fifo(&path);
    let said = stuck_at(step(move || reader.read(&mut [0]).map(drop)));
    assert_eq!(
        said,
        format!("blocked in read on the FIFO {}", path.display())
    );
}

#[test]
fn a_path_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    let name = OsStr::from_bytes(b"a\nforged \x1b[31m\xe2\x80\xae\xff\"");
    let (mut reader, _end) = fifo(&folder.path().join(name));
    let report = close_within(BUDGET, step(move || reader.read(&mut [0]).map(drop)));

    for text in [stuck_at_in(&report), report.to_string()] {
        assert!(text.contains(r"a\nforged \u{1b}[31m\u{202e}"), "{text}");
        assert!(!text.contains(['\x1b', '\u{202e}']), "{text}");
    }
    let json = serde_json::to_value(&report).unwrap();
    assert!(
        json["entries"][0]["stuck_at"]
            .to_string()
            .contains("forged"),
        "{json}"
    );
}

#[test]
fn a_held_mutex_is_a_lock() {
    let lock = Arc::new(Mutex::new(()));
    let (wanted, _held) = (Arc::clone(&lock), lock.lock().unwrap());
    assert_eq!(
        stuck_at(step(move || drop(wanted.lock()))),
        "waiting on a lock or condition"
    );
}

#[test]
fn a_loop_is_busy() {
    let done = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&done);
    let report = close_within(
        BUDGET,
        step(move || {
            while !flag.load(SeqCst) {
                std::hint::spin_loop();
            }
        }),
    );
    done.store(true, SeqCst);
    assert_eq!(stuck_at_in(&report), "busy on a CPU");
}

#[test]
fn a_drop_is_looked_at_too() {
    struct Sleeper;
    impl Drop for Sleeper {
        fn drop(&mut self) {
            thread::sleep(LONG);
        }
    }
    #[derive(BoundedTeardown)]
    struct Service {
        _sleeper: Sleeper,
    }
    assert_eq!(stuck_at(Service { _sleeper: Sleeper }), "sleeping");
}

fn sleeping_worker() -> Worker {
    Worker::spawn("indexer", |_| thread::sleep(LONG)).unwrap()
}

#[test]
fn a_worker_is_looked_at_in_place_of_the_thread_that_joins_it() {
    assert_eq!(stuck_at(sleeping_worker()), "sleeping");
}

#[test]
fn a_timer_service_says_what_its_callback_is_doing() {
    let (timers, (began, begun)) = (TimerService::new(), mpsc::channel());
    let callback = move |_| began.send(()).map(|()| thread::sleep(LONG));
    timers.register_timer(timers.now(), callback).unwrap();
    begun.recv_timeout(LONG).unwrap();
    assert_eq!(
        stuck_at(timers),
        "waiting for a callback, which is sleeping"
    );
}

#[test]
fn a_child_process_is_named_by_its_id() {
    let child = shell("trap '' TERM", "exec sleep 100");
    let expected = format!("waiting for process {} to exit after SIGTERM", child.id());
    assert_eq!(stuck_at(child), expected);
}

#[test]
fn sets_trackers_gates_and_reapers_count_what_is_left() {
    let runtime = Runtime::new().unwrap();
    let _entered = runtime.enter();
    let mut set: JoinSet<()> = (0..3).map(|_| std::future::pending()).collect();
    set.spawn(async {});
    let (tracker, gate, reaper) = (TaskTracker::new(), Gate::<()>::new(), Reaper::new(4));
    let _held = (tracker.token(), gate.try_enter(), gate.try_enter());
    let (_let_go, held) = hold();
    reaper
        .acquire()
        .unwrap()
        .close_eventually("tenant", step(held));

    let report = close_within(BUDGET, (set, tracker, gate, reaper));
    let said = report
        .entries()
        .map(|entry| entry.stuck_at().map(ToString::to_string));
    let expected = [
        "waiting for 3 tasks",
        "waiting for 1 task",
        "waiting for 2 passes",
        "waiting for 1 client to close",
    ];
    assert_eq!(said.flatten().collect::<Vec<_>>(), expected, "{report}");
}

const ACQUIRE_LINE: u32 = line!() + 2;
async fn acquire_for_ever() {
    drop(Semaphore::new(0).acquire().await);
}

const SLEEP_LINE: u32 = line!() + 2;
async fn sleep_for_ever() {
    tokio::time::sleep(LONG * 60).await;
}

/// Without debug info there are no lines, and the compiler may inline all but tokio's innermost call.
#[track_caller]
fn assert_awaits(said: &str, leaf: &str, line: u32) {
    assert!(
        said.contains("awaiting tokio::") && said.contains(leaf),
        "{said}"
    );
    if cfg!(debug_assertions) {
        assert!(said.contains(&format!("stuck_at.rs:{line}")), "{said}");
    }
    for hidden in [
        "teardown_core::",
        "teardown-core/src",
        "/library/",
        "scheduler",
        "cooked",
        "backtrace-",
        "backtrace::",
    ] {
        assert!(!said.contains(hidden), "{said}");
    }
}

#[tokio::test]
async fn an_async_step_shows_the_semaphore_that_it_awaits() {
    load_symbols();
    let client = BoundedShutdown::new("pool").shutdown_async(acquire_for_ever());
    let said = stuck_at_in(&client.timeout(BUDGET).start_teardown().await);
    assert_awaits(&said, "semaphore", ACQUIRE_LINE);
}

#[tokio::test]
async fn a_join_shows_both_of_its_calls() {
    #[derive(BoundedTeardown)]
    #[teardown(timeout = BUDGET)]
    struct Service {
        #[teardown(shutdown = _ = async { tokio::join!(acquire_for_ever(), sleep_for_ever()) }.await)]
        _client: (),
    }
    load_symbols();
    let said = stuck_at_in(&Service { _client: () }.start_teardown().await);
    assert_awaits(&said, "semaphore", ACQUIRE_LINE);
    assert_awaits(&said, "Sleep", SLEEP_LINE);
}

#[test]
fn a_task_shows_its_own_awaits() {
    load_symbols();
    let runtime = Runtime::new().unwrap();
    let _entered = runtime.enter();
    let said = stuck_at(Task::spawn("consumer", |_| acquire_for_ever()));
    assert_awaits(&said, "semaphore", ACQUIRE_LINE);
    assert!(!said.contains("JoinHandle"), "{said}");
}

#[test]
fn a_task_that_blocks_its_thread_says_on_what() {
    let runtime = Runtime::new().unwrap();
    let _entered = runtime.enter();
    let (_let_go, held) = hold();
    let said = stuck_at(Task::spawn("consumer", |_| async move { held() }));
    assert_eq!(
        said,
        "waiting on a lock or condition, without yielding to tokio"
    );
}

#[test]
fn a_step_that_was_looked_at_still_hears_its_wake() {
    load_symbols();
    let ((go, wait), (done, heard)) = (tokio::sync::oneshot::channel(), mpsc::channel());
    let client = BoundedShutdown::new("client")
        .shutdown_async(async move { wait.await.map(|()| done.send(()).unwrap()) })
        .on_give_up(teardown_core::OnGiveUp::Leave);
    assert!(stuck_at(client).contains("oneshot"));
    go.send(()).unwrap();
    heard.recv_timeout(LONG).unwrap();
}

type Work = Pin<Box<dyn Future<Output = ()> + Send>>;

fn as_step(work: Work) -> impl BoundedTeardown {
    BoundedShutdown::new("client").shutdown_async(work)
}

fn as_task(work: Work) -> impl BoundedTeardown {
    Task::spawn("consumer", |_| work)
}

/// Tears down work that ends as soon as it can after a look has polled it.
fn assert_survives_a_look<T: BoundedTeardown>(client: fn(Work) -> T) {
    let runtime = Runtime::new().unwrap();
    let _entered = runtime.enter();
    let (polled, polls) = mpsc::channel();
    let (go, mut wait) = tokio::sync::oneshot::channel();
    let work = poll_fn(move |cx| {
        _ = polled.send(());
        Pin::new(&mut wait).poll(cx).map(Result::unwrap)
    });
    thread::spawn(move || {
        polls.iter().nth(1);
        // The look must find the work still pending.
        thread::sleep(Duration::from_millis(20));
        go.send(())
    });
    let report = close_within(BUDGET, client(Box::pin(work)));
    // A failed test cannot wait for a blocked task, nor print a backtrace.
    runtime.shutdown_background();
    if !report.is_clean() {
        println!("the work was held up: {:?}", only_entry(&report).status());
        process::exit(1);
    }
}

/// std's lock on backtraces is held while a panic is printed, so this blocks one on a full pipe
/// until the result is dropped.
fn hold_the_lock_of_std() -> impl Sized {
    let (mut reader, writer) = std::io::pipe().unwrap();
    rustix::stdio::dup2_stderr(writer).unwrap();
    thread::spawn(|| panic!("{}", "x".repeat(4 << 20)));
    reader.read_exact(&mut [0]).unwrap();
    reader
}

/// Holds the lock of the `backtrace` crate until the result is dropped.
fn hold_the_lock_of_the_backtrace_crate() -> mpsc::Sender<()> {
    let ((held, is_held), (let_go, wait)) = (mpsc::channel(), mpsc::channel());
    thread::spawn(move || backtrace::trace(|_| held.send(()).is_ok() && wait.recv().is_ok()));
    is_held.recv_timeout(LONG).unwrap();
    let_go
}

#[test]
fn a_look_holds_up_no_step_while_std_prints_a_backtrace() {
    in_child(|| {
        let _held = hold_the_lock_of_std();
        assert_survives_a_look(as_step);
    });
}

#[test]
fn a_look_holds_up_no_task_while_std_prints_a_backtrace() {
    in_child(|| {
        let _held = hold_the_lock_of_std();
        assert_survives_a_look(as_task);
    });
}

#[test]
fn a_look_holds_up_no_step_while_the_backtrace_crate_is_busy() {
    in_child(|| {
        let _held = hold_the_lock_of_the_backtrace_crate();
        assert_survives_a_look(as_step);
    });
}

#[test]
fn a_look_holds_up_no_task_while_the_backtrace_crate_is_busy() {
    in_child(|| {
        let _held = hold_the_lock_of_the_backtrace_crate();
        assert_survives_a_look(as_task);
    });
}

#[test]
fn a_look_that_was_put_off_is_taken_when_the_backtrace_crate_is_free() {
    in_child(|| {
        let runtime = Runtime::new().unwrap();
        let _entered = runtime.enter();
        let mut held = Some(hold_the_lock_of_the_backtrace_crate());
        let (mut polls, mut acquire) = (0, Box::pin(acquire_for_ever()));
        let work = poll_fn(move |cx| {
            let polled = acquire.as_mut().poll(cx);
            polls += 1;
            if let Some(held) = held.take_if(|_| polls == 2) {
                thread::spawn(move || {
                    thread::sleep(Duration::from_millis(20));
                    drop(held);
                });
            }
            polled
        });
        assert_awaits(
            &stuck_at(as_task(Box::pin(work))),
            "semaphore",
            ACQUIRE_LINE,
        );
    });
}

#[test]
fn a_binary_without_debug_info_shows_no_frame_of_the_waker() {
    if !is_rerun() {
        let test = "stuck_at::a_binary_without_debug_info_shows_no_frame_of_the_waker";
        return rerun_stripped("--strip-debug", test);
    }
    let runtime = Runtime::new().unwrap();
    let _entered = runtime.enter();
    let (sender, _receiver) = tokio::sync::mpsc::channel(1);
    let said = stuck_at(Task::spawn("producer", |_| async move {
        while sender.send(()).await.is_ok() {}
    }));
    assert!(said.starts_with("awaiting tokio::sync::"), "{said}");
    for caller in said.split(", in ").skip(1) {
        assert!(caller.starts_with("parts::stuck_at::"), "{said}");
    }
}

#[test]
fn an_entry_that_ended_in_time_is_not_stuck() {
    let report = close_within(LONG, step(|| thread::sleep(SHORT * 2)));
    assert!(only_entry(&report).stuck_at().is_none(), "{report}");
}

#[test]
fn ten_thousand_stuck_entries_cost_only_the_detail() {
    #[derive(BoundedTeardown)]
    struct Service {
        #[teardown(each = _item, shutdown = acquire_for_ever().await)]
        stuck: Vec<u8>,
        #[teardown(after = stuck)]
        healthy: BoundedShutdown,
    }
    in_child(|| {
        let (stuck, healthy) = (vec![0; 10_000], step(|| ()));
        let report = close_within(BUDGET * 2, Service { stuck, healthy });
        let described = report.entries().filter(|entry| entry.stuck_at().is_some());
        assert!((1..=32).contains(&described.count()));
        assert_eq!(report.entry("healthy").unwrap().status(), Status::Completed);
        assert!(report.elapsed() < BUDGET * 2 + SHORT);
    });
}

#[test]
fn a_proc_that_is_missing_or_unreadable_costs_only_the_detail() {
    const TEST: &str = "stuck_at::a_proc_that_is_missing_or_unreadable_costs_only_the_detail";
    if !is_rerun() {
        // A file in place of the folder fails every read, even for root.
        for setup in ["true", "touch /proc/self /proc/thread-self"] {
            rerun_unshared(
                "--mount",
                &format!("mount -t tmpfs none /proc && {setup}"),
                TEST,
            );
        }
        return;
    }
    let (released, heard) = mpsc::channel();
    let client = step(|| thread::sleep(LONG)).release(move || released.send(()));
    let report = close_within(SHORT, (client, sleeping_worker()));
    for entry in report.entries() {
        assert!(
            entry.status() == Status::Abandoned && entry.stuck_at().is_none(),
            "{report}"
        );
    }
    heard.recv_timeout(LONG).unwrap();
}

#[test]
fn the_right_thread_is_described_under_the_proc_of_an_outer_pid_namespace() {
    if !is_rerun() {
        let test =
            "stuck_at::the_right_thread_is_described_under_the_proc_of_an_outer_pid_namespace";
        return rerun_unshared("-pf", "true", test);
    }
    assert_ne!(std::fs::read_link("/proc/self").unwrap(), Path::new("1"));
    assert_eq!(process::id(), 1);
    assert_eq!(stuck_at(sleeping_worker()), "sleeping");
}

fn rerun_stripped(option: &str, test: &str) {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let stripped = folder.path().join("stripped");
    let mut strip = Command::new("strip");
    strip
        .args([option, "-o"])
        .arg(&stripped)
        .arg(env::current_exe().unwrap());
    assert!(strip.status().unwrap().success());
    rerun(&["env"], &stripped, test);
}

#[test]
fn a_stripped_binary_loses_only_the_awaits() {
    if !is_rerun() {
        let test = "stuck_at::a_stripped_binary_loses_only_the_awaits";
        return rerun_stripped("--strip-all", test);
    }
    let pool = BoundedShutdown::new("pool").shutdown_async(acquire_for_ever());
    let report = close_within(BUDGET, (pool, sleeping_worker()));
    let text = report.to_string();
    assert!(
        report
            .entries()
            .all(|entry| entry.status() == Status::Abandoned),
        "{text}"
    );
    assert!(
        text.contains("sleeping") && !text.contains("unknown"),
        "{text}"
    );
    assert!(!text.contains("awaiting tokio"), "{text}");
}
