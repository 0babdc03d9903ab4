//! Callers that never retry, and count what became of each request.

use std::net::SocketAddr;
use std::ops::AddAssign;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use h2::Reason;
use h2::client::SendRequest;
use hyper::Request;
use hyper::body::Bytes;
use rustix::io::Errno;
use rustix::net::{RecvFlags, recv};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::PATIENCE;

/// Every server answers this with `done`, after 5 ms.
const PATH: &str = "/sleep/5";
/// For each kind of caller.
const REQUESTS_AT_ONCE: usize = 16;
const STREAMS_AT_ONCE: usize = 4;
const LONGEST_PAUSE_IN_MICROS: u64 = 10_000;
const LONGEST_LOAD: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A new connection for each request.
    Fresh,
    KeptAlive,
    Http2,
}

pub const KINDS: [Kind; 3] = [Kind::Fresh, Kind::KeptAlive, Kind::Http2];

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub answered: usize,
    /// It was never sent, or HTTP/2 said that it was not processed. Any caller can safely retry it.
    pub refused: usize,
    /// It was sent and got no whole 200, so the caller cannot tell whether it took effect.
    pub lost: usize,
}

enum Fate {
    Answered,
    Refused,
    Lost,
}

#[derive(Debug)]
pub struct Load {
    callers: Vec<(Kind, JoinHandle<Counts>)>,
    should_end: Arc<AtomicBool>,
}

impl Load {
    /// Each caller goes on until it cannot connect, or until [`end`](Self::end).
    pub fn start(runtime: &Runtime, address_for: impl Fn(Kind) -> SocketAddr, seed: u64) -> Self {
        let (mut callers, should_end) = (Vec::new(), Arc::new(AtomicBool::new(false)));
        let mut random = fastrand::Rng::with_seed(seed);
        for kind in KINDS {
            let streams = if kind == Kind::Http2 {
                STREAMS_AT_ONCE
            } else {
                1
            };
            for _ in 0..REQUESTS_AT_ONCE / streams {
                let caller = Caller {
                    address: address_for(kind),
                    random: random.fork(),
                    should_end: should_end.clone(),
                    began: Instant::now(),
                    counts: Counts::default(),
                };
                callers.push((kind, runtime.spawn(caller.run(kind))));
            }
        }
        Self {
            callers,
            should_end,
        }
    }

    /// Waits for the requests in flight. The counts are in the order of [`KINDS`].
    pub fn end(self, runtime: &Runtime) -> [Counts; 3] {
        self.should_end.store(true, Relaxed);
        let mut counts = [Counts::default(); 3];
        for (kind, caller) in self.callers {
            counts[kind as usize] += runtime.block_on(caller).unwrap();
        }
        counts
    }
}

struct Caller {
    address: SocketAddr,
    random: fastrand::Rng,
    should_end: Arc<AtomicBool>,
    began: Instant,
    counts: Counts,
}

impl Caller {
    async fn run(mut self, kind: Kind) -> Counts {
        while self.pause().await {
            let Ok(socket) = TcpStream::connect(self.address).await else {
                self.count(Fate::Refused);
                break;
            };
            _ = socket.set_nodelay(true);
            match kind {
                Kind::Http2 => self.call_on_http2(socket).await,
                _ => self.call_on_http1(socket, kind == Kind::KeptAlive).await,
            }
        }
        self.counts
    }

    /// Returns whether to go on.
    async fn pause(&mut self) -> bool {
        sleep(Duration::from_micros(
            self.random.u64(..LONGEST_PAUSE_IN_MICROS),
        ))
        .await;
        !self.should_end.load(Relaxed) && self.began.elapsed() < LONGEST_LOAD
    }

    /// Returns whether it was answered.
    fn count(&mut self, fate: Fate) -> bool {
        match fate {
            Fate::Answered => self.counts.answered += 1,
            Fate::Refused => self.counts.refused += 1,
            Fate::Lost => self.counts.lost += 1,
        }
        matches!(fate, Fate::Answered)
    }

    async fn call_on_http1(&mut self, mut socket: TcpStream, keeps_alive: bool) {
        let connection = if keeps_alive { "keep-alive" } else { "close" };
        let head =
            format!("GET {PATH} HTTP/1.1\r\nhost: drill\r\nconnection: {connection}\r\n\r\n");
        // Like a good pool, it looks for a close just before each request.
        while is_open(&socket) {
            let response = timeout(PATIENCE, exchange(&mut socket, &head)).await;
            let Ok(Some(response)) = response else {
                self.count(Fate::Lost);
                return;
            };
            self.count(Fate::Answered);
            if !keeps_alive || response.contains("connection: close") || !self.pause().await {
                return;
            }
        }
    }

    async fn call_on_http2(&mut self, socket: TcpStream) {
        let Ok((sender, connection)) = h2::client::handshake(socket).await else {
            self.count(Fate::Refused);
            return;
        };
        tokio::spawn(connection);
        loop {
            let calls = (0..STREAMS_AT_ONCE).map(|_| timeout(PATIENCE, call(sender.clone())));
            let mut is_usable = true;
            for fate in join_all(calls).await {
                is_usable &= self.count(fate.unwrap_or(Fate::Lost));
            }
            // A GOAWAY that came during the pause shows here, and costs no request.
            if !is_usable || !self.pause().await || sender.clone().ready().await.is_err() {
                return;
            }
        }
    }
}

fn is_open(socket: &TcpStream) -> bool {
    recv(socket, &mut [0; 1], RecvFlags::PEEK).err() == Some(Errno::WOULDBLOCK)
}

/// Returns a whole 200 response, in lower case.
async fn exchange(socket: &mut TcpStream, head: &str) -> Option<String> {
    socket.write_all(head.as_bytes()).await.ok()?;
    let mut response = Vec::new();
    while !response.ends_with(b"\r\n\r\ndone") && !response.ends_with(b"done\r\n0\r\n\r\n") {
        if socket.read_buf(&mut response).await.ok()? == 0 {
            return None;
        }
    }
    let response = String::from_utf8(response).ok()?.to_lowercase();
    response.starts_with("http/1.1 200").then_some(response)
}

async fn call(sender: SendRequest<Bytes>) -> Fate {
    let request = Request::get(format!("http://drill{PATH}"))
        .body(())
        .unwrap();
    let sent = (sender.ready().await).and_then(|mut sender| sender.send_request(request, true));
    let Ok((response, _)) = sent else {
        return Fate::Refused;
    };
    let response = match response.await {
        Ok(response) => response,
        // h2 gives a GOAWAY as the error of the streams that lie above its last one.
        Err(error) if error.is_go_away() && error.is_remote() => return Fate::Refused,
        Err(error) if error.reason() == Some(Reason::REFUSED_STREAM) => return Fate::Refused,
        Err(_) => return Fate::Lost,
    };
    let (head, mut body) = response.into_parts();
    let mut text = Vec::new();
    while let Some(Ok(data)) = body.data().await {
        _ = body.flow_control().release_capacity(data.len());
        text.extend(data);
    }
    if head.status == 200 && text == b"done" {
        Fate::Answered
    } else {
        Fate::Lost
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.answered += other.answered;
        self.refused += other.refused;
        self.lost += other.lost;
    }
}
