//! Event streams and WebSockets.

use std::net::TcpStream;
use std::time::Duration;

use teardown_core::{Status, http::Server};
use teardown_http_tests::PATIENCE;
use tungstenite::protocol::frame::coding::CloseCode;
use tungstenite::{Message, WebSocket};

use crate::fixture::{Fixture, assert_clean, assert_outlasts_the_grace};
use crate::give_up::assert_stuck_at;
use crate::http2::{DATA, END_HEADERS, HEADERS, Http2Caller};

fn open_websocket(fixture: &Fixture, path: &str) -> WebSocket<TcpStream> {
    let socket = TcpStream::connect(fixture.address).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    // This refuses a 101 that says `Connection: close`.
    let (mut socket, _) = tungstenite::client(format!("ws://test{path}"), socket).unwrap();
    assert_echoes(&mut socket);
    socket
}

fn assert_echoes(socket: &mut WebSocket<TcpStream>) {
    socket.send("hello".into()).unwrap();
    assert_eq!(socket.read().unwrap(), "hello".into());
}

#[test]
fn an_event_stream_ends_on_the_token_of_its_request() {
    let mut fixture = Fixture::start();
    let mut caller = fixture.connect();
    assert_eq!(caller.get("/events").status, 200);
    caller.read_through("data: first\n");

    let teardown = fixture.stop();

    caller.read_through("0\r\n\r\n");
    assert_clean(teardown);
}

#[test]
fn a_websocket_is_told_to_come_back() {
    let mut fixture = Fixture::start();
    let mut socket = open_websocket(&fixture, "/polite-chat");

    let teardown = fixture.stop();

    let farewell = socket.read().unwrap();
    assert!(matches!(farewell, Message::Close(Some(frame)) if frame.code == CloseCode::Restart));
    while socket.read().is_ok() {}
    assert_clean(teardown);
}

#[test]
fn websockets_from_before_and_after_the_start_are_waited_for() {
    let mut fixture = Fixture::start();
    let older = open_websocket(&fixture, "/chat");
    let (teardown, its_turn) = fixture.stop_later();
    let newer = open_websocket(&fixture, "/chat");
    drop(its_turn);

    for mut socket in [older, newer] {
        assert_outlasts_the_grace(&teardown);
        assert_echoes(&mut socket);
        socket.close(None).unwrap();
        while socket.read().is_ok() {}
    }
    assert_clean(teardown);
}

#[test]
fn a_websocket_on_http2_is_waited_for() {
    let mut fixture = Fixture::with(Server::builder().http2(|it| it.enable_connect_protocol()));
    let mut caller = Http2Caller::connect(fixture.address);
    let head = b"\x02\x07CONNECT\x86\x01\x01a\x04\x05/chat\
        \0\x09:protocol\x09websocket\0\x15sec-websocket-version\x0213";
    caller.send(HEADERS, END_HEADERS, 1, head);
    caller.next_of(HEADERS);

    let teardown = fixture.stop();
    assert_outlasts_the_grace(&teardown);

    // A text message, with a mask of zeros.
    caller.send(DATA, 0, 1, b"\x81\x82\0\0\0\0hi");
    assert_eq!(caller.next_of(DATA).payload, b"\x81\x02hi");
    drop(caller);
    assert_clean(teardown);
}

#[test]
fn a_websocket_is_named_and_cut_at_the_give_up() {
    let mut fixture = Fixture::start();
    let mut socket = open_websocket(&fixture, "/chat");

    let report = fixture.stop_within(Duration::from_secs(1)).close();

    assert_eq!(report.entry("Server").unwrap().status(), Status::Abandoned);
    assert_stuck_at(&report, "waiting for GET /chat from 127.0.0.1:");
    fixture.expect("IO error: the server's teardown ran out of time and cut the connection");
    assert!(matches!(
        socket.read(),
        Err(tungstenite::Error::Protocol(_))
    ));
}
