//! The sending end of one lane: a queue of chunks, and what is owed for each.

use super::inbox::words_for;
use super::pool::{Pool, blocks_for};
use crate::base::{Instant, Span};
use crate::link::{Fates, Ticket};
use crate::wire::{Kind, Packet};

/// How often an urgent chunk is repeated: just under a frame at 60 Hz.
const REPEAT_EVERY: Span = Span::millis(15);
/// A lost chunk up to this long is resent in two packets, since a second loss costs another round trip.
const SMALL: u16 = 128;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    /// Acknowledged, or unreliable and gone.
    #[default]
    Done,
    /// Never sent, or lost.
    Owed,
    InFlight,
    /// In flight, and also written into the next packet that leaves anyway.
    Echoing,
}

/// At most one frame's worth of a message.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Chunk {
    block: u32,
    ticket: Ticket,
    len: u16,
    position: u16,
    kind: Kind,
    state: State,
    urgent: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Outbound {
    repeat_at: Instant,
    head: u16,
    pub len: u16,
    /// How many chunks from the head have been sent at least once.
    sent: u16,
    /// The stream position of the next chunk to be queued, in words.
    position: u16,
    /// The stream position up to which the receiver has room.
    limit: u16,
    /// Whether any sent chunk may need writing again.
    revisit: bool,
}

/// A lane's queue, with the pool that its chunks point into.
pub(super) struct Queue<'a, 'm> {
    pub lane: &'a mut Outbound,
    pub chunks: &'a mut [Chunk],
    pub pool: &'a mut Pool<'m>,
    /// The blocks that this lane's link holds, over all its lanes.
    pub held: &'a mut u32,
}

impl Outbound {
    pub fn start(&mut self, window: u16) {
        self.limit = window;
    }

    pub fn on_credit(&mut self, limit: u16) {
        if (limit.wrapping_sub(self.limit) as i16) > 0 {
            self.limit = limit;
        }
    }
}

impl Queue<'_, '_> {
    fn at(&self, index: u16) -> usize {
        let at = usize::from(self.lane.head) + usize::from(index);
        if at >= self.chunks.len() { at - self.chunks.len() } else { at }
    }

    pub fn push(&mut self, kind: Kind, urgent: bool, block: u32, len: usize) {
        let (at, position) = (self.at(self.lane.len), self.lane.position);
        let (ticket, state) = (Ticket::default(), State::Owed);
        self.chunks[at] = Chunk { block, ticket, len: len as u16, position, kind, state, urgent };
        self.lane.len += 1;
        self.lane.position = position.wrapping_add(words_for(len));
        *self.held += blocks_for(len) as u32;
    }

    fn finish(&mut self, at: usize) {
        let chunk = &mut self.chunks[at];
        if chunk.state != State::Done {
            chunk.state = State::Done;
            self.pool.release(chunk.block, chunk.len.into());
            *self.held -= blocks_for(chunk.len.into()) as u32;
        }
    }

    fn drop_finished(&mut self) {
        while self.lane.len > 0 && self.chunks[self.at(0)].state == State::Done {
            self.lane.head = self.at(1) as u16;
            self.lane.len -= 1;
            self.lane.sent = self.lane.sent.saturating_sub(1);
        }
    }

    pub fn find(&self, kind: Kind) -> Option<u16> {
        (0..self.lane.len).find(|&index| self.chunks[self.at(index)].kind == kind)
    }

    /// Forgets the unsent message of this kind, which a newer one replaces.
    pub fn supersede(&mut self, kind: Kind) {
        let Some(index) = self.find(kind) else {
            return;
        };
        self.finish(self.at(index));
        for later in index + 1..self.lane.len {
            self.chunks[self.at(later - 1)] = self.chunks[self.at(later)];
        }
        self.lane.len -= 1;
    }

    pub fn clear(&mut self) {
        for index in 0..self.lane.len {
            self.finish(self.at(index));
        }
        *self.lane = Outbound::default();
    }

