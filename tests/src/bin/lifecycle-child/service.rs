use std::process::ExitCode;
use std::time::Duration;
use std::{future, io, thread};

use teardown_core::BoundedTeardown;
use teardown_core::lifecycle::{Ended, Lifecycle};
use teardown_core::signal::Signals;
use teardown_tests::latch::{OnDrop, hang};
use teardown_tests::refusal::refuse_threads;

use crate::clients::service;
use crate::others;
use crate::settings::{builder, runtime};
use crate::words::{has, millis, value};

thread_local! {
    /// glibc's `exit` runs the thread's destructors, as it does other exit handlers.
    static EXIT_HANDLER: OnDrop = OnDrop::new(hang);
    static TALKING_EXIT_HANDLER: OnDrop = OnDrop::new(|| println!("exit handler"));
}

#[derive(BoundedTeardown)]
#[teardown(timeout = "500ms")]
struct StuckInDropFirst(#[teardown(drop_first)] OnDrop);

pub fn main() -> io::Result<ExitCode> {
    if has("takes-terminal") {
        rustix::process::setsid()?;
        rustix::process::ioctl_tiocsctty(io::stderr())?;
    }
    let lifecycle = builder().install()?;
    others::start_blocking(&lifecycle)?;
    add_faults(&lifecycle)?;
    let _refusal = has("refuses-threads").then(refuse_threads);

    match value("start-up").as_deref() {
        Some("hangs") => {
            println!("ready");
            hang();
        }
        Some("rolls-back") => {
            let opened = service();
            println!("ready");
            while lifecycle.wait_timeout(Duration::from_millis(20)).is_none() {}
            assert!(lifecycle.is_requested());
            opened.start_teardown().close().into_result().unwrap();
            return Ok(ExitCode::SUCCESS);
        }
        Some(_) => {
            println!("ready");
            lifecycle.wait();
            thread::sleep(millis("start-up").unwrap());
        }
        None => {}
    }

    let Some(runtime) = runtime()? else {
        let service = service();
        println!("ready");
        if has("drop-first-hangs") {
            return Ok(end(lifecycle.run(StuckInDropFirst(OnDrop::new(hang)))));
        }
        return Ok(end(lifecycle.run(service)));
    };
    let code = runtime.block_on(async {
        let service = service();
        others::start_async(&lifecycle).await;
        spawn_tasks(&lifecycle);
        if has("loses-select") {
            tokio::select! {
                ended = lifecycle.run_async(service) => return end(ended),
                () = tokio::task::yield_now() => return ExitCode::SUCCESS,
            }
        }
        if has("runs-in-task") {
            return end(tokio::spawn(lifecycle.run_async(service)).await.unwrap());
        }
        end(lifecycle.run_async(service).await)
    });
    // As at the end of `#[tokio::main]`, the runtime goes after the locals.
    drop(lifecycle);
    drop(runtime);
    Ok(code)
}

fn add_faults(lifecycle: &Lifecycle) -> io::Result<()> {
    if has("stuck-exit-handler") {
        EXIT_HANDLER.with(|_| ());
    }
    if has("exit-handler") {
        TALKING_EXIT_HANDLER.with(|_| ());
    }
    if has("uses-all-descriptors") {
        use rustix::process::{Resource, getrlimit, setrlimit};
        let mut limit = getrlimit(Resource::Nofile);
        limit.current = Some(64);
        setrlimit(Resource::Nofile, limit)?;
        while std::fs::File::open("/dev/null")
            .map(std::mem::forget)
            .is_ok()
        {}
    }
    if has("stuck-subscriber") {
        let writer = || {
            hang();
            io::sink()
        };
        let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
        subscriber.with_writer(writer).init();
    }
    if has("holds-stderr") {
        let (locked, is_locked) = std::sync::mpsc::channel();
        thread::spawn(move || {
            let _lock = io::stderr().lock();
            locked.send(()).unwrap();
            hang();
        });
        is_locked.recv().unwrap();
    }
    if has("installs-twice") {
        println!("{}", builder().install().unwrap_err());
    }
    if has("also-signals") {
        let signals = Signals::install()?;
        thread::spawn(move || println!("heard {}", signals.wait()));
    }
    if has("requests") {
        lifecycle.request("the job is done");
    }
    Ok(())
}

fn spawn_tasks(lifecycle: &Lifecycle) {
    tokio::spawn(async {
        println!("ready");
        if has("blocked-task") {
            hang();
        }
    });
    let Some(end) = value("critical") else {
        return;
    };
    let (critical, is_aborted) = (lifecycle.critical("consumer"), end == "is-aborted");
    let task = tokio::spawn(async move {
        let _critical = critical;
        match end.as_str() {
            "returns" => Ok(()),
            "fails" => Err(io::Error::other("the broker went away")),
            "panics" => panic!("on purpose"),
            _ => future::pending().await,
        }
    });
    if is_aborted {
        task.abort();
    }
}

fn end(ended: Ended) -> ExitCode {
    if has("returns") {
        println!("returning {}", ended.exit_code());
        return ended.exit_code().into();
    }
    ended.exit()
}
