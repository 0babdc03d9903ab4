//! Real clients against real servers, healthy and frozen. Linux only.

mod alone;
mod claims;
mod frozen;
mod healthy;
mod http;
mod in_process;
mod in_turn;
mod outcome;
mod process;
mod purge;
mod relay;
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
    #[expect(dead_code, reason = "only the program commits")]
    pub mod consumer;
    pub mod plugins;
    pub mod sqlite;
}
