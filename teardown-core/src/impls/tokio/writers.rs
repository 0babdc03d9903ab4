//! tokio's files and sockets, and buffers around them.

use std::io;

use tokio::fs::File;
use tokio::io::{AsyncWriteExt, BufWriter, Interest, copy, sink};
use tokio::net::TcpStream;

use crate::api::{BoundedShutdown, BoundedTeardown, StepClock};
use crate::engine::plan::Plan;
use crate::impls::writers::cannot_be_synced;

const WAITING_FOR_THE_DISK: &str = "waiting for the disk to take the last writes";
const WAITING_FOR_THE_PEER: &str = "waiting for the peer to read to the end and close its side";

/// Waits for the write that is under way, and syncs a regular file.
///
/// A clean entry means that all writes are on the disk, provided that none of your own calls on the
/// file gave an error. tokio reports a failed write once, and nothing shows it afterwards.
impl BoundedTeardown for File {
    fn into_plan(self) -> Plan {
        BoundedShutdown::named("File")
            .shutdown_async(sync(self))
            .describe(|| WAITING_FOR_THE_DISK.to_owned())
            .into_plan()
    }
}

/// Writes the buffer out, and goes on as for a `File`.
impl BoundedTeardown for BufWriter<File> {
    fn into_plan(mut self) -> Plan {
        BoundedShutdown::named("BufWriter")
            .shutdown_async(async move {
                self.flush().await?;
                sync(self.into_inner()).await
            })
            .describe(|| WAITING_FOR_THE_DISK.to_owned())
            .into_plan()
    }
}

/// Shuts the writing half down, and discards what comes in until the peer has closed its side.
/// Closing with unread input would reset the connection, and discard what was not yet sent.
///
/// A clean entry means that the peer closed its side with no reset, and on Linux also that it
/// acknowledged every byte. A peer that keeps its side open uses up the budget.
impl BoundedTeardown for TcpStream {
    fn into_plan(self) -> Plan {
        BoundedShutdown::named("TcpStream")
            .await_with_clock(|clock| close(BufWriter::with_capacity(0, self), clock))
            .describe(|| WAITING_FOR_THE_PEER.to_owned())
            .into_plan()
    }
}

/// Writes the buffer out, and goes on as for a `TcpStream`.
impl BoundedTeardown for BufWriter<TcpStream> {
    fn into_plan(self) -> Plan {
        BoundedShutdown::named("BufWriter")
            .await_with_clock(|clock| close(self, clock))
            .describe(|| WAITING_FOR_THE_PEER.to_owned())
            .into_plan()
    }
}

async fn sync(mut file: File) -> io::Result<()> {
    // `sync_all` would wait for the last write too, and keep its error back.
    file.flush().await?;
    if !file.metadata().await?.is_file() {
        return Ok(());
    }
    match file.sync_all().await {
        Err(error) if cannot_be_synced(&error) => Ok(()),
        synced => synced,
    }
}

async fn close(writer: BufWriter<TcpStream>, clock: StepClock) -> io::Result<()> {
    let buffered = writer.buffer().to_vec();
    let mut stream = writer.into_inner();
    write_while_discarding(&stream, &buffered).await?;
    stream.shutdown().await?;
    copy(&mut stream, &mut sink()).await?;

    // The peer may have closed its side before it had all of ours. Linux knows the peer's address
    // until the last byte is acknowledged or the connection is reset.
    if cfg!(target_os = "linux") {
        clock.until(|| stream.peer_addr().is_err()).await;
    }
    stream.take_error()?.map_or(Ok(()), Err)
}

/// A peer may read no more until its own output has been taken.
async fn write_while_discarding(stream: &TcpStream, mut bytes: &[u8]) -> io::Result<()> {
    let unless_blocked = |result: io::Result<usize>| match result {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
        result => result.map(Some),
    };
    let mut interest = Interest::READABLE | Interest::WRITABLE;
    while !bytes.is_empty() {
        stream.ready(interest).await?;
        if unless_blocked(stream.try_read(&mut [0; 8192]))? == Some(0) {
            interest = Interest::WRITABLE;
        }
        bytes = &bytes[unless_blocked(stream.try_write(bytes))?.unwrap_or(0)..];
    }
    Ok(())
}
