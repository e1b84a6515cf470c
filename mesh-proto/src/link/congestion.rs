//! One byte budget for a link: a loss-driven window, spent at an even pace.

use crate::base::{Instant, Span};

/// Enough for a game's own traffic, however much a radio loses at random.
const MIN_WINDOW: u32 = 3600;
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
    recovering_until: u64,
    paced_until: Instant,
}

impl Congestion {
    pub fn new() -> Self {
        Congestion {
            window: FIRST_WINDOW,
            slow_start_until: u32::MAX,
            in_flight: 0,
            recovering_until: 0,
            paced_until: Instant::ZERO,
        }
    }

    /// When the next budgeted packet may leave; never while the window is full.
    pub fn opens_at(&self) -> Instant {
        if self.in_flight < self.window { self.paced_until } else { Instant::NEVER }
    }

    /// `max_rate` is the game's own cap, in bytes a second.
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

    pub fn on_acked(&mut self, number: u64, bytes: u32) {
        if self.is_busy() && number >= self.recovering_until {
            self.window +=
                if self.window < self.slow_start_until { bytes } else { STEP * bytes / self.window };
        }
        self.in_flight -= bytes;
    }

    pub fn on_lost(&mut self, number: u64, next_number: u64, bytes: u32) {
        if self.is_busy() && number >= self.recovering_until {
            self.window = (self.window / 4 * 3).max(MIN_WINDOW);
            self.slow_start_until = self.window;
            self.recovering_until = next_number;
        }
        self.in_flight -= bytes;
    }
}
