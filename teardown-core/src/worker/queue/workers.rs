//! The loops that take jobs from a backlog to the handler.

use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::task::coop::consume_budget;
use tokio::time::timeout;

use crate::foundation::unwind::catching;
use crate::step::value::StepValue;
use crate::worker::backlog::Backlog;
use crate::worker::task_set::TaskSet;

/// What all parts of one queue refer to.
pub(super) struct Parts<T> {
    pub(super) name: Arc<str>,
    pub(super) backlog: Arc<Backlog<T>>,
    pub(super) set: Arc<TaskSet>,
}

pub(super) struct QueueWorker<T>(pub(super) Arc<Parts<T>>);

/// When a batch is complete. The lock lets one worker fill its batch before the next begins one.
pub(super) struct Batching {
    pub(super) most: usize,
    pub(super) linger: Duration,
    pub(super) filling: Mutex<()>,
}

impl<T> QueueWorker<T> {
    pub(super) async fn run_singly<F: Future<Output: StepValue>>(
        self,
        handler: impl FnOnce(T) -> F + Clone,
    ) {
        let mut handler = handler;
        while let Some(job) = self.0.backlog.pop().await {
            self.handle(1, &mut handler, job).await;
        }
    }

    pub(super) async fn run_batched<F: Future<Output: StepValue>>(
        self,
        batching: Arc<Batching>,
        handler: impl FnOnce(Vec<T>) -> F + Clone,
    ) {
        let mut handler = handler;
        while let Some(jobs) = self.next_batch(&batching).await {
            self.handle(jobs.len(), &mut handler, jobs).await;
        }
    }

    async fn next_batch(&self, batching: &Batching) -> Option<Vec<T>> {
        let (backlog, _filling) = (&self.0.backlog, batching.filling.lock().await);
        let mut jobs = vec![backlog.pop().await?];
        while jobs.len() < batching.most {
            match backlog.try_pop() {
                Poll::Ready(Some(job)) => jobs.push(job),
                Poll::Pending if !batching.linger.is_zero() => {
                    _ = timeout(batching.linger, self.fill(&mut jobs, batching.most)).await;
                    break;
                }
                Poll::Pending | Poll::Ready(None) => break,
            }
        }
        Some(jobs)
    }

    async fn fill(&self, jobs: &mut Vec<T>, most: usize) {
        while jobs.len() < most {
            match self.0.backlog.pop().await {
                Some(job) => jobs.push(job),
                None => return,
            }
        }
    }

    /// The handler is borrowed mutably so that it need not be `Sync`.
    async fn handle<I, F: Future<Output: StepValue>>(
        &self,
        jobs: usize,
        handler: &mut (impl FnOnce(I) -> F + Clone),
        input: I,
    ) {
        let Parts { name, backlog, set } = &*self.0;
        let call = pin!(async move { handler.clone()(input).await.into_outcome() });
        set.record(|| name, jobs, catching(call).await);
        backlog.mark_done(jobs);
        // A handler that never waits would otherwise keep the thread for as long as jobs come.
        consume_budget().await;
    }
}

impl<T> Drop for QueueWorker<T> {
    /// A worker that is cancelled with its runtime must not leave a queue that accepts jobs. After
    /// any other end the backlog is closed and empty already.
    fn drop(&mut self) {
        self.0.backlog.discard();
    }
}
