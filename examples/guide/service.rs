use std::{io, sync::Arc};

use teardown_core::{BoundedTeardown, worker::Task};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, BufWriter, Stdout, stdout};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Mutex;
use tokio_util::task::TaskTracker;

#[derive(BoundedTeardown)]
#[teardown(timeout = "5s")]
pub struct Service {
    #[teardown]
    acceptor: Task,
    #[teardown(after = acceptor)]
    pub handlers: TaskTracker,
    #[teardown(after = handlers)]
    state: Arc<AppState>,
}

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
struct AppState {
    #[teardown(shutdown = journal.lock().await.flush().await)]
    journal: Mutex<BufWriter<Stdout>>,
}

impl Service {
    pub fn start(listener: TcpListener) -> Self {
        let journal = Mutex::new(BufWriter::new(stdout()));
        let (handlers, state) = (TaskTracker::new(), Arc::new(AppState { journal }));

        let (tracker, shared) = (handlers.clone(), Arc::clone(&state));
        let acceptor = Task::spawn("acceptor", |stop| async move {
            loop {
                let (customer, _) = tokio::select! {
                    accepted = listener.accept() => accepted?,
                    () = stop.stopped() => return io::Result::Ok(()),
                };
                tracker.spawn(take_orders(customer, Arc::clone(&shared)));
            }
        });
        Self {
            acceptor,
            handlers,
            state,
        }
    }
}

/// Takes one order a line, until the customer hangs up.
async fn take_orders(customer: TcpStream, state: Arc<AppState>) -> io::Result<()> {
    let (mut customer, mut order) = (BufReader::new(customer), String::new());
    while customer.read_line(&mut order).await? > 0 {
        let mut journal = state.journal.lock().await;
        journal.write_all(order.as_bytes()).await?;
        drop(journal);
        customer.write_all(b"ok\n").await?;
        order.clear();
    }
    Ok(())
}
