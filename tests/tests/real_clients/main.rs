//! Real clients against real servers, healthy and frozen. Linux only.

mod alone;
mod claims;
mod frozen;
mod healthy;
mod http;
mod in_process;
mod outcome;
mod process;
mod purge;
mod servers;
mod serving;
mod stack;
mod under_load;

/// The recipes that are also used without a program around them.
#[path = "../../src/bin/real-clients/recipes"]
mod recipes {
    pub mod actix;
    pub mod blocking_postgres;
    pub mod compute;
    pub mod consumer;
    pub mod journal;
    pub mod plugins;
    pub mod sqlite;
}
