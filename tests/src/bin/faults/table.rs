//! Observations as Markdown.

use std::collections::BTreeMap;

use crate::observation::{Naming, Observation};

pub const HEADER: &str = "\
| fault | library | returned on time | process exited | culprit named | healthy finished, of 2 |
|---|---|---|---|---|---|";

pub const COLUMNS: [fn(&Observation) -> String; 4] = [
    |seen| yes_or_no(seen.on_time),
    |seen| yes_or_no(seen.exited),
    |seen| {
        String::from(match seen.naming {
            Naming::InResult => "in the result",
            Naming::InLog => "in the log",
            Naming::Nowhere => "no",
            Naming::NoCulprit => "none to name",
        })
    },
    |seen| seen.healthy_finished.to_string(),
];

/// `styles` holds the runs of each style. A cell shows the later style only where it differs.
pub fn row<T, const N: usize>(
    fault: &str,
    library: &str,
    styles: &[&[T]],
    columns: [fn(&T) -> String; N],
) -> String {
    let cells = columns.map(|column| {
        let mut answers: Vec<_> = styles.iter().map(|runs| tally(runs, column)).collect();
        answers.dedup();
        answers.join(" → ")
    });
    format!("| {fault} | {library} | {} |", cells.join(" | "))
}

fn tally<T>(runs: &[T], column: fn(&T) -> String) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for run in runs {
        *counts.entry(column(run)).or_default() += 1;
    }
    let answers = counts.into_iter().map(|(answer, count)| {
        if count == runs.len() {
            answer
        } else {
            format!("{answer} ({count}×)")
        }
    });
    answers.collect::<Vec<_>>().join(", ")
}

pub fn yes_or_no(answer: bool) -> String {
    String::from(if answer { "yes" } else { "no" })
}
