//! The addresses and queues of sockets, from the kernel's tables under `net/`.

use std::collections::BTreeSet;
use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, SocketAddr};
use std::path::Path;

// The states of a TCP socket that change how it is shown.
const CONNECTING: u8 = 0x02;
const CLOSED_BY_PEER: u8 = 0x08;
const LISTENING: u8 = 0x0A;

/// Reads one row of a table into an inode and its socket.
type ParseRow = fn(&str) -> Option<(u64, Socket)>;

const TABLES: [(&str, ParseRow); 5] = [
    ("net/tcp", parse_tcp),
    ("net/tcp6", parse_tcp),
    ("net/unix", parse_unix),
    ("net/udp", parse_udp),
    ("net/udp6", parse_udp),
];

pub(super) enum Socket {
    Tcp(Row),
    Udp(Row),
    /// Only the end that was bound has a path.
    Unix(Option<String>),
}

/// A row of a TCP or UDP table.
pub(super) struct Row {
    local: SocketAddr,
    peer: SocketAddr,
    state: u8,
    /// Bytes that were written and that the peer has not acknowledged.
    unsent: u64,
}

/// The few sockets that threads wait on, with their inodes.
pub(super) struct Sockets(Vec<(u64, Socket)>);

impl Sockets {
    /// Reads each table at most once, and only as far as it must: the kernel takes milliseconds to
    /// list even an empty one.
    pub(super) fn read(process: &Path, mut wanted: BTreeSet<u64>) -> Self {
        let mut found = Vec::new();
        for (table, parse) in TABLES {
            if wanted.is_empty() {
                break;
            }
            let Ok(file) = File::open(process.join(table)) else {
                continue;
            };
            // By bytes, since one socket with a path that is not UTF-8 must not end the table.
            for row in BufReader::new(file).split(b'\n').map_while(Result::ok) {
                let parsed = parse(&String::from_utf8_lossy(&row));
                found.extend(parsed.filter(|(inode, _)| wanted.remove(inode)));
                if wanted.is_empty() {
                    break;
                }
            }
        }
        Self(found)
    }

    pub(super) fn get(&self, inode: u64) -> Option<&Socket> {
        let found = self.0.iter().find(|(known, _)| *known == inode);
        found.map(|(_, socket)| socket)
    }
}

fn parse_tcp(row: &str) -> Option<(u64, Socket)> {
    parse_row(row).map(|(inode, row)| (inode, Socket::Tcp(row)))
}

fn parse_udp(row: &str) -> Option<(u64, Socket)> {
    parse_row(row).map(|(inode, row)| (inode, Socket::Udp(row)))
}

fn parse_row(row: &str) -> Option<(u64, Row)> {
    let mut columns = row.split_whitespace().skip(1);
    let row = Row {
        local: parse_address(columns.next()?)?,
        peer: parse_address(columns.next()?)?,
        state: u8::from_str_radix(columns.next()?, 16).ok()?,
        unsent: u64::from_str_radix(columns.next()?.split_once(':')?.0, 16).ok()?,
    };
    Some((columns.nth(4)?.parse().ok()?, row))
}

fn parse_unix(row: &str) -> Option<(u64, Socket)> {
    let mut rest = row;
    for _ in 0..6 {
        rest = rest.split_once(' ')?.1.trim_start();
    }
    let (inode, path) = match rest.split_once(' ') {
        Some((inode, path)) => (inode, Some(path.to_owned())),
        None => (rest, None),
    };
    Some((inode.parse().ok()?, Socket::Unix(path)))
}

/// The kernel prints an address as 32-bit words in the machine's byte order.
fn parse_address(text: &str) -> Option<SocketAddr> {
    let (words, port) = text.split_once(':')?;
    let mut bytes = Vec::with_capacity(16);
    for start in (0..words.len()).step_by(8) {
        let word = u32::from_str_radix(words.get(start..start + 8)?, 16).ok()?;
        bytes.extend(word.to_ne_bytes());
    }
    let address = match <[u8; 4]>::try_from(bytes) {
        Ok(v4) => IpAddr::from(v4),
        Err(bytes) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?).to_canonical(),
    };
    Some(SocketAddr::new(
        address,
        u16::from_str_radix(port, 16).ok()?,
    ))
}

impl fmt::Display for Socket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(row) => match row.state {
                LISTENING => write!(f, "the TCP listener at {}", row.local),
                // Its queue counts the handshake as one byte.
                CONNECTING => write!(f, "TCP {}, which has not answered", row.peer),
                state => {
                    write!(f, "TCP {}", row.peer)?;
                    if row.unsent > 0 {
                        write!(f, " with {} unsent", Bytes(row.unsent))?;
                    }
                    if state == CLOSED_BY_PEER {
                        f.write_str(", whose peer has closed its side")?;
                    }
                    Ok(())
                }
            },
            Self::Udp(row) if row.peer.port() == 0 => write!(f, "the UDP socket at {}", row.local),
            Self::Udp(row) => write!(f, "UDP {}", row.peer),
            Self::Unix(Some(path)) => write!(f, "the Unix socket {path}"),
            Self::Unix(None) => f.write_str("a Unix socket"),
        }
    }
}

struct Bytes(u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            1 => f.write_str("1 byte"),
            count @ ..1_000 => write!(f, "{count} bytes"),
            count @ ..999_950 => write!(f, "{:.1} kB", count as f64 / 1e3),
            count => write!(f, "{:.1} MB", count as f64 / 1e6),
        }
    }
}
