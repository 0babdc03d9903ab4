//! A server's process, and a loopback port for it.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;
use tokio::net::TcpSocket;

use crate::eventually;

/// A port that the kernel gives to nobody else, even while no server listens on it.
#[derive(Debug)]
pub struct Port(TcpSocket);

impl Port {
    pub fn reserve() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        // A server that sets this too can bind beside a socket that does not listen.
        socket.set_reuseaddr(true).unwrap();
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        Self(socket)
    }

    pub fn address(&self) -> SocketAddr {
        self.0.local_addr().unwrap()
    }
}

/// A child process that is killed when this is dropped.
#[derive(Debug)]
pub struct Program {
    child: Child,
    log: NamedTempFile,
}

impl Program {
    /// Returns once it listens.
    pub fn start(command: &mut Command, port: &Port) -> Self {
        let log = NamedTempFile::new().unwrap();
        let output = log.reopen().unwrap();
        command.stdin(Stdio::null());
        command.stdout(output.try_clone().unwrap()).stderr(output);
        let child = command.spawn().unwrap_or_else(|error| {
            panic!("cannot start {command:?}: {error}; run scripts/install-servers")
        });
        let mut program = Self { child, log };
        eventually("a server to listen", || {
            let ended = program.child.try_wait().unwrap();
            assert!(ended.is_none(), "{command:?} ended: {}", program.log());
            TcpStream::connect(port.address()).is_ok()
        });
        program
    }

    /// Starts this package's `serve`, which lies at that path.
    pub fn serve(path: &str, kind: &str, port: &Port, delay: Duration) -> Self {
        let (address, delay) = (port.address().to_string(), delay.as_millis().to_string());
        Self::start(Command::new(path).args([kind, &address, &delay]), port)
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    pub fn wait(&mut self) -> ExitStatus {
        eventually("an exit", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }

    /// All that it has printed.
    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Debian keeps its servers in a folder that only root has in its `PATH`.
pub fn system_program(name: &str) -> PathBuf {
    let in_sbin = Path::new("/usr/sbin").join(name);
    if in_sbin.exists() {
        in_sbin
    } else {
        name.into()
    }
}
