//! Shared time.
//!
//! No datagram arrives before it left, so each one from the host is a lower bound on the offset
//! between the clocks, and each one to the host an upper bound. The tightest bounds come from the
//! fastest datagrams; they widen as fast as two crystals can drift; the estimate is their middle.

use serde::{Deserialize, Serialize};

use crate::base::{Instant, SessionTime, Span};
use crate::wire::{Kind, Packet, decode};

/// The bounds widen by one part in this many: 250 ppm.
const DRIFT: i64 = 4000;
/// A clock is corrected by at most one part in this many of the time that passes.
const SLEW: i64 = 50;
/// A clock that is this many microseconds behind steps forward; one as far ahead makes the host step.
const STEP: i64 = 250_000;
/// What two members' clocks may differ by, in microseconds, when one takes over from the other.
const HANDOVER: i64 = 500;
const ASK_EVERY: Span = Span::millis(150);
/// Session times beyond this are not believed, which keeps all offsets within an `i64`.
const END: u64 = 1 << 60;

#[derive(Serialize, Deserialize)]
struct Ask {
    /// The low bits of the asker's own clock.
    sent_at: [u8; 4],
    /// The asker's session time, if it is too far ahead to be slewed back.
    ahead: Option<SessionTime>,
}

#[derive(Serialize, Deserialize)]
struct Tell {
    now: SessionTime,
    /// The low bits of the session time when the Ask arrived, less its `sent_at`.
    lead: [u8; 4],
}

/// The answer that one peer is owed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Asked(Option<[u8; 4]>);

/// Offsets are session time less the caller's time, in microseconds.
#[derive(Clone, Copy, Debug, Default)]
#[repr(Rust, packed(4))]
pub(crate) struct Clock {
    /// When the other fields held, on the caller's clock.
    at: Instant,
    offset: i64,
    low: i64,
    high: i64,
    /// Whether the bounds come from a round trip, rather than from a guess at one.
    measured: bool,
    /// Whether this clock is the one that the others follow.
    leading: bool,
    /// Whether it runs at half speed, to let the one that it follows catch up.
    waiting: bool,
    asked_at: Instant,
}

fn offset_of(time: SessionTime, wall: Instant) -> i64 {
    time.as_micros().min(END) as i64 - wall.as_micros() as i64
}

impl Clock {
    /// Starts from a reading that took about `transit` to get here.
    pub fn start(&mut self, wall: Instant, time: SessionTime, transit: Span) {
        let (low, transit) = (offset_of(time, wall), i64::from(transit.as_micros_u32()));
        *self = Clock { at: wall, offset: low + transit, low, high: low + 2 * transit, ..Clock::default() };
    }

    /// Follows a clock that we have just met, without a step if it is close to ours.
    pub fn adopt(&mut self, wall: Instant, other: &Clock) {
        let ours = self.offset_at(wall);
        *self = *other;
        self.rebase(wall);
        if (ours - self.offset).abs() < STEP {
            self.offset = ours;
        }
    }

    fn target(&self) -> i64 {
        self.low + (self.high - self.low) / 2
    }

    fn elapsed(&self, wall: Instant) -> i64 {
        wall.since(self.at).as_micros() as i64
    }

    fn offset_at(&self, wall: Instant) -> i64 {
        let waits = cfg!(feature = "world") && self.waiting;
        let reach = if waits { self.elapsed(wall) / 2 } else { self.elapsed(wall) / SLEW };
        self.offset + (self.target() - self.offset).clamp(-reach, reach)
    }

    pub fn now(&self, wall: Instant) -> SessionTime {
        SessionTime::from_micros(wall.as_micros().saturating_add_signed(self.offset_at(wall)))
    }

    /// How far this clock may be from the host's.
    pub fn uncertainty(&self, wall: Instant) -> Span {
        let width = (self.high - self.low) / 2 + self.elapsed(wall) / DRIFT;
        let micros = width + (self.target() - self.offset_at(wall)).abs();
        if self.leading { Span::ZERO } else { Span::micros(micros as u64) }
    }

    fn rebase(&mut self, wall: Instant) {
        let drift = if self.leading { 0 } else { self.elapsed(wall) / DRIFT };
        (self.offset, self.at) = (self.offset_at(wall), wall);
        (self.low, self.high) = (self.low - drift, self.high + drift);
    }

    /// The host has changed. A new host's clock goes on exactly as it was.
    pub fn on_new_host(&mut self, wall: Instant, leading: bool) {
        self.rebase(wall);
        self.leading = leading;
        (self.low, self.high) =
            if leading { (self.offset, self.offset) } else { (self.low - HANDOVER, self.high + HANDOVER) };
    }

    /// Adds a question to a packet that is leaving for the host.
    #[inline]
    pub fn write_ask(&mut self, wall: Instant, packet: &mut Packet<'_>) {
        if wall.since(self.asked_at) >= ASK_EVERY {
            self.ask(wall, packet);
        }
    }

    #[cfg_attr(not(target_os = "none"), inline(never))]
    fn ask(&mut self, wall: Instant, packet: &mut Packet<'_>) {
        let ahead = (self.offset_at(wall) - self.high > STEP).then(|| self.now(wall));
        if packet.put(Kind::TIME_ASK, &Ask { sent_at: (wall.as_micros() as u32).to_le_bytes(), ahead }) {
            self.asked_at = wall;
        }
    }

    pub fn on_ask(&mut self, wall: Instant, asked: &mut Asked, body: &[u8]) -> Option<()> {
        let ask: Ask = decode(body)?;
        // A host whose own clock stood still while it slept would hold the session's back for good.
        if let Some(ahead) = ask.ahead.filter(|&ahead| self.leading && ahead > self.now(wall)) {
            self.start(wall, ahead, Span::ZERO);
            self.leading = true;
        }
        let lead = (self.now(wall).as_micros() as u32).wrapping_sub(u32::from_le_bytes(ask.sent_at));
        asked.0 = Some(lead.to_le_bytes());
        Some(())
    }

    /// Adds the answer to a packet that is leaving for a peer that asked.
    #[inline]
    pub fn write_tell(&self, wall: Instant, asked: &mut Asked, packet: &mut Packet<'_>) {
        asked.0.take_if(|&mut lead| packet.put(Kind::TIME_TELL, &Tell { now: self.now(wall), lead }));
    }

    pub fn on_tell(&mut self, wall: Instant, body: &[u8]) -> Option<()> {
        let tell: Tell = decode(body)?;
        let low = offset_of(tell.now, wall);
        let round_trip = u32::from_le_bytes(tell.lead).wrapping_sub(low as u32) as i32;
        let high = low + i64::from(round_trip.max(0));
        self.rebase(wall);
        // Bounds that exclude each other mean that the host's clock has moved: the newer ones hold.
        let contradicts = !core::mem::replace(&mut self.measured, true) || low > self.high || high < self.low;
        (self.low, self.high) =
            if contradicts { (low, high) } else { (low.max(self.low), high.min(self.high)) };
        if self.low - self.offset > STEP {
            self.offset = self.low;
        }
        Some(())
    }

    /// Follows an answer from a leader that never steps forward, as a world's server takes no client's
    /// word. Going back instead would put this peer's updates out of order.
    #[cfg(feature = "world")]
    pub fn wait_if_ahead(&mut self) {
        self.waiting = self.offset - self.high > if self.waiting { 0 } else { STEP };
    }
}

#[cfg(test)]
mod tests;
