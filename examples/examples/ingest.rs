//! Takes records over TCP, one a line, and acknowledges each before it is on disk. Stop it when you
//! like, with Ctrl-C or SIGTERM: every acknowledged record is in all three files.
//!
//! ```sh
//! cargo run --example ingest -- records
//! seq 100000 | nc 127.0.0.1 PORT
//! ```

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, mem};

use anyhow::Context;
use teardown_core::BoundedTeardown;
use teardown_core::lifecycle::Lifecycle;
use teardown_core::process::Subprocess;
use teardown_core::worker::{Queue, StopToken, Task, Tasks};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

#[derive(BoundedTeardown)]
#[teardown(timeout = "20s")]
struct Service {
    #[teardown]
    listener: Task,
    /// The connections, and the writes to `audit.log` that they spawn.
    #[teardown(after = listener)]
    tasks: Tasks,
    /// Writes the buffer to `buffered.log`, and once more when no connection is left.
    #[teardown(after = tasks, beside = archive)]
    flush: Task,
    /// Feeds `gzip`, whose stdin closes when its worker ends.
    #[teardown(after = tasks)]
    archive: Queue<String>,
    /// Writes `archive.gz`. Ctrl-C does not reach it.
    #[teardown(after = archive)]
    gzip: Subprocess,
}

/// What a connection hands its records to.
#[derive(Clone)]
struct Sinks {
    tasks: Tasks,
    audit: Arc<File>,
    buffer: Arc<Mutex<String>>,
    archive: Queue<String>,
}

fn main() {
    Lifecycle::main(Service::start)
}

impl Service {
    async fn start(_: Lifecycle) -> anyhow::Result<Self> {
        let folder = PathBuf::from(env::args_os().nth(1).context("usage: ingest FOLDER")?);
        fs::create_dir_all(&folder)?;
        let open = |name| (File::options().create(true).append(true)).open(folder.join(name));
        let socket = TcpListener::bind("127.0.0.1:0").await?;

        let mut command = Command::new("gzip");
        command.stdin(Stdio::piped()).stdout(open("archive.gz")?);
        let mut gzip = Subprocess::spawn(&mut command).context("starting gzip")?;
        let stdin = Arc::new(gzip.stdin.take().context("gzip has no stdin")?);
        let archive = Queue::builder("archive").spawn_batched(
            256,
            Duration::from_millis(20),
            move |records: Vec<String>| write(stdin, records.concat()),
        );

        let (buffer, file) = (Arc::<Mutex<String>>::default(), open("buffered.log")?);
        let (pending, file) = (Arc::clone(&buffer), Arc::new(file));
        let flush = Task::every("flush", Duration::from_millis(50), move || {
            write(file, mem::take(&mut pending.lock().unwrap()))
        });

        let tasks = Tasks::new();
        let sinks = Sinks {
            tasks: tasks.clone(),
            audit: Arc::new(open("audit.log")?),
            buffer,
            archive: archive.clone(),
        };
        println!("listening on {}", socket.local_addr()?);
        let listener = Task::spawn("listener", |stop| sinks.listen(socket, stop));
        Ok(Self {
            listener,
            tasks,
            flush,
            archive,
            gzip,
        })
    }
}

impl Sinks {
    async fn listen(self, socket: TcpListener, stop: StopToken) -> anyhow::Result<()> {
        loop {
            let (peer, _) = tokio::select! {
                accepted = socket.accept() => accepted?,
                () = stop.stopped() => return Ok(()),
            };
            let serve = |stop| self.clone().serve(peer, stop);
            self.tasks.spawn("connection", serve)?;
        }
    }

    async fn serve(self, mut peer: TcpStream, stop: StopToken) -> anyhow::Result<()> {
        let (reader, mut writer) = peer.split();
        let mut lines = BufReader::new(reader).lines();
        loop {
            // A record that was not read was not acknowledged, so this `select!` loses nothing.
            let line = tokio::select! {
                line = lines.next_line() => line,
                () = stop.stopped() => return Ok(()),
            };
            // A peer that has gone away is no failure of ours.
            let Ok(Some(line)) = line else { return Ok(()) };
            self.store(line + "\n").await?;
            if writer.write_all(b"ok\n").await.is_err() {
                return Ok(());
            }
        }
    }

    async fn store(&self, record: String) -> anyhow::Result<()> {
        let audit = |_| write(Arc::clone(&self.audit), record.clone());
        self.tasks.spawn("audit", audit)?;
        self.buffer.lock().unwrap().push_str(&record);
        Ok(self.archive.send(record).await?)
    }
}

async fn write<W: Send + Sync + 'static>(to: Arc<W>, text: String) -> io::Result<()>
where
    for<'a> &'a W: Write,
{
    tokio::task::spawn_blocking(move || (&*to).write_all(text.as_bytes())).await?
}
