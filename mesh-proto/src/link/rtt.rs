//! The round-trip estimate, after RFC 9002 section 5.

use crate::base::{Instant, Span};

/// The longest that a receiver holds back an acknowledgement.
pub(crate) const ACK_DELAY: Span = Span::millis(25);

/// No sample counts for more than this, which keeps all timers within reason.
const MAX_MICROS: u32 = 10_000_000;

/// What the least round trip gains in 65 ms, which is 4 ms a second.
const CREEP_MICROS: u32 = 256;

/// A sample this far below half of the estimate is more than jitter.
const PLUNGE_MICROS: u32 = 80_000;

/// Times are in microseconds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rtt {
    smoothed: u32,
    variation: u32,
    latest: u32,
    /// The round trip with every queue empty: the least seen, which creeps up in case the route has changed.
    least: u32,
    /// When `least` last crept, in units of 65 ms.
    crept_at: u16,
    /// False while all we have is the handshake's guess, which a retry may have spoilt.
    measured: bool,
    /// Timeouts since the last acknowledgement, each pair of which doubles the next.
    pub(super) timeouts: u8,
}

impl Rtt {
    /// Starts from the handshake's round trip.
    pub fn new(first: Span) -> Rtt {
        let first = first.as_micros_u32().min(MAX_MICROS);
        Rtt {
            smoothed: first,
            variation: first / 8,
            latest: first,
            least: MAX_MICROS,
            crept_at: 0,
            measured: false,
            timeouts: 0,
        }
    }

    pub fn sample(&mut self, sample: Span) {
        // A peer that was stalled answers late, which says nothing about the path. A path that has
        // really slowed still gets there, a doubling at a time.
        let sample = sample.min(Span::micros(self.smoothed.max(self.latest).into()) * 2 + Span::millis(50));
        if !self.measured {
            *self = Rtt { measured: true, least: self.least, crept_at: self.crept_at, ..Rtt::new(sample) };
            return;
        }
        self.latest = sample.as_micros_u32().min(MAX_MICROS);
        if self.smoothed > 2 * self.latest + PLUNGE_MICROS {
            // A queue has drained, or a slow spell is over. Counted as jitter, that would lengthen every timeout.
            (self.smoothed, self.variation) = (self.smoothed.midpoint(self.latest), self.variation / 4 * 3);
            return;
        }
        self.variation = (3 * self.variation + self.smoothed.abs_diff(self.latest)) / 4;
        self.smoothed = (7 * self.smoothed + self.latest) / 8;
    }

    /// Takes an exact sample, and returns how much of it was spent in queues.
    pub fn queueing_in(&mut self, now: Instant, sample: Span) -> u32 {
        let (sample, tick) = (sample.as_micros_u32(), (now.as_micros() >> 16) as u16);
        let creep = u32::from(tick.wrapping_sub(self.crept_at)) * CREEP_MICROS;
        (self.least, self.crept_at) = ((self.least + creep).min(sample).min(MAX_MICROS), tick);
        sample - self.least
    }

    /// Whether the round trip is longer than jitter accounts for, so that some queue is filling.
    pub fn is_queueing(&self) -> bool {
        self.smoothed.min(self.latest) > self.least + 2 * self.variation + 5000
    }

    pub fn smoothed(&self) -> Span {
        Span::micros(self.smoothed.into())
    }

    pub fn least(&self) -> Span {
        Span::micros(self.least.min(self.smoothed).into())
    }

    pub fn thrice(&self) -> Span {
        Span::micros(u64::from(self.smoothed) * 3)
    }

    pub fn jitter(&self) -> Span {
        Span::micros(self.variation.into())
    }

    /// How long to wait for something that the peer sends at once.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn reply_within(&self) -> Span {
        Span::micros((self.smoothed + (4 * self.variation).max(2000)).into())
    }

    /// How long to wait for an acknowledgement.
    pub fn timeout(&self) -> Span {
        self.reply_within() + ACK_DELAY
    }

    /// The age at which a packet is lost, once a later one has been acknowledged. Jitter reorders packets, so it adds to that.
    pub fn overtaken_after(&self) -> Span {
        let usual = self.smoothed.max(self.latest);
        Span::micros(
            (usual + (16 * self.variation).clamp(usual / 8, usual / 4).max(self.variation).max(1000)).into(),
        )
    }
}
