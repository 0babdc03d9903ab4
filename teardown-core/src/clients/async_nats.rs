use std::future::pending;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use futures_lite::{FutureExt, StreamExt};
use teardown_core::role::{HasRole, SharedClient};
use teardown_core::{BoundedShutdown, BoundedTeardown, Plan, SharedHandle, StepClock};

use super::line::connection::State;
use super::line::{
    Client, ConnectError, ConnectOptions, Event, ServerError, Subscriber, ToServerAddrs,
};
use super::wait::{BoxError, counted};

/// Ends the name of the teardown's own inbox, so that a refusal of it is not taken for a loss.
const INBOX_SUFFIX: &str = "-teardown-round-trip";
/// How often `await_pongs` counts the bytes that were read.
const COUNTING_PERIOD: Duration = Duration::from_millis(2);
/// The least time between two batches of pings, which take their share of a slow link.
const PING_PERIOD: Duration = Duration::from_millis(25);

/// Waits for the server to answer a message sent behind all the others. Then it drains the client
/// for every clone, and waits for the connection to close.
///
/// A clean entry means that the server read every message published before the teardown. The entry
/// is `Failed` if a client that has published has ever reconnected, as that discards its buffer, or
/// if a clone publishes meanwhile. To learn of messages that the server refused, use a
/// [`WatchedClient`].
///
/// Tear down one clone only: for a second, the connection has gone and the entry is `Failed`.
impl BoundedTeardown for Client {
    fn into_plan(self) -> Plan {
        described(&self)
            .await_with_clock(async move |clock| close(&self, &clock, pending()).await)
            .into_plan()
    }
}

impl HasRole for Client {
    type Role = SharedClient;
}

impl SharedHandle for Client {}

/// A [`Client`] whose entry is also `Failed` if the server has refused a message for lack of
/// permission.
///
/// `publish` returns `Ok` for such a message. The refusal goes only to the connection's event
/// callback, which cannot be set once the client exists.
#[derive(Clone, Debug)]
pub struct WatchedClient {
    client: Client,
    refusals: Arc<Refusals>,
    /// The callback is dropped once it has had the connection's last event.
    callback: Weak<()>,
}

impl WatchedClient {
    /// Connects as [`ConnectOptions::connect`] does, but replaces the event callback of `options`.
    pub async fn connect(
        addresses: impl ToServerAddrs,
        options: ConnectOptions,
    ) -> Result<Self, ConnectError> {
        Self::connect_with_callback(addresses, options, |_| async {}).await
    }

    /// Like [`connect`](Self::connect), and passes each event on to `on_event`.
    pub async fn connect_with_callback<F: Future<Output = ()> + Send + Sync + 'static>(
        addresses: impl ToServerAddrs,
        options: ConnectOptions,
        on_event: impl Fn(Event) -> F + Send + Sync + 'static,
    ) -> Result<Self, ConnectError> {
        let (refusals, alive) = (Arc::<Refusals>::default(), Arc::new(()));
        let (noted, callback) = (Arc::clone(&refusals), Arc::downgrade(&alive));
        let options = options.event_callback(move |event| {
            let _alive = &alive;
            if let Event::ServerError(ServerError::Other(error)) = &event {
                noted.note(error);
            }
            on_event(event)
        });
        Ok(Self {
            client: options.connect(addresses).await?,
            refusals,
            callback,
        })
    }
}

