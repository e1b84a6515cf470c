//! A rate limit.

use super::{Instant, Span};

/// Lets so much through each second, and up to half a second's worth at once.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RateLimiter {
    spent_until: Instant,
}

impl RateLimiter {
    /// Whether `amount` more is within `per_second`; if so, it is counted.
    pub fn spend(&mut self, now: Instant, amount: usize, per_second: u32) -> bool {
        let allowed = per_second > 0 && self.spent_until <= now + Span::millis(500);
        allowed.then(|| self.charge(now, amount, per_second)).is_some()
    }

    /// Counts an amount that goes through in any case. The rate is above zero.
    #[inline]
    pub fn charge(&mut self, now: Instant, amount: usize, per_second: u32) {
        let cost = Span::micros(amount as u64 * 1_000_000) / per_second;
        self.spent_until = self.spent_until.max(now) + cost;
    }

    /// How far ahead of its rate it is.
    #[cfg(feature = "rendezvous")]
    pub fn lead(&self, now: Instant) -> Span {
        self.spent_until.since(now)
    }
}
