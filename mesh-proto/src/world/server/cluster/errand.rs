//! Which errand a shift has out with the store, and whose turn is next.

use crate::base::{Instant, Span};

/// A store that is full renews leases and takes no writes. After this long, that counts as having no store.
const UNWRITTEN_FOR: Span = Span::millis(10_000);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Errand {
    #[default]
    Poll,
    Map,
    Checkpoints,
    Zones,
    Search,
    Claim,
}

#[derive(Clone, Default)]
pub(super) struct Errands {
    pub current: Errand,
    turn: usize,
    uncertain_since: Option<Instant>,
}

impl Errands {
    pub const IN_TURN: [Errand; 3] = [Errand::Checkpoints, Errand::Zones, Errand::Search];

    /// Whether a write may yet land. Nothing that is read can be relied on until a later one has.
    pub fn is_uncertain(&self) -> bool {
        self.uncertain_since.is_some()
    }

    pub fn on_landed(&mut self) {
        self.uncertain_since = None;
    }

    /// A write's outcome is not known. True if none has landed for too long.
    pub fn on_unknown(&mut self, now: Instant) -> bool {
        now >= *self.uncertain_since.get_or_insert(now) + UNWRITTEN_FOR
    }

    pub fn next_in_turn(&mut self) -> Errand {
        self.turn = (self.turn + 1) % Self::IN_TURN.len();
        Self::IN_TURN[self.turn]
    }
}
