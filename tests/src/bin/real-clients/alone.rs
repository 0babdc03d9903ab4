//! Runs one client by itself: writes, tears down at once, and returns from `main`.
//!
//! With `hurried` in the environment it has little time, and first waits for SIGTERM, so that the
//! test can freeze its server.

use std::io::{self, BufWriter, Stdout, Write};
use std::sync::Arc;
use std::time::Duration;
use std::{env, thread};

use anyhow::{Result, bail};
use opentelemetry::KeyValue;
use opentelemetry::logs::{LogRecord, Logger, LoggerProvider};
use opentelemetry::metrics::MeterProvider;
use opentelemetry::trace::{Tracer, TracerProvider};
use rdkafka::consumer::StreamConsumer;
use teardown_core::lifecycle::Lifecycle;
use teardown_core::signal::Signals;
use teardown_core::worker::Task;
use teardown_core::{BoundedShutdown, BoundedTeardown, Plan};
use tokio::io::AsyncWriteExt;

use crate::recipes::consumer::commit_and_close;
use crate::recipes::{blocking_postgres::Importer, redis::quit};
use crate::{announce, connect, servers, write};

#[derive(BoundedTeardown)]
#[teardown(timeout = self.timeout, reserve = "1s")]
struct Trial {
    #[teardown]
    client: Plan,
    /// Holds a line that is lost unless it still gets its turn after a stuck client.
    #[teardown(after = client, shutdown = witness.flush())]
    witness: BufWriter<Stdout>,
    timeout: Duration,
}

#[derive(BoundedTeardown)]
struct Consuming {
    #[teardown]
    reader: Task,
    #[teardown(after = reader, last_owner, shutdown = commit_and_close(consumer))]
    consumer: Arc<StreamConsumer>,
}

struct Script {
    signals: Signals,
    hurried: bool,
    texts: Vec<String>,
}

impl Script {
    async fn await_signal(&self) {
        println!("ready for the signal");
        self.signals.wait_async().await;
    }

