//! The sending end of one lane: a queue of chunks, and what is owed for each.

use super::inbox::words_for;
use super::pool::{Pool, blocks_for};
use crate::base::{Instant, Span, Stamp};
use crate::link::{AckReport, Carriers};
use crate::wire::{Kind, Packet};

/// How often an urgent chunk is repeated: just under a frame at 60 Hz.
const REPEAT_EVERY: Span = Span::millis(15);
/// An unreliable message is dropped once it has waited this many ticks, which is 250 ms (G11).
const MAX_AGE: u16 = 244;
/// A lost chunk up to this long is resent in two packets, since a second loss costs another round trip.
const SMALL: u16 = 128;
/// The most words in flight. The oldest chunk may yet be sent again, and must not then look like a new one.
const MAX_SPAN: u16 = 1 << 14;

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
    carriers: Carriers,
    len: u16,
    /// Its place in a reliable stream; or, for an unreliable message, the [`tick`] at which it was queued.
    position: u16,
    kind: Kind,
    state: State,
    urgent: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Outbound {
    repeated_at: Stamp,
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

/// The time in units of 1,024 µs.
fn tick(now: Instant) -> u16 {
    (now.as_micros() >> 10) as u16
}

impl Chunk {
    /// Returns how many blocks it held.
    #[inline]
    fn finish(&mut self, pool: &mut Pool<'_>) -> u32 {
        let len = self.len.into();
        self.state = State::Done;
        pool.release(self.block, len);
        blocks_for(len) as u32
    }

    fn write(&mut self, pool: &Pool<'_>, packet: &mut Packet<'_>) -> bool {
        let body = packet.frame(self.kind, 2 + usize::from(self.len));
        let Some((position, bytes)) = body.and_then(|body| body.split_first_chunk_mut()) else {
            return false;
        };
        *position = self.position.to_le_bytes();
        pool.read(self.block, bytes);
        self.carriers.add(packet);
        true
    }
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

    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn push(&mut self, kind: Kind, urgent: bool, block: u32, len: usize) {
        let (at, position) = (self.at(self.lane.len), self.lane.position);
        let (carriers, state) = (Carriers::default(), State::Owed);
        self.chunks[at] = Chunk { block, carriers, len: len as u16, position, kind, state, urgent };
        self.lane.len += 1;
        self.lane.position = position.wrapping_add(words_for(len));
        *self.held += blocks_for(len) as u32;
    }

    /// Queues a chunk that takes no place in the stream.
    pub fn push_aside(&mut self, kind: Kind, block: u32, len: usize) {
        let position = self.lane.position;
        self.push(kind, false, block, len);
        self.lane.position = position;
    }

    /// Notes when the next message is queued, in a lane that has no stream.
    pub fn stamp(&mut self, now: Instant) {
        self.lane.position = tick(now);
    }

    fn finish(&mut self, at: usize) {
        if self.chunks[at].state != State::Done {
            *self.held -= self.chunks[at].finish(self.pool);
        }
    }

    pub fn find(&self, kind: Kind) -> Option<u16> {
        (0..self.lane.len).find(|&index| self.chunks[self.at(index)].kind == kind)
    }

    /// Forgets the unsent message of this kind, which a newer one replaces.
    #[inline(never)]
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

    pub fn on_acks(&mut self, acks: &AckReport) {
        let Queue { lane, chunks, pool, held } = self;
        let (wrapped, first) = chunks.split_at_mut(lane.head.into());
        // How many from the head are done, for as long as all are.
        let (mut left, mut done, mut unbroken) = (usize::from(lane.sent), 0, true);
        for part in [first, wrapped] {
            let count = left.min(part.len());
            left -= count;
            for chunk in &mut part[..count] {
                if chunk.state == State::Done {
                } else if chunk.carriers.arrived(acks) {
                    **held -= chunk.finish(pool);
                } else {
                    unbroken = false;
                    if acks.lost != 0 && chunk.carriers.was_lost(acks) {
                        (chunk.state, lane.revisit) = (State::Owed, true);
                    }
                }
                done += u16::from(unbroken);
            }
        }
        self.lane.head = self.at(done) as u16;
        (self.lane.len, self.lane.sent) = (self.lane.len - done, self.lane.sent - done);
    }

    /// Writes the messages that are still fresh, and returns how many were not.
    pub fn write_unreliable(&mut self, now: Instant, packet: &mut Packet<'_>) -> u16 {
        let mut expired = 0;
        while self.lane.len > 0 {
            let chunk = self.chunks[self.at(0)];
            if tick(now).wrapping_sub(chunk.position) >= MAX_AGE {
                expired += 1;
            } else if packet.claim_budget()
                && let Some(body) = packet.frame(chunk.kind, chunk.len.into())
            {
                self.pool.read(chunk.block, body);
                packet.tracked = true;
            } else {
                break;
            }
            self.finish(self.at(0));
            (self.lane.head, self.lane.len) = (self.at(1) as u16, self.lane.len - 1);
        }
        expired
    }

    fn rewrite(&mut self, index: u16, packet: &mut Packet<'_>) -> bool {
        let chunk = &mut self.chunks[self.at(index)];
        let earlier = chunk.carriers;
        if !chunk.write(self.pool, packet) {
            return false;
        }
        // If every repeat displaced an earlier one, none would still be known when its acknowledgement came.
        if chunk.state != State::Owed && !earlier.has_room_for(packet) {
            chunk.carriers = earlier;
        }
        chunk.state =
            if chunk.state == State::Owed && chunk.len <= SMALL { State::Echoing } else { State::InFlight };
        self.lane.revisit |= chunk.urgent || chunk.state == State::Echoing;
        true
    }

    /// The place of the next chunk that has never been sent, if the receiver has room for it.
    #[inline]
    fn next_with_credit(&self) -> Option<usize> {
        let at = (self.lane.sent < self.lane.len).then(|| self.at(self.lane.sent))?;
        let end = self.chunks[at].position.wrapping_add(words_for(self.chunks[at].len.into()));
        let span = end.wrapping_sub(self.chunks[usize::from(self.lane.head)].position);
        ((self.lane.limit.wrapping_sub(end) as i16) >= 0 && span < MAX_SPAN).then_some(at)
    }

    /// A short cut: writes new chunks for as long as they are short and not urgent. True if none is left.
    #[inline(always)]
    pub fn write_run(&mut self, packet: &mut Packet<'_>) -> bool {
        let Outbound { head, sent, len, limit, revisit: false, .. } = *self.lane else { return false };
        let (at, carriers, mut count) = (self.at(sent), Carriers::only(packet.number), 0);
        let Some(oldest) = self.chunks.get(usize::from(head)).filter(|_| packet.budget) else { return false };
        let start = oldest.position;
        let Ok(credit) = u16::try_from((limit.wrapping_sub(start) as i16).min(MAX_SPAN as i16 - 1)) else {
            return false;
        };
        let Some(mut room) = packet.rest() else { return false };
        let pool = &*self.pool;
        for chunk in self.chunks[at..].iter_mut().take((len - sent).into()) {
            let bytes = usize::from(chunk.len);
            let end = chunk.position.wrapping_add(words_for(bytes)).wrapping_sub(start);
            if chunk.urgent || bytes >= 0x7e || end > credit || bytes + 4 >= room.len() {
                break;
            }
            let (frame, rest) = core::mem::take(&mut room).split_at_mut(bytes + 4);
            let [low, high] = chunk.position.to_le_bytes();
            frame[..4].copy_from_slice(&[chunk.kind.0, bytes as u8 + 2, low, high]);
            pool.read(chunk.block, &mut frame[4..]);
            (chunk.carriers, chunk.state, room, count) = (carriers, State::InFlight, rest, count + 1);
        }
        let unused = room.len();
        packet.keep_all_but(unused);
        self.lane.sent = sent + count;
        sent + count == len
    }

    /// Writes what was lost, then what is new.
    pub fn write_reliable(&mut self, now: Instant, packet: &mut Packet<'_>) {
        if self.lane.revisit {
            self.write_again(now, packet);
        }
        while let Some(at) = self.next_with_credit()
            && packet.claim_budget()
            && let chunk = &mut self.chunks[at]
            && chunk.write(self.pool, packet)
        {
            (chunk.state, self.lane.sent) = (State::InFlight, self.lane.sent + 1);
            if chunk.urgent {
                (self.lane.revisit, self.lane.repeated_at) = (true, Stamp::of(now));
                packet.wake_at(now + REPEAT_EVERY);
            }
        }
    }

    #[inline(never)]
    fn write_again(&mut self, now: Instant, packet: &mut Packet<'_>) {
        let leaving = packet.leaving || self.next_with_credit().is_some();
        let repeat = self.lane.repeated_at.age(now) >= if leaving { REPEAT_EVERY / 2 } else { REPEAT_EVERY };
        let mut any_urgent = false;
        self.lane.revisit = false;
        for index in 0..self.lane.sent {
            let Chunk { state, urgent, .. } = self.chunks[self.at(index)];
            if state == State::Done || (state == State::InFlight && !urgent) {
                continue;
            }
            any_urgent |= urgent;
            let written = if state == State::Owed {
                packet.claim_budget() && self.rewrite(index, packet)
            } else {
                // A spare copy is not worth a packet of its own when this one is full.
                let overflowed = packet.overflowed;
                let wanted = if urgent { repeat } else { leaving };
                let written = wanted && packet.budget && self.rewrite(index, packet);
                packet.overflowed = overflowed;
                written
            };
            self.lane.revisit |= !written;
        }
        if any_urgent {
            if repeat {
                self.lane.repeated_at = Stamp::of(now);
            }
            packet.wake_at(self.lane.repeated_at.after(REPEAT_EVERY, now));
        }
    }
}
