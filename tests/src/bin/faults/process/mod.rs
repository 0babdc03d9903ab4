//! The second table: services that get real signals, with faults outside their clients' steps.

mod fault;
mod observation;
mod service;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::observation::observe_all;
use crate::subject::{Library, Style, Subject};
use crate::table;
use fault::Fault;
use observation::{End, Observation};

const HEADER: &str = "\
| fault | library | process exited | healthy finished, of 2 |
|---|---|---|---|";

const COLUMNS: [fn(&Observation) -> String; 2] = [
    |seen| match seen.end {
        End::Code(code) => format!("code {code}"),
        End::BySignal => "killed".to_owned(),
        End::Never => "no".to_owned(),
    },
    |seen| seen.healthy_finished.to_string(),
];

/// Here this library has a hardened style too.
fn subjects() -> Vec<Subject> {
    let mut subjects = Subject::ALL.to_vec();
    subjects.insert(1, Subject::new(Library::TeardownCore, Style::Hardened));
    subjects
}

pub fn run_child(fault: usize, subject: usize) -> Result<ExitCode> {
    let fault = *Fault::ALL.get(fault).context("no such fault")?;
    let subject = *subjects().get(subject).context("no such subject")?;
    Ok(service::run(fault, subject)?)
}

/// Prints the table, and returns the faults under which this library broke a promise.
pub fn compare(runs: NonZeroUsize) -> Result<Vec<&'static str>> {
    println!("{HEADER}");
    let mut broken = Vec::new();
    for (index, fault) in Fault::ALL.into_iter().enumerate() {
        let observed = observe_all(subjects(), runs, |subject| {
            Observation::make(index, subject)
        })?;
        let mut title = fault.title();
        for styles in observed.chunk_by(|(a, _), (b, _)| a.library == b.library) {
            let library = styles[0].0.library;
            let runs: Vec<_> = styles.iter().map(|(_, runs)| runs.as_slice()).collect();
            println!("{}", table::row(title, library.title(), &runs, COLUMNS));
            title = "";
        }
        let is_kept = |(subject, runs): &(Subject, Vec<Observation>)| {
            let promise = promised(fault, subject.style);
            subject.library != Library::TeardownCore || runs.iter().all(|seen| *seen == promise)
        };
        broken.extend((!observed.iter().all(is_kept)).then(|| fault.title()));
    }
    Ok(broken)
}

fn promised(fault: Fault, style: Style) -> Observation {
    let (end, healthy_finished) = match (fault, style) {
        (Fault::Hangup, Style::Plain) => (End::BySignal, 0),
        (
            Fault::Hangup
            | Fault::StuckSubscriber
            | Fault::RepeatedSigterm
            | Fault::HangupWhileClosing
            | Fault::BlockedSigterm
            | Fault::StartUpWaits
            | Fault::LosesSelect
            | Fault::UnflushedWrite,
            _,
        ) => (End::Code(0), 2),
        (Fault::StuckStartUp, _) => (End::Code(1), 0),
        _ => (End::Code(1), 2),
    };
    Observation {
        end,
        healthy_finished,
    }
}
