//! The same service under `Lifecycle::main`, with a `start` that ends as `then=` says.

use std::rc::Rc;
use std::time::Duration;
use std::{future, io};

use anyhow::Context;
use teardown_core::lifecycle::Lifecycle;
use teardown_core::worker::Task;
use teardown_core::{BoundedShutdown, Group, Guard};
use teardown_tests::latch::hang;

use crate::clients::service;
use crate::others;
use crate::settings::{builder, runtime};
use crate::words::{has, value};

pub fn main() -> ! {
    match runtime().unwrap() {
        Some(runtime) if has("inside-runtime") => runtime.block_on(async { builder().main(start) }),
        Some(runtime) => builder().main_on(runtime, start),
        None => builder().main(start),
    }
}

/// Its step needs the runtime's timers.
fn open(name: &'static str) -> Guard<BoundedShutdown> {
    Guard::new(BoundedShutdown::new(name).shutdown_async(async move {
        if value("never-closes").as_deref() == Some(name) {
            future::pending::<()>().await;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
        println!("closed {name}");
        eprintln!("closed {name}");
    }))
}

async fn start(lifecycle: Lifecycle) -> anyhow::Result<Group> {
    let _not_send = Rc::new(());
    // A `Vec` drops the oldest first.
    let opened = vec![open("first"), open("second")];
    let third = open("third");
    if has("drops-a-guard") {
        drop(open("trial"));
        tokio::task::yield_now().await;
        println!("went on");
    }
    others::start_blocking(&lifecycle)?;
    others::start_async(&lifecycle).await;
    if has("requests") {
        lifecycle.request("the job is done");
    }
    println!("ready");

    match value("then").as_deref() {
        Some("fails") => Err(io::Error::other("refused\x1b[31m")).context("cannot connect")?,
        Some("fails-after-request") => anyhow::bail!("stopped by {}", lifecycle.wait_async().await),
        Some("panics") => panic!("on purpose"),
        Some("waits") => future::pending().await,
        Some("blocks") => hang(),
        Some("is-slow") => {
            lifecycle.wait_async().await;
            tokio::time::sleep(Duration::from_millis(300)).await;
        }
        _ => {}
    }
    let mut service = service();
    if has("has-task") {
        let task = Task::spawn("task", |stop| async move { stop.stopped().await });
        service.add("task", task);
    }
    // The two healthy clients of `service` are the only entries, as without `main`.
    opened
        .into_iter()
        .chain([third])
        .for_each(|it| drop(Guard::into_inner(it)));
    Ok(service)
}
