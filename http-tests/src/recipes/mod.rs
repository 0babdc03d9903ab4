//! `docs/server.md` shows each file whole, and a test keeps the two equal.

#[cfg(feature = "peers")]
pub mod grpc;
pub mod streams;
#[cfg(feature = "peers")]
pub mod tls;
