use std::error::Error;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use teardown_core::role::{HasRole, SharedClient};
use teardown_core::{BoundedShutdown, BoundedTeardown, Plan, SharedHandle};

use super::line::client::OAuthToken;
use super::line::config::RDKafkaLogLevel;
use super::line::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use super::line::producer::{
    DefaultProducerContext, DeliveryResult, FutureProducer, Partitioner, Producer, ProducerContext,
    PurgeConfig, ThreadedProducer,
};
use super::line::util::AsyncRuntime;
use super::line::{ClientContext, Statistics};
use super::wait::{BoxError, counted, timed_out};

/// `flush` alternates between calls that do not wait, for `SPIN`, and one call that waits `REST`.
const SPIN: Duration = Duration::from_millis(20);
const REST: Duration = Duration::from_millis(100);
/// rdkafka casts a timeout to an `i32` of milliseconds.
const LONGEST_TIMEOUT: Duration = Duration::from_millis(i32::MAX as u64);

/// Flushes the producer, whatever its `linger.ms`. If time runs out the rest is purged, which fails
/// its delivery futures.
///
/// A clean entry means that every delivery future has its result. The entry is `Failed` after a
/// fatal error, or if a transaction was open, which is then aborted.
///
/// A `FutureProducer` tells of an expired or rejected message only through that message's future.
/// If you drop those unread, use a `ThreadedProducer` with a [`CountingContext`].
///
/// A producer cannot be closed, so its clones still accept messages, and nothing flushes those.
impl<C, R, Part> BoundedTeardown for FutureProducer<C, R, Part>
where
    C: ClientContext + 'static,
    R: AsyncRuntime,
    Part: Partitioner + Send + Sync + 'static,
{
    fn into_plan(self) -> Plan {
        flush_or_purge("FutureProducer", self, |_| Ok(()))
    }
}

impl<C: ClientContext + 'static, R, Part: Partitioner> HasRole for FutureProducer<C, R, Part> {
    type Role = SharedClient;
}

impl<C: ClientContext + 'static, R: AsyncRuntime> SharedHandle for FutureProducer<C, R> {}

/// As for a `FutureProducer`, and a clean entry also means that the brokers acknowledged every
/// message that the producer ever accepted.
impl<C, Part> BoundedTeardown for ThreadedProducer<CountingContext<C>, Part>
where
    C: ProducerContext<Part> + 'static,
    Part: Partitioner + Send + Sync + 'static,
{
    fn into_plan(self) -> Plan {
        flush_or_purge("ThreadedProducer", self, CountingContext::check)
    }
}

impl<C: ProducerContext<Part> + 'static, Part: Partitioner> HasRole for ThreadedProducer<C, Part> {
    type Role = SharedClient;
}

impl<C: ProducerContext + 'static> SharedHandle for ThreadedProducer<CountingContext<C>> {}

/// The context that a `ThreadedProducer` needs for its teardown. It counts the messages that expired
/// or were rejected, and passes every call on to the context inside.
///
/// Give `CountingContext::default()`, or `CountingContext::new(your_context)`, to
/// `ClientConfig::create_with_context`.
#[derive(Debug)]
pub struct CountingContext<C = DefaultProducerContext> {
    inner: C,
    failures: AtomicUsize,
    first_error: OnceLock<KafkaError>,
}

impl<C> CountingContext<C> {
    /// Wraps a context of your own.
    pub fn new(inner: C) -> Self {
        Self {
            inner,
            failures: AtomicUsize::new(0),
            first_error: OnceLock::new(),
        }
    }

    /// The context inside.
    pub fn inner(&self) -> &C {
        &self.inner
    }

    fn check(&self) -> Result<(), BoxError> {
        let Some(first) = self.first_error.get() else {
            return Ok(());
        };
        let messages = counted(self.failures.load(Ordering::Relaxed), "message");
        Err(format!("{messages} could not be delivered; the first error: {first}").into())
    }
}

impl Default for CountingContext {
    fn default() -> Self {
        Self::new(DefaultProducerContext)
    }
}

impl<C: ClientContext> ClientContext for CountingContext<C> {
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = C::ENABLE_REFRESH_OAUTH_TOKEN;

    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.inner.log(level, facility, message);
    }

    fn stats(&self, statistics: Statistics) {
        self.inner.stats(statistics);
    }

    fn stats_raw(&self, statistics: &[u8]) {
        self.inner.stats_raw(statistics);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.inner.error(error, reason);
    }

    fn generate_oauth_token(&self, config: Option<&str>) -> Result<OAuthToken, Box<dyn Error>> {
        self.inner.generate_oauth_token(config)
    }
}

