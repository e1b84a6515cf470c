//! Copying the whole agreed state to a joiner, or to a member that is behind the kept log.
//!
//! One buffer holds either a frozen copy that is being served or a copy that is arriving, so the
//! live state is only ever replaced whole. The receiver asks for a window of blocks at a time.

use serde::{Deserialize, Serialize};

use crate::base::{Arena, Instant, PeerId, SessionTime, Span, Table};
use crate::ledger::{BranchId, Index};
use crate::wire::{Kind, Packet, decode, decode_prefix, encode};

const BLOCK: usize = 128;
const WINDOW: usize = 64;

/// The state after one entry. Every member encodes it to the same bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SnapshotId {
    pub branch: BranchId,
    pub index: Index,
}

/// The head of a Snapshot frame, which whole blocks follow.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct SnapshotChunk {
    pub id: SnapshotId,
    /// The join attempt under which this state seats the receiver, if it does.
    pub attempt: Option<u32>,
    pub now: SessionTime,
    total: u32,
    first_block: u32,
}

impl SnapshotChunk {
    pub fn parse(body: &[u8]) -> Option<(SnapshotChunk, &[u8])> {
        decode_prefix(body)
    }
}

/// What a receiver has: all blocks before window `window`, and those of it that `have` marks.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[repr(Rust, packed(4))]
struct Fetch {
    id: Option<SnapshotId>,
    window: u16,
    have: u64,
}

/// What one peer has asked for and not yet been sent.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SnapshotRequest(Option<Fetch>);

impl SnapshotRequest {
    pub fn is_wanted(&self) -> bool {
        self.0.is_some()
    }

    /// Sends the first window unasked.
    pub fn start(&mut self) {
        self.0.get_or_insert_default();
    }

    pub fn on_fetch(&mut self, body: &[u8]) -> Option<()> {
        self.0 = Some(decode(body)?);
        Some(())
    }
}

#[derive(Clone, Copy, Debug)]
enum State {
    Empty,
    Frozen { id: SnapshotId, len: usize },
    Arriving { source: PeerId, fetch: Fetch, ask_at: Instant },
    Arrived { id: SnapshotId, len: usize },
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Snapshot<'m> {
    buffer: Table<'m, u8>,
    state: State,
}

/// The blocks of a window that lie beyond a snapshot of `len` bytes.
fn beyond(len: usize, window: u16) -> u64 {
    let blocks = len.div_ceil(BLOCK).saturating_sub(usize::from(window) * WINDOW);
    u64::MAX.checked_shl(blocks.min(WINDOW) as u32).unwrap_or(0)
}

impl<'m> Snapshot<'m> {
    pub const fn memory(bytes: usize) -> usize {
        Table::<u8>::memory(bytes)
    }

    pub fn new(arena: &mut Arena<'m>, bytes: usize) -> Self {
        Snapshot { buffer: arena.table(bytes), state: State::Empty }
    }

    pub fn clear(&mut self) {
        self.state = State::Empty;
    }

    /// The peer that a snapshot is being fetched from.
    pub fn source(&self) -> Option<PeerId> {
        if let State::Arriving { source, .. } = self.state { Some(source) } else { None }
    }

    /// Has `save` encode the state as `id`, unless that is done or the buffer is taken.
    pub fn freeze(&mut self, id: SnapshotId, save: impl FnOnce(&mut [u8]) -> Option<usize>) {
        match self.state {
            State::Frozen { id: frozen, .. } if frozen == id => {}
            State::Empty | State::Frozen { .. } => {
                self.state = save(&mut self.buffer).map_or(State::Empty, |len| State::Frozen { id, len });
            }
            State::Arriving { .. } | State::Arrived { .. } => {}
        }
    }

