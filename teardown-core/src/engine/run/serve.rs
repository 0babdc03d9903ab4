//! What a worker does for a teardown.

use std::sync::Arc;

use super::Run;
use super::context::{Cursor, StepContext};
use super::crew::Job;
use super::layout::Lot;
use super::notices::Notice;
use super::scoped::Scoped;
use super::state::{Claim, State};
use super::task::Task;
use crate::engine::plan::batch::Kind;
use crate::pool::{Lane, Work};

/// What is left to record when a job returns.
enum Done {
    Track(Cursor, Scoped),
    Task(Cursor, Scoped),
    Notice,
    Nothing,
}

impl Work for Run {
    fn serve(self: Arc<Self>, lane: Lane) {
        self.work_through(lane, |state| state.crew(lane).worker_arrived());
    }
}

impl Run {
    /// Runs jobs until none is waiting.
    pub(crate) fn work_through(self: &Arc<Self>, lane: Lane, arrive: impl FnOnce(&mut State)) {
        let _subscriber = self.trace.install();
        let mut next = self.update(|state| {
            arrive(state);
            state.claim(lane)
        });
        while let Some((job_lane, claim)) = next {
            let done = match claim {
                Claim::Track(lot, cursor) => self.run_track(&lot, cursor),
                Claim::Poll(task) => poll(&task),
                Claim::Notice(notice, _lease) => {
                    self.trace.tell(notice);
                    Done::Notice
                }
            };
            // One visit to the lock ends this job and takes the next.
            next = self.update(|state| {
                state.crew(job_lane).job_done();
                record(state, done);
                state.claim(lane)
            });
        }
    }

    #[inline]
    fn run_track(self: &Arc<Self>, lot: &Arc<Lot>, cursor: Cursor) -> Done {
        let has_entry = matches!(lot.batch.kind, Kind::Clients);
        let span = self.trace.span(|| has_entry.then(|| lot.path(cursor.item)));
        let mut context = StepContext::new(Arc::clone(self), Arc::clone(lot), cursor);
        match lot
            .scope
            .runtime
            .enter(|| span.enter(|| context.start(lot)))
        {
            Some(body) => poll(&Task::new(context, body, span)),
            None => {
                context.leave_watch();
                Done::Track(context.cursor, span)
            }
        }
    }
}

fn poll(task: &Arc<Task>) -> Done {
    task.poll().map_or(Done::Nothing, |(context, span)| {
        context.leave_watch();
        Done::Task(context.cursor, span)
    })
}

#[inline]
fn record(state: &mut State, done: Done) {
    match done {
        Done::Track(cursor, span) => end_track(state, cursor, span),
        Done::Task(cursor, span) => {
            state.tasks[cursor.track as usize].remove(cursor.item);
            end_track(state, cursor, span);
        }
        Done::Notice => {
            if state.notices.done(state.schedule.now()) {
                state.crew(Lane::Urgent).push(Job::Notice);
            }
        }
        Done::Nothing => {}
    }
}

#[inline]
fn end_track(state: &mut State, mut cursor: Cursor, span: Scoped) {
    if span.is_some() {
        state.post(Notice::CloseEntry(span));
    }
    state.end(&mut cursor);
}
