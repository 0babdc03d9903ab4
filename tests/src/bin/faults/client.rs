//! The client that every library is asked to close.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use teardown_tests::latch::hang;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

const WORK: Duration = Duration::from_millis(5);

/// How many clients have begun to block.
static BLOCKED: AtomicUsize = AtomicUsize::new(0);

pub fn has_blocked() -> bool {
    BLOCKED.load(SeqCst) > 0
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Behaviour {
    ClosesAsync,
    ClosesSync,
    NeverWakes,
    Blocks,
    BlocksInDrop,
    Panics,
    /// Opens a FIFO that nobody writes to, as a read from a mount that hangs would block.
    ReadsFile,
    ReadsStdin,
    /// Says that it has finished through a `tokio::fs::File`, behind a slow job, and does not flush.
    WritesFile,
}

impl Behaviour {
    pub fn is_healthy(self) -> bool {
        matches!(self, Self::ClosesAsync | Self::ClosesSync)
    }

    pub fn holds_its_thread(self) -> bool {
        matches!(self, Self::ClosesSync | Self::Blocks | Self::BlocksInDrop)
    }
}

#[derive(Debug)]
pub struct Client {
    pub name: String,
    pub behaviour: Behaviour,
    pub draining: Duration,
    /// It drains until at least this many others have blocked.
    pub outlasts: usize,
}

impl Client {
    /// The well-behaved wait that comes before `close`.
    pub async fn drain(&self) {
        if !self.draining.is_zero() {
            tokio::time::sleep(self.draining).await;
        }
        while BLOCKED.load(SeqCst) < self.outlasts {
            tokio::time::sleep(WORK).await;
        }
    }

    pub async fn close(&self) {
        match self.behaviour {
            Behaviour::ClosesAsync => tokio::time::sleep(WORK).await,
            Behaviour::ClosesSync => thread::sleep(WORK),
            Behaviour::NeverWakes => std::future::pending().await,
            Behaviour::Blocks => {
                BLOCKED.fetch_add(1, SeqCst);
                hang();
            }
            Behaviour::BlocksInDrop => return,
            Behaviour::Panics => panic!("cannot close"),
            Behaviour::ReadsFile => drop(tokio::fs::read("fifo").await),
            Behaviour::ReadsStdin => drop(tokio::io::stdin().read_u8().await),
            Behaviour::WritesFile => {
                let file = std::fs::File::options().write(true).open("/dev/stdout");
                let mut file = tokio::fs::File::from_std(file.unwrap());
                tokio::task::spawn_blocking(|| thread::sleep(100 * WORK));
                tokio::time::sleep(10 * WORK).await;
                let line = format!("finished {}\n", self.name);
                return file.write_all(line.as_bytes()).await.unwrap();
            }
        }
        println!("finished {}", self.name);
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if self.behaviour == Behaviour::BlocksInDrop {
            hang();
        }
    }
}
