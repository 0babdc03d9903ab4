//! Shutdown time and lateness beside the peers, in one run. It prints Markdown tables, and draws
//! the plot to the `.svg` path given, if any. With `shapes` or `lateness` it prints only that table.
//!
//! `cargo bench -p teardown-tests --features peers --bench teardown`

mod plot;
mod sample;
mod shapes;
mod subject;

use std::time::Duration;

use sample::{CHILD_FLAG, Samples, Sampling};
use subject::*;

const IDLE: [&Subject; 7] = [
    &OURS,
    &OURS_ASYNC,
    &OURS_NESTED,
    &TRACKER,
    &GRACEFUL,
    &GRACEFUL_SHUTDOWN,
    &THREADS,
];
const RATIOS: &str = "| work | ours | against | ratio |\n|---|---|---|---|";
const COUNTS: [usize; 5] = [1, 8, 100, 1_000, 10_000];

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [flag, name, clients, repeats] if flag == CHILD_FLAG => {
            sample::be_child(name, clients.parse().unwrap(), repeats.parse().unwrap());
        }
        // `cargo test --all-targets` runs this too, unoptimised and without the flag.
        _ if arguments.iter().any(|argument| argument == "--bench") => {
            let has = |word| arguments.iter().any(|argument| argument == word);
            if !has("shapes") && !has("lateness") {
                compare(arguments.iter().find(|argument| argument.ends_with(".svg")));
            }
            if !has("lateness") {
                compare_shapes();
            }
            if !has("shapes") {
                compare_lateness();
            }
        }
        _ => {}
    }
}

fn sampling(clients: usize, processes: usize, repeats: usize) -> Sampling {
    Sampling {
        clients,
        processes,
        repeats,
    }
}

fn compare(plot_path: Option<&String>) {
    let idle =
        COUNTS.map(|count| sampling(count, if count >= 1_000 { 11 } else { 61 }, 1).take(IDLE));
    print_times(&idle);
    if let Some(path) = plot_path {
        let times = |at: usize| {
            COUNTS
                .into_iter()
                .zip(idle.iter().map(move |row| row[at].first_use()))
        };
        let all: Vec<_> = (IDLE.iter().zip(0..))
            .map(|(it, at)| (it.name, times(at).collect()))
            .collect();
        plot::draw(path, &all).unwrap();
    }

    println!("\n{RATIOS}");
    let [ours, threads] = sampling(10_000, 5, 0).take([&OURS_BLOCKING, &THREADS_BLOCKING]);
    print_ratio("10,000 that block 20 ms", &ours, (THREADS.name, &threads));
    for clients in [8, 80] {
        let [ours, tracker, graceful] =
            sampling(clients, 101, 0).take([&LIFECYCLE, &TRACKER, &GRACEFUL]);
        let peers = [(TRACKER.name, &tracker), (GRACEFUL.name, &graceful)];
        let faster = peers.into_iter().min_by_key(|peer| peer.1.first_use());
        let work = format!("{clients} idle, under a `Lifecycle`");
        print_ratio(&work, &ours, faster.unwrap());
    }
}

/// Each shape at 10,000 and at ten times that, beside the faster of two peers with as many tasks.
fn compare_shapes() {
    let subjects = [
        &TRACKER,
        &GRACEFUL,
        &OURS,
        &OURS_ASYNC,
        &TASKS_IN_EACH,
        &TASK_HANDLES,
        &ONE_FIELD,
        &TWO_FIELDS,
        &TEN_FIELDS,
        &SUBSCRIBER,
        &VALUES_IN_ARCS,
        &CLONES_OF_ONE_ARC,
        &CHAIN_OF_ARCS,
    ];
    let [usual, large] =
        [sampling(10_000, 21, 0), sampling(100_000, 5, 0)].map(|it| it.take(subjects));
    let peer = usual[0].first_use().min(usual[1].first_use());
    println!("\n| shape | 10,000 | ratio | 100,000 take, times as long | peak bytes an entry |");
    println!("|---|---|---|---|---|");
    for (subject, (usual, large)) in subjects.iter().zip(usual.iter().zip(&large)) {
        println!(
            "| {} | {} µs | {:.2} | {:.1} | {} |",
            subject.name,
            micros(usual.first_use()),
            usual.first_use().div_duration_f64(peer),
            large.first_use().div_duration_f64(usual.first_use()),
            large.bytes() / 100_000
        );
    }
}

fn compare_lateness() {
    println!("\n{RATIOS}");
    let one = sampling(1, 201, 0).take([&OURS_LATE, &TOKIO_LATE, &CONDVAR_LATE]);
    let crowd = sampling(1_000, 15, 0).take([&OURS_LATE, &TOKIO_LATE]);
    print_ratio("1 blocking step", &one[0], (TOKIO_LATE.name, &one[1]));
    print_ratio("1 blocking step", &one[0], (CONDVAR_LATE.name, &one[2]));
    print_ratio(
        "1,000 blocking steps",
        &crowd[0],
        (TOKIO_LATE.name, &crowd[1]),
    );
    for (count, processes) in [(100_000, 5), (1_000_000, 1)] {
        let subjects = [&TOKIO_LATE, &LEFT_ITEMS, &CANCELLED_ITEMS, &LEFT_FIELDS];
        let samples = sampling(count, processes, 0).take(subjects);
        for (subject, ours) in subjects.iter().zip(&samples).skip(1) {
            let bytes = ours.bytes() / count as u64;
            let work = format!("{count} {} ({bytes} bytes each)", subject.name);
            print_ratio(&work, ours, (TOKIO_LATE.name, &samples[0]));
        }
    }

    let [ours, tokio, condvar] = one.map(|samples| micros(samples.first_use_p99()));
    println!("\np99 with 1 stuck: ours {ours} µs, tokio {tokio} µs, `Condvar` {condvar} µs");
}

fn print_times(idle: &[[Samples; 7]; 5]) {
    println!("| µs, first use (warm) | 1 | 8 | 100 | 1,000 | 10,000 |\n|---|---|---|---|---|---|");
    for (at, subject) in IDLE.iter().enumerate() {
        let cell = |samples: &Samples| {
            format!(
                "{} ({})",
                micros(samples.first_use()),
                micros(samples.warm())
            )
        };
        let cells = idle.each_ref().map(|row| cell(&row[at]));
        println!("| {} | {} |", subject.name, cells.join(" | "));
    }
}

fn print_ratio(work: &str, ours: &Samples, (name, theirs): (&str, &Samples)) {
    let ratio = ours.first_use().div_duration_f64(theirs.first_use());
    let [ours, theirs] = [ours, theirs].map(|samples| micros(samples.first_use()));
    println!("| {work} | {ours} µs | {name}, {theirs} µs | {ratio:.2} |");
}

fn micros(time: Duration) -> String {
    let digits = time.as_micros().to_string().into_bytes();
    let groups: Vec<_> = digits
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    groups.join(",")
}
