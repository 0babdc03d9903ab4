use std::time::Duration;

use anyhow::{Result, ensure};
use rumqttc::{AsyncClient, Event, EventLoop, Outgoing, Packet};
use teardown_core::worker::{StopToken, Task};

pub fn drive(client: AsyncClient, events: EventLoop) -> Task {
    Task::spawn("mqtt", |stop| async move {
        // The broker answers this once it has read every request that was queued before it.
        let round_trip = async {
            stop.stopped().await;
            Ok(client.unsubscribe("shutdown").await?)
        };
        tokio::try_join!(round_trip, poll(&client, events, &stop)).map(drop)
    })
}

async fn poll(client: &AsyncClient, mut events: EventLoop, stop: &StopToken) -> Result<()> {
    let (mut lost, mut is_answered) = (0, false);
    loop {
        let to_resend = events.pending.len();
        match events.poll().await {
            Ok(Event::Incoming(Packet::ConnAck(ack))) if !ack.session_present => lost += to_resend,
            Ok(Event::Incoming(Packet::UnsubAck(_))) => is_answered = stop.is_stopped(),
            Ok(Event::Outgoing(Outgoing::Disconnect)) => break,
            Ok(_) => {} // Handle incoming messages here.
            Err(error) if stop.is_stopped() => return Err(error.into()),
            Err(_) => tokio::time::sleep(Duration::from_millis(200)).await,
        }
        if is_answered && events.state.inflight() == 0 {
            is_answered = client.try_disconnect().is_err();
        }
    }
    lost += usize::from(events.state.inflight());
    ensure!(lost == 0, "{lost} requests were never acknowledged");
    Ok(())
}
