use std::fs::{self, File};
use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, Sender};

use teardown_core::BoundedTeardown;
use teardown_tests::PATIENCE;
use tempfile::NamedTempFile;
use tokio::io::{AsyncWriteExt, BufWriter};
use tracing_appender::non_blocking::NonBlockingBuilder;

use super::{assert_clean, assert_failed};
use crate::recipes::journal::Journal;

#[test]
fn looks_clean_an_appender_whose_writes_fail() {
    let file = NamedTempFile::new().unwrap();
    let read_only = File::open(&file).unwrap();
    let (mut writer, guard) = tracing_appender::non_blocking(read_only);
    writer.write_all(b"lost").unwrap();

    assert_clean(&guard.start_teardown().close());
    assert_eq!(fs::read(&file).unwrap(), b"");
}

struct Stuck {
    began: Sender<()>,
    held: Receiver<()>,
}

impl Write for Stuck {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        _ = self.began.send(());
        _ = self.held.recv();
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn looks_clean_an_appender_whose_queue_is_full() {
    let ((began, writing), (_hold, held)) = (mpsc::channel(), mpsc::channel());
    let appender = NonBlockingBuilder::default().buffered_lines_limit(1);
    let (mut writer, guard) = appender.finish(Stuck { began, held });
    writer.write_all(b"stuck").unwrap();
    writing.recv_timeout(PATIENCE).unwrap();
    writer.write_all(b"queued").unwrap();

    assert_clean(&guard.start_teardown().close());
}

#[tokio::test]
async fn a_journal_reports_a_write_that_fails() {
    let file = NamedTempFile::new().unwrap();
    let read_only = tokio::fs::File::open(&file).await.unwrap();
    let mut file = BufWriter::new(read_only);
    file.write_all(b"lost").await.unwrap();

    assert_failed(
        &Journal { file }.start_teardown().await,
        "Bad file descriptor",
    );
}
