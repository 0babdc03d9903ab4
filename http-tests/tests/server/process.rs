//! What needs a process of its own: its limits, and a `Lifecycle`.

use std::fs;
use std::thread;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, Signal, prlimit};
use teardown_http_tests::eventually;
use teardown_http_tests::program::{Port, Program};

use crate::http1::Caller;

fn start(kind: &str) -> (Program, Port) {
    let port = Port::reserve();
    let program = Program::serve(env!("CARGO_BIN_EXE_serve"), kind, &port, Duration::ZERO);
    (program, port)
}

fn has_descriptor(program: &Program, number: u64) -> bool {
    fs::read_link(format!(
        "/proc/{}/fd/{number}",
        program.pid().as_raw_nonzero()
    ))
    .is_ok()
}

/// In hundredths of a second.
fn processor_time(program: &Program) -> u64 {
    let stat =
        fs::read_to_string(format!("/proc/{}/stat", program.pid().as_raw_nonzero())).unwrap();
    let times = stat.split(' ').skip(13).take(2);
    times.map(|it| it.parse::<u64>().unwrap()).sum()
}

/// Returns 60 callers that have sent a request, most of which the program cannot accept.
fn exhaust_descriptors(program: &Program, port: &Port) -> Vec<Caller> {
    const MOST: u64 = 32;
    let (current, maximum) = (Some(MOST), Some(MOST));
    prlimit(
        Some(program.pid()),
        Resource::Nofile,
        Rlimit { current, maximum },
    )
    .unwrap();
    let mut callers: Vec<_> = (0..60).map(|_| Caller::connect(port.address())).collect();
    callers.iter_mut().for_each(|caller| caller.request("/"));
    eventually("the last descriptor", || has_descriptor(program, MOST - 1));
    callers
}

#[test]
fn without_descriptors_it_neither_spins_nor_ends() {
    let (program, port) = start("ours");
    let mut callers = exhaust_descriptors(&program, &port);
    // Serving those that were accepted takes time too, above all in an emulator.
    assert_eq!(callers[0].answer().status, 200);
    callers[0].request("/");

    let before = processor_time(&program);
    thread::sleep(Duration::from_secs(2));
    assert!(processor_time(&program) - before < 20);

    for mut caller in callers {
        assert_eq!(caller.answer().status, 200);
    }
}

#[test]
fn without_descriptors_it_still_answers_its_whole_queue_at_the_stop() {
    let (mut program, port) = start("ours");
    let mut callers = exhaust_descriptors(&program, &port);

    program.signal(Signal::TERM);

    assert!(program.wait().success(), "{}", program.log());
    for caller in &mut callers {
        assert_eq!(caller.answer().status, 200);
    }
}

#[test]
fn a_server_that_no_teardown_reached_is_stopped_before_the_exit() {
    let (mut program, port) = start("dropped");
    let mut caller = Caller::connect(port.address());
    caller.request("/sleep/500");

    program.signal(Signal::TERM);

    assert_eq!(caller.answer().status, 200);
    assert!(program.wait().success(), "{}", program.log());
    assert!(program.log().contains(&port.address().to_string()));
}
