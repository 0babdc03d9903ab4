//! A whole process, with a `main` of one line. Stop it with Ctrl-C or SIGTERM: it answers the
//! requests in flight, flushes its journal, prints the report and exits. The journal is flushed too
//! if start-up fails, panics or is stopped.
//!
//! Usage: `lifecycle [JOURNAL [BROKER]]`. The defaults are a temporary file, and a stand-in for the
//! broker's address.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::time::Duration;
use std::{env, io, process, thread};

use anyhow::Context;
use teardown_core::lifecycle::Lifecycle;
use teardown_core::worker::Worker;
use teardown_core::{BoundedTeardown, Guard};
use teardown_examples::{Journal, Publisher, Server};

#[derive(BoundedTeardown)]
#[teardown(timeout = "2s", partial = Parts)]
struct Service {
    #[teardown(shutdown = http.stop(), await_termination = http.drained().await)]
    http: Server,
    #[teardown]
    heartbeat: Worker,
    #[teardown(after = [http, heartbeat], shutdown = journal.flush())]
    journal: Journal,
    #[teardown(after = http, shutdown = events.flush(), release = events.close_socket())]
    events: Publisher,
}

fn main() {
    Lifecycle::main(Service::start)
}

impl Service {
    async fn start(lifecycle: Lifecycle) -> anyhow::Result<Self> {
        // Whatever is in here is closed in order, should this function not reach its end.
        let mut parts = Guard::new(Parts::default());

        let temporary = || env::temp_dir().join(format!("journal-{}", process::id()));
        let path = env::args_os().nth(1).map_or_else(temporary, PathBuf::from);
        let journal = Journal::create(&path).context("cannot create the journal")?;
        journal.append("starting")?;
        println!("journal at {}", path.display());
        parts.journal = Some(journal.clone());
        parts.heartbeat = Some(start_heartbeat(&lifecycle, journal.clone())?);

        let broker = match env::args().nth(2) {
            Some(address) => address.parse().context("the broker has no valid address")?,
            None => start_broker()?,
        };
        parts.events = Some(connect(broker).await.context("cannot reach the broker")?);

        let http = parts.http.insert(serve_orders(journal).await?);
        println!("listening on {} for 30 s, or until Ctrl-C", http.address());
        thread::spawn(move || {
            thread::sleep(Duration::from_secs(30));
            lifecycle.request("nobody stopped the example");
        });
        Ok(Parts::finish(parts)?)
    }
}

/// Should the journal's disk fill up, the heartbeat fails, and the service stops with it.
fn start_heartbeat(lifecycle: &Lifecycle, journal: Journal) -> io::Result<Worker> {
    let critical = lifecycle.critical("heartbeat");
    Worker::spawn("heartbeat", move |stop| {
        let _critical = critical;
        while stop.sleep(Duration::from_secs(1)).is_ok() {
            journal.append("alive")?;
        }
        journal.append("stopped")
    })
}

/// Tries again for as long as the broker refuses, since it may be starting too.
async fn connect(broker: SocketAddr) -> io::Result<Publisher> {
    assert_ne!(broker.port(), 0, "the broker's port was never filled in");
    println!("connecting to {broker}");
    loop {
        match Publisher::connect(broker) {
            Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => {
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
            result => return result,
        }
    }
}

async fn serve_orders(journal: Journal) -> io::Result<Server> {
    Server::start(move |request| {
        let journal = journal.clone();
        async move {
            println!("working on {}", request.escape_debug());
            tokio::time::sleep(Duration::from_millis(300)).await;
            journal.append(&request)?;
            Ok("accepted".to_owned())
        }
    })
    .await
}

/// Stands in for a healthy broker.
fn start_broker() -> io::Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    thread::spawn(move || io::copy(&mut listener.accept()?.0, &mut io::sink()));
    Ok(address)
}
