//! The two backends whose contents end up in a file.

use std::process::Command;

use tempfile::NamedTempFile;

use super::{Condition, Server, find};
use crate::process::{Process, command, role, text_of};

impl Server {
    /// An OTLP collector. Protobuf keeps strings as they are, so they can be searched for.
    pub fn traces() -> Self {
        Self::traces_that_are(Condition::Healthy)
    }

    pub fn traces_that_are(condition: Condition) -> Self {
        let file = NamedTempFile::new().unwrap();
        let mut process = Process::spawn(
            role("collector")
                .arg(format!("{condition:?}"))
                .arg(file.path()),
        );
        let address = format!("http://{}", process.await_line("listening on "));
        let contents = Box::new(move || text_of(file.path()));
        Self {
            name: "traces",
            address,
            process,
            contents,
        }
    }

    /// A log shipper: it copies a pipe to a file.
    pub fn logs() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        assert!(
            Command::new("mkfifo")
                .arg(&pipe)
                .status()
                .unwrap()
                .success()
        );
        std::fs::write(folder.path().join("log"), "").unwrap();

        let mut copy = command(find("dd"));
        copy.args(["if=pipe", "of=log", "bs=4096"])
            .current_dir(&folder);
        let process = Process::spawn(&mut copy);
        let address = pipe.display().to_string();
        let contents = Box::new(move || text_of(&folder.path().join("log")));
        Self {
            name: "logs",
            address,
            process,
            contents,
        }
    }
}
