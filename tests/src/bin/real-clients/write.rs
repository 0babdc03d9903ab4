//! Writing through each client. Only the two databases have stored the text when these return.

use std::sync::Mutex;

use anyhow::Result;
use lapin::options::BasicPublishOptions;
use lapin::{BasicProperties, Channel, PublisherConfirm};
use rdkafka::producer::{BaseRecord, ThreadedProducer};
use teardown_core::clients::rdkafka_0_40::CountingContext;

pub const INSERT: &str = "INSERT INTO writes VALUES ($1)";

pub async fn postgres(executor: impl sqlx::PgExecutor<'_>, text: &str) -> Result<()> {
    sqlx::query(INSERT).bind(text).execute(executor).await?;
    Ok(())
}

pub fn redis(connection: &Mutex<redis::Connection>, text: &str) -> Result<()> {
    let mut connection = connection.lock().expect("no writer panics");
    let mut push = redis::cmd("RPUSH");
    Ok(push.arg("writes").arg(text).exec(&mut *connection)?)
}

pub async fn nats(client: &async_nats::Client, text: &str) -> Result<()> {
    Ok(client.publish("writes", text.to_owned().into()).await?)
}

pub fn producer(client: &ThreadedProducer<CountingContext>, text: &str) -> Result<()> {
    let record = BaseRecord::<(), _>::to("writes").payload(text);
    Ok(client.send(record).map_err(|(error, _)| error)?)
}

pub async fn rabbit(channel: &Channel, text: &str) -> Result<PublisherConfirm> {
    let (options, properties) = (BasicPublishOptions::default(), BasicProperties::default());
    let (exchange, queue) = ("".into(), "writes".into());
    let sent = channel.basic_publish(exchange, queue, options, text.as_bytes(), properties);
    Ok(sent.await?)
}

pub fn traces(text: &str) {
    drop(tracing::info_span!("write", text));
}

pub fn logs(text: &str) {
    tracing::info!(text);
}
