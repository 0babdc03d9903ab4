//! Spawns the server's tasks.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::worker::unowned::OwnTask;

/// Spawns on the current tokio runtime, and counts the task as one of the library's.
#[derive(Clone, Copy, Debug)]
pub struct Executor;

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Executor {
    fn execute(&self, future: F) {
        let own = OwnTask::new();
        tokio::spawn(Counted { future, own });
    }
}

pin_project! {
    /// An async block around the future would double its size.
    struct Counted<F> {
        #[pin]
        future: F,
        own: OwnTask,
    }
}

impl<F: Future> Future for Counted<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.project().future.poll(cx)
    }
}
