//! An [`Access`] at work: when each datagram gets through, and when the game runs.

use std::collections::VecDeque;
use std::time::Duration;

use fastrand::Rng;

use super::access::{Access, Pauses};
use super::links::Bottleneck;
use super::trace::DelayTrace;
use crate::clock::micros;
use crate::random::rng_for;

/// The payload of the upload's packets, and their round trip beside the queue in microseconds.
const UPLOAD_BYTES: usize = 1472;
const UPLOAD_ROUND_TRIP: u64 = 50_000;

/// Decides the fate of one device's datagrams under an [`Access`].
///
/// A simulation has one for each node. Make your own to put real sockets on such a network, with `mesh-std`'s
/// `Peer::delay_datagrams`. Times count from any start, and must not run backwards.
#[derive(Clone, Debug)]
pub struct AccessPoint {
    access: Access,
    /// A recording, and when it began to play.
    trace: Option<(DelayTrace, u64)>,
    random: Rng,
    up: Lane,
    down: Lane,
    upload: Upload,
    stall: Pause,
    hitch: Pause,
    /// Where in a frame the game calls, as any number.
    phase: u64,
}

/// One direction. Times are in microseconds.
#[derive(Clone, Copy, Debug, Default)]
struct Lane {
    busy_until: u64,
    last_out: u64,
}

/// The present pause, or the next.
#[derive(Clone, Copy, Debug, Default)]
struct Pause {
    from: u64,
    until: u64,
}

/// A sender that widens its window until the queue drops a packet, and then narrows it by 30%, as CUBIC does.
#[derive(Clone, Debug, Default)]
struct Upload {
    /// When it learns of each packet in flight, and whether that arrived.
    in_flight: VecDeque<(u64, bool)>,
    window: f64,
    narrowed_at: Option<u64>,
}

impl Pause {
    /// The end of the pause that `now` lies in, or else `now`.
    fn end(&mut self, now: u64, pauses: Option<Pauses>, random: &mut Rng) -> u64 {
        let Some(Pauses { shortest, longest, every }) = pauses else { return now };
        if now >= self.until {
            let (every, after) =
                (micros(every), if now - self.until > micros(every) { now } else { self.from });
            // The game and the link get at least a moment between two pauses.
            self.from = (after + every / 2 + random.u64(..=every)).max(now + 1);
            self.until = self.from + random.u64(micros(shortest)..=micros(longest.max(shortest)));
        }
        if now >= self.from { self.until } else { now }
    }
}

impl Upload {
    /// Sends all that it would have by `now`.
    fn catch_up(&mut self, now: u64, uplink: Bottleneck, busy_until: &mut u64) {
        if self.in_flight.is_empty() {
            self.in_flight.push_back((now, true));
        }
        while let Some(&(at, arrived)) = self.in_flight.front().filter(|it| it.0 <= now) {
            self.in_flight.pop_front();
            if arrived {
                self.window += if self.narrowed_at.is_none() { 1.0 } else { 1.0 / self.window };
            } else if self.narrowed_at.is_none_or(|last| at > last) {
                self.window = (self.window * 0.7).max(2.0);
                self.narrowed_at = self.in_flight.back().map(|it| it.0).or(Some(at));
            }
            while (self.in_flight.len() as f64) < self.window.min(20_000.0) {
                let fits = uplink.pass(busy_until, at, UPLOAD_BYTES).is_some();
                self.in_flight.push_back((at.max(*busy_until) + UPLOAD_ROUND_TRIP, fits));
            }
        }
    }
}

impl AccessPoint {
    /// The seed decides losses, jitter and pauses.
    pub fn new(access: Access, seed: u64) -> AccessPoint {
        let mut random = rng_for(seed, 5 << 32);
        let (up, down, upload, stall, hitch) = Default::default();
        AccessPoint {
            access,
            trace: None,
            phase: random.u64(..1 << 32),
            random,
            up,
            down,
            upload,
            stall,
            hitch,
        }
    }

    /// When a datagram of `len` bytes that is sent `now` is out on the network; `None` if it is lost.
    pub fn send(&mut self, now: Duration, len: usize) -> Option<Duration> {
        self.pass(micros(now), len, true).map(Duration::from_micros)
    }

    /// When one that comes from the network `now` is at the device; `None` if it is lost.
    pub fn receive(&mut self, now: Duration, len: usize) -> Option<Duration> {
        self.pass(micros(now), len, false).map(Duration::from_micros)
    }

