use teardown_core::BoundedTeardown;
use tokio::fs::File;
use tokio::io::{AsyncWriteExt, BufWriter};

#[derive(BoundedTeardown)]
pub struct Journal {
    #[teardown(shutdown = { file.flush().await?; file.get_ref().sync_all().await })]
    pub file: BufWriter<File>,
}