impl Deref for WatchedClient {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl BoundedTeardown for WatchedClient {
    fn into_plan(self) -> Plan {
        described(&self)
            .await_with_clock(async move |clock| -> Result<(), BoxError> {
                let barred = clock.until(|| self.refusals.own_inbox.load(Relaxed));
                close(&self, &clock, barred).await?;
                clock.until(|| self.callback.strong_count() == 0).await;
                match self.refusals.first_message.get() {
                    Some(why) => Err(format!("the server refused a message: {why}").into()),
                    None => Ok(()),
                }
            })
            .into_plan()
    }
}

impl HasRole for WatchedClient {
    type Role = SharedClient;
}

impl SharedHandle for WatchedClient {}

#[derive(Debug, Default)]
struct Refusals {
    first_message: OnceLock<String>,
    own_inbox: AtomicBool,
}

impl Refusals {
    fn note(&self, error: &str) {
        if error.contains(INBOX_SUFFIX) {
            self.own_inbox.store(true, Relaxed);
        } else if error.to_lowercase().contains("violation for publish") {
            self.first_message.get_or_init(|| error.to_owned());
        }
    }
}

fn described(client: &Client) -> BoundedShutdown {
    let client = client.clone();
    BoundedShutdown::new("Client").describe(move || {
        match client.connection_state() {
            State::Connected => "waiting for the server to read what was sent",
            State::Pending | State::Disconnected => "disconnected, and trying to reach a server",
        }
        .to_owned()
    })
}

/// `flush` only hands the buffer to the socket, and a draining connection closes at its next
/// wake-up of any kind. So the server must have answered before the drain begins.
///
/// `barred` ends if the server is seen to refuse the inbox, which is an answer too.
async fn close(
    client: &Client,
    clock: &StepClock,
    barred: impl Future<Output = ()>,
) -> Result<(), BoxError> {
    // The connection's task counts a message when it takes it from the queue.
    client.flush().await?;
    let statistics = client.statistics();
    let published = statistics.out_messages.load(Relaxed);

    // The message comes back, or with `no_echo` the server says that nobody listens.
    let subject = client.new_inbox() + INBOX_SUFFIX;
    let mut inbox = client.subscribe(subject.clone()).await?;
    (client.publish_with_reply(subject.clone(), subject, Vec::new().into())).await?;
    let answered = async {
        let answer = inbox.next().await;
        (answer.map(drop)).ok_or_else(|| "the connection closed, so messages may be lost".into())
    };
    let refused = async {
        barred.await;
        Ok(())
    };
    answered.or(refused).or(count_pongs(client, clock)).await?;

    // `drain` only queues a request. The end of a subscription shows that it was carried out.
    client.drain().await?;
    while inbox.next().await.is_some() {}

    let late = (statistics.out_messages.load(Relaxed)).saturating_sub(published + 1);
    let has_broken =
        statistics.connects.load(Relaxed) > 1 || client.connection_state() != State::Connected;
    if has_broken && published > 0 {
        return Err("the connection broke at least once, so messages may be lost".into());
    }
    if late > 0 {
        let late = counted(late.try_into().unwrap_or(usize::MAX), "message");
        let fix = "put the client `after` whatever publishes";
        return Err(format!("{late} that a clone sent during the close may be lost; {fix}").into());
    }
    Ok(())
}

/// The round trip for a client that gets no answer in its inbox: its account is barred from it, or
/// it has `no_echo` while another client subscribes to `>`.
///
/// The server answers every `PING` in order, but only the count of bytes read shows a `PONG`. Part
/// of a long message could have the size of one batch by chance, so there are two of different sizes.
async fn count_pongs(client: &Client, clock: &StepClock) -> Result<(), BoxError> {
    clock.timeout(PING_PERIOD, pending::<()>()).await;
    let mut subscriber = client.subscribe(client.new_inbox()).await?;
    await_pongs(client, &mut subscriber, 7, clock).await?;
    await_pongs(client, &mut subscriber, 11, clock).await
}

/// Sends batches of `count` pings, until their answers and nothing else arrive in one period.
async fn await_pongs(
    client: &Client,
    subscriber: &mut Subscriber,
    count: u64,
    clock: &StepClock,
) -> Result<(), BoxError> {
    let statistics = client.statistics();
    let received = || [&statistics.in_bytes, &statistics.in_messages].map(|it| it.load(Relaxed));
    let pongs = count * "PONG\r\n".len() as u64;
    let mut now = received();
    loop {
        let (at_ping, pinged) = (now, Instant::now());
        for _ in 0..count {
            // This is the only call that sends a `PING` and leaves the connection open.
            Subscriber::drain(subscriber).await?;
        }
        // If anything else has arrived, the answers may have been among it.
        while now == at_ping || pinged.elapsed() < PING_PERIOD {
            let [bytes, messages] = now;
            clock.timeout(COUNTING_PERIOD, pending::<()>()).await;
            now = received();
            if now == [bytes + pongs, messages] {
                return Ok(());
            }
        }
    }
}
