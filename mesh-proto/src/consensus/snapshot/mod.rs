//! Copying the agreed state to a joiner, or to a member that is behind the kept log.
//!
//! The source freezes a copy and streams it once, however far the log moves on. The receiver then asks
//! for what has changed since, until the log's tail reaches it. Each such delta is shorter than the last,
//! so long as the link is faster than the writers, and nobody waits for it.
//!
//! One buffer has one use at a time, so the live state is only ever replaced whole:
//!
//! | file | the buffer holds |
//! | --- | --- |
//! | `serve` | up to two frozen copies |
//! | `fetch` | a copy that is arriving, after those that a joiner has gathered so far |
//! | `early` | Append frames that have overtaken an earlier one |

mod early;
mod fetch;
mod frames;
mod serve;

pub(crate) use frames::SnapshotChunk;
pub(super) use frames::SnapshotId;
pub(super) use serve::{Need, SnapshotRequest};

use crate::base::{Arena, PeerId, Table};

#[derive(Clone, Copy, Debug)]
enum State {
    Empty,
    Serving([Option<serve::Frozen>; 2]),
    Fetching(fetch::Arrival),
    Early { source: PeerId, len: usize },
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Snapshot<'m> {
    buffer: Table<'m, u8>,
    state: State,
}

impl<'m> Snapshot<'m> {
    /// A state that takes many round trips to send gets room for what changes meanwhile.
    const fn buffer_bytes(longest: usize) -> usize {
        longest + if longest > serve::WITHIN_REACH { longest / 4 } else { 0 }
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
