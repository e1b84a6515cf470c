//! Whether one member hears our broadcasts, which only its acknowledgements can tell.

use crate::base::{Instant, Span};
use crate::link::AckReport;

/// The pause between trials starts here and doubles, because each that is not heard counts as a loss.
const FIRST_PAUSE: Span = Span::millis(40);
const PROBE_PAUSE: Span = Span::millis(160);
const LAST_PAUSE: Span = Span::millis(2500);
/// A broadcast with more than the low bits of a packet's number follows if the last that was heard is this far back.
const LOW_BITS_REACH: u64 = 256;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Listener {
    /// The link's last packet that went by broadcast. Bit `n` of `unheard` is the packet `n` before it.
    last: u64,
    unheard: u64,
    /// The last such packet that was acknowledged, and whether that is news.
    heard: Option<u64>,
    is_news: bool,
    /// When we want another sign, and when we stop relying on the last.
    doubt_at: Instant,
    trusted_until: Instant,
    trial_at: Instant,
    pause: Span,
}

impl Listener {
    pub fn on_acks(&mut self, acks: &AckReport) {
        let behind = acks.newest.wrapping_sub(self.last as u16);
        let acked = acks.acked.checked_shr(behind.into()).unwrap_or(0) & self.unheard;
        if acked != 0 {
            let back = acked.trailing_zeros();
            (self.heard, self.is_news) = (Some(self.last - u64::from(back)), true);
            self.unheard &= (1 << back) - 1;
        }
    }

    /// Relies on a new sign for the peer's `patience`. Where air `is_scarce` it lasts longer, since giving up on
    /// broadcasts is the last thing that a full channel needs.
    pub fn review(&mut self, now: Instant, is_scarce: bool, patience: impl FnOnce() -> Span) {
        if core::mem::take(&mut self.is_news) {
            let patience = patience();
            (self.doubt_at, self.trusted_until) =
                (now + patience / 2, now + patience * if is_scarce { 4 } else { 1 });
            (self.trial_at, self.pause) = (self.trusted_until, Span::ZERO);
        }
    }

    pub fn is_hearing(&self, now: Instant) -> bool {
        now < self.trusted_until
    }

    pub fn is_in_doubt(&self, now: Instant) -> bool {
        now >= self.doubt_at
    }

    /// When a broadcast is to name the member, only to see whether it is heard.
    pub fn trial_at(&self) -> Instant {
        self.trial_at
    }

    pub fn needs_high_bits(&self, number: u64) -> bool {
        self.heard.is_none_or(|heard| number - heard >= LOW_BITS_REACH)
    }

    /// A broadcast has named the member. It `is_probe` if the direct path is down, which it may be the first to find mended.
    pub fn on_sent(&mut self, now: Instant, number: u64, is_probe: bool) {
        let earlier = u32::try_from(number - self.last).ok().and_then(|by| self.unheard.checked_shl(by));
        (self.last, self.unheard) = (number, earlier.unwrap_or(0) | 1);
        if now >= self.trial_at {
            self.pause = (self.pause * 2).clamp(FIRST_PAUSE, if is_probe { PROBE_PAUSE } else { LAST_PAUSE });
            self.trial_at = now + self.pause;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATIENCE: Span = Span::millis(500);

    fn after_ack(listener: &mut Listener, millis: u64, newest: u16, acked: u64) -> bool {
        listener.on_acks(&AckReport { newest, acked, lost: 0 });
        listener.review(Instant::from_millis(millis), false, || PATIENCE);
        listener.is_hearing(Instant::from_millis(millis))
    }

    #[test]
    fn only_a_fresh_acknowledgement_of_a_broadcast_shows_that_it_is_heard() {
        let mut listener = Listener::default();
        listener.on_sent(Instant::ZERO, 10, false);

        assert!(!after_ack(&mut listener, 10, 12, 0b1011), "those were the link's own packets");
        assert!(after_ack(&mut listener, 20, 12, 0b0100));
        assert!(!after_ack(&mut listener, 520, 13, 0b1111), "that one was known");
    }

    #[test]
    fn low_bits_do_only_while_they_can_mean_one_packet() {
        let mut listener = Listener::default();
        assert!(listener.needs_high_bits(1));
        listener.on_sent(Instant::ZERO, 10, false);
        after_ack(&mut listener, 1, 10, 1);

        assert_eq!([265, 266].map(|number| listener.needs_high_bits(number)), [false, true]);
    }

    #[test]
    fn trials_that_are_not_heard_grow_rare() {
        let mut listener = Listener::default();
        let pauses: [u64; 8] = core::array::from_fn(|number| {
            let now = listener.trial_at();
            listener.on_sent(now, number as u64, false);
            listener.trial_at().since(now).as_micros() / 1000
        });

        assert_eq!(pauses, [40, 80, 160, 320, 640, 1280, 2500, 2500]);
    }
}
