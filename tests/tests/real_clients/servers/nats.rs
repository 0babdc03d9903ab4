use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use teardown_tests::PATIENCE;
use tempfile::NamedTempFile;

use super::{Server, find, on_a_free_port};
use crate::process::command;

impl Server {
    /// NATS stores nothing, so its contents are what it has passed on to a subscriber.
    pub fn nats() -> Self {
        Self::nats_allowing("")
    }

    /// Every client has these permissions, which must let it subscribe to `writes`.
    pub fn nats_allowing(permissions: &str) -> Self {
        let mut config = NamedTempFile::new().unwrap();
        let user = format!("{{ user: test, password: test, permissions: {{ {permissions} }} }}");
        writeln!(
            config,
            "no_auth_user: test\nauthorization: {{ users: [{user}] }}"
        )
        .unwrap();
        let (process, address) = on_a_free_port("Server is ready", |port| {
            let mut nats = command(find("nats-server"));
            nats.args(["--addr", "127.0.0.1", "--port", port, "--config"]);
            nats.arg(config.path());
            nats
        });

        let mut socket = TcpStream::connect(&address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.write_all(b"CONNECT {}\r\nSUB writes 1\r\n").unwrap();
        let mut lines = BufReader::new(socket.try_clone().unwrap()).lines();
        let mut received = String::new();
        // The server answers in order, so its pong follows all that it has handled.
        let mut catch_up = move || {
            socket.write_all(b"PING\r\n").unwrap();
            let lines = lines.by_ref().map(Result::unwrap);
            received.extend(lines.take_while(|line| line != "PONG"));
            received.clone()
        };
        catch_up();
        Self {
            name: "nats",
            address,
            process,
            contents: Box::new(catch_up),
        }
    }
}
