use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::{Extension, Router, extract::State, response::Response, routing::any};
use teardown_core::BoundedTeardown;
use teardown_core::worker::{StopToken, Task};
use tokio::net::TcpListener;
use tokio_util::task::TaskTracker;

#[derive(BoundedTeardown)]
pub struct Chat {
    #[teardown]
    http: Task,
    #[teardown(after = http)]
    sockets: TaskTracker,
}

pub fn serve(listener: TcpListener) -> Chat {
    let sockets = TaskTracker::new();
    let router = Router::new().route("/chat", any(upgrade));
    let http = super::http::serve(listener, router.with_state(sockets.clone()));
    Chat { http, sockets }
}

async fn upgrade(
    State(sockets): State<TaskTracker>,
    Extension(stop): Extension<StopToken>,
    request: WebSocketUpgrade,
) -> Response {
    // Counted before the answer, so that `http` or `sockets` covers it at all times.
    let counted = sockets.token();
    request.on_upgrade(async move |socket| {
        if let Err(error) = echo(socket, stop).await {
            tracing::warn!(%error, "a WebSocket broke");
        }
        drop(counted);
    })
}

async fn echo(mut socket: WebSocket, stop: StopToken) -> Result<(), axum::Error> {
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
