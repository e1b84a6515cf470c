//! How far a server that has been closed has got with handing everything over.

use crate::base::{Instant, Span};

/// What is in a zone waits this long for the zone to be given away, so as to go to the same server.
const GIFTS_WITHIN: Span = Span::millis(2000);
/// After this long in all, or this long with nobody to take anything, the rest is left to its checkpoints.
const PATIENCE: Span = Span::millis(25_000);
const ALONE_FOR: Span = Span::millis(1000);
/// How long the other servers then have to hear our last words.
const LAST_WORDS: Span = Span::millis(2000);

#[derive(Clone)]
pub(super) struct Drain {
    began: Instant,
    had_taker_at: Instant,
    ending_since: Option<Instant>,
}

impl Drain {
    pub fn new(now: Instant) -> Drain {
        Drain { began: now, had_taker_at: now, ending_since: None }
    }

    pub fn awaits_gifts(&self, now: Instant) -> bool {
        now < self.began + GIFTS_WITHIN
    }

    pub fn is_ending(&self) -> bool {
        self.ending_since.is_some()
    }

    /// Whether the other servers have had their time to hear our last words.
    pub fn is_overdue(&self, now: Instant) -> bool {
        self.ending_since.is_some_and(|since| now >= since + LAST_WORDS)
    }

    /// True if this is when it stops handing things over.
    pub fn ends(&mut self, now: Instant, is_empty: bool, has_taker: bool) -> bool {
        self.had_taker_at = if has_taker { now } else { self.had_taker_at };
        let ends = is_empty || now >= (self.began + PATIENCE).min(self.had_taker_at + ALONE_FOR);
        ends.then(|| self.ending_since = Some(now)).is_some()
    }
}
