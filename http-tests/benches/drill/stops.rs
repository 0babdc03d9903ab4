//! Stops each server under load, with no balancer, and counts what its callers lose.

use std::thread;
use std::time::{Duration, Instant};

use teardown_http_tests::load::{Counts, Load};
use tokio::runtime::Runtime;

use crate::servers::{Servers, Subject};
use crate::spread;

pub fn compare(stops: usize) {
    let (servers, runtime) = (Servers::prepare(), Runtime::new().unwrap());
    let mut totals = Subject::ALL.map(|_| ([Counts::default(); 3], Vec::new()));
    // They take turns, so that whatever else the machine does falls on all alike.
    for seed in 0..stops as u64 {
        let moment = Duration::from_micros(fastrand::Rng::with_seed(seed).u64(100_000..300_000));
        for (subject, (total, exits)) in Subject::ALL.into_iter().zip(&mut totals) {
            let mut server = servers.start(subject);
            let load = Load::start(&runtime, |kind| servers.address(subject, kind), seed);
            thread::sleep(moment);
            let signalled = Instant::now();
            server.signal(subject.signal());
            assert!(server.wait().success(), "{}", server.log());
            exits.push(signalled.elapsed().as_secs_f64() * 1000.0);
            for (total, counts) in total.iter_mut().zip(load.end(&runtime)) {
                *total += counts;
            }
        }
    }

    println!(
        "| {stops} stops | answered | refused | lost | fresh, kept alive, HTTP/2 | to the exit: median, longest |"
    );
    println!("|---|---|---|---|---|---|");
    for (subject, (by_kind, exits)) in Subject::ALL.into_iter().zip(totals) {
        let name = subject.name();
        assert!(
            by_kind.iter().all(|it| it.answered > 0),
            "{name}: {by_kind:?}"
        );
        let mut sum = Counts::default();
        by_kind.into_iter().for_each(|counts| sum += counts);
        let Counts {
            answered,
            refused,
            lost,
        } = sum;
        let [fresh, kept_alive, http2] = by_kind.map(|counts| counts.lost);
        let [_, median, longest] = spread(exits);
        println!(
            "| {name} | {answered} | {refused} | **{lost}** | {fresh}, {kept_alive}, {http2} | {median:.0} ms, {longest:.0} ms |"
        );
    }
}
