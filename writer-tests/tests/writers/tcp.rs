//! tokio's `TcpStream`, with a peer that reads late.

use std::io::{Read, Write};
use std::net::{self, Shutdown, TcpListener};
use std::thread;

use teardown_core::{BoundedShutdown, Report, Teardown};
use tokio::io::{AsyncWriteExt, BufWriter};
use tokio::net::TcpStream;

use crate::support::*;

async fn connect() -> (TcpStream, net::TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let stream = TcpStream::connect(listener.local_addr().unwrap()).await;
    let (peer, _) = listener.accept().unwrap();
    peer.set_read_timeout(Some(PATIENCE)).unwrap();
    (stream.unwrap(), peer)
}

/// Writes until the kernel takes no more, so that some is not yet sent.
async fn fill(stream: &TcpStream) -> usize {
    stream.writable().await.unwrap();
    let writes = (0..10_000).map_while(|_| stream.try_write(&[7; 65_536]).ok());
    writes.sum()
}

fn count_to_the_end(mut peer: net::TcpStream) -> usize {
    let mut buffer = [0; 65_536];
    std::iter::from_fn(|| peer.read(&mut buffer).ok().filter(|count| *count > 0)).sum()
}

/// Gives the report, the bytes that were written and those that arrived.
async fn close_with_unread_input(close: fn(TcpStream) -> Teardown) -> (Report, usize, usize) {
    let (stream, mut peer) = connect().await;
    peer.write_all(b"unread").unwrap();
    stream.readable().await.unwrap();
    let written = fill(&stream).await;
    let arrived = thread::spawn(|| {
        thread::sleep(4 * A_WHILE);
        count_to_the_end(peer)
    });
    (close(stream).await, written, arrived.join().unwrap())
}

#[tokio::test]
async fn a_shutdown_alone_loses_what_was_not_yet_sent() {
    let (report, written, arrived) = close_with_unread_input(|mut stream| {
        start(BoundedShutdown::new("").shutdown_async(async move { stream.shutdown().await }))
    })
    .await;
    assert_clean(&report);
    assert!(arrived < written, "{arrived} of {written}");
}

#[tokio::test]
async fn everything_arrives_despite_unread_input() {
    let (report, written, arrived) = close_with_unread_input(start).await;
    assert_clean(&report);
    assert_eq!(arrived, written);
}

#[tokio::test]
async fn a_buffer_arrives_at_a_peer_that_writes_much_before_it_reads() {
    const MUCH: usize = 16 << 20;
    let (stream, mut peer) = connect().await;
    let mut writer = BufWriter::with_capacity(MUCH + 1, stream);
    writer.write_all(&vec![7; MUCH]).await.unwrap();
    let arrived = thread::spawn(move || {
        peer.write_all(&vec![8; MUCH]).unwrap();
        count_to_the_end(peer)
    });

    assert_clean(&start(writer).await);
    assert_eq!(arrived.join().unwrap(), MUCH);
}

#[tokio::test]
async fn a_peer_that_closed_its_side_and_then_reads_nothing_is_a_failure() {
    let (stream, peer) = connect().await;
    peer.shutdown(Shutdown::Write).unwrap();
    fill(&stream).await;
    let teardown = start(stream);
    tokio::time::sleep(A_WHILE).await;
    drop(peer);

    assert_failed(&teardown.await, "");
}

#[tokio::test]
async fn a_frozen_peer_uses_the_budget() {
    let (stream, _peer) = connect().await;
    assert_stuck_at(&start_within(SHORT, stream).await, "waiting for the peer");
}
