//! What goes on beside the value of the main `run`.

use std::process::{Command, Stdio};
use std::time::Duration;
use std::{future, io, thread};

use rustix::process::{Signal, getpid, kill_process};
use teardown_core::lifecycle::Lifecycle;
use teardown_core::reaper::Reaper;
use teardown_core::worker::{Queue, Task, Tasks, Worker};
use teardown_core::{BoundedShutdown, BoundedTeardown, Guard, SharedTeardown};
use teardown_tests::latch::{Latch, hang};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::words::{has, millis, value};

/// Slow enough that a process which does not wait for it is gone first.
fn flush() -> Result<(), &'static str> {
    thread::sleep(Duration::from_millis(200));
    match value("flush").as_deref() {
        Some("fails") => return Err("the disk is full"),
        Some("hangs") => hang(),
        _ => println!("flushed"),
    }
    Ok(())
}

fn sink() -> BoundedShutdown {
    let timeout = millis("other-timeout").unwrap_or(Duration::from_secs(600));
    let sink = BoundedShutdown::new("sink")
        .timeout(timeout)
        .shutdown(flush);
    sink.release(|| println!("released sink"))
}

/// Calls `act` on another thread at the request.
fn at_request(lifecycle: &Lifecycle, act: impl FnOnce() + Send + 'static) {
    let lifecycle = lifecycle.clone();
    let worker = Worker::spawn("starter", move |_| {
        lifecycle.wait();
        act();
    });
    // The last `run` waits for a dropped worker, so `act` is sure to have begun.
    drop(worker.unwrap());
}

pub fn start_blocking(lifecycle: &Lifecycle) -> io::Result<()> {
    match value("other").as_deref() {
        Some("detached") => at_request(lifecycle, || sink().start_teardown().detach()),
        Some("shared") => at_request(lifecycle, || drop(SharedTeardown::new(sink()))),
        Some("reaper") => {
            let slot = Reaper::new(1).try_acquire().unwrap();
            at_request(lifecycle, || slot.close_eventually("old", sink()));
        }
        Some("from-before") => sink().start_teardown().detach(),
        Some("failed-before") => drop(sink().start_teardown().close()),
        Some("run") => {
            let (lifecycle, entered) = (lifecycle.clone(), Latch::new());
            let enter = entered.raiser();
            thread::spawn(move || {
                futures_lite::future::block_on(async {
                    let mut run = Box::pin(lifecycle.run_async(sink()));
                    let ended = futures_lite::future::poll_once(&mut run).await;
                    enter();
                    if ended.is_none() {
                        _ = run.await;
                    }
                });
            });
            entered.wait();
        }
        Some("worker") => drop(Worker::spawn("sink", |stop| {
            while stop.sleep(Duration::from_secs(600)).is_ok() {}
            flush()
        })?),
        _ => {}
    }
    if has("critical-ends-before-signal") {
        let critical = lifecycle.critical("reader");
        thread::spawn(move || {
            thread::spawn(|| {
                thread::sleep(Duration::from_millis(20));
                kill_process(getpid(), Signal::TERM)
            });
            drop(critical);
        });
    }
    if has("critical-reads-child") {
        let critical = lifecycle.critical("reader");
        let mut sleep = Command::new("sleep");
        let mut child = sleep.arg("600").stdout(Stdio::piped()).spawn()?;
        thread::spawn(move || {
            _ = io::copy(&mut child.stdout.take().unwrap(), &mut io::sink());
            drop(critical);
            child.wait()
        });
    }
    Ok(())
}

pub async fn start_async(lifecycle: &Lifecycle) {
    match value("other").as_deref() {
        Some("guard-in-task") => {
            let sink = Guard::new(sink());
            drop(Task::spawn("consumer", |stop| async move {
                let _sink = sink;
                stop.stopped().await;
            }));
        }
        Some("guard-in-tokio-task") => {
            let sink = Guard::new(sink());
            tokio::spawn(async move {
                let _sink = sink;
                future::pending::<()>().await;
            });
        }
        Some("task") => drop(Task::spawn("sink", |stop| async move {
            stop.stopped().await;
            tokio::task::spawn_blocking(flush).await.unwrap()
        })),
        Some("queue") => {
            let lifecycle = lifecycle.clone();
            let queue = Queue::builder("sink").spawn(async move |()| {
                lifecycle.wait_async().await;
                tokio::task::spawn_blocking(flush).await.unwrap()
            });
            queue.try_send(()).unwrap();
            // As a handler's clone would, this keeps it open.
            std::mem::forget(queue);
        }
        Some("tasks") => {
            let spawned = Tasks::new().spawn("sink", |stop| async move {
                stop.stopped().await;
                tokio::task::spawn_blocking(flush).await.unwrap()
            });
            spawned.unwrap();
        }
        Some(kind @ ("blocking-task" | "task-that-blocks")) => {
            let (lifecycle, begun) = (lifecycle.clone(), Latch::new());
            let begin = begun.raiser();
            let work = move || {
                begin();
                lifecycle.wait();
                // Longer than a thread gets that may only be reading.
                thread::sleep(millis("works").unwrap_or_default());
                flush()
            };
            match kind {
                "blocking-task" => tokio::task::spawn_blocking(work),
                _ => tokio::spawn(async move { work() }),
            };
            begun.wait();
        }
        Some("failed-jobs") => {
            let done = Latch::new();
            let last = done.clone();
            let queue = Queue::builder("sink").spawn(async move |job| match job {
                "last" => {
                    last.raise();
                    Ok(())
                }
                error => Err(error),
            });
            for job in ["first", "the disk\x1b is full", "last"] {
                queue.try_send(job).unwrap();
            }
            tokio::task::spawn_blocking(move || done.wait())
                .await
                .unwrap();
        }
        Some("run-in-dropped-task") => {
            let run = lifecycle.run_async(sink());
            drop(Task::spawn("part", |_| async { drop(run.await) }));
            tokio::task::yield_now().await;
        }
        _ => {}
    }
    if let Some(path) = value("writes") {
        let mut file = tokio::fs::File::create(path).await.unwrap();
        if let Some(busy) = millis("pool-is-busy") {
            let lifecycle = lifecycle.clone();
            tokio::task::spawn_blocking(move || {
                lifecycle.wait();
                thread::sleep(busy);
            });
        }
        // It is acknowledged at once, and more than a pipe holds.
        file.write_all(&vec![b'.'; 1 << 20]).await.unwrap();
    }
    if has("task-reads-stdin") {
        let mut read = Box::pin(async { tokio::io::stdin().read_u8().await });
        futures_lite::future::poll_once(&mut read).await;
        tokio::spawn(read);
    }
}
