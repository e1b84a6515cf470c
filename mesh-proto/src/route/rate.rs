//! How fast our uplink is, judged by the time that our packets spend in queues.
//!
//! All links share the uplink, so a queue there delays them all, whereas one peer's full downlink delays only its
//! own. So the *least* delay among the links counts. Losses do not, since a radio loses packets at any rate.
//!
//! There is no limit until a queue shows. The rate then falls below what is getting through, until the queue has
//! drained, and rises again while anything waits for it. A queue that does not drain is someone else's, or a longer
//! route. It is no longer counted, because giving way to it would only starve the game.

use core::time::Duration;

use crate::base::{Instant, Span};
use crate::link::{LinkId, PathSample};

/// The queueing delay, in microseconds, that is put up with.
const TARGET: u32 = 40_000;
/// More delay than this is beyond what reordering explains, and what a queue usually gains in a period.
const LEAP: u32 = 100_000;
/// How long the link that had the least delay is given to show that it has leapt too. A quiet one is seldom heard.
const CONFIRM_WITHIN: Span = Span::millis(2000);
/// Delay is judged over this long or a round trip, and over at least so many samples.
const PERIOD: Span = Span::millis(100);
const SAMPLES: u8 = 3;
/// The milliseconds in which a delay that was found not to be ours is doubted again.
const DOUBT_IN: u32 = 64_000;
/// In bytes a second.
const LEAST_RATE: u32 = 6000;
/// The milliseconds of sending less, with no sign that a queue holds our own packets, after which it is not ours.
const FOREIGN_AFTER: u16 = 1200;
/// The milliseconds for which the rate must be used up before the game is told, and spare before it is told again.
const LOAD_SPAN: u16 = 1000;

/// How this device's way out to the network is doing. All of its links share it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct UplinkStats {
    /// The most that is sent, in bytes a second with IP and UDP headers; `None` while no limit has shown.
    pub rate: Option<u32>,
    /// How long datagrams have lately waited in queues, on the link where that was shortest.
    pub queueing_delay: Duration,
    /// Whether more is offered than fits, so that reliable messages wait and unreliable ones may be dropped.
    pub is_full: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// The rate has been rising for so many rounds.
    Rising(u8),
    /// The last period had a queue, which a stall may explain. It `jumped` if the one before had none.
    Wary { former_limit: u32, jumped: bool },
    /// The rate is low, so that a queue of our own drains. `left` is of [`FOREIGN_AFTER`], and `found` is what got
    /// through before we gave way.
    Draining { left: u16, found: u32 },
}

/// What has been seen since the last judgement. Bytes count IP and UDP headers.
#[derive(Clone, Copy, Debug)]
struct Period {
    began: Instant,
    least_delay: u32,
    sent: u32,
    delivered: u32,
    samples: u8,
    /// Whether any link was waiting for the rate, even if it has yet to have its turn.
    waited: bool,
}

impl Period {
    fn starting(began: Instant) -> Period {
        Period { began, least_delay: u32::MAX, sent: 0, delivered: 0, samples: 0, waited: false }
    }
}

/// Rates are in bytes a second, and delays in microseconds.
#[derive(Clone, Debug)]
pub(super) struct Rate {
    /// `u32::MAX` for no limit.
    limit: u32,
    /// What got through when there last was a queue.
    capacity: u32,
    /// What got through in the last period.
    delivered: u32,
    delay: u32,
    /// The part of the delay that is not our doing.
    foreign: u32,
    period: Period,
    /// The link that had the least delay, until it shows a leap.
    clearest: Option<LinkId>,
    phase: Phase,
    /// Rises towards [`LOAD_SPAN`] while the rate is used up, and otherwise falls.
    load: u16,
    is_full: bool,
}

impl Rate {
    pub fn new() -> Rate {
        let (period, phase) = (Period::starting(Instant::ZERO), Phase::Rising(0));
        Rate {
            limit: u32::MAX,
            capacity: 0,
            delivered: 0,
            delay: 0,
            foreign: 0,
            period,
            clearest: None,
            phase,
            load: 0,
            is_full: false,
        }
    }

    pub fn limit(&self) -> Option<u32> {
        Some(self.limit).filter(|&limit| limit != u32::MAX)
    }

    pub fn is_full(&self) -> bool {
        self.is_full
    }

    /// No peer is left to send to.
    pub fn on_alone(&mut self) {
        (self.load, self.is_full) = (0, false);
    }

    /// What gets through, while more is offered than that. A limit that is rising may be far above it.
    pub fn capacity_if_full(&self) -> Option<u32> {
        self.is_full.then_some(self.capacity.max(self.limit.min(self.delivered)))
    }

    pub fn stats(&self) -> UplinkStats {
        let queueing_delay = Span::micros(self.delay.into()).into();
        UplinkStats { rate: self.limit(), queueing_delay, is_full: self.is_full }
    }

    pub fn on_sent(&mut self, bytes: u32, waited: bool) {
        self.period.sent = self.period.sent.saturating_add(bytes);
        self.period.waited |= waited;
    }

