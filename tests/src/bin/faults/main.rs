//! Runs this library and its peers under faults, and prints what happened as two Markdown tables:
//! one for faults of a client, and one for faults of the whole process.
//!
//! Usage: `faults [RUNS]`. It fails if this library breaks a promise in any run.

mod client;
mod fault;
mod observation;
mod process;
mod subject;
mod table;

use std::env;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};

use fault::Fault;
use observation::{Naming, Observation, observe_all};
use subject::{Library, Subject};

const USAGE: &str = "usage: faults [RUNS]";

fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    match arguments.as_slice() {
        [] => compare(NonZeroUsize::MIN),
        [runs] => compare(runs.parse().context(USAGE)?),
        [child, fault, subject] if child == "child" => {
            let fault = Fault::ALL.get(fault.parse::<usize>()?).context(USAGE)?;
            let subject = Subject::ALL.get(subject.parse::<usize>()?).context(USAGE)?;
            Ok(subject.run(*fault)?)
        }
        [child, fault, subject] if child == "process" => {
            return process::run_child(fault.parse()?, subject.parse()?);
        }
        _ => bail!(USAGE),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn compare(runs: NonZeroUsize) -> Result<()> {
    println!("{}", table::HEADER);
    let mut broken = Vec::new();
    for (index, fault) in Fault::ALL.into_iter().enumerate() {
        let observed = observe_all(Subject::ALL.to_vec(), runs, |subject| {
            Observation::make(index, subject)
        })?;
        let mut title = fault.title();
        for styles in observed.chunk_by(|(a, _), (b, _)| a.library == b.library) {
            let library = styles[0].0.library;
            let styles: Vec<_> = styles.iter().map(|(_, runs)| runs.as_slice()).collect();
            println!(
                "{}",
                table::row(title, library.title(), &styles, table::COLUMNS)
            );
            title = "";

            let kept = styles.concat().iter().all(|seen| *seen == promised(fault));
            if library == Library::TeardownCore && !kept {
                broken.push(fault.title());
            }
        }
    }
    println!();
    broken.extend(process::compare(runs)?);
    ensure!(broken.is_empty(), "teardown-core failed: {broken:?}");
    Ok(())
}

fn promised(fault: Fault) -> Observation {
    Observation {
        on_time: true,
        exited: true,
        naming: if fault == Fault::RefusedThreads {
            Naming::NoCulprit
        } else {
            Naming::InResult
        },
        healthy_finished: 2,
    }
}
