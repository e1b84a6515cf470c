//! The receiver's side: asking for blocks, and putting them together.

use super::buffer::{Arrival, Snapshot, State};
use super::frames::{Cut, Fetch, Holding, SnapshotChunk, SnapshotId, WINDOW};
use crate::base::{Instant, PeerId, Span};
use crate::ledger::{Image, Index};
use crate::wire::{Kind, Packet};

impl Snapshot<'_> {
    /// The peer that a snapshot is being fetched from.
    pub fn source(&self) -> Option<PeerId> {
        if let State::Fetching(arrival) = &self.state { Some(arrival.source) } else { None }
    }

    /// Starts fetching what has changed since `held`, unless a fetch is under way. It first asks at `ask_at`.
    pub fn fetch(&mut self, source: PeerId, held: SnapshotId, ask_at: Instant) {
        if self.source().is_none() {
            let (fetch, holding) = (Fetch::default(), Holding { held, ..Holding::default() });
            self.state =
                State::Fetching(Arrival { source, fetch, holding, ask_at, gathered: 0, whole: None });
        }
    }

    pub fn write_fetch(&mut self, now: Instant, to: PeerId, patience: Span, packet: &mut Packet<'_>) {
        if let State::Fetching(Arrival { source, fetch, holding, ask_at, .. }) = &mut self.state
            && *source == to
        {
            if now >= *ask_at && packet.put(Kind::FETCH, &(fetch, holding)) {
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
        let State::Fetching(it) = &mut self.state else { return Some(()) };
        let (SnapshotChunk { id, cut, .. }, len) = (*chunk, chunk.total as usize);
        let held = if it.holding.held.branch == id.branch { it.holding.held.index } else { Index::ZERO };
        let is_stale = it.fetch.id.is_some_and(|ours| ours.branch == id.branch && ours.index > id.index);
        if it.source != from || it.whole.is_some() || is_stale || !(cut.since..id.index).contains(&held) {
            return Some(());
        }
        if (it.fetch.id, it.holding.cut) != (Some(id), cut) {
            (it.fetch, it.holding.cut) = (Fetch { id: Some(id), ..Fetch::default() }, cut);
        }
        let fits = len <= self.buffer.len() - it.gathered as usize;
        if it.gathered > 0 && (cut.since == Index::ZERO || !fits) {
            // The writers are too fast for us to gather what they change. A member needs no room for that.
            let holding = Holding { rounds: u8::MAX, ..Holding::default() };
            *it = Arrival { fetch: Fetch::default(), holding, ask_at: now, gathered: 0, ..*it };
            return Some(());
        }
        let (copy, first) = (self.buffer[it.gathered as usize..].get_mut(..len)?, chunk.first_block as usize);
        let place = copy.get_mut(first.checked_mul(cut.block())?..)?.get_mut(..blocks.len())?;
        if first / WINDOW != usize::from(it.fetch.window) {
            return Some(());
        }
        place.copy_from_slice(blocks);
        for bit in (first % WINDOW..WINDOW).take(blocks.len().div_ceil(cut.block())) {
            it.fetch.have |= 1 << bit;
        }
        it.ask_at = now + patience;
        if it.fetch.have | cut.beyond(len, it.fetch.window) == u64::MAX {
            (it.fetch.window, it.fetch.have, it.ask_at) = (it.fetch.window.saturating_add(1), 0, now);
            it.whole = (cut.beyond(len, it.fetch.window) == u64::MAX).then_some(chunk.total);
        }
        Some(())
    }

    /// A state that has arrived whole. It stays until [`Self::clear`] or [`Self::gather`].
    pub fn arrived(&self) -> Option<(SnapshotId, Image<'_>)> {
        let State::Fetching(it) = &self.state else { return None };
        let is_delta = it.gathered == 0 && it.holding.cut.since != Index::ZERO;
        Some((
            it.fetch.id?,
            Image { bytes: self.buffer.get(..(it.gathered + it.whole?) as usize)?, is_delta },
        ))
    }

    /// Keeps the state that has arrived, and asks for what has changed since.
    pub fn gather(&mut self) {
        if let State::Fetching(it) = &mut self.state
            && let (Some(held), Some(len)) = (it.fetch.id, it.whole.take())
        {
            it.holding = Holding { cut: Cut::default(), held, rounds: it.holding.rounds.saturating_add(1) };
            (it.fetch, it.gathered) = (Fetch::default(), it.gathered + len);
        }
    }
}
