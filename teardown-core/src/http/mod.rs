//! An HTTP/1 and HTTP/2 server that answers every request that reached it before it stops.
//!
//! [`Server`] runs any tower service on hyper, such as an axum router or tonic's routes.

// From the bottom up: a `stream` is the OS's socket, and a `connection` adds what is under way on
// it. `serve` is a connection's task, and `accept` is the task that starts those.
mod accept;
mod builder;
mod connection;
mod executor;
mod idle;
mod listener;
mod phase;
mod protocol;
mod registry;
mod request;
mod serve;
mod server;
mod service;
mod settings;
mod socket;
mod stream;

pub use self::builder::Builder;
pub use self::listener::Listener;
pub use self::server::Server;
pub use self::service::MakeService;
pub use self::socket::Socket;
