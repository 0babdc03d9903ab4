//! What has gone wrong since the request. Any of it makes the exit code 1.

use std::sync::Weak;

use crate::engine::control::Control;
use crate::report::Report;

/// A reaper may fail thousands of closes, and each is in the log already.
const MOST_KEPT: usize = 16;

#[derive(Clone)]
pub(super) enum Failure {
    Teardown(Weak<dyn Control>, Report),
    /// One line, already escaped.
    Other(String),
}

impl Failure {
    pub(super) fn report(&self) -> Option<&Report> {
        match self {
            Self::Teardown(_, report) => Some(report),
            Self::Other(_) => None,
        }
    }

    pub(super) fn text(&self) -> Option<&str> {
        match self {
            Self::Teardown(..) => None,
            Self::Other(text) => Some(text),
        }
    }
}

#[derive(Default)]
pub(super) struct Failures {
    /// Each with whether it has been printed.
    kept: Vec<(Failure, bool)>,
    /// Teardowns beyond `MOST_KEPT` that have not been counted in print.
    left_out: usize,
}

impl Failures {
    pub(super) fn add(&mut self, failure: &Failure) {
        if self.kept.len() < MOST_KEPT || failure.text().is_some() {
            self.kept.push((failure.clone(), false));
        } else {
            self.left_out += 1;
        }
    }

    /// For one that its finder has printed.
    #[cfg(feature = "tokio")]
    pub(super) fn add_printed(&mut self, text: String) {
        self.kept.push((Failure::Other(text), true));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.kept.is_empty()
    }

    pub(super) fn all(&self) -> Vec<Failure> {
        self.kept.iter().map(|it| it.0.clone()).collect()
    }

    /// Those that have yet to be printed, but for the teardown whose report the caller has.
    pub(super) fn take_unprinted(&mut self, own: &Weak<dyn Control>) -> Vec<Failure> {
        let mut taken = Vec::new();
        for (failure, is_printed) in &mut self.kept {
            let is_own = matches!(failure, Failure::Teardown(run, _) if run.ptr_eq(own));
            if !is_own && !std::mem::replace(is_printed, true) {
                taken.push(failure.clone());
            }
        }
        match std::mem::take(&mut self.left_out) {
            0 => {}
            more => taken.push(Failure::Other(format!("and {more} more teardowns failed"))),
        }
        taken
    }
}
