//! HTTP handlers share an `Arc<AppState>`, and one of them is stuck for ever with its clone. The
//! journal inside the state is flushed whole all the same.
//!
//! The journal goes to the path given as an argument, or else to a temporary file.

use std::error::Error;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::{env, fs, process};

use teardown_core::BoundedTeardown;
use teardown_core::worker::{StopToken, Task};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Mutex, Notify};
use tokio_util::task::TaskTracker;

#[derive(BoundedTeardown)]
#[teardown(timeout = "3s")]
struct Service {
    #[teardown]
    http: Task,
    #[teardown(after = http, timeout = "500ms")]
    handlers: TaskTracker,
    #[teardown(after = handlers)]
    state: Arc<AppState>,
}

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
struct AppState {
    #[teardown(shutdown = flush(&mut *journal.lock().await))]
    journal: Mutex<BufWriter<File>>,
    export_began: Notify,
}

fn flush(journal: &mut BufWriter<File>) -> io::Result<()> {
    journal.flush()?;
    journal.get_ref().sync_all()
}

const ORDERS: usize = 100;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let kept = env::args_os().nth(1).map(PathBuf::from);
    let temporary = env::temp_dir().join(format!("app-state-{}", process::id()));
    let path = kept.as_ref().unwrap_or(&temporary);
    let state = Arc::new(AppState {
        journal: Mutex::new(BufWriter::new(File::create(path)?)),
        export_began: Notify::new(),
    });

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let (address, handlers) = (listener.local_addr()?, TaskTracker::new());
    let http = Task::spawn("http", |stop| {
        serve(listener, Arc::clone(&state), handlers.clone(), stop)
    });

    for number in 1..=ORDERS {
        let mut response = String::new();
        let mut customer = send(address, &format!("POST /orders/{number}")).await?;
        customer.read_to_string(&mut response).await?;
        if !response.starts_with("HTTP/1.1 204") {
            return Err(format!("order {number} was refused: {response}").into());
        }
    }
    let _waiting = send(address, "GET /export").await?;
    state.export_began.notified().await;

    let on_disk = || fs::read_to_string(path).map(|records| records.lines().count());
    println!("before: {} of {ORDERS} orders on disk\n", on_disk()?);
    let watched = Arc::downgrade(&state);
    let service = Service {
        http,
        handlers,
        state,
    };
    println!("{}\n", service.start_teardown().await);
    println!("after: {} of {ORDERS} orders on disk", on_disk()?);
    println!("clones of the state still held: {}", watched.strong_count());

    if kept.is_none() {
        fs::remove_file(temporary)?;
    }
    Ok(())
}

async fn serve(
    listener: TcpListener,
    state: Arc<AppState>,
    handlers: TaskTracker,
    stop: StopToken,
) -> io::Result<()> {
    loop {
        let (stream, _) = tokio::select! {
            () = stop.stopped() => return Ok(()),
            accepted = listener.accept() => accepted?,
        };
        handlers.spawn(handle(stream, Arc::clone(&state)));
    }
}

async fn handle(mut stream: TcpStream, state: Arc<AppState>) -> io::Result<()> {
    let mut lines = BufReader::new(&mut stream).lines();
    let request = lines.next_line().await?.unwrap_or_default();
    while (lines.next_line().await?).is_some_and(|header| !header.is_empty()) {}

    let path = request.split(' ').nth(1).unwrap_or_default();
    if path == "/export" {
        state.export_began.notify_one();
        // A backend that never answers.
        std::future::pending::<()>().await;
    }
    writeln!(state.journal.lock().await, "{path}")?;
    stream
        .write_all(b"HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n")
        .await
}

async fn send(address: SocketAddr, request: &str) -> io::Result<TcpStream> {
    let mut stream = TcpStream::connect(address).await?;
    let request = format!("{request} HTTP/1.1\r\nhost: localhost\r\n\r\n");
    stream.write_all(request.as_bytes()).await?;
    Ok(stream)
}