    async fn let_the_server_freeze(&self) {
        if self.hurried {
            self.await_signal().await;
        }
    }
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(name: &str, texts: Vec<String>) -> Result<()> {
    let script = Script {
        signals: Signals::install()?,
        hurried: env::var_os("hurried").is_some(),
        texts,
    };
    let mut trial = Trial {
        client: open(name, &script).await?,
        witness: BufWriter::new(io::stdout()),
        timeout: Duration::from_secs(if script.hurried { 4 } else { 40 }),
    };
    writeln!(trial.witness, "the witness was flushed")?;

    // A stuck `tokio::fs` call holds up the runtime's drop, so `main` could not return.
    if name == "journal" {
        let lifecycle = Lifecycle::new();
        lifecycle.request("the texts are written");
        let ended = lifecycle.run_async(trial).await;
        announce(ended.report());
        ended.exit();
    }
    let report = trial.start_teardown().await;
    println!("{report}");
    announce(&report);
    Ok(report.into_result()?)
}

async fn open(name: &str, script: &Script) -> Result<Plan> {
    let texts = &script.texts;
    Ok(match name {
        "postgres" => commit_while_closing(script).await?,
        "deadpool" => insert_while_closing(script).await?,
        "query" => query_in_a_task(script).await?,
        "blocking-postgres" => import(script).await?,
        "telemetry" => record(script).await?,
        "journal" => append(script).await?,
        "redis" => {
            let redis = connect::redis()?;
            for text in texts {
                write::redis(&redis, text)?;
            }
            let closing = BoundedShutdown::new("redis").shutdown(move || quit(&redis));
            closing.into_plan()
        }
        "nats" => {
            let nats = connect::nats().await?;
            for text in texts {
                write::nats(&nats, text).await?;
            }
            nats.into_plan()
        }
        "producer" => {
            let producer = connect::producer()?;
            for text in texts {
                write::producer(&producer, text)?;
            }
            producer.into_plan()
        }
        "rabbit" => {
            let (connection, channel) = connect::rabbit().await?;
            for text in texts {
                drop(write::rabbit(&channel, text).await?);
            }
            // Closing the channel would wait for the broker, and do the teardown's job.
            std::mem::forget(channel);
            connection.into_plan()
        }
        "traces" | "logs" => {
            let (traces, logs) = connect::subscriber()?;
            let write = if name == "traces" {
                write::traces
            } else {
                write::logs
            };
            texts.iter().for_each(|text| write(text));
            (traces, logs).into_plan()
        }
        "consumer" => {
            let (reader, consumer) = connect::consumer()?;
            script.await_signal().await;
            Consuming { reader, consumer }.into_plan()
        }
        "actix" => {
            let server = servers::start_actix()?;
            script.await_signal().await;
            servers::SIGNALLED.cancel();
            server
        }
        _ => bail!("unknown client {name}"),
    })
}

/// Nothing is stored unless the teardown waits for a connection that is in use.
async fn commit_while_closing(script: &Script) -> Result<Plan> {
    let pool = connect::postgres().await?;
    let mut transaction = pool.begin().await?;
    let texts = script.texts.clone();
    // This runtime has one thread, so the task runs only once the teardown is awaited.
    tokio::spawn(async move {
        for text in texts {
            write::postgres(&mut *transaction, &text).await?;
        }
        anyhow::Ok(transaction.commit().await?)
    });
    Ok(pool.into_plan())
}

/// Nothing is stored unless the teardown waits for an object that is in use.
async fn insert_while_closing(script: &Script) -> Result<Plan> {
    let pool = connect::deadpool()?;
    let client = pool.get().await?;
    script.let_the_server_freeze().await;
    let texts = script.texts.clone();
    tokio::spawn(async move {
        for text in texts {
            client.execute(write::INSERT, &[&text]).await?;
        }
        anyhow::Ok(())
    });
    Ok(pool.into_plan())
}

async fn query_in_a_task(script: &Script) -> Result<Plan> {
    let mut connection = connect::postgres().await?.acquire().await?.detach();
    script.let_the_server_freeze().await;
    let query = async move |_| write::postgres(&mut connection, "unanswered").await;
    Ok(Task::spawn("query", query).into_plan())
}

async fn import(script: &Script) -> Result<Plan> {
    let texts = script.texts.clone();
    // This client has a runtime of its own, which cannot run inside another.
    let importing = thread::spawn(move || {
        let mut db = postgres::Client::connect(&connect::address("postgres")?, postgres::NoTls)?;
        let insert = db.prepare(write::INSERT)?;
        for text in texts {
            db.execute(&insert, &[&text])?;
        }
        anyhow::Ok((db, insert))
    });
    let (db, insert) = importing.join().expect("the import does not panic")?;
    script.let_the_server_freeze().await;
    // This queues a request, whose answer `close` waits for.
    drop(insert);
    Ok(Importer { db }.into_plan())
}

/// Each provider gets every text, marked with the provider's name.
async fn record(script: &Script) -> Result<Plan> {
    let telemetry = connect::telemetry()?;
    script.let_the_server_freeze().await;
    let tracer = telemetry.traces.tracer("service");
    let meter = telemetry.metrics.meter("service");
    let counter = meter.u64_counter("writes").build();
    let logger = telemetry.logs.logger("service");
    for text in &script.texts {
        drop(tracer.start(format!("traces:{text}")));
        counter.add(1, &[KeyValue::new("text", format!("metrics:{text}"))]);
        let mut record = logger.create_log_record();
        record.set_body(format!("logs:{text}").into());
        logger.emit(record);
    }
    Ok(telemetry.into_plan())
}

async fn append(script: &Script) -> Result<Plan> {
    // More than a pipe holds.
    const PADDING: usize = 2 << 20;
    let mut options = tokio::fs::File::options();
    let file = options.write(true).open(connect::address("logs")?).await?;
    let mut file = tokio::io::BufWriter::with_capacity(2 * PADDING, file);
    script.let_the_server_freeze().await;
    file.write_all(&vec![b'\n'; PADDING]).await?;
    file.write_all(script.texts.concat().as_bytes()).await?;
    Ok(file.into_plan())
}
