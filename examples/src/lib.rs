//! The clients of the `service` and `lifecycle` examples. The programs are under `examples/`.

mod http;
mod journal;
mod publisher;

pub use http::Server;
pub use journal::Journal;
pub use publisher::Publisher;