    /// Takes an acknowledgement on a link with this round trip. True if the uplink has become full, or ceased to be.
    pub fn on_sample(&mut self, now: Instant, link: LinkId, sample: &PathSample, rtt: Span) -> bool {
        let (Some(delay), period) = (sample.queueing, &mut self.period) else { return false };
        let leaps_above = self.delay.saturating_add(LEAP);
        if delay <= period.least_delay.min(leaps_above) {
            self.clearest = Some(link);
        } else if delay > leaps_above && self.clearest == Some(link) {
            self.clearest = None;
        }
        period.delivered = period.delivered.saturating_add(sample.delivered);
        (period.least_delay, period.samples) =
            (period.least_delay.min(delay), period.samples.saturating_add(1));
        let elapsed = now.since(period.began);
        let round = PERIOD.max(rtt - Span::micros(delay.into()));
        // A few samples that are all slightly late may only have been reordered.
        let is_doubtful = period.least_delay.saturating_sub(self.foreign) <= LEAP;
        let is_confirming = matches!(self.phase, Phase::Wary { .. }) && is_doubtful;
        let is_over = period.samples >= if is_confirming { 4 * SAMPLES } else { SAMPLES } && elapsed >= round;
        // Where other links have longer routes or full downlinks, the least delay leaps whenever the clearest is not heard.
        let is_unconfirmed =
            period.least_delay > leaps_above && self.clearest.is_some() && elapsed < CONFIRM_WITHIN;
        if !is_over || is_unconfirmed {
            return false;
        }
        self.judge(now, elapsed.as_micros_u32() / 1000, elapsed.as_micros_u32() / round.as_micros_u32())
    }

    /// Ends a period, which is several `rounds` long if samples were scarce.
    #[inline(never)]
    fn judge(&mut self, now: Instant, millis: u32, rounds: u32) -> bool {
        let period = core::mem::replace(&mut self.period, Period::starting(now));
        let [sent, delivered] = [period.sent, period.delivered].map(|bytes| {
            bytes.checked_mul(1000).map_or((bytes / millis).saturating_mul(1000), |it| it / millis)
        });
        self.delivered = delivered;
        let (before, was_full) = (self.delay, self.is_full);
        let doubted = self.foreign / DOUBT_IN * millis.min(DOUBT_IN);
        (self.delay, self.foreign) = (period.least_delay, (self.foreign - doubted).min(period.least_delay));
        // Another flow's queue comes and goes by about half.
        let (own, step) = (
            (self.delay - self.foreign).saturating_sub(self.foreign / 2),
            millis.min(LOAD_SPAN.into()) as u16,
        );
        let is_used_up = period.waited && sent >= self.limit / 4 * 3;
        self.load =
            if is_used_up { (self.load + step).min(LOAD_SPAN) } else { self.load.saturating_sub(step) };
        self.is_full = self.load == LOAD_SPAN || (self.is_full && self.load > 0);
        // A short queue shows at once whether it grows or drains, whatever losses and bunched acknowledgements suggest.
        let is_steady = own <= LEAP && self.delay.abs_diff(before) <= TARGET / 8;
        self.phase = match self.phase {
            Phase::Rising(_) if own > TARGET => {
                self.capacity = delivered;
                let cautious = self.limit.min(delivered.max(sent / 2)).max(LEAST_RATE);
                Phase::Wary {
                    former_limit: core::mem::replace(&mut self.limit, cautious),
                    jumped: before <= TARGET / 4,
                }
            }
            Phase::Rising(periods) if period.waited => {
                // What goes out of turn may exceed the rate. If it got through with no queue, so will the rest.
                self.limit = self.limit.max(sent.min(delivered));
                // Slowly near the last capacity, and quickly if that has been left behind.
                let is_beyond = self.limit.min(delivered) / 5 * 4 > self.capacity;
                let periods = if is_beyond { periods.max(10) } else { periods };
                let until = (periods + rounds.min(10) as u8).min(32);
                for pace in periods.min(until - 1) + 1..=until {
                    self.limit = self
                        .limit
                        .saturating_add((self.limit / 1024 + 1).saturating_mul(u32::from(pace).pow(2)));
                }
                Phase::Rising(until)
            }
            Phase::Rising(periods) => Phase::Rising(periods),
            // A queue that we fill goes on growing. A short delay that comes at once and then stays is a longer route.
            Phase::Wary { former_limit, jumped: true }
                if (TARGET + 1..=LEAP).contains(&own) && self.delay.saturating_sub(before) <= TARGET / 8 =>
            {
                self.foreign = self.delay;
                self.resume(former_limit)
            }
            Phase::Wary { .. } if own > TARGET => {
                let found = self.capacity.midpoint(delivered);
                self.drain(found, own, found)
            }
            Phase::Wary { former_limit, .. } => self.resume(former_limit),
            Phase::Draining { .. } if own <= TARGET / 2 => self.resume(self.capacity / 8 * 7),
            Phase::Draining { found, .. }
                if !is_steady && delivered < sent.min(self.limit) / 4 * 3 && self.limit > LEAST_RATE =>
            {
                self.drain(delivered, own, found)
            }
            // More arrives than leaves, so it is our own packets that are in the queue.
            Phase::Draining { .. } if !is_steady && delivered.saturating_sub(sent) > sent / 8 => self.phase,
            Phase::Draining { left, found } if u32::from(left) > millis => {
                Phase::Draining { left: left - millis as u16, found }
            }
            // That less has got through since was our own doing.
            Phase::Draining { found, .. } => {
                debug!("uplink: {:?} µs of delay is not ours", self.delay);
                (self.foreign, self.capacity) = (self.delay, found);
                self.resume(found);
                Phase::Rising(8)
            }
        };
        self.is_full != was_full
    }

    /// Goes below `capacity`, the further the longer the queue is.
    fn drain(&mut self, capacity: u32, delay: u32, found: u32) -> Phase {
        debug!("uplink: {:?} bytes a second get through, after {:?} µs in queues", capacity, delay);
        let sixteenths = (delay / 25_000).clamp(3, 8);
        (self.capacity, self.limit) = (capacity, (capacity / 16 * (16 - sixteenths)).max(LEAST_RATE));
        Phase::Draining { left: FOREIGN_AFTER, found }
    }

    fn resume(&mut self, limit: u32) -> Phase {
        self.limit = limit.max(LEAST_RATE);
        Phase::Rising(0)
    }
}
