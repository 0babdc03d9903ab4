use std::io::Write;
use std::net::{Shutdown, TcpListener, TcpStream};

use teardown_core::BoundedTeardown;

#[derive(BoundedTeardown)]
#[teardown(timeout = "2s")]
struct Publisher {
    #[teardown(
        with = backlog,
        shutdown = (&*socket).write_all(backlog),
        release = socket.shutdown(Shutdown::Both),
    )]
    socket: TcpStream,
    backlog: Vec<u8>,
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let broker = TcpListener::bind("127.0.0.1:0")?; // never reads
    let socket = TcpStream::connect(broker.local_addr()?)?;
    let backlog = vec![0; 50_000_000];

    eprintln!("{}", Publisher { socket, backlog }.start_teardown().await);
    Ok(())
}
