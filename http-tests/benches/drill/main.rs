//! Prints the figures of `docs/server.md`. Name the parts to run, each with an optional count, as in
//! `stops=20 speed`; with none it runs all.

mod servers;
mod speed;
mod stops;

use std::time::Duration;
use std::{env, fs};

use anyhow::{Result, bail};
use teardown_http_tests::balancer::roll;
use teardown_http_tests::load::KINDS;

const SERVE: &str = env!("CARGO_BIN_EXE_serve");

fn main() -> Result<()> {
    let mut parts = Vec::from_iter(env::args().skip(1).filter(|it| it != "--bench"));
    if parts.is_empty() {
        parts = ["stops", "rolling", "speed", "idle"]
            .map(String::from)
            .into();
    }
    for part in parts {
        let (name, count) = match part.split_once('=') {
            Some((name, count)) => (name, Some(count.parse::<std::num::NonZeroUsize>()?.get())),
            None => (part.as_str(), None),
        };
        match name {
            "stops" => stops::compare(count.unwrap_or(100)),
            "rolling" => rolling(count.unwrap_or(100)),
            "speed" => speed::requests_a_second(count.unwrap_or(41)),
            "idle" => speed::idle_connections(count.unwrap_or(5)),
            _ => bail!("{name} is none of stops, rolling, speed and idle"),
        }
        let load = fs::read_to_string("/proc/loadavg")?;
        println!("load average: {}\n", load.split(' ').next().unwrap_or("?"));
    }
    Ok(())
}

fn rolling(restarts: usize) {
    let counts = roll(SERVE, Duration::from_millis(500), restarts);
    println!("{restarts} rolling restarts behind HAProxy:");
    for (kind, counts) in KINDS.iter().zip(counts) {
        println!("  {kind:?}: {counts:?}");
    }
}

/// The least, the median and the greatest.
fn spread(mut values: Vec<f64>) -> [f64; 3] {
    values.sort_by(f64::total_cmp);
    [0, values.len() / 2, values.len() - 1].map(|index| values[index])
}
