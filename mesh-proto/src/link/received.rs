//! Which packets have arrived: the replay window, and the acknowledgements that it yields.

use super::rtt::ACK_DELAY;
use crate::base::{Instant, Span, Stamp};
use crate::wire::{Flags, Kind, Packet, decode_prefix, encode};

/// An acknowledgement's delay travels in units of this many microseconds.
const DELAY_UNIT: u32 = 256;
/// The longest acknowledgement frame.
pub(crate) const ACK_ROOM: usize = 15;

/// A decoded acknowledgement.
pub(crate) struct Ack {
    pub largest: u16,
    pub delay: Span,
    /// Bit `n` is the packet `n` before the largest.
    pub received: u64,
}

impl Ack {
    pub fn parse(body: &[u8]) -> Option<Ack> {
        let ((largest, delay), bitmap) = decode_prefix::<([u8; 2], u16)>(body)?;
        let mut earlier = [0; 8];
        earlier.get_mut(..bitmap.len())?.copy_from_slice(bitmap);
        Some(Ack {
            largest: u16::from_le_bytes(largest),
            delay: Span::micros((u32::from(delay) * DELAY_UNIT).into()),
            received: u64::from_le_bytes(earlier) << 1 | 1,
        })
    }
}

/// An acknowledgement in 13 bits, with no delay, for a broadcast that holds one for each member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ShortAck {
    /// The low bits of the largest number.
    pub largest: u8,
    /// Bit `n` of five is the packet `n + 1` before the largest.
    pub earlier: u8,
}

#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(4))]
pub(crate) struct ReceivedPackets {
    /// One more than the largest number received.
    pub expected: u64,
    /// Bit `n` is the packet `n` before the largest.
    received: u64,
    largest_at: Stamp,
    pub ack_at: Instant,
    /// How far the largest number has moved since each of the last acknowledgements, newest first.
    since_acks: [u8; 4],
    /// The share of packets missing lately, in 65,536ths.
    pub loss: u16,
}

impl ReceivedPackets {
    pub fn new() -> Self {
        ReceivedPackets {
            expected: 0,
            received: 0,
            largest_at: Stamp::default(),
            ack_at: Instant::NEVER,
            since_acks: [0; 4],
            loss: 0,
        }
    }

    /// False for a packet that was seen before, or is too old to tell.
    pub fn is_new(&self, number: u64) -> bool {
        number >= self.expected
            || (self.expected - 1 - number < 64 && self.received >> (self.expected - 1 - number) & 1 == 0)
    }

    /// Takes a packet for which [`Self::is_new`] held; true if it is the newest so far.
    pub fn record(&mut self, now: Instant, number: u64, flags: Flags) -> bool {
        let (newest, in_order) = (number >= self.expected, number == self.expected);
        if newest {
            if !in_order {
                (self.expected..number.min(self.expected + 63)).for_each(|_| self.advance());
            }
            self.advance();
            self.received |= 1;
            (self.expected, self.largest_at) = (number + 1, Stamp::of(now));
        } else {
            self.received |= 1 << (self.expected - 1 - number);
            self.since_acks[3] = self.since_acks[3].max((self.expected - number) as u8);
        }
        if flags.has(Flags::ACK_NOW) || flags.has(Flags::ACK_SOON) {
            // Every second packet is acknowledged, and a gap at once (RFC 9000 section 13.2).
            let at_once = flags.has(Flags::ACK_NOW) || !in_order || self.ack_at != Instant::NEVER;
            self.ack_at = if at_once { now } else { now + ACK_DELAY };
        }
        newest
    }

    /// Moves the window on by one packet.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn advance(&mut self) {
        // A packet is judged eight places on, when reordering has had its chance.
        let missing = self.received & 1 << 7 == 0 && self.expected >= 8;
        self.loss = self.loss - self.loss / 64 + if missing { 1023 } else { 0 };
        (self.received, self.expected) = (self.received << 1, self.expected + 1);
        // All four at once. Each stops at 128, which is far beyond what an acknowledgement can report.
        let moved = u32::from_ne_bytes(self.since_acks);
        self.since_acks = (moved + (!moved >> 7 & 0x0101_0101)).to_ne_bytes();
    }

    /// Writes an acknowledgement if one is due, or if one is useful and can ride along.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn write(&mut self, now: Instant, packet: &mut Packet<'_>) {
        // An idle link is still acknowledged now and then, to keep its round trip measured.
        let useful = self.ack_at != Instant::NEVER || self.since_acks[0] >= 8;
        if now >= self.ack_at || (useful && packet.leaving) {
            self.write_now(now, packet);
        }
    }

    pub fn short_ack(&self) -> ShortAck {
        ShortAck {
            largest: (self.expected as u8).wrapping_sub(1),
            earlier: (self.received >> 1) as u8 & 0x1f,
        }
    }

    /// A short acknowledgement is leaving. More packets than it reports still get a whole one, which measures the round
    /// trip too; so unless it `is_timed`, those that it reports count towards that.
    pub fn on_short_ack(&mut self, is_timed: bool) {
        if let [a @ ..=6, b, c, _] = self.since_acks {
            self.since_acks = if is_timed { [0, a, b, c] } else { self.since_acks };
            self.ack_at = Instant::NEVER;
        }
    }

    /// Has the peer count our wait for a turn as part of the round trip, so that it does not take that for a loss.
    pub fn own_up_to_wait(&mut self, now: Instant) {
        self.largest_at = Stamp::of(now);
    }

    /// The same, but only for the time by which an acknowledgement is overdue.
    pub fn own_up_to_lateness(&mut self, now: Instant) {
        if now > self.ack_at && self.largest_at.age(now) > ACK_DELAY {
            self.largest_at = Stamp::of(now - ACK_DELAY);
        }
    }

    pub fn write_now(&mut self, now: Instant, packet: &mut Packet<'_>) {
        let Some(largest) = self.expected.checked_sub(1) else { return };
        let delay = (self.largest_at.age(now).as_micros_u32() / DELAY_UNIT).min(0x3fff) as u16;
        let largest = (largest as u16).to_le_bytes();
        // Each packet is reported in four acknowledgements, in case some are lost.
        let bitmap = usize::from(self.since_acks[3].saturating_sub(1)).div_ceil(8).min(8);
        let body = packet.body();
        // In a tight packet the largest number alone will do.
        let bitmap = bitmap.min(body.len().saturating_sub(4));
        let len = encode(&(largest, delay), body).and_then(|at| {
            body.get_mut(at..at + bitmap)?.copy_from_slice(&(self.received >> 1).to_le_bytes()[..bitmap]);
            Some(at + bitmap)
        });
        if packet.finish(Kind::ACK, len) {
            let [a, b, c, _] = self.since_acks;
            (self.since_acks, self.ack_at) = ([0, a, b, c], Instant::NEVER);
        }
    }
}