    pub(crate) fn access(&self) -> Access {
        self.access
    }

    /// Changes the conditions. What is in the queues stays there.
    pub(crate) fn set_access(&mut self, access: Access) {
        (self.access, self.upload, self.stall, self.hitch) =
            (access, Upload::default(), Pause::default(), Pause::default());
    }

    pub(crate) fn set_trace(&mut self, now: u64, trace: Option<DelayTrace>) {
        self.trace = trace.map(|trace| (trace, now));
    }

    /// When the last datagram that it holds gets through.
    pub(crate) fn clear_at(&self) -> u64 {
        self.up.last_out.max(self.up.busy_until).max(self.down.last_out)
    }

    pub(crate) fn pass(&mut self, now: u64, len: usize, outwards: bool) -> Option<u64> {
        let Access { uplink, downlink, upload, delay, jitter, loss, path_bytes, stalls, .. } = self.access;
        if let Some(uplink) = uplink.filter(|_| upload) {
            self.upload.catch_up(now, uplink, &mut self.up.busy_until);
        }
        if path_bytes.is_some_and(|most| len > most.into()) || (loss > 0.0 && self.random.f64() < loss) {
            return None;
        }
        let released = self.stall.end(now, stalls, &mut self.random);
        let (lane, bottleneck) = if outwards { (&mut self.up, uplink) } else { (&mut self.down, downlink) };
        let left = bottleneck.map_or(Some(released), |it| it.pass(&mut lane.busy_until, released, len))?;
        let replayed = self.trace.as_ref().map_or(0, |(trace, began)| trace.delay(now - began, outwards));
        lane.last_out =
            lane.last_out.max(left + micros(delay) + self.random.u64(..=micros(jitter)) + replayed);
        Some(lane.last_out)
    }

    /// The end of the hitch that `now` lies in, or else `now`.
    pub(crate) fn hitch_ends(&mut self, now: u64) -> u64 {
        self.hitch.end(now, self.access.hitches, &mut self.random)
    }

    /// When the game next calls, from `now` on.
    pub(crate) fn next_frame(&self, now: u64) -> u64 {
        let frame = micros(self.access.frame).max(1);
        now.saturating_add((frame - now.wrapping_add(self.phase) % frame) % frame)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    /// How many milliseconds a datagram waits, for one sent every 10 ms over a minute.
    fn waits(access: Access, len: usize) -> Vec<Option<u128>> {
        let mut point = AccessPoint::new(access, 1);
        (0..6000).map(|at| MS * 10 * at).map(|now| Some((point.send(now, len)? - now).as_millis())).collect()
    }

    #[test]
    fn a_full_uplink_delays_by_its_queue_and_drops_the_rest() {
        let waits = waits(Access::WIRED.uplink(400_000, 50_000), 972);

        assert_eq!(waits[..3], [Some(20), Some(30), Some(40)]);
        assert!(waits[200..].iter().flatten().all(|wait| (1000..=1020).contains(wait)));
        assert_eq!(waits[200..].iter().flatten().count(), 2900);
    }

    #[test]
    fn an_upload_keeps_the_queue_more_than_half_full() {
        let waits = waits(Access::WIRED.uplink(1_000_000, 125_000).upload(), 20);

        assert!(waits[1000..].iter().flatten().all(|wait| (500..=1020).contains(wait)), "{waits:?}");
    }

    #[test]
    fn a_stall_loses_nothing_and_releases_all_together() {
        let waits: Vec<_> =
            waits(Access::WIRED.stalls(MS * 500, MS * 500, MS * 5000), 20).into_iter().flatten().collect();

        let stalls = waits.windows(2).filter(|pair| pair[1] > pair[0]).count();
        assert!(waits.len() == 6000 && (9..=15).contains(&stalls), "{stalls}");
        assert!(waits.windows(2).all(|pair| pair[1] >= 490 || pair[1] == pair[0].saturating_sub(10)));
    }

    #[test]
    fn only_what_is_longer_than_the_path_vanishes() {
        let access = Access::WIRED.path_bytes(1000);
        assert_eq!([1000, 1001].map(|len| waits(access, len)[0]), [Some(0), None]);
    }

    #[test]
    fn presets_are_known_as_people_write_them() {
        assert_eq!(
            ["Wi-Fi", "congested home"].map(Access::named),
            [Access::WIFI, Access::CONGESTED_HOME].map(Some)
        );
    }
}
