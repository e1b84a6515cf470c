//! What has been added to wire version 1, in steps that a peer can name.

use serde::{Deserialize, Serialize};

/// How much of the protocol a peer speaks, or a session needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Level(u8);

impl Level {
    /// A peer that we have never been connected to.
    pub const UNKNOWN: Level = Level(0);
    /// Release 0.1.
    pub const ONE: Level = Level(1);
    /// Confirming on a majority, streamed snapshots, held seats, packets in pieces, and the state of a game.
    pub const TWO: Level = Level(2);
    pub const OURS: Level = Level::TWO;

    /// Reads the level that trails a message. Release 0.1 writes none, and skips ours.
    pub fn trailing(rest: &[u8]) -> Level {
        rest.first().map_or(Level::ONE, |&level| Level(level))
    }
}
