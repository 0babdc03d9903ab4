//! tracing-appender. A `WorkerGuard` alone ends silently in each of these cases.

use std::io::{self, Write};
use std::time::Duration;

use teardown_core::clients::tracing_appender_0_2::Appender;
use tracing_appender::non_blocking::{NonBlocking, NonBlockingBuilder};

use crate::support::*;

const LINE: &[u8] = b"a line\n";

fn log(writer: &mut NonBlocking, lines: usize) {
    (0..lines).for_each(|_| writer.write_all(LINE).unwrap());
}

fn shut_disk() -> Disk {
    let disk = Disk::with_room(usize::MAX);
    disk.valve.shut();
    disk
}

fn queue_of(lines: usize) -> NonBlockingBuilder {
    NonBlockingBuilder::default().buffered_lines_limit(lines)
}

#[test]
fn a_guard_leaves_a_slow_writers_lines_behind() {
    let disk = shut_disk();
    let (mut writer, guard) = tracing_appender::non_blocking(disk.clone());
    log(&mut writer, 2000);

    assert_clean(&start(only(|| drop(guard))).close());
    assert_eq!(disk.len(), 0);
}

#[test]
fn a_slow_writer_gets_more_than_a_second_and_only_the_lines() {
    let disk = shut_disk();
    let (mut writer, logs) = Appender::new(io::BufWriter::new(disk.clone()));
    log(&mut writer, 2000);
    disk.valve.open_after(Duration::from_secs(2));

    assert_clean(&start(logs).close());
    assert_eq!(*disk.contents.lock().unwrap(), LINE.repeat(2000));
}

/// Signals each write before it makes it.
struct Announcing(std::sync::mpsc::Sender<()>, Disk);

impl Write for Announcing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        _ = self.0.send(());
        self.1.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// One line is being written, and ten fill the queue.
fn with_a_full_queue(is_lossy: bool) -> (Disk, NonBlocking, Appender) {
    let (disk, (announce, writes)) = (shut_disk(), std::sync::mpsc::channel());
    let builder = queue_of(10).lossy(is_lossy);
    let (mut writer, logs) = Appender::with_builder(builder, Announcing(announce, disk.clone()));
    log(&mut writer, 1);
    writes.recv().unwrap();
    log(&mut writer, 10);
    disk.valve.open_after(4 * A_WHILE);
    (disk, writer, logs)
}

#[test]
fn a_queue_that_is_just_full_is_written() {
    for is_lossy in [true, false] {
        let (disk, _writer, logs) = with_a_full_queue(is_lossy);
        assert_clean(&start(logs).close());
        assert_eq!(*disk.contents.lock().unwrap(), LINE.repeat(11));
    }
}

#[test]
fn lines_that_a_full_queue_dropped_are_counted() {
    let (disk, mut writer, logs) = with_a_full_queue(true);
    log(&mut writer, 3);

    assert_failed(&start(logs).close(), "a full queue dropped 3 lines");
    assert_eq!(disk.len(), 11 * LINE.len());
}

#[test]
fn a_full_disk_is_reported() {
    let (mut writer, logs) = Appender::new(Disk::with_room(5 * LINE.len()));
    log(&mut writer, 7);

    let text = "failed 2 times, so lines were lost: the disk is full";
    assert_failed(&start(logs).close(), text);
}

#[test]
fn a_writer_that_panicked_is_reported() {
    let disk = Disk::with_room(usize::MAX);
    let poisoned = disk.contents.clone();
    _ = std::panic::catch_unwind(move || poisoned.lock().map(|_held| panic!("poison")).is_ok());
    let (mut writer, logs) = Appender::new(disk);
    log(&mut writer, 1);

    assert_failed(&start(logs).close(), "the writer panicked");
}

#[test]
fn a_frozen_writer_uses_the_budget() {
    for queue in [1, 100] {
        let (mut writer, logs) = Appender::with_builder(queue_of(queue), shut_disk());
        log(&mut writer, 10);
        assert_stuck_at(&start_within(SHORT, logs).close(), "the queued lines");
    }
}
