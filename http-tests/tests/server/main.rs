//! `Server`, against callers that need nothing installed.

mod fixture;
mod give_up;
mod http1;
mod http2;
mod idle;
mod last_flush;
mod manual;
mod process;
mod running;
mod slow_callers;
mod stopping;
mod streams;
