//! A slow link. Loopback takes megabytes at once, and so hides what an early close loses.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy};
use tokio::net::{TcpSocket, TcpStream};
use tokio::runtime::{Builder, Runtime};

const CHUNKS_A_SECOND: u32 = 50;

/// Limits the rate from each client to the server. It stops when it is dropped.
pub struct Relay {
    /// The server's address, with the relay's socket in place of its own.
    pub address: String,
    _runtime: Runtime,
}

impl Relay {
    /// `address` is a URL or a bare socket, on loopback.
    pub fn to(address: &str, bytes_a_second: u32) -> Self {
        let from_host = &address[address.find("127.0.0.1:").unwrap()..];
        let server = from_host.split('/').next().unwrap().to_owned();
        let mut builder = Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).enable_all().build().unwrap();
        let _context = runtime.enter();

        let socket = TcpSocket::new_v4().unwrap();
        // The backlog must wait in the client, not here.
        socket.set_recv_buffer_size(8192).unwrap();
        socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let listener = socket.listen(64).unwrap();
        let address = address.replace(&server, &listener.local_addr().unwrap().to_string());
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(pass_on(client, server.clone(), bytes_a_second));
            }
        });
        Self {
            address,
            _runtime: runtime,
        }
    }
}

async fn pass_on(mut client: TcpStream, server: String, bytes_a_second: u32) -> io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) =
        (client.split(), server.split());
    let slowly = async {
        let mut chunk = vec![0; (bytes_a_second / CHUNKS_A_SECOND) as usize];
        while let count @ 1.. = from_client.read(&mut chunk).await? {
            to_server.write_all(&chunk[..count]).await?;
            tokio::time::sleep(Duration::from_secs(count as u64) / bytes_a_second).await;
        }
        Ok(())
    };
    tokio::select! {
        ended = slowly => ended,
        ended = copy(&mut from_server, &mut to_client) => ended.map(drop),
    }
}