impl<C: ProducerContext<Part>, Part: Partitioner> ProducerContext<Part> for CountingContext<C> {
    type DeliveryOpaque = C::DeliveryOpaque;

    fn delivery(&self, result: &DeliveryResult<'_>, opaque: Self::DeliveryOpaque) {
        if let Err((error, _)) = result {
            self.failures.fetch_add(1, Ordering::Relaxed);
            self.first_error.get_or_init(|| error.clone());
        }
        self.inner.delivery(result, opaque);
    }

    fn get_custom_partitioner(&self) -> Option<&Part> {
        self.inner.get_custom_partitioner()
    }
}

fn flush_or_purge<P, C, Part>(
    name: &'static str,
    producer: P,
    check_deliveries: fn(&C) -> Result<(), BoxError>,
) -> Plan
where
    P: Producer<C, Part> + Send + Sync + 'static,
    C: ProducerContext<Part> + 'static,
    Part: Partitioner,
{
    let producer = Arc::new(producer);
    let (described, released) = (Arc::clone(&producer), Arc::clone(&producer));
    let flushed = Arc::new(AtomicBool::new(false));
    let has_flushed = Arc::clone(&flushed);
    BoundedShutdown::new(name)
        .describe(move || match usize::try_from(described.in_flight_count()) {
            Ok(0) | Err(_) => "waiting for the brokers to abort an open transaction".to_owned(),
            Ok(count) => {
                let messages = counted(count, "message");
                format!("waiting for the brokers to acknowledge {messages}")
            }
        })
        .await_termination(move |remaining| {
            let began = Instant::now();
            let remaining = || remaining.saturating_sub(began.elapsed());
            flush(&*producer, remaining).map_err(|error| match is_timeout(&error) {
                true => timed_out(error),
                false => error.into(),
            })?;
            flushed.store(true, Ordering::Relaxed);
            if let Some((code, why)) = producer.client().fatal_error() {
                return Err(format!("the producer had a fatal error: {code}: {why}").into());
            }
            refuse_open_transaction(&*producer, remaining())?;
            check_deliveries(producer.context())
        })
        .release(move || {
            // After a full flush, a purge could only destroy what a clone has sent since.
            if !has_flushed.load(Ordering::Relaxed) {
                released.purge(PurgeConfig::default().queue().inflight());
            }
        })
        .into_plan()
}

/// librdkafka ignores `linger.ms` only while a thread is inside its flush, and rdkafka always calls
/// that with no timeout. So the brokers' threads notice a flush only if the calls come back to back.
fn flush<C: ProducerContext<Part>, Part: Partitioner>(
    producer: &impl Producer<C, Part>,
    remaining: impl Fn() -> Duration,
) -> KafkaResult<()> {
    let mut rested = Instant::now();
    loop {
        let must_rest = rested.elapsed() >= SPIN;
        let wait = if must_rest { REST } else { Duration::ZERO };
        match producer.flush(wait.min(remaining())) {
            Err(error) if is_timeout(&error) && !remaining().is_zero() => {}
            result => return result,
        }
        if must_rest {
            rested = Instant::now();
        }
    }
}

fn is_timeout(error: &KafkaError) -> bool {
    matches!(
        error,
        KafkaError::Flush(RDKafkaErrorCode::OperationTimedOut)
    )
}

/// Only an attempt to abort shows whether a transaction is open. It also frees the consumers that
/// would wait for the transaction's timeout.
fn refuse_open_transaction<C: ProducerContext<Part>, Part: Partitioner>(
    producer: &impl Producer<C, Part>,
    remaining: Duration,
) -> Result<(), BoxError> {
    use RDKafkaErrorCode::{NotConfigured, State};
    match producer.abort_transaction(remaining.min(LONGEST_TIMEOUT)) {
        Err(KafkaError::Transaction(error)) if matches!(error.code(), NotConfigured | State) => {
            Ok(())
        }
        Ok(()) => Err("a transaction was open, so its messages were aborted".into()),
        Err(error) => Err(format!("a transaction may still be open: {error}").into()),
    }
}
