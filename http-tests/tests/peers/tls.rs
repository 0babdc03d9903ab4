//! rustls through the socket hook, with curl as the caller.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use axum::{Extension, Router, routing::get};
use teardown_core::worker::StopToken;
use teardown_core::{BoundedTeardown, http::Server};
use teardown_http_tests::PATIENCE;
use teardown_http_tests::recipes::tls::serve;
use tempfile::NamedTempFile;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;

/// More than a pipe and the buffers of a connection hold.
const LARGE: usize = 24 << 20;

struct Https {
    server: Server,
    began: mpsc::Receiver<()>,
    certificate: NamedTempFile,
    _runtime: Runtime,
}

impl Https {
    fn start() -> Self {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let certificate = NamedTempFile::new().unwrap();
        fs::write(&certificate, made.cert.pem()).unwrap();
        let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
        #[expect(
            deprecated,
            reason = "ring is much quicker to build than its successor"
        )]
        let config = ServerConfig::builder_with_provider(ring::default_provider().into());
        let config = config.with_safe_default_protocol_versions().unwrap();
        let config = config.with_no_client_auth();
        let config = config.with_single_cert(vec![made.cert.der().clone()], key.into());

        let (begins, began) = mpsc::channel();

        let late = async move |Extension(stop): Extension<StopToken>| {
            begins.send(()).unwrap();
            stop.stopped().await;
            vec![b'x'; LARGE]
        };
        let runtime = Runtime::new().unwrap();
        let server = runtime.block_on(async {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            serve(
                listener,
                Router::new().route("/late", get(late)),
                config.unwrap(),
            )
        });
        Self {
            server,
            began,
            certificate,
            _runtime: runtime,
        }
    }

    /// It prints the body, and then the version of HTTP.
    fn curl(&self, version: &str) -> Child {
        Command::new("curl")
            .args(["--disable", "--silent", "--show-error", "--noproxy", "*"])
            .args([
                "--max-time",
                "60",
                "--write-out",
                "%{http_version}",
                version,
            ])
            .arg("--cacert")
            .arg(self.certificate.path())
            .arg(format!(
                "https://{}/late",
                self.server.local_addr().unwrap()
            ))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    }
}

#[test]
fn curl_gets_all_of_a_response_that_it_is_slow_to_read() {
    for (flag, version) in [("--http1.1", "1.1"), ("--http2", "2")] {
        let https = Https::start();
        let curl = https.curl(flag);
        https.began.recv_timeout(PATIENCE).unwrap();

        let teardown = https.server.start_teardown();
        // Nothing reads curl's output yet, so it stops reading too.
        thread::sleep(Duration::from_millis(2500));
        assert!(!teardown.is_finished());

        let output = curl.wait_with_output().unwrap();
        assert!(output.status.success());
        assert_eq!(&output.stdout[LARGE..], version.as_bytes());
        let report = teardown.close();
        assert!(report.is_clean(), "{report}");
    }
}

#[test]
fn a_bad_handshake_costs_its_connection_and_half_of_one_does_not_hold_the_teardown() {
    let https = Https::start();
    let connect = |bytes: &[u8]| {
        let mut socket = TcpStream::connect(https.server.local_addr().unwrap()).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.write_all(bytes).unwrap();
        socket
    };
    let mut alert = Vec::new();
    connect(b"GET / HTTP/1.1\r\n\r\n")
        .read_to_end(&mut alert)
        .unwrap();
    assert_eq!(alert[0], 21);
    // The start of a handshake record of 512 bytes.
    let _half = connect(&[22, 3, 1, 2, 0, 1]);

    let report = https.server.start_teardown().close();

    assert!(report.is_clean(), "{report}");
    assert!(report.elapsed() < Duration::from_secs(8), "{report}");
}
