use std::io;
use std::sync::Arc;

use object_store::buffered::BufWriter;
use teardown_core::{BoundedShutdown, BoundedTeardown, Plan};
use tokio::io::AsyncWriteExt;
use tokio::sync::Mutex;

/// Completes the upload. A clean entry means that the store has the object.
///
/// An upload that fails, or that runs out of time while its full parts are sent, is aborted. From the
/// last part on the writer cannot be aborted, so running out of time then leaves parts in the store.
///
/// A writer panics if it is used after `shutdown` or `abort`, so do not leave such a one in a field.
impl BoundedTeardown for BufWriter {
    fn into_plan(self) -> Plan {
        // With this limit, a write first waits for every part that is under way.
        let to_complete = Arc::new(Mutex::new(Some(self.with_max_concurrency(1))));
        let to_abort = Arc::clone(&to_complete);
        BoundedShutdown::new("BufWriter")
            .shutdown_async(async move { complete(&to_complete).await })
            .release_async(async move {
                let writer = to_abort.lock().await.take();
                match writer {
                    Some(mut writer) => writer.abort().await,
                    None => Ok(()),
                }
            })
            .describe(|| "waiting for the store to complete the upload".to_owned())
            .into_plan()
    }
}

/// `abort` panics once `shutdown` has been polled, so the writer is taken from the release first.
async fn complete(writer: &Mutex<Option<BufWriter>>) -> io::Result<()> {
    let aborted = || io::Error::other("the upload was aborted");
    let mut slot = writer.lock().await;
    _ = slot.as_mut().ok_or_else(aborted)?.write(&[]).await?;
    let mut writer = slot.take().ok_or_else(aborted)?;
    drop(slot);
    writer.shutdown().await
}
