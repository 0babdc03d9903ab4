use std::sync::Arc;

use teardown_core::{BoundedTeardown, worker::Task};
use tokio::io::{AsyncWriteExt, BufWriter, Stdout};
use tokio::sync::Mutex;

#[derive(BoundedTeardown)]
#[teardown(timeout = "5s")]
struct Service {
    #[teardown]
    till: Task,
    #[teardown(shutdown = journal.lock().await.flush().await)]
    journal: Arc<Mutex<BufWriter<Stdout>>>,
}

fn main() {
    let _ = |service: Service| service.start_teardown().close();
}
