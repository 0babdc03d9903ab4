//! The programs that the real-client tests start, signal and freeze.

mod alone;
mod connect;
mod recipes;
mod routes;
mod servers;
mod stand_ins;
mod together;
mod write;

use anyhow::{Result, bail};
use teardown_core::Report;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.as_slice() {
        [role, condition] if role == "kafka" => stand_ins::kafka(condition),
        [role, condition, path] if role == "collector" => stand_ins::collector(condition, path),
        [role] if role == "together" => together::run(),
        [role, client, texts @ ..] if role == "alone" => alone::run(client, texts.to_vec()),
        _ => bail!(
            "usage: kafka CONDITION | collector CONDITION FILE | together | alone CLIENT [TEXT...]"
        ),
    }
}

/// Prints the report in the form that the tests read.
fn announce(report: &Report) {
    println!("closed after {}", report.elapsed().as_millis());
    for entry in report.entries() {
        println!("entry {} {:?}", entry.path(), entry.status());
        if let Some(stuck_at) = entry.stuck_at() {
            let stuck_at = stuck_at.to_string().replace('\n', " ");
            println!("stuck {} {stuck_at}", entry.path());
        }
    }
}
