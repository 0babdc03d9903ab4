//! The recipes for servers answer what they had accepted, and are named if a caller holds them up.

use std::net::TcpStream;
use std::thread;

use teardown_tests::PATIENCE;
use tokio::runtime::Runtime;
use tonic::transport::Channel;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;
use tungstenite::protocol::frame::coding::CloseCode;
use tungstenite::{Message, WebSocket};

use crate::alone::Alone;
use crate::http::Request;
use crate::outcome::{ABANDONED, Outcome};

fn healthy(server: &str) -> (Alone, String) {
    listening(Alone::start(server, &[], &[]))
}

fn hurried(server: &str) -> (Alone, String) {
    listening(Alone::hurried(server, &[]))
}

fn listening(mut program: Alone) -> (Alone, String) {
    let address = program.process.await_line("listening on ");
    (program, address)
}

fn answers_a_request_in_flight(server: &str) {
    let (mut program, address) = healthy(server);
    let request = Request::send(&address, "/late").unwrap();
    program.process.await_line("holding a request");

    program.terminate().assert_blames(&[]);

    assert!(request.response().ends_with("answered"));
}

fn with_a_stuck_handler(server: &str) -> Outcome {
    let (mut program, address) = hurried(server);
    let _request = Request::send(&address, "/stuck").unwrap();
    program.process.await_line("holding a request");
    program.terminate()
}

#[test]
fn actix_answers_a_request_in_flight() {
    answers_a_request_in_flight("actix");
}

#[test]
fn actix_with_a_stuck_handler() {
    with_a_stuck_handler("actix").assert_blames(&[("client", ABANDONED)]);
}

#[test]
fn hyper_answers_a_request_in_flight() {
    answers_a_request_in_flight("hyper");
}

#[test]
fn hyper_with_a_stuck_handler() {
    let outcome = with_a_stuck_handler("hyper");
    outcome.assert_blames(&[("client.connections", ABANDONED)]);
    outcome.assert_stuck_at("client.connections", &["up to 1 connection"]);
}

fn health_client(runtime: &Runtime, address: &str, prefix: &str) -> HealthClient<Channel> {
    let endpoint = Channel::from_shared(format!("http://{address}")).unwrap();
    let channel = runtime.block_on(endpoint.connect()).unwrap();
    HealthClient::with_origin(
        channel,
        format!("http://{address}{prefix}").parse().unwrap(),
    )
}

#[test]
fn tonic_answers_a_call_in_flight_and_ends_a_health_watch() {
    let (runtime, (mut program, address)) = (Runtime::new().unwrap(), healthy("grpc"));
    let mut health = health_client(&runtime, &address, "");
    let watching = runtime.block_on(health.watch(HealthCheckRequest::default()));
    let mut watch = watching.unwrap().into_inner();
    let mut next_status = || Some(runtime.block_on(watch.message()).unwrap()?.status());
    assert_eq!(next_status(), Some(ServingStatus::Serving));
    let mut late = health_client(&runtime, &address, "/late");
    let call = runtime.spawn(async move { late.check(HealthCheckRequest::default()).await });
    program.process.await_line("holding a request");

    program.terminate().assert_blames(&[]);

    runtime.block_on(call).unwrap().unwrap();
    assert_eq!(next_status(), Some(ServingStatus::NotServing));
    assert_eq!(next_status(), None);
}

#[test]
fn tonic_with_a_stuck_call() {
    let (runtime, (mut program, address)) = (Runtime::new().unwrap(), hurried("grpc"));
    let mut stuck = health_client(&runtime, &address, "/stuck");
    runtime.spawn(async move { stuck.check(HealthCheckRequest::default()).await });
    program.process.await_line("holding a request");

    program
        .terminate()
        .assert_blames(&[("client.server", ABANDONED)]);
}

pub fn open_websocket(address: &str) -> WebSocket<TcpStream> {
    let socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let (mut socket, _) = tungstenite::client(format!("ws://{address}/chat"), socket).unwrap();
    assert_echoes(&mut socket);
    socket
}

pub fn assert_echoes(socket: &mut WebSocket<TcpStream>) {
    socket.send("hello".into()).unwrap();
    assert_eq!(socket.read().unwrap(), "hello".into());
}

#[test]
fn a_websocket_is_told_to_come_back() {
    let (program, address) = healthy("websockets");
    let mut socket = open_websocket(&address);
    let peer = thread::spawn(move || {
        let farewell = socket.read().unwrap();
        // Sends the answer to the close.
        socket.flush().unwrap();
        farewell
    });

    program.terminate().assert_blames(&[]);

    let farewell = peer.join().unwrap();
    assert!(matches!(farewell, Message::Close(Some(frame)) if frame.code == CloseCode::Restart));
}

#[test]
fn a_websocket_whose_peer_does_not_answer() {
    let (program, address) = hurried("websockets");
    let _socket = open_websocket(&address);

    program
        .terminate()
        .assert_blames(&[("client.sockets", ABANDONED)]);
}
