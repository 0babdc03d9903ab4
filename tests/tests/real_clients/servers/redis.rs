use redis::Commands;

use super::{Server, find, on_a_free_port};
use crate::process::command;

impl Server {
    /// Its contents end with a count of each command that it has run.
    pub fn redis() -> Self {
        Self::redis_with(&[])
    }

    pub fn redis_with(arguments: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (process, socket) = on_a_free_port("Ready to accept connections", |port| {
            let mut redis = command(find("redis-server"));
            redis.args(["--bind", "127.0.0.1", "--port", port, "--save", ""]);
            redis.args(arguments).current_dir(&folder);
            redis
        });

        let address = format!("redis://{socket}");
        let mut client = redis::Client::open(address.as_str()).unwrap();
        let contents = Box::new(move || {
            let _keep = &folder;
            let writes: Vec<String> = client.lrange("writes", 0, -1).unwrap();
            let counts: String = redis::cmd("INFO")
                .arg("commandstats")
                .query(&mut client)
                .unwrap();
            writes.join("\n") + &counts
        });
        Self {
            name: "redis",
            address,
            process,
            contents,
        }
    }
}
