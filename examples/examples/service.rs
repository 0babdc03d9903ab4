//! A small service shuts down with a request in flight and a broker that has stopped reading. The
//! publisher is given up, the report says where it was stuck, and nothing else is lost.
//!
//! The journal goes to the path given as an argument, or else to a temporary file.

use std::error::Error;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs, process};

use teardown_core::BoundedTeardown;
use teardown_core::lifecycle::Lifecycle;
use teardown_core::worker::Worker;
use teardown_examples::{Journal, Publisher, Server};
use tokio::sync::mpsc;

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

/// More than the kernel buffers for one connection.
const BACKLOG: usize = 64 << 20;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let kept = env::args_os().nth(1).map(PathBuf::from);
    let temporary = env::temp_dir().join(format!("journal-{}", process::id()));
    let path = kept.as_ref().unwrap_or(&temporary);
    // The failure is staged, so it stays out of a container's real termination log.
    let log = path.with_extension("termination-log");
    let lifecycle = Lifecycle::builder().termination_log(log).install()?;
    let journal = Journal::create(path)?;

    let broker = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let mut events = Publisher::connect(broker.local_addr()?)?;
    let (mut broker, _) = broker.accept()?;
    events.publish(&vec![b'e'; BACKLOG]);

    let (began, mut request_began) = mpsc::unbounded_channel();
    let service = Service {
        http: serve_orders(journal.clone(), began).await?,
        heartbeat: beat(journal.clone())?,
        journal: journal.clone(),
        events,
    };
    let mut customer = TcpStream::connect(service.http.address())?;
    customer.write_all(b"POST /orders HTTP/1.1\r\nhost: localhost\r\n\r\n")?;
    request_began.recv().await;

    println!("shutting down with a request in flight\n");
    lifecycle.request("the example has a request in flight");
    let ended = lifecycle.run_async(service).await;
    println!("{}\n", ended.report());

    let mut response = String::new();
    customer.read_to_string(&mut response)?;
    println!(
        "request: {}",
        response.lines().next().unwrap_or("no answer")
    );
    let on_disk = fs::read_to_string(path)?.lines().count();
    println!(
        "journal: {on_disk} of {} records on disk",
        journal.appended()
    );
    let (address, received) = (
        broker.local_addr()?,
        io::copy(&mut broker, &mut io::sink())?,
    );
    println!("broker: connection closed after {received} of {BACKLOG} bytes, at {address}");

    if kept.is_none() {
        fs::remove_file(temporary)?;
    }
    // A real service would end with `ended.exit()`, and so with code 1.
    Ok(())
}

async fn serve_orders(journal: Journal, began: mpsc::UnboundedSender<()>) -> io::Result<Server> {
    Server::start(move |request| {
        let (journal, began) = (journal.clone(), began.clone());
        async move {
            _ = began.send(());
            tokio::time::sleep(Duration::from_millis(300)).await;
            journal.append(&request)?;
            Ok("accepted".to_owned())
        }
    })
    .await
}

fn beat(journal: Journal) -> io::Result<Worker> {
    Worker::spawn("heartbeat", move |stop| -> io::Result<()> {
        loop {
            journal.append("alive")?;
            if stop.sleep(Duration::from_millis(10)).is_err() {
                return journal.append("stopped");
            }
        }
    })
}
