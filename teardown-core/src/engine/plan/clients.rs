//! Clients that share their steps, with their types erased. A single field is a list of one.

use super::body::Body;
use super::description::{Description, Labels};
use crate::step::locations::SourceLocation;

/// The code of one client's two tracks.
pub(crate) struct Client {
    /// Runs every step, and drops the client.
    pub(crate) main: Body,
    /// The release, if `main` does not begin with it and it needs no `handle`. It is apart so that a
    /// give-up can run it while `main` is stuck.
    pub(crate) release: Option<Body>,
}

impl From<Body> for Client {
    fn from(main: Body) -> Self {
        let release = None;
        Self { main, release }
    }
}

pub(crate) struct ClientList {
    pub(crate) description: Description,
    /// The user's line for its entries, if the list knows better than its field does.
    pub(crate) location: Option<SourceLocation>,
    /// With keys, there is one for each client.
    pub(crate) labels: Labels,
    pub(crate) clients: Vec<Client>,
}

impl ClientList {
    pub(crate) fn one(description: Description, client: impl Into<Client>) -> Self {
        Self::new(description, Labels::None, vec![client.into()])
    }

    pub(crate) fn new(description: Description, labels: Labels, clients: Vec<Client>) -> Self {
        Self {
            description,
            location: None,
            labels,
            clients,
        }
    }
}
