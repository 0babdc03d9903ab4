use std::convert::Infallible;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Barrier, LazyLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use actix_web::{App, HttpServer, web};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::{rt::TokioIo, server::graceful::GracefulShutdown};
use teardown_core::worker::Task;
use teardown_core::{BoundedShutdown, BoundedTeardown, Group};
use teardown_tests::PATIENCE;
use tokio::runtime::Runtime;
use tokio::sync::Notify;

use super::{assert_clean, in_a_hurry, stragglers};
use crate::http::Request;
use crate::recipes;

/// One watched connection, whose request is answered once `answer` is notified.
fn hyper_with_a_request(runtime: &Runtime, answer: Arc<Notify>) -> (GracefulShutdown, Request) {
    let listener = runtime
        .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
        .unwrap();
    let request = Request::send(&listener.local_addr().unwrap().to_string(), "/").unwrap();
    let (socket, _) = runtime.block_on(listener.accept()).unwrap();
    let (began, holding) = mpsc::channel();
    let service = service_fn(move |_| {
        began.send(()).unwrap();
        let answer = answer.clone();
        async move {
            answer.notified().await;
            Ok::<_, Infallible>(hyper::Response::new(String::new()))
        }
    });
    let connections = GracefulShutdown::new();
    let connection = http1::Builder::new().serve_connection(TokioIo::new(socket), service);
    runtime.spawn(connections.watch(connection));
    holding.recv_timeout(PATIENCE).unwrap();
    (connections, request)
}

#[test]
fn hyper_util_waits_for_a_request_in_flight() {
    let (runtime, answer) = (Runtime::new().unwrap(), Arc::new(Notify::new()));
    let (connections, request) = hyper_with_a_request(&runtime, answer.clone());

    let teardown = connections.start_teardown();
    thread::sleep(Duration::from_millis(200));
    assert!(!teardown.is_finished());
    answer.notify_one();

    assert_clean(&teardown.close());
    assert!(request.succeeds());
}

#[test]
fn hyper_util_with_a_stuck_handler() {
    let runtime = Runtime::new().unwrap();
    let (connections, _request) = hyper_with_a_request(&runtime, Arc::default());

    let report = in_a_hurry(connections);

    assert_eq!(stragglers(&report), ["GracefulShutdown Abandoned"]);
    assert!(report.to_string().contains("up to 1 connection"));
}

static WORKERS: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().unwrap().get());
static ALL_WORKERS: LazyLock<Barrier> = LazyLock::new(|| Barrier::new(*WORKERS + 1));

fn actix(runtime: &Runtime) -> (Task, String) {
    let _context = runtime.enter();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let http = recipes::actix::serve(listener, |routes| {
        let block = async || {
            _ = (ALL_WORKERS.wait(), ALL_WORKERS.wait());
            "done"
        };
        routes.route("/block", web::post().to(block));
        routes.route("/", web::post().to(async || "done"));
    });
    (http.unwrap(), address)
}

fn connect(address: &str, start: &str) -> TcpStream {
    let mut socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket.write_all(start.as_bytes()).unwrap();
    socket
}

#[test]
fn looks_clean_actix_when_it_drops_the_requests_that_wait_for_a_busy_worker() {
    let runtime = Runtime::new().unwrap();
    let (http, address) = actix(&runtime);
    let send = |path| Request::send(&address, path).unwrap();
    let blocking = Vec::from_iter((0..*WORKERS).map(|_| send("/block")));
    ALL_WORKERS.wait();
    let waiting = Vec::from_iter((0..40).map(|_| send("/")));

    let (teardown, began) = (http.start_teardown(), Instant::now());
    while TcpListener::bind(&address).is_err() && began.elapsed() < PATIENCE {
        thread::sleep(Duration::from_millis(10));
    }
    ALL_WORKERS.wait();

    assert!(blocking.into_iter().all(Request::succeeds));
    let answered = waiting.into_iter().map(Request::succeeds);
    assert!(answered.filter(|it| *it).count() < 40);
    assert_clean(&teardown.close());
}

#[test]
fn actix_is_not_held_by_silence_or_half_a_head() {
    let runtime = Runtime::new().unwrap();
    let (http, address) = actix(&runtime);
    let _callers = [connect(&address, ""), connect(&address, "POST / HTT")];
    assert!(Request::send(&address, "/").unwrap().succeeds());

    let report = http.start_teardown().close();

    assert_clean(&report);
    // Its own timeout for a head is 5 s.
    assert!(report.elapsed() < Duration::from_secs(4), "{report}");
}

#[test]
fn actix_sends_no_caller_away_before_its_turn() {
    let runtime = Runtime::new().unwrap();
    let (http, address) = actix(&runtime);
    let ((its_turn, earlier), mut group) = (mpsc::channel::<()>(), Group::new());
    let earlier = BoundedShutdown::new("earlier").shutdown(move || _ = earlier.recv());
    let earlier = group.add("earlier", earlier);
    group.add_after("http", http, [earlier]);
    let teardown = group.start_teardown();

    let mut response = [0; 1024];
    let mut caller = connect(&address, "POST / HTTP/1.1\r\nhost: test\r\n\r\n");
    let length = caller.read(&mut response).unwrap();

    let response = String::from_utf8_lossy(&response[..length]);
    assert!(
        response.ends_with("done") && !response.contains("close"),
        "{response}"
    );
    drop((caller, its_turn));
    assert_clean(&teardown.close());
}

#[test]
fn looks_clean_actix_when_its_own_timeout_drops_a_request() {
    let (began, holding) = mpsc::channel();
    let stuck = move || {
        began.send(()).unwrap();
        std::future::pending::<&str>()
    };
    let runtime = Runtime::new().unwrap();
    let _context = runtime.enter();
    let app = move || App::new().route("/stuck", web::post().to(stuck.clone()));
    let server = HttpServer::new(app)
        .shutdown_timeout(0)
        .bind("127.0.0.1:0")
        .unwrap();
    let address = server.addrs()[0].to_string();
    let http = Task::spawn("http", |stop| server.shutdown_signal(stop.stopped()).run());
    let request = Request::send(&address, "/stuck").unwrap();
    holding.recv_timeout(PATIENCE).unwrap();

    assert_clean(&http.start_teardown().close());

    assert_eq!(request.response(), "");
}
