//! One link's window, spent at an even pace. A loss shrinks it only if it looks like congestion: a queue is
//! filling, or so much is lost that a narrow hop with no queue may be the cause.

use crate::base::{Instant, Span};

/// Enough for a game's own traffic, however much a radio loses at random.
const MIN_WINDOW: u32 = 3600;
/// What is left when it is a full queue that loses packets.
const ONE_PACKET: u32 = 1200;
/// The share of losses, in 65,536ths, from which they count even with no queue: 8%.
const HEAVY_LOSS: u16 = 5243;
const FIRST_WINDOW: u32 = 7200;
/// What the window gains in a round trip once it has met a loss.
const STEP: u32 = 1200;
/// A sender that is polled once a frame may spend a whole frame's bytes at once.
const BURST: Span = Span::millis(17);

#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(4))]
pub(crate) struct Congestion {
    window: u32,
    slow_start_until: u32,
    pub in_flight: u32,
    /// Losses of packets below this number belong to a reduction already made.
    recovering_until: u16,
    /// The share of packets lost lately, in 65,536ths.
    loss: u16,
    paced_until: Instant,
}

impl Congestion {
    pub fn new() -> Self {
        Congestion {
            window: FIRST_WINDOW,
            slow_start_until: u32::MAX,
            in_flight: 0,
            recovering_until: 0,
            loss: 0,
            paced_until: Instant::ZERO,
        }
    }

    /// When the next budgeted packet may leave; never while the window is full.
    pub fn opens_at(&self) -> Instant {
        if self.in_flight < self.window { self.paced_until } else { Instant::NEVER }
    }

    /// `max_rate` is the game's own cap, in bytes a second.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn on_sent(&mut self, now: Instant, bytes: u32, rtt: Span, max_rate: u32) {
        self.in_flight += bytes;
        let by_window = (rtt.as_micros_u32() / 5 * 4).saturating_mul(bytes) / self.window;
        let by_cap = bytes * 1_000_000 / max_rate.max(1);
        let cost = Span::micros(by_window.max(by_cap).into());
        // Control frames do not wait for the budget, so how far they can push the pacing ahead is capped.
        self.paced_until = (self.paced_until.max(now - BURST) + cost).min(now + cost + BURST * 16);
    }

    /// A sender that leaves its window idle learns nothing about the path's capacity.
    fn is_busy(&self) -> bool {
        self.in_flight * 2 >= self.window
    }

    /// Whether a packet left after the last reduction. The low bits of the two numbers are enough to tell.
    fn is_news(&self, number: u64) -> bool {
        self.recovering_until.wrapping_sub(number as u16).wrapping_sub(1) >= 1 << 8
    }

    pub fn on_acked(&mut self, number: u64, bytes: u32) {
        if self.is_busy() && self.is_news(number) {
            self.window +=
                if self.window < self.slow_start_until { bytes } else { STEP * bytes / self.window };
        }
        (self.in_flight, self.loss) = (self.in_flight - bytes, self.loss - self.loss / 256);
    }

    pub fn on_lost(&mut self, number: u64, next_number: u64, bytes: u32, is_queueing: bool) {
        self.loss = self.loss - self.loss / 256 + 255;
        if self.is_news(number) && (is_queueing || self.loss > HEAVY_LOSS) {
            // What is in flight is what overloads the path, however far below the window that is.
            let least = if is_queueing { ONE_PACKET } else { MIN_WINDOW.min(self.window) };
            self.window = (self.window.min(self.in_flight * 2) / 4 * 3).max(least);
            (self.slow_start_until, self.recovering_until) =
                (self.window.max(MIN_WINDOW), next_number as u16);
        }
        self.in_flight -= bytes;
    }
}
