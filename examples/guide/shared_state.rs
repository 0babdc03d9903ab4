mod service;

use teardown_core::BoundedTeardown;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let mut customer = TcpStream::connect(listener.local_addr()?).await?;
    let service = service::Service::start(listener);

    customer.write_all(b"2 coffees\n").await?;
    customer.read_exact(&mut [0; 3]).await?; // has its "ok", and stays connected

    eprintln!("{}", service.start_teardown().await);
    Ok(())
}
