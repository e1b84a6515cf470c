//! How fast one transfer goes: as fast as it can while it adds only a few milliseconds to any queue.
//!
//! Datagrams leave in short bursts, whose spacing at the receiver shows the rate of the narrowest hop before any queue
//! stands there. The rate doubles in each round trip while it is well below that, and creeps up from there. It falls when
//! delay rises, and not for loss, unless that is too heavy to be a radio's.

use super::message::Spacing;
use crate::base::{Instant, Span};

/// The queueing delay that is put up with, beyond what jitter explains.
const TARGET: Span = Span::millis(6);
/// How much is sent back to back; and how much if the machine is only polled once a frame.
const BURST: Span = Span::millis(3);
const FRAME: Span = Span::millis(34);
/// Datagrams that leave this close together are one burst.
const BACK_TO_BACK: Span = Span::micros(200);
/// Rates are in bytes a second.
const LEAST_RATE: u32 = 4000;
const FIRST_WINDOW: u64 = 9600;
/// The least round trip is forgotten after one or two of these, in case the route has changed.
const MEMORY: Span = Span::millis(8000);

/// What has been seen since the rate was last judged.
#[derive(Clone, Copy, Debug, Default)]
struct Period {
    began: Instant,
    least: Option<Span>,
    samples: u8,
    sent: u32,
}

/// The least round trip in this stretch of time and in the last.
#[derive(Clone, Copy, Debug)]
struct Floor {
    least: [Span; 2],
    since: Instant,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Pace {
    rate: u32,
    /// The rate is known to have been too high here, and so only creeps beyond it, until that is shown to have passed.
    ceiling: u32,
    /// When all that has been sent will have been paid for, and when the last datagram left.
    paid_at: Instant,
    sent_at: Instant,
    is_waiting: bool,
    period: Period,
    floor: Floor,
    /// After a cut: when its effect can first show, and the queue and the rate that led to it.
    cut: Option<(Instant, Span, u32)>,
    /// The bytes that have lately arrived, and been lost.
    fates: [u32; 2],
    latest: Span,
}

/// `rate` times `parts` in a thousand.
fn scaled(rate: u32, parts: u64) -> u32 {
    u32::try_from(u64::from(rate) * parts / 1000).unwrap_or(u32::MAX)
}

impl Pace {
    pub fn new(now: Instant, rtt: Span) -> Pace {
        Pace {
            rate: (FIRST_WINDOW * 1_000_000 / rtt.as_micros().max(100_000)) as u32,
            ceiling: u32::MAX,
            paid_at: now,
            sent_at: Instant::ZERO,
            is_waiting: false,
            period: Period { began: now, ..Period::default() },
            floor: Floor { least: [Span::millis(10_000); 2], since: now },
            cut: None,
            fates: [0; 2],
            latest: rtt,
        }
    }

    fn floor(&self) -> Span {
        self.floor.least[0].min(self.floor.least[1]).min(self.latest)
    }

    pub fn latest_rtt(&self) -> Span {
        self.latest
    }

    /// Whether a datagram that leaves now is right behind the last.
    pub fn is_in_burst(&self, now: Instant) -> bool {
        now.since(self.sent_at) <= BACK_TO_BACK
    }

    /// Whether to send with so many bytes `in_flight`; or when to ask again, if that does not depend on an answer.
    pub fn admit(&mut self, now: Instant, in_flight: u32) -> Result<(), Instant> {
        let window = u64::from(self.rate) * (self.floor() + FRAME).as_micros() / 1_000_000;
        // Until anything has come back, datagrams go at least in pairs, so that their spacing can be seen.
        let burst = if self.floor.least[0] > self.latest { BURST * 5 } else { BURST };
        self.is_waiting |= now < self.paid_at;
        if u64::from(in_flight) > window.max(2400) {
            self.is_waiting = false;
            Err(Instant::NEVER)
        } else if self.paid_at > if self.is_in_burst(now) { now + burst } else { now } {
            Err(self.paid_at)
        } else {
            Ok(())
        }
    }

    /// There is nothing to send, so the time that passes earns no burst.
    pub fn rest(&mut self) {
        self.is_waiting = false;
    }

    pub fn on_sent(&mut self, now: Instant, bytes: usize, max_rate: u32) {
        (self.rate, self.period.sent) =
            (self.rate.min(max_rate), self.period.sent.saturating_add(bytes as u32));
        let cost = Span::micros(bytes as u64 * 1_000_000 / u64::from(self.rate));
        (self.paid_at, self.sent_at) =
            (self.paid_at.max(if self.is_waiting { now - FRAME } else { now }) + cost, now);
    }

