//! What a file descriptor of this process stands for.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

/// An epoll descriptor that watches more is a shared one, and says nothing about one client.
const MOST_WATCHED: usize = 8;

pub(super) enum Descriptor {
    /// With its inode.
    Socket(u64),
    Pipe,
    Path(String),
    /// An object without a path, by the kernel's name for its kind, such as `eventfd`.
    Other(String),
}

impl Descriptor {
    pub(super) fn read(process: &Path, number: i32) -> Option<Self> {
        let link = fs::read_link(process.join(format!("fd/{number}"))).ok()?;
        let link = link.to_string_lossy();
        Some(match link.split_once(':') {
            _ if link.starts_with('/') => Self::Path(link.into_owned()),
            Some(("socket", inode)) => Self::Socket(inode.trim_matches(['[', ']']).parse().ok()?),
            Some(("pipe", _)) => Self::Pipe,
            Some(("anon_inode", kind)) => Self::Other(kind.trim_matches(['[', ']']).to_owned()),
            _ => return None,
        })
    }

    pub(super) fn socket(&self) -> Option<u64> {
        match *self {
            Self::Socket(inode) => Some(inode),
            _ => None,
        }
    }
}

/// The inodes of the sockets that an epoll descriptor watches, if it watches only a few things.
pub(super) fn watched_sockets(process: &Path, epoll: i32) -> Vec<u64> {
    let Ok(file) = File::open(process.join(format!("fdinfo/{epoll}"))) else {
        return Vec::new();
    };
    let watched: Vec<i32> = BufReader::new(file)
        .lines()
        .map_while(Result::ok)
        .filter_map(|line| {
            line.strip_prefix("tfd:")?
                .split_whitespace()
                .next()?
                .parse()
                .ok()
        })
        .take(MOST_WATCHED + 1)
        .collect();
    if watched.len() > MOST_WATCHED {
        return Vec::new();
    }
    watched
        .into_iter()
        .filter_map(|number| Descriptor::read(process, number)?.socket())
        .collect()
}
