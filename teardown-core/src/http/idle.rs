//! Decides when a connection with nothing under way has waited long enough.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::time::{Instant, Sleep};

use super::connection::Connection;
use super::phase::Phase;
use super::settings::Settings;

/// How long a connection that is to close waits for a request that may be on its way. A caller that
/// has just connected, or just been answered, is likely to send one.
pub(super) const GRACE: Duration = Duration::from_secs(1);

/// Bounds on the time between two looks at a connection, whatever the timeouts are.
const SHORTEST_TICK: Duration = Duration::from_millis(10);
const LONGEST_TICK: Duration = Duration::from_secs(30);

pub(super) struct IdleTimer<'a> {
    connection: &'a Connection,
    settings: &'a Settings,
    sleep: Pin<&'a mut Sleep>,
    /// Input on HTTP/2 may be a ping, so it does not start the timeout for a head.
    pub(super) is_http2: bool,
    pub(super) has_sent_go_away: bool,
    /// The one extension that unread input gets, and the `idle_since` that it was granted for.
    extension: Option<Extension>,
}

#[derive(Clone, Copy)]
struct Extension {
    idle_since: Instant,
    until: Instant,
}

impl<'a> IdleTimer<'a> {
    pub(super) fn new(
        connection: &'a Connection,
        settings: &'a Settings,
        sleep: Pin<&'a mut Sleep>,
    ) -> Self {
        Self {
            connection,
            settings,
            sleep,
            is_http2: false,
            has_sent_go_away: false,
            extension: None,
        }
    }

    /// The longest that the timer sleeps. A request that ends meanwhile has its deadline after that,
    /// so requests need not touch the timer.
    pub(super) fn tick(settings: &Settings) -> Duration {
        let shortest = settings.head_timeout.min(settings.idle_timeout);
        shortest.clamp(SHORTEST_TICK, LONGEST_TICK)
    }

    /// Runs `work`, which drives the connection, until it ends or the connection has been idle for
    /// too long.
    pub(super) async fn unless_idle<F: Future>(&mut self, work: F) -> Option<F::Output> {
        let mut work = pin!(work);
        poll_fn(|cx| {
            loop {
                // `work` is polled between the two looks. So it has written any response that
                // another task ended before the deadline, and has read what tokio knows of.
                let due = self.poll_due(cx);
                if let Poll::Ready(output) = work.as_mut().poll(cx) {
                    return Poll::Ready(Some(output));
                }
                let due = ready!(due);
                if self.connection.phase.get() >= Phase::Draining {
                    ready!(self.connection.poll_sent(cx));
                }
                if self.deadline().is_some_and(|deadline| deadline <= due) && !self.extend() {
                    return Poll::Ready(None);
                }
            }
        })
        .await
    }

    /// Gives the present time once the deadline has passed.
    fn poll_due(&mut self, cx: &mut Context<'_>) -> Poll<Instant> {
        if self.connection.phase.get() == Phase::Serving && !self.has_sent_go_away {
            ready!(self.sleep.as_mut().poll(cx));
        }
        loop {
            let now = Instant::now();
            let next_look = now + Self::tick(self.settings);
            let wake_at = match self.deadline() {
                Some(deadline) if deadline <= now => return Poll::Ready(now),
                Some(deadline) => deadline.min(next_look),
                None => next_look,
            };
            self.sleep.as_mut().reset(wake_at);
            ready!(self.sleep.as_mut().poll(cx));
        }
    }

    /// `None` while something is under way, or if there is no limit.
    fn deadline(&self) -> Option<Instant> {
        let (activity, phase) = (self.connection.activity(), &self.connection.phase);
        if !activity.is_idle() {
            return None;
        }
        let (since, first_byte) = (activity.idle_since, activity.first_byte);
        let deadline = if phase.get() >= Phase::Draining || self.has_sent_go_away {
            phase.cap(first_byte.unwrap_or(since) + GRACE).max(since)
        } else if !activity.has_served() {
            since.checked_add(self.settings.head_timeout)?
        } else if let Some(first_byte) = first_byte.filter(|_| !self.is_http2) {
            first_byte.checked_add(self.settings.head_timeout)?
        } else {
            since.checked_add(self.settings.idle_timeout)?
        };
        let extension = self.extension.filter(|it| it.idle_since == since);
        Some(extension.map_or(deadline, |it| deadline.max(it.until)))
    }

    /// Puts the deadline off if input has arrived that tokio has not yet reported. It does so only
    /// once between two requests, or a flood would hold the connection for ever.
    fn extend(&mut self) -> bool {
        let idle_since = self.connection.activity().idle_since;
        let was_extended = self.extension.is_some_and(|it| it.idle_since == idle_since);
        if was_extended || !self.connection.stream().has_unread_input() {
            return false;
        }
        let until = Instant::now() + GRACE;
        self.extension = Some(Extension { idle_since, until });
        true
    }
}
