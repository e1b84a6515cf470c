//! Which errand a shift has out with the store, and whose turn is next.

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
    /// Whether a write may yet land. Nothing that is read can be relied on until a later one has.
    pub is_uncertain: bool,
}

impl Errands {
    pub const IN_TURN: [Errand; 3] = [Errand::Checkpoints, Errand::Zones, Errand::Search];

    pub fn next_in_turn(&mut self) -> Errand {
        self.turn = (self.turn + 1) % Self::IN_TURN.len();
        Self::IN_TURN[self.turn]
    }
}
