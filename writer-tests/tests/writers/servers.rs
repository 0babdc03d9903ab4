//! Private servers on loopback, and a relay that limits the rate towards one.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;
use std::{env, thread};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

use crate::support::eventually;

const NOBODY: u32 = 65534;

pub struct Server {
    pub port: u16,
    child: Child,
    end_with: Signal,
    _folder: TempDir,
}

impl Server {
    pub fn mosquitto() -> Self {
        Self::start(" running", Signal::KILL, |folder, port| {
            let settings = "allow_anonymous true\nmax_queued_messages 0";
            let settings = format!("listener {port} 127.0.0.1\n{settings}\n");
            fs::write(folder.join("settings"), settings).unwrap();
            command("mosquitto", folder, "-c settings")
        })
    }

    pub fn redis() -> Self {
        Self::start("Ready to accept", Signal::KILL, |folder, port| {
            command(
                "redis-server",
                folder,
                &format!("--bind 127.0.0.1 --port {port}"),
            )
        })
    }

    pub fn postgres() -> Self {
        // Unlike a kill, `QUIT` ends its children and frees its shared memory.
        Self::start("ready to accept", Signal::QUIT, |folder, port| {
            let mut initdb = command("initdb", folder, "-N -A trust -U test data");
            let output = initdb.output().unwrap();
            assert!(output.status.success(), "{output:?}");
            let arguments = format!("-D data -F -k . -h 127.0.0.1 -p {port}");
            command("postgres", folder, &arguments)
        })
    }

    /// Tries again if another process takes the port before the server does.
    fn start(ready: &str, end_with: Signal, command: fn(&Path, u16) -> Command) -> Self {
        let mut output = String::new();
        for _ in 0..3 {
            let folder = tempfile::tempdir().unwrap();
            if geteuid().is_root() {
                std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
            }
            let (port, log) = (listen().1, folder.path().join("log"));
            let file = File::create(&log).unwrap();
            let mut command = command(folder.path(), port);
            command.stdout(file.try_clone().unwrap()).stderr(file);
            let child = command.spawn().unwrap();
            let mut server = Self {
                port,
                child,
                end_with,
                _folder: folder,
            };
            eventually("the server", || {
                output = fs::read_to_string(&log).unwrap();
                output.contains(ready) || server.has_exited()
            });
            if !server.has_exited() {
                return server;
            }
        }
        panic!("the server does not start:\n{output}");
    }

    pub fn signal(&mut self, signal: Signal) {
        if !self.has_exited() {
            kill_process(Pid::from_child(&self.child), signal).unwrap();
        }
    }

    fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// The port of a relay for one connection, which passes on about 100 kB a second.
    pub fn behind_a_slow_link(&self) -> u16 {
        let (listener, port) = listen();
        let mut server = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        thread::spawn(move || {
            let (mut client, _) = listener.accept()?;
            let (mut from, mut to) = (server.try_clone()?, client.try_clone()?);
            thread::spawn(move || {
                _ = io::copy(&mut from, &mut to);
                to.shutdown(Shutdown::Write)
            });
            let mut buffer = [0; 1000];
            while let Ok(count @ 1..) = client.read(&mut buffer) {
                server.write_all(&buffer[..count])?;
                thread::sleep(Duration::from_micros(10) * count as u32);
            }
            server.shutdown(Shutdown::Write)
        });
        port
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.signal(self.end_with);
        self.child.wait().unwrap();
    }
}

fn listen() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

/// Debian keeps some servers off a user's `PATH`, and PostgreSQL refuses to run as root.
fn command(program: &str, folder: &Path, arguments: &str) -> Command {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten();
    let newest = versions.flatten().map(|it| it.path().join("bin")).max();
    let path = env::var_os("PATH").unwrap_or_default();
    let found = (newest.into_iter().chain(env::split_paths(&path)))
        .chain([PathBuf::from("/usr/sbin")])
        .map(|folder| folder.join(program))
        .find(|candidate| candidate.is_file());
    let missing = || panic!("{program} is not installed: run scripts/install-servers");
    let mut command = Command::new(found.unwrap_or_else(missing));
    command.args(arguments.split(' ')).current_dir(folder);
    command.env_clear().env("LC_ALL", "C");
    if geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}
