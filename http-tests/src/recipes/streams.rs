use std::convert::Infallible;

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use axum::response::sse::{Event, Sse};
use futures_util::{Stream, StreamExt};
use teardown_core::worker::StopToken;

pub fn events(
    news: impl Stream<Item = Event> + Send + 'static,
    stop: StopToken,
) -> Sse<impl Stream<Item = Result<Event, Infallible>>> {
    Sse::new(news.take_until(stop.stopped()).map(Ok))
}

pub async fn echo(mut socket: WebSocket, stop: StopToken) -> Result<(), axum::Error> {
    loop {
        tokio::select! {
            biased;
            () = stop.stopped() => break,
            message = socket.recv() => match message.transpose()? {
                Some(text @ Message::Text(_)) => socket.send(text).await?,
                Some(_) => {}
                None => return Ok(()),
            },
        }
    }
    let (code, reason) = (close_code::RESTART, "shutting down".into());
    let farewell = Message::Close(Some(CloseFrame { code, reason }));
    socket.send(farewell).await?;
    while socket.recv().await.transpose()?.is_some() {}
    Ok(())
}
