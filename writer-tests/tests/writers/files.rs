//! `BufWriter`s, tokio's `File` and flate2's encoders.

use std::fs::{self, File};
use std::io::{BufWriter, Read, Write};

use flate2::Compression;
use flate2::read::{DeflateDecoder, GzDecoder, ZlibDecoder};
use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};
use tempfile::NamedTempFile;
use tokio::io::AsyncWriteExt;

use crate::support::*;

const TEXT: &[u8] = b"the last record\n";
const NO_SPACE: &str = "No space left";

fn full_disk() -> File {
    File::options().write(true).open("/dev/full").unwrap()
}

fn written<W: Write>(mut writer: W) -> W {
    writer.write_all(TEXT).unwrap();
    writer
}

async fn written_async<W: AsyncWriteExt + Unpin>(mut writer: W) -> W {
    writer.write_all(TEXT).await.unwrap();
    writer
}

fn gzip<W: Write>(writer: W) -> GzEncoder<W> {
    GzEncoder::new(writer, Compression::fast())
}

#[test]
fn a_buf_writer_reaches_its_file() {
    let file = NamedTempFile::new().unwrap();
    assert_clean(&start(written(BufWriter::new(file.reopen().unwrap()))).close());
    assert_eq!(fs::read(file).unwrap(), TEXT);
}

#[test]
fn a_buf_writer_reports_the_full_disk_that_its_drop_hides() {
    let writer = written(BufWriter::new(full_disk()));
    assert_clean(&start(only(|| drop(writer))).close());

    let writer = written(BufWriter::new(full_disk()));
    assert_failed(&start(writer).close(), NO_SPACE);
}

#[tokio::test]
async fn what_needs_no_sync_is_clean() {
    let null = || File::options().write(true).open("/dev/null").unwrap();
    assert_clean(&start(written(BufWriter::new(null()))).await);
    assert_clean(&start(written_async(tokio::fs::File::from(null())).await).await);

    let file = NamedTempFile::new().unwrap();
    for path in [file.path(), "/proc/self/status".as_ref()] {
        assert_clean(&start(tokio::fs::File::open(path).await.unwrap()).await);
    }
}

#[tokio::test]
async fn tokios_buf_writer_writes_what_its_drop_discards() {
    let file = NamedTempFile::new().unwrap();
    let open = || written_async(tokio::io::BufWriter::new(file.reopen().unwrap().into()));
    let writer: tokio::io::BufWriter<tokio::fs::File> = open().await;
    assert_clean(&start(only(|| drop(writer))).await);
    assert_eq!(fs::read(&file).unwrap(), b"");

    assert_clean(&start(open().await).await);
    assert_eq!(fs::read(&file).unwrap(), TEXT);
}

#[tokio::test]
async fn tokios_file_reports_the_write_that_failed_in_the_background() {
    let open = || tokio::fs::File::from(full_disk());
    assert_failed(&start(written_async(open()).await).await, NO_SPACE);

    let buffered = written_async(tokio::io::BufWriter::new(open())).await;
    assert_failed(&start(buffered).await, NO_SPACE);
}

/// The manual says so. If tokio comes to remember the error, take that out.
#[tokio::test]
async fn tokios_file_forgets_an_error_that_it_has_given() {
    let mut file = written_async(tokio::fs::File::from(full_disk())).await;
    file.flush().await.unwrap_err();
    assert_clean(&start(file).await);
}

#[test]
fn each_encoder_leaves_a_whole_stream_in_its_file() {
    let files = [(); 3].map(|()| NamedTempFile::new().unwrap());
    let open = |index: usize| files[index].reopen().unwrap();
    let encoders = (
        written(gzip(BufWriter::new(open(0)))),
        written(ZlibEncoder::new(open(1), Compression::fast())),
        written(DeflateEncoder::new(open(2), Compression::fast())),
    );
    assert_clean(&start(encoders).close());

    let decoders: [Box<dyn Read>; 3] = [
        Box::new(GzDecoder::new(open(0))),
        Box::new(ZlibDecoder::new(open(1))),
        Box::new(DeflateDecoder::new(open(2))),
    ];
    for mut decoder in decoders {
        let mut text = Vec::new();
        decoder.read_to_end(&mut text).unwrap();
        assert_eq!(text, TEXT);
    }
}

#[test]
fn a_trailer_that_does_not_fit_is_reported_though_a_flush_succeeds() {
    let roomy = Disk::with_room(usize::MAX);
    let mut flushed = written(gzip(roomy.clone()));
    flushed.flush().unwrap();
    let open = || written(gzip(Disk::with_room(roomy.len())));

    let mut encoder = open();
    assert_clean(&start(only(move || encoder.flush().unwrap())).close());

    assert_failed(&start(open()).close(), "the disk is full");
    assert_failed(&start(BufWriter::new(open())).close(), "the disk is full");
}

#[test]
fn the_buffer_inside_an_encoder_is_flushed_too() {
    let open = || written(gzip(BufWriter::new(full_disk())));
    let encoder = open();
    assert_clean(&start(only(|| drop(encoder.finish().unwrap()))).close());

    assert_failed(&start(open()).close(), NO_SPACE);
}