    pub fn on_fates(&mut self, fates: &Fates) {
        for index in 0..self.lane.sent {
            let at = self.at(index);
            let chunk = &mut self.chunks[at];
            if chunk.ticket.arrived(fates) {
                self.finish(at);
            } else if chunk.state != State::Done && chunk.ticket.was_lost(fates) {
                (chunk.state, self.lane.revisit) = (State::Owed, true);
            }
        }
        self.drop_finished();
    }

    pub fn write_unreliable(&mut self, packet: &mut Packet<'_>) {
        while self.lane.len > 0 && packet.claim_budget() {
            let chunk = self.chunks[self.at(0)];
            let Some(body) = packet.frame(chunk.kind, chunk.len.into()) else { return };
            self.pool.read(chunk.block, body);
            packet.tracked = true;
            self.finish(self.at(0));
            self.drop_finished();
        }
    }

    fn write_chunk(&mut self, index: u16, packet: &mut Packet<'_>) -> bool {
        let at = self.at(index);
        let chunk = &mut self.chunks[at];
        let Some(body) = packet.frame(chunk.kind, 2 + usize::from(chunk.len)) else { return false };
        body[..2].copy_from_slice(&chunk.position.to_le_bytes());
        self.pool.read(chunk.block, &mut body[2..]);
        chunk.ticket.punch(packet);
        let was_lost = chunk.state == State::Owed && index < self.lane.sent;
        chunk.state = if was_lost && chunk.len <= SMALL { State::Echoing } else { State::InFlight };
        self.lane.revisit |= chunk.urgent || chunk.state == State::Echoing;
        true
    }

    fn has_credit_for_next(&self) -> bool {
        self.lane.sent < self.lane.len && {
            let chunk = &self.chunks[self.at(self.lane.sent)];
            let end = chunk.position.wrapping_add(words_for(chunk.len.into()));
            // The oldest chunk may yet be sent again, and must not then look like a new one.
            let span = end.wrapping_sub(self.chunks[self.at(0)].position);
            (self.lane.limit.wrapping_sub(end) as i16) >= 0 && span < 1 << 14
        }
    }

    /// Writes what was lost, then what is new.
    pub fn write_reliable(&mut self, now: Instant, packet: &mut Packet<'_>) {
        if self.lane.revisit {
            self.write_again(now, packet);
        }
        while self.has_credit_for_next() && packet.claim_budget() && self.write_chunk(self.lane.sent, packet)
        {
            if self.chunks[self.at(self.lane.sent)].urgent {
                self.lane.repeat_at = now + REPEAT_EVERY;
                packet.wake_at(self.lane.repeat_at);
            }
            self.lane.sent += 1;
        }
    }

    fn write_again(&mut self, now: Instant, packet: &mut Packet<'_>) {
        let leaving = packet.leaving || self.has_credit_for_next();
        let repeat = now + if leaving { REPEAT_EVERY / 2 } else { Span::ZERO } >= self.lane.repeat_at;
        let mut any_urgent = false;
        self.lane.revisit = false;
        for index in 0..self.lane.sent {
            let Chunk { state, urgent, .. } = self.chunks[self.at(index)];
            if state == State::Done || (state == State::InFlight && !urgent) {
                continue;
            }
            any_urgent |= urgent;
            let written = if state == State::Owed {
                packet.claim_budget() && self.write_chunk(index, packet)
            } else {
                // A spare copy is not worth a packet of its own when this one is full.
                let overflowed = packet.overflowed;
                let wanted = if urgent { repeat } else { leaving };
                let written = wanted && packet.budget && self.write_chunk(index, packet);
                packet.overflowed = overflowed;
                written
            };
            self.lane.revisit |= !written;
        }
        if any_urgent {
            if repeat {
                self.lane.repeat_at = now + REPEAT_EVERY;
            }
            packet.wake_at(self.lane.repeat_at);
        }
    }
}