    /// Writes the blocks that a peer lacks, if the frozen state is `current`.
    pub fn write_chunk(
        &self,
        request: &mut SnapshotRequest,
        current: SnapshotId,
        (attempt, now): (Option<u32>, SessionTime),
        packet: &mut Packet<'_>,
    ) {
        let (State::Frozen { id, len }, Some(fetch)) = (self.state, &mut request.0) else { return };
        if id != current {
            return;
        }
        if fetch.id != Some(id) {
            *fetch = Fetch { id: Some(id), ..Fetch::default() };
        }
        fetch.have |= beyond(len, fetch.window);
        if fetch.have != u64::MAX && packet.claim_budget() {
            let first = fetch.have.trailing_ones() as usize;
            let first_block = usize::from(fetch.window) * WINDOW + first;
            let head = SnapshotChunk { id, attempt, now, total: len as u32, first_block: first_block as u32 };
            let (body, mut have) = (packet.body(), fetch.have);
            let mut written = encode(&head, body);
            for (block, bit) in self.buffer[first_block * BLOCK..len].chunks(BLOCK).zip(first..WINDOW) {
                let place = written.and_then(|at| body.get_mut(at..at + block.len()));
                let Some(place) = place.filter(|_| have >> bit & 1 == 0) else { break };
                place.copy_from_slice(block);
                (written, have) = (written.map(|at| at + block.len()), have | 1 << bit);
            }
            if packet.finish(Kind::SNAPSHOT, written.filter(|_| have != fetch.have)) {
                (fetch.have, packet.tracked) = (have, true);
                packet.overflowed |= have != u64::MAX;
            }
        }
        request.0.take_if(|fetch| fetch.have == u64::MAX);
    }

    /// Starts fetching from `source`, unless a fetch is under way. It first asks at `ask_at`.
    pub fn fetch(&mut self, source: PeerId, ask_at: Instant) {
        if matches!(self.state, State::Empty | State::Frozen { .. }) {
            self.state = State::Arriving { source, fetch: Fetch::default(), ask_at };
        }
    }

    pub fn write_fetch(&mut self, now: Instant, to: PeerId, patience: Span, packet: &mut Packet<'_>) {
        if let State::Arriving { source, fetch, ask_at } = &mut self.state
            && *source == to
        {
            if now >= *ask_at && packet.put(Kind::FETCH, fetch) {
                *ask_at = now + patience;
            }
            packet.wake_at(*ask_at);
        }
    }

    /// Takes blocks from the peer that is being fetched from; `None` if they cannot be right.
    pub fn on_chunk(
        &mut self,
        now: Instant,
        from: PeerId,
        patience: Span,
        chunk: &SnapshotChunk,
        blocks: &[u8],
    ) -> Option<()> {
        let State::Arriving { source, fetch, ask_at } = &mut self.state else { return Some(()) };
        if *source != from
            || fetch.id.is_some_and(|id| id.branch == chunk.id.branch && id.index > chunk.id.index)
        {
            return Some(());
        }
        if fetch.id != Some(chunk.id) {
            *fetch = Fetch { id: Some(chunk.id), ..Fetch::default() };
        }
        let (len, first) = (chunk.total as usize, chunk.first_block as usize);
        let place =
            self.buffer.get_mut(..len)?.get_mut(first.checked_mul(BLOCK)?..)?.get_mut(..blocks.len())?;
        if first / WINDOW != usize::from(fetch.window) {
            return Some(());
        }
        place.copy_from_slice(blocks);
        for bit in (first % WINDOW..WINDOW).take(blocks.len().div_ceil(BLOCK)) {
            fetch.have |= 1 << bit;
        }
        *ask_at = now + patience;
        if fetch.have | beyond(len, fetch.window) == u64::MAX {
            (fetch.window, fetch.have, *ask_at) = (fetch.window + 1, 0, now);
            if beyond(len, fetch.window) == u64::MAX {
                self.state = State::Arrived { id: chunk.id, len };
            }
        }
        Some(())
    }

    /// A snapshot that has arrived whole. It stays until [`Self::clear`].
    pub fn arrived(&self) -> Option<(SnapshotId, &[u8])> {
        let State::Arrived { id, len } = self.state else { return None };
        Some((id, &self.buffer[..len]))
    }
}
