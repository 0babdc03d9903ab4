use std::sync::Arc;
use std::time::Duration;

use teardown_core::{BoundedTeardown, worker::Task};
use tokio::io::{AsyncWriteExt, BufWriter, Stdout, stdout};
use tokio::sync::Mutex;

#[derive(BoundedTeardown)]
#[teardown(timeout = "5s")]
struct Service {
    #[teardown]
    till: Task,
    #[teardown(after = till, shutdown = journal.lock().await.flush().await)]
    journal: Arc<Mutex<BufWriter<Stdout>>>,
}

#[tokio::main]
async fn main() {
    let journal = Arc::new(Mutex::new(BufWriter::new(stdout())));
    let totals = Arc::clone(&journal);
    let till = Task::spawn("till", |stop| async move {
        stop.stopped().await;
        tokio::time::sleep(Duration::from_millis(300)).await; // counts the money
        totals.lock().await.write_all(b"total: 7.00\n").await
    });

    eprintln!("{}", Service { till, journal }.start_teardown().await);
}
