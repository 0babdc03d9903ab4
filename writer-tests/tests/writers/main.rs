//! For each client, how data is lost without its teardown, and what arrives with it.

mod appender;
mod bb8;
mod databases;
mod files;
mod manual;
mod mqtt;
mod object_store;
mod opentelemetry;
mod sentry;
mod servers;
mod support;
mod tcp;
