use std::process::ExitCode;
use std::time::Duration;
use std::{future, io, thread};

use teardown_core::lifecycle::{Ended, Lifecycle, Signal};
use teardown_core::signal::Signals;
use teardown_core::{BoundedTeardown, Options};
use teardown_tests::latch::{OnDrop, hang};
use teardown_tests::refusal::refuse_threads;
use tokio::runtime::Builder;

use crate::clients::service;
use crate::words::{has, millis, value};

thread_local! {
    /// glibc's `exit` runs the thread's destructors, as it does other exit handlers.
    static EXIT_HANDLER: OnDrop = OnDrop::new(hang);
}

pub fn main() -> io::Result<ExitCode> {
    let lifecycle = install()?;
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

    let mut builder = if has("tokio") {
        Builder::new_multi_thread()
    } else if has("current-thread") {
        Builder::new_current_thread()
    } else {
        let service = service();
        println!("ready");
        return Ok(end(lifecycle.run(service)));
    };
    // The runtime is dropped at the end of this statement, as it is by `#[tokio::main]`.
    let code = builder.enable_all().build()?.block_on(async {
        let service = service();
        spawn_tasks(&lifecycle);
        end(lifecycle.run_async(service).await)
    });
    Ok(code)
}

fn install() -> io::Result<Lifecycle> {
    let mut options = Options::new();
    if let Some(timeout) = millis("options-timeout") {
        options = options.timeout(timeout);
    }
    if let Some(grace) = millis("grace") {
        options = options.release_grace(grace);
    }
    let mut builder = Lifecycle::builder().options(options);
    if has("hangup") {
        builder = builder.signal(Signal::Hangup);
    }
    builder
        .termination_log(value("log").expect("a log of the test's own"))
        .install()
}

fn add_faults(lifecycle: &Lifecycle) -> io::Result<()> {
    if has("stuck-exit-handler") {
        EXIT_HANDLER.with(|_| ());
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
        println!("{}", install().unwrap_err());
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
