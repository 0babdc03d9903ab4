use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::process::{Signal, geteuid};

use super::{Server, find, on_a_free_port};
use crate::process::{Process, command};

const NOBODY: u32 = 65534;

impl Server {
    pub fn postgres() -> Self {
        Self::postgres_with("body text")
    }

    pub fn postgres_with(column: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        if geteuid().is_root() {
            chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let initdb = ["--no-sync", "--auth=trust", "--username=test", "data"];
        run(unprivileged("initdb", folder.path()).args(initdb));

        let (mut process, socket) = on_a_free_port("ready to accept connections", |port| {
            let mut postgres = unprivileged("postgres", folder.path());
            postgres.args(["-D", "data", "-F", "-k", "", "-h", "127.0.0.1", "-p", port]);
            postgres
        });
        // Unlike a kill, this ends its children and frees its shared memory.
        process.end_with(Signal::QUIT);

        let address = format!("postgres://test@{socket}/postgres");
        let url = address.clone();
        let query =
            move |sql: &str| run(unprivileged("psql", folder.path()).args(["-Xc", sql, &url]));
        query(&format!("CREATE TABLE writes ({column})"));
        let contents = Box::new(move || query("TABLE writes"));
        Self {
            name: "postgres",
            address,
            process,
            contents,
        }
    }
}

/// PostgreSQL refuses to run as root.
fn unprivileged(program: &str, folder: &Path) -> Command {
    let mut command = command(find(program));
    command.current_dir(folder);
    if geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

fn run(command: &mut Command) -> String {
    let mut process = Process::spawn(command);
    assert!(process.await_exit().success(), "{}", process.output());
    process.output()
}
