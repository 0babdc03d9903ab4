//! The recipe for actix-web answers what it had begun, and is named if a handler holds it up.

use crate::alone::Alone;
use crate::http::Request;
use crate::outcome::ABANDONED;

fn holding(program: &mut Alone, path: &str) -> Request {
    let address = program.process.await_line("listening on ");
    let request = Request::send(&address, path).unwrap();
    program.process.await_line("holding a request");
    request
}

#[test]
fn actix_answers_a_request_in_flight() {
    let mut program = Alone::start("actix", &[], &[]);
    let request = holding(&mut program, "/late");

    program.terminate().assert_blames(&[]);

    assert!(request.response().ends_with("answered"));
}

#[test]
fn actix_with_a_stuck_handler() {
    let mut program = Alone::hurried("actix", &[]);
    let _request = holding(&mut program, "/stuck");

    program.terminate().assert_blames(&[("client", ABANDONED)]);
}
