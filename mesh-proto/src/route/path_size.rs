//! How long a datagram each link's path carries, found by padded probes in the manner of RFC 8899 (G11).
//!
//! A path is taken to carry all that both ends can, so that a good one never waits for a search. One probe then
//! checks that. A size is given up when its probes fail, or at once when long packets are lost and none arrives.
//! Sizes are those of whole datagrams on the way, with a relay's wrapper if there is one.

use crate::base::{Instant, Span};
use crate::link::{AckReport, Carriers};
use crate::wire::Packet;

/// Every path is assumed to carry this much.
pub(super) const LEAST: u16 = 512;
/// A search ends this close to the truth.
const PRECISION: u16 = 16;
/// How many probes, or reports of long packets lost, show that a size does not pass.
const TRIES: u8 = 3;
/// The first probe waits this long, so that it does not hold up a join.
const CHECK_AFTER: Span = Span::millis(1000);
/// How often a narrow path is tried at the full size again.
const RETRY_EVERY: Span = Span::millis(30_000);

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PathSize {
    /// The longest datagram that is sent whole. Zero if the peer could not put pieces together.
    bytes: u16,
    /// The longest that both ends take, and the longest that has not failed in this search.
    full: u16,
    ceiling: u16,
    /// The size being probed, the packets that have tried it, and how many those are.
    trying: u16,
    probes: Carriers,
    tries: u8,
    probe_at: Instant,
    /// How often long packets have been lost since one as long arrived, and the shortest of them.
    strikes: u8,
    shortest_lost: u16,
    /// Losses before this time are part of the last.
    counts_from: Instant,
    /// When a long datagram was last acknowledged.
    passed_at: Instant,
}

impl PathSize {
    pub fn new(now: Instant, full: u16) -> PathSize {
        PathSize {
            bytes: full,
            full,
            ceiling: full,
            trying: full,
            probe_at: now + CHECK_AFTER,
            ..PathSize::default()
        }
    }

    /// The longest datagram that is sent whole, if there is such a limit.
    pub fn bytes(&self) -> Option<u16> {
        Some(self.bytes).filter(|&bytes| bytes > 0)
    }

    pub fn is_narrow(&self) -> bool {
        self.bytes < self.full
    }

    pub fn probe_at(&self) -> Instant {
        if self.bytes == 0 { Instant::NEVER } else { self.probe_at }
    }

    /// Goes on with the search between `bytes` and `ceiling`, or ends it.
    fn search(&mut self, now: Instant) {
        (self.probes, self.tries) = (Carriers::default(), 0);
        if self.ceiling - self.bytes >= PRECISION {
            (self.trying, self.probe_at) = (self.bytes.midpoint(self.ceiling), now);
        } else {
            (self.trying, self.ceiling) = (self.full, self.full);
            self.probe_at = if self.bytes == self.full { Instant::NEVER } else { now + RETRY_EVERY };
        }
    }

    /// Returns the size to which `packet` is to be padded, if a probe is due. An answer takes up to `patience`.
    pub fn probe(&mut self, now: Instant, patience: Span, packet: &mut Packet<'_>) -> Option<u16> {
        if self.tries == TRIES {
            self.ceiling = self.trying - 1;
            self.bytes = if self.bytes > self.ceiling { LEAST } else { self.bytes };
            self.search(now);
        }
        (now >= self.probe_at).then(|| {
            self.probes.add(packet);
            (self.tries, self.probe_at) = (self.tries + 1, now + patience);
            self.trying
        })
    }

    /// Takes an acknowledgement, and the longest datagram that it newly reports.
    pub fn on_acks(&mut self, now: Instant, acks: &AckReport, longest: u16) {
        if longest > LEAST {
            self.passed_at = now;
        }
        if longest >= self.shortest_lost {
            self.strikes = 0;
        }
        if self.probes.arrived(acks) {
            self.bytes = self.trying;
            self.search(now);
        }
    }

    /// Takes the longest of some datagrams that were lost together. Those of one round trip count once.
    pub fn on_lost(&mut self, now: Instant, longest: u16, rtt: Span) {
        if longest <= LEAST || self.bytes <= LEAST || now < self.counts_from {
            return;
        }
        self.counts_from = now + rtt;
        self.shortest_lost = if self.strikes == 0 { longest } else { longest.min(self.shortest_lost) };
        self.strikes += 1;
        // Where long packets are rare, waiting for more losses would take as long as their retries.
        if self.strikes == TRIES || now.since(self.passed_at) > rtt * 8 {
            // The full size is tried first, since the losses may have had another cause.
            *self = PathSize { bytes: LEAST, probe_at: now, ..PathSize::new(now, self.full) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Probes a path for ten seconds from `start`, and returns how many probes that took.
    fn search(size: &mut PathSize, start: u64, carries: u16) -> usize {
        let times = (start..start + 10_000).step_by(10);
        let probed = |millis: &u64| {
            let (now, packet) = (Instant::from_millis(*millis), &mut Packet::new(&mut [], millis / 10));
            let probe = (now >= size.probe_at()).then(|| size.probe(now, Span::millis(10), packet)).flatten();
            let acks = AckReport { newest: packet.number as u16, acked: 1, lost: 0 };
            probe.inspect(|&bytes| _ = (bytes <= carries).then(|| size.on_acks(now, &acks, bytes))).is_some()
        };
        times.filter(probed).count()
    }

    #[test]
    fn a_path_that_carries_everything_takes_one_probe_and_any_other_is_found_closely() {
        for carries in LEAST..=1200 {
            let mut size = PathSize::new(Instant::ZERO, 1200);

            let probes = search(&mut size, 0, carries);

            assert!((carries - PRECISION..=carries).contains(&size.bytes), "{size:?} for {carries}");
            assert!(probes <= if carries == 1200 { 1 } else { 21 });
        }
    }

    #[test]
    fn a_narrow_path_that_widens_is_found_out_after_half_a_minute() {
        let mut size = PathSize::new(Instant::ZERO, 1200);
        search(&mut size, 0, 600);

        assert_eq!([20_000, 30_000].map(|start| search(&mut size, start, 1200)), [0, 1]);
        assert_eq!(size.bytes(), Some(1200));
    }

    #[test]
    fn one_long_loss_gives_a_size_up_if_nothing_long_has_passed_lately() {
        for (millis, bytes) in [(400, 1200), (401, LEAST)] {
            let mut size = PathSize::new(Instant::ZERO, 1200);
            size.on_lost(Instant::from_millis(millis), 900, Span::millis(50));
            assert_eq!(size.bytes(), Some(bytes));
        }
    }

    #[test]
    fn three_long_losses_give_a_size_up_unless_one_as_long_arrives_meanwhile() {
        let cases = [(900, 899, 50, LEAST), (900, 900, 50, 1200), (LEAST, 0, 50, 1200), (900, 899, 49, 1200)];
        for (lost, arrived, apart, bytes) in cases {
            let mut size = PathSize::new(Instant::ZERO, 1200);
            for now in [0, apart, 2 * apart].map(Instant::from_millis) {
                size.on_lost(now, lost, Span::millis(50));
                size.on_acks(now, &AckReport::default(), arrived);
            }
            assert_eq!(size.bytes(), Some(bytes));
        }
    }
}
