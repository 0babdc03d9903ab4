//! What the derive accepts, and what it says when it refuses. The cases are under `tests/`.
//!
//! This library is the stand-in clients that they share, so that each case shows only its mistake.

use std::io;
use std::time::Duration;

use teardown_core::role::{HasRole, SharedClient, SharedWork};
use teardown_core::{BoundedShutdown, BoundedTeardown, Plan};

/// A client with every kind of method that a step might call.
#[derive(Debug, Default)]
pub struct Client;

/// Stops a [`Client`] from another thread.
#[derive(Debug)]
pub struct AbortHandle;

impl Client {
    pub fn stop(&self) {}

    pub fn wait(&self, _timeout: Duration) -> bool {
        true
    }

    pub fn abort(&self) {}

    pub fn abort_handle(&self) -> AbortHandle {
        AbortHandle
    }

    pub fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }

    pub fn close(self) -> io::Result<()> {
        Ok(())
    }

    pub async fn drain(&self) -> io::Result<()> {
        Ok(())
    }

    pub fn exit_code(&self) -> Option<i32> {
        Some(0)
    }
}

impl AbortHandle {
    pub fn abort(&self) {}
}

/// A shared client with a teardown of its own.
#[derive(Clone, Debug, Default)]
pub struct Pool;

/// Work that other work hands jobs to.
#[derive(Clone, Debug, Default)]
pub struct Mailbox;

impl BoundedTeardown for Pool {
    fn into_plan(self) -> Plan {
        BoundedShutdown::new("pool").into_plan()
    }
}

impl HasRole for Pool {
    type Role = SharedClient;
}

impl BoundedTeardown for Mailbox {
    fn into_plan(self) -> Plan {
        BoundedShutdown::new("mailbox").into_plan()
    }
}

impl HasRole for Mailbox {
    type Role = SharedWork;
}
