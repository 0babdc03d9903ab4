//! The servers that the drill compares.

use std::fs;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rustix::process::Signal;
use teardown_http_tests::load::Kind;
use teardown_http_tests::program::{Port, Program, system_program};
use tempfile::TempDir;

use crate::SERVE;

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Ours,
    Axum,
    Tonic,
    Go,
    Nginx,
}

impl Subject {
    pub const ALL: [Self; 5] = [Self::Ours, Self::Axum, Self::Tonic, Self::Go, Self::Nginx];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ours => "`Server`",
            Self::Axum => "`axum::serve`",
            Self::Tonic => "tonic's server",
            Self::Go => "Go's net/http",
            Self::Nginx => "nginx",
        }
    }

    /// What asks it for a graceful stop.
    pub fn signal(self) -> Signal {
        match self {
            Self::Nginx => Signal::QUIT,
            _ => Signal::TERM,
        }
    }
}

pub struct Servers {
    folder: TempDir,
    port: Port,
    /// nginx 1.22 speaks HTTP/2 without TLS only on a port of its own.
    second_port: Port,
}

impl Servers {
    pub fn prepare() -> Self {
        let servers = Self {
            folder: TempDir::new().unwrap(),
            port: Port::reserve(),
            second_port: Port::reserve(),
        };
        servers.build_go();
        servers.configure_nginx();
        servers
    }

    pub fn start(&self, subject: Subject) -> Program {
        let (folder, port) = (self.folder.path(), &self.port);
        match subject {
            Subject::Ours => Program::serve(SERVE, "ours", port, Duration::ZERO),
            Subject::Axum => Program::serve(SERVE, "axum", port, Duration::ZERO),
            Subject::Tonic => Program::serve(SERVE, "tonic", port, Duration::ZERO),
            Subject::Go => {
                let mut go = Command::new(folder.join("go"));
                Program::start(go.arg(port.address().to_string()), port)
            }
            Subject::Nginx => {
                let mut nginx = Command::new(system_program("nginx"));
                nginx.args(["-e", "stderr", "-c", "nginx.conf", "-p"]);
                Program::start(nginx.arg(folder), &self.second_port)
            }
        }
    }

    pub fn address(&self, subject: Subject, kind: Kind) -> SocketAddr {
        match (subject, kind) {
            (Subject::Nginx, Kind::Http2) => self.second_port.address(),
            _ => self.port.address(),
        }
    }

    fn build_go(&self) {
        let package = Path::new(env!("CARGO_MANIFEST_DIR"));
        let installed = package.join("../target/toolchains/go/bin/go");
        let mut go = Command::new(if installed.exists() {
            installed
        } else {
            "go".into()
        });
        go.env("CGO_ENABLED", "0").env("GOTOOLCHAIN", "local");
        go.args(["build", "-o"]).arg(self.folder.path().join("go"));
        let built = go.arg(package.join("benches/drill/server.go")).status();
        let fix = "it needs Go 1.24; run scripts/drill";
        assert!(built.is_ok_and(|status| status.success()), "{fix}");
    }

    fn configure_nginx(&self) {
        let (http1, http2) = (self.port.address(), self.second_port.address());
        let config = format!(
            "load_module /usr/lib/nginx/modules/ngx_http_echo_module.so;
            daemon off;
            pid nginx.pid;
            worker_processes auto;
            events {{}}
            http {{
                access_log off;
                client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
                uwsgi_temp_path .; scgi_temp_path .;
                server {{
                    listen {http1};
                    listen {http2} http2;
                    location / {{ echo_sleep 0.005; echo -n done; }}
                }}
            }}"
        );
        fs::write(self.folder.path().join("nginx.conf"), config).unwrap();
    }
}
