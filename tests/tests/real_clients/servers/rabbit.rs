use std::{env, fs};

use lapin::options::{BasicGetOptions, QueueDeclareOptions};
use lapin::types::FieldTable;
use lapin::{Channel, Connection, ConnectionProperties};
use tokio::runtime::Runtime;

use super::{Server, find, on_a_free_port};
use crate::process::{Process, command};

/// Every Erlang node that the broker starts reads these. They keep each on loopback, and from
/// starting an `epmd` daemon that would outlive the test.
const ERLANG_FLAGS: &str = "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}";

/// Allows the queue and no exchange. The broker needs all three or none, and may swap the last two.
pub const NO_WRITES: &str = "default_permissions.configure = .*
default_permissions.read = ^writes$
default_permissions.write = ^writes$";

impl Server {
    /// A broker with one queue. Its contents are all that has been taken from that queue.
    pub fn rabbit() -> Self {
        Self::rabbit_with("")
    }

    pub fn rabbit_with(setting: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (epmd, epmd_socket) = on_a_free_port("entering the main select() loop", |port| {
            let mut epmd = command(find("epmd"));
            epmd.args(["-d", "-d", "-address", "127.0.0.1", "-port", port]);
            epmd
        });
        let (process, socket) = on_a_free_port("Server startup complete", |port| {
            let file = |name| folder.path().join(name);
            let config = format!("listeners.tcp.1 = 127.0.0.1:{port}\n{setting}\n");
            fs::write(file("rabbitmq.conf"), config).unwrap();
            let mut rabbit = command(find("rabbitmq-server"));
            // A node that has its name already skips a port check that listens on every interface.
            rabbit.args(["-sname", "rabbit@localhost", "-noinput", "+S", "1:1"]);
            rabbit
                .current_dir(&folder)
                .env("PATH", env::var_os("PATH").unwrap_or_default())
                .env("HOME", folder.path())
                .env("ERL_FLAGS", ERLANG_FLAGS)
                .env("ERL_EPMD_ADDRESS", "127.0.0.1")
                .env("ERL_EPMD_PORT", epmd_socket.split_once(':').unwrap().1)
                // This makes the script become the broker, rather than its parent.
                .env("RABBITMQ_ALLOW_INPUT", "true")
                .env("RABBITMQ_NODENAME", "rabbit@localhost")
                .env("RABBITMQ_SCHEDULER_BIND_TYPE", "u")
                .env("RABBITMQ_LOGS", "-")
                .env("RABBITMQ_LOG_BASE", file("log"))
                .env("RABBITMQ_MNESIA_BASE", file("data"))
                .env("RABBITMQ_CONFIG_FILE", file("rabbitmq.conf"))
                .env("RABBITMQ_ADVANCED_CONFIG_FILE", file("advanced.config"))
                .env("RABBITMQ_CONF_ENV_FILE", file("rabbitmq-env.conf"))
                .env("RABBITMQ_ENABLED_PLUGINS_FILE", file("plugins"));
            rabbit
        });
        assert_only_on_loopback(&epmd);
        assert_only_on_loopback(&process);

        let address = format!("amqp://{socket}/%2f");
        let runtime = Runtime::new().unwrap();
        let (_, channel) = runtime.block_on(connect_to_rabbit(&address));
        let (options, arguments) = (QueueDeclareOptions::durable(), FieldTable::default());
        let declared = channel.queue_declare("writes".into(), options, arguments);
        runtime.block_on(declared).unwrap();

        let mut received = String::new();
        let contents = Box::new(move || {
            let _keep = (&folder, &epmd);
            let next = || channel.basic_get("writes".into(), BasicGetOptions { no_ack: true });
            while let Some(message) = runtime.block_on(next()).unwrap() {
                received += &String::from_utf8_lossy(&message.data);
            }
            received.clone()
        });
        Self {
            name: "rabbit",
            address,
            process,
            contents,
        }
    }
}

pub async fn connect_to_rabbit(address: &str) -> (Connection, Channel) {
    let connecting = Connection::connect(address, ConnectionProperties::default());
    let connection = connecting.await.unwrap();
    let channel = connection.create_channel().await.unwrap();
    (connection, channel)
}

/// Erlang's defaults are public, and what keeps them private differs between versions.
fn assert_only_on_loopback(process: &Process) {
    let word = |bytes| format!("{:08X}", u32::from_ne_bytes(bytes));
    let loopback = [word([127, 0, 0, 1]), "0".repeat(24) + &word([0, 0, 0, 1])];
    let addresses = process.listening_addresses();
    assert!(!addresses.is_empty(), "it listens nowhere");
    for address in addresses {
        assert!(loopback.contains(&address), "it listens on {address}");
    }
}
