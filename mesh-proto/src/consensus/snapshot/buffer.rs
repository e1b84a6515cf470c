//! The one buffer, and what it holds at the moment.

use super::frames::{Fetch, Holding, SnapshotId};
use crate::base::{Arena, Instant, PeerId, Table};
use crate::ledger::Index;

/// A joiner that lacks no more than this is admitted, since it will vote about a round trip later.
pub(super) const WITHIN_REACH: usize = 16 * 1024;

/// A copy that is being served.
#[derive(Clone, Copy, Debug)]
pub(super) struct Frozen {
    pub id: SnapshotId,
    pub since: Index,
    pub start: u32,
    pub len: u32,
    pub asked_at: Instant,
}

/// A copy that is being fetched.
#[derive(Clone, Copy, Debug)]
pub(super) struct Arrival {
    pub source: PeerId,
    pub fetch: Fetch,
    pub holding: Holding,
    pub ask_at: Instant,
    /// How many bytes of the buffer are earlier copies, which together are the state that is held.
    /// With none, that state is the ledger's.
    pub gathered: u32,
    /// The length of the copy, once it is whole.
    pub whole: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum State {
    Empty,
    Serving([Option<Frozen>; 2]),
    Fetching(Arrival),
    Early { source: PeerId, len: usize },
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Snapshot<'m> {
    pub(super) buffer: Table<'m, u8>,
    pub(super) state: State,
}

impl<'m> Snapshot<'m> {
    /// A state that takes many round trips to send gets room for what changes meanwhile.
    const fn buffer_bytes(longest: usize) -> usize {
        longest + if longest > WITHIN_REACH { longest / 4 } else { 0 }
    }

    pub const fn memory(longest: usize) -> usize {
        Table::<u8>::memory(Self::buffer_bytes(longest))
    }

    pub fn new(arena: &mut Arena<'m>, longest: usize) -> Self {
        Snapshot { buffer: arena.table(Self::buffer_bytes(longest)), state: State::Empty }
    }

    pub fn clear(&mut self) {
        self.state = State::Empty;
    }
}
