//! Blocking writers, whose `Drop` hides the error of their last write.

use std::fs::File;
use std::io::{self, BufWriter, Stderr, Stdout, Write};
use std::process::ChildStdin;

use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::Plan;

/// A blocking writer that can say whether everything written to it has arrived.
///
/// A `BufWriter` or an encoder has a teardown if the writer inside it implements this. `flush` would
/// not do, since it writes no encoder's trailer and does not sync a file.
#[diagnostic::on_unimplemented(
    note = "implement `FinishWrite` for the writer, or give the field steps, such as `#[teardown(shutdown = out.flush())]`"
)]
pub trait FinishWrite: Write + Send + 'static {
    /// Writes all that is left, finishes any writer inside this one, and closes it.
    fn finish_write(self) -> io::Result<()>;
}

/// Syncs a regular file, since a full disk or a quota may show only then.
impl FinishWrite for File {
    fn finish_write(self) -> io::Result<()> {
        if !self.metadata()?.is_file() {
            return Ok(());
        }
        match self.sync_all() {
            Err(error) if cannot_be_synced(&error) => Ok(()),
            synced => synced,
        }
    }
}

/// A file system such as `/proc` has no sync, and Windows refuses it for a file that is open only
/// for reading.
pub(super) fn cannot_be_synced(error: &io::Error) -> bool {
    match error.kind() {
        io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported => true,
        io::ErrorKind::PermissionDenied => cfg!(windows),
        _ => false,
    }
}

macro_rules! finished_by_a_flush {
    ($($writer:ty),*) => {$(
        impl FinishWrite for $writer {
            fn finish_write(mut self) -> io::Result<()> {
                self.flush()
            }
        }
    )*};
}

finished_by_a_flush!(Stdout, Stderr, ChildStdin);

impl<W: FinishWrite> FinishWrite for BufWriter<W> {
    fn finish_write(mut self) -> io::Result<()> {
        let flushed = self.flush();
        // Unlike a drop, this does not try a failed write again.
        let (inner, _) = self.into_parts();
        flushed.and(inner.finish_write())
    }
}

/// Writes the buffer out, and [finishes](FinishWrite) the writer inside, which syncs a file.
impl<W: FinishWrite> BoundedTeardown for BufWriter<W> {
    fn into_plan(self) -> Plan {
        BoundedShutdown::named("BufWriter")
            .shutdown(move || self.finish_write())
            .into_plan()
    }
}