    pub fn on_fates(&mut self, arrived: u32, lost: u32) {
        self.fates = [self.fates[0].saturating_add(arrived), self.fates[1].saturating_add(lost)];
    }

    /// Nothing has come back for a long time.
    pub fn on_silence(&mut self) {
        self.rate = (self.rate / 2).max(LEAST_RATE);
    }

    /// Takes a round trip. `senders` transfers share the uplink, on a link with this much `jitter`.
    pub fn on_sample(&mut self, now: Instant, rtt: Span, spacing: Spacing, (senders, jitter): (usize, Span)) {
        if now >= self.floor.since + MEMORY {
            self.floor = Floor { least: [rtt, self.floor.least[0]], since: now };
        }
        (self.latest, self.floor.least[0]) = (rtt, self.floor.least[0].min(rtt));
        let least = self.period.least.map_or(rtt, |least| least.min(rtt));
        (self.period.least, self.period.samples) = (Some(least), self.period.samples.saturating_add(1));
        let (round, elapsed) = (self.floor().max(Span::millis(20)), now.since(self.period.began));
        if elapsed < round / 4 || self.period.samples < 2 {
            return;
        }
        // The least of a few samples is further from the floor than the least of many.
        let jitter = jitter * (1 + 8 / u32::from(self.period.samples));
        let sent = core::mem::replace(&mut self.period, Period { began: now, ..Period::default() }).sent;
        // A rate that something else keeps from being used has not been tried.
        let is_used = u64::from(sent) * 2_000_000 / elapsed.as_micros() >= self.rate.into();
        if self.cut.is_some_and(|(shows_at, ..)| now < shows_at)
            || self.slow_down(now, least - self.floor(), TARGET + jitter)
        {
            return;
        }
        let narrowest =
            (u64::from(spacing.bytes) * 1_000_000 / u64::from(spacing.micros.max(1))).min(u32::MAX.into());
        if self.rate > scaled(self.ceiling, 1500) {
            self.ceiling = u32::MAX;
        }
        let fair = narrowest as u32 / senders.max(1) as u32;
        let safe = scaled(fair, 700).min(self.ceiling);
        // A queue shows a round trip late, so the rate crosses that of the narrowest hop slowly.
        let creep = if (scaled(fair, 900)..scaled(fair, 1200)).contains(&self.rate) { 100 } else { 20 };
        // In thousandths of a round trip.
        let share = (elapsed.as_micros() * 1000 / round.as_micros()).min(1000);
        // A receiver that is only called once a frame sees no spacing, so only delay can show where to stop.
        let growth = if spacing.micros == 0 { share * 2 / 5 } else { share * 4 / 5 };
        if is_used && least - self.floor() <= TARGET / 2 + jitter {
            self.rate =
                scaled(self.rate, 1000 + growth).min(safe).max(scaled(self.rate, 1000 + share / creep));
        }
    }

    /// Cuts the rate if there is a `queue` beyond the `target`, or heavy loss; true if so.
    fn slow_down(&mut self, now: Instant, queue: Span, target: Span) -> bool {
        let [arrived, lost] = self.fates.map(u64::from);
        let is_lossy = lost > 4800 && lost * 5 > arrived;
        if is_lossy || arrived > 100_000 {
            self.fates = [0; 2];
        }
        let earlier = self.cut.take();
        if queue <= target && !is_lossy {
            return false;
        }
        let rate_before = earlier.map_or(self.rate, |(.., rate)| rate);
        let stands = earlier.is_some_and(|(_, before, _)| queue > before * 3 / 4 && queue < before * 5 / 4);
        if stands && !is_lossy && self.rate < rate_before / 2 {
            // A delay that half the rate does not change is someone else's queue, or a longer route.
            (self.floor, self.rate) = (Floor { least: [self.floor() + queue; 2], since: now }, rate_before);
            return true;
        }
        let excess = queue.as_micros() * 1000 / (self.floor() + queue).as_micros().max(1);
        self.rate = scaled(self.rate, 850 - excess.min(350)).max(LEAST_RATE);
        self.ceiling = if earlier.is_none() { scaled(rate_before, 850) } else { self.ceiling };
        self.cut = Some((now + self.floor() + queue, queue, rate_before));
        true
    }
}
