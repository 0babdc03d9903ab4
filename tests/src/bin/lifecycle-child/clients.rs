//! Two healthy clients, and those that the command line asks for. Each says on stdout what it did.

use std::process::Command;
use std::time::Duration;
use std::{io, thread};

use teardown_core::{BoundedShutdown, BoundedTeardown, Group, SharedTeardown};
use teardown_tests::latch::hang;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::words::{has, millis, value};

#[derive(BoundedTeardown)]
struct Delayed {
    #[teardown(delay = self.delay)]
    http: BoundedShutdown,
    delay: Duration,
}

#[derive(BoundedTeardown)]
struct Telemetry {
    #[teardown(best_effort)]
    exporter: BoundedShutdown,
}

pub fn service() -> Group {
    let client = || BoundedShutdown::new("client");
    let mut group = Group::new().name("Service");
    let db = client().shutdown(|| println!("closed db"));
    // A limit of its own, which a slow start-up must not use up.
    group.add("db", db.timeout(Duration::from_secs(1)));
    group.add(
        "cache",
        client().shutdown_async(async { println!("closed cache") }),
    );

    if has("stuck") {
        let stuck = client().shutdown(|| {
            println!("began");
            hang();
        });
        let release = || {
            thread::sleep(millis("release-takes").unwrap_or_default());
            println!("released");
        };
        group.add(
            value("name").unwrap_or("queue".into()),
            stuck.release(release),
        );
    }
    if has("flushes-after-stuck") {
        let stuck = client().shutdown(|| {
            println!("began");
            hang();
        });
        let stuck = group.add("queue", stuck);
        let flush = || {
            thread::sleep(Duration::from_millis(10));
            eprintln!("flushed");
            // Only now, or it could run into the line of another client.
            print!("half a line");
        };
        group.add_after("journal", client().shutdown(flush), [stuck]);
    }
    if let Some(delay) = millis("delay") {
        let http = client().shutdown(|| println!("closed http"));
        group.add("front", Delayed { http, delay });
    }
    if let Some(path) = value("writes-last") {
        let write = async {
            let mut file = tokio::fs::File::create(path).await?;
            file.write_all(&vec![b'.'; 1 << 20]).await
        };
        group.add("journal", client().shutdown_async(write));
    }
    if has("shared-fails") {
        let fail = || Err::<(), _>("the disk is full");
        group.add("shared", SharedTeardown::new(client().shutdown(fail)));
    }
    if has("telemetry-fails") {
        let exporter = client().shutdown(|| Err::<(), _>("the collector is down"));
        group.add("telemetry", Telemetry { exporter });
    }
    if has("waits-for-a-line") {
        let wait = || {
            println!("began");
            io::stdin().read_line(&mut String::new()).map(drop)
        };
        group.add("queue", client().shutdown(wait));
    }
    if let Some(fifo) = value("reads-file") {
        let read = async { tokio::fs::read(fifo).await.map(drop) };
        group.add("queue", client().shutdown_async(read));
    }
    if has("reads-stdin") {
        let read = async { tokio::io::stdin().read_u8().await.map(drop) };
        group.add("queue", client().shutdown_async(read));
    }
    for index in 0..value("failing").map_or(0, |count| count.parse().unwrap()) {
        let fail = || Err::<(), _>("the broker said «no»\nREADY=1");
        group.add(format!("failing-{index}"), client().shutdown(fail));
    }
    if has("has-child") {
        let child = Command::new("sleep").arg("600").spawn().unwrap();
        let pid = rustix::process::Pid::from_child(&child);
        // The child's turn comes once the signal to the group has ended it.
        let ended = group.add("ended", client().shutdown(move || await_end(pid)));
        group.add_after("child", child, [ended]);
    }
    if has("no-timeout") {
        return group;
    }
    group.timeout(millis("timeout").unwrap_or(Duration::from_secs(600)))
}

fn await_end(pid: rustix::process::Pid) -> io::Result<()> {
    use rustix::process::{WaitId, WaitIdOptions, waitid};
    waitid(
        WaitId::Pid(pid),
        WaitIdOptions::EXITED | WaitIdOptions::NOWAIT,
    )?;
    Ok(())
}
