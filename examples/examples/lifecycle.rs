//! A whole process, with a `main` of three lines. Stop it with Ctrl-C or SIGTERM: it answers the
//! requests in flight, flushes its journal, prints the report and exits.
//!
//! The journal goes to the path given as an argument, or else to a temporary file.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::time::Duration;
use std::{env, io, process, thread};

use teardown_core::BoundedTeardown;
use teardown_core::lifecycle::Lifecycle;
use teardown_core::worker::Worker;
use teardown_examples::{Journal, Publisher, Server};

#[derive(BoundedTeardown)]
#[teardown(timeout = "2s")]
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

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let lifecycle = Lifecycle::install()?;
    let service = Service::start(&lifecycle).await?;
    lifecycle.run_async(service).await.exit()
}

impl Service {
    async fn start(lifecycle: &Lifecycle) -> io::Result<Self> {
        let temporary = || env::temp_dir().join(format!("journal-{}", process::id()));
        let path = env::args_os().nth(1).map_or_else(temporary, PathBuf::from);
        let journal = Journal::create(&path)?;

        // Should the journal's disk fill up, the heartbeat fails, and the service stops with it.
        let (critical, beats) = (lifecycle.critical("heartbeat"), journal.clone());
        let heartbeat = Worker::spawn("heartbeat", move |stop| {
            let _critical = critical;
            while stop.sleep(Duration::from_secs(1)).is_ok() {
                beats.append("alive")?;
            }
            beats.append("stopped")
        })?;
        let http = serve_orders(journal.clone()).await?;
        let events = Publisher::connect(start_broker()?)?;

        let lifecycle = lifecycle.clone();
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_secs(30)).await;
            lifecycle.request("nobody stopped the example");
        });
        println!("journal at {}", path.display());
        println!("listening on {} for 30 s, or until Ctrl-C", http.address());
        Ok(Self {
            http,
            heartbeat,
            journal,
            events,
        })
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
