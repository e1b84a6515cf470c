//! Two ends that follow their own timers, over a path whose directions fail separately.

use std::collections::VecDeque;

use proptest::prelude::*;

use super::{Health, Liveness, Timeouts, Timing};
use crate::base::tests::seeded;
use crate::base::{Instant, Span};
use crate::link::Rtt;
use crate::wire::Flags;

const STEP: Span = Span::millis(5);

/// What becomes of the packets that one end sends.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Path {
    Direct,
    Relayed,
    Cut,
}

struct Packet {
    arrives_at: Instant,
    to: usize,
    direct: bool,
    flags: Flags,
    asks: bool,
}

struct Pair {
    now: Instant,
    timing: Timeouts,
    delay: Span,
    rtt: Rtt,
    ends: [Liveness; 2],
    wire: VecDeque<Packet>,
}

impl Pair {
    fn new(timing: Timing, delay: Span) -> Pair {
        let now = Instant::from_millis(60_000);
        let ends = [Liveness::new(now, true), Liveness::new(now, true)];
        Pair {
            now,
            timing: timing.timeouts().unwrap(),
            delay,
            rtt: Rtt::new(delay * 2),
            ends,
            wire: VecDeque::new(),
        }
    }

    /// Returns whether either end changed its mind.
    fn run(&mut self, paths: [Path; 2], time: Span) -> bool {
        let (Pair { now, timing, rtt, ends, wire, .. }, mut changed) = (self, false);
        let (end, delay) = (*now + time, rtt.smoothed() / 2);
        while *now < end {
            *now = *now + STEP;
            let (mut heard, mut asked) = ([false; 2], [false; 2]);
            for packet in wire.drain(..wire.partition_point(|packet| packet.arrives_at <= *now)) {
                ends[packet.to].on_packet(*now, timing, packet.direct, Some(packet.flags));
                heard[packet.to] = true;
                asked[packet.to] |= packet.asks;
            }
            for (at, end) in ends.iter_mut().enumerate() {
                let (promised, before) = (end.expires_at(timing, rtt), end.ours);
                changed |= end.update(*now, timing, rtt);
                assert!(heard[at] || end.ours == before || promised <= *now, "a change before its deadline");
                assert!(end.expires_at(timing, rtt) > *now, "a deadline in the past would spin");

                let asks = end.probe_at(*now, timing, rtt) <= *now;
                if asks || asked[at] || end.keep_alive_at(*now, timing) <= *now {
                    end.on_sent(*now, asks);
                    let (arrives_at, direct) = (*now + delay, paths[at] == Path::Direct);
                    let packet = Packet { arrives_at, to: 1 - at, direct, flags: end.ours, asks };
                    wire.extend((paths[at] != Path::Cut).then_some(packet));
                }
            }
        }
        changed
    }

    /// Long enough for silence to be noticed, and for the other end to be told.
    fn settling_time(&self) -> Span {
        let [one, other] = self.ends.each_ref().map(|end| end.patience(&self.timing, &self.rtt));
        one.max(other) + self.timing.keep_alive + self.delay * 4 + STEP * 4
    }
}

fn timing() -> impl Strategy<Value = Timing> {
    prop::sample::select(&[Timing::DEFAULT, Timing::WIFI, Timing::LOW_POWER])
}

fn paths() -> impl Strategy<Value = [Path; 2]> {
    prop::array::uniform2(prop::sample::select(&[Path::Direct, Path::Relayed, Path::Cut]))
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn both_ends_settle_on_what_the_worse_direction_allows(
        timing in timing(),
        delay in 0..400u64,
        history in prop::collection::vec((paths(), 0..3000u64), 0..6),
        last in paths(),
    ) {
        let mut pair = Pair::new(timing, Span::millis(delay));
        for (paths, millis) in history {
            pair.run(paths, Span::millis(millis));
        }

        pair.run(last, pair.settling_time());

        let expected = match last {
            [Path::Direct, Path::Direct] => Health::Direct,
            _ if last.contains(&Path::Cut) => Health::Unresponsive,
            _ => Health::Relayed,
        };
        prop_assert_eq!(pair.ends.each_ref().map(|end| end.health), [expected; 2]);
        prop_assert!(!pair.run(last, Span::millis(10_000)), "it flaps");
    }

    #[test]
    fn a_short_outage_raises_no_suspicion(timing in timing(), phase in 0..3000u64, outage in 0..140u64) {
        let mut pair = Pair::new(timing, Span::millis(25));

        let script = [(Path::Direct, 100 + phase), (Path::Cut, outage), (Path::Direct, 10_000)];

        prop_assert!(!script.into_iter().any(|(path, millis)| pair.run([path; 2], Span::millis(millis))));
    }
}

#[test]
fn a_silence_that_ends_earns_twice_its_length_up_to_a_limit_and_is_forgotten_in_minutes() {
    let (timing, rtt) = (Timing::DEFAULT.timeouts().unwrap(), Rtt::new(Span::millis(50)));
    let patience_after = |silence: u64, then_secs: u64| {
        let mut liveness = Liveness::new(Instant::ZERO, true);
        let heard = (0..=then_secs * 5).map(|beat| Instant::from_millis(silence + 200 * beat));
        heard.for_each(|now| liveness.on_packet(now, &timing, true, None));
        liveness.patience(&timing, &rtt).as_micros() / 1000
    };

    assert_eq!([499, 600, 2000, 2001].map(|silence| patience_after(silence, 0)), [500, 1200, 2000, 500]);
    assert_eq!([64, 200].map(|secs| patience_after(2000, secs)), [1500, 500]);
}
