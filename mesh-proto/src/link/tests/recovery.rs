//! The replay window and loss detection, while packet numbers and the clock cross their wraps.

use std::collections::BTreeSet;

use proptest::prelude::*;

use super::End;
use crate::base::tests::{Path, any_weather, seeded};
use crate::base::{Instant, Limits};
use crate::link::received::ReceivedPackets;
use crate::wire::Flags;

/// A packet number at the start, or shortly before 16 or 32 bits run out.
fn near_a_wrap() -> impl Strategy<Value = u64> {
    prop_oneof![Just(0), (1 << 16) - 200..1u64 << 16, (1 << 32) - 200..1u64 << 32]
}

fn numbers(newest: u64, bits: u64) -> impl Iterator<Item = u64> {
    (0..64).filter(move |back| bits >> back & 1 != 0).filter_map(move |back| newest.checked_sub(back))
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn a_packet_is_new_unless_it_was_seen_or_is_64_behind(
        start in near_a_wrap(),
        jumps in prop::collection::vec(prop_oneof![4 => -3..4i64, 1 => -70..70i64], 0..300),
    ) {
        let (mut received, mut seen) = (ReceivedPackets::new(), BTreeSet::new());
        for jump in jumps {
            let largest = seen.last().copied();
            let number = largest.unwrap_or(start).saturating_add_signed(jump);
            let fresh = !seen.contains(&number) && largest.is_none_or(|largest| number + 64 > largest);
            assert_eq!(received.is_new(number), fresh);
            if fresh {
                assert_eq!(received.record(Instant::ZERO, number, Flags::NONE), Some(number) > largest);
                seen.insert(number);
            }
        }
    }

    #[test]
    fn every_tracked_packet_meets_a_fate_and_none_is_falsely_acknowledged(
        history in near_a_wrap(),
        in_flight in 3..=6,
        weather in any_weather(),
        tracking in prop::collection::vec(prop::option::of(any::<bool>()), 500),
    ) {
        let limits = Limits { in_flight: 1u8 << in_flight, ..Limits::TINY };
        let (mut ends, mut path) = (End::pair([&limits; 2], history), Path::new(weather));
        let mut tracked = BTreeSet::new();
        // Send times are kept in 32 bits of microseconds, which run out during the sending.
        for millis in 0..4000 {
            let now = Instant::from_micros((1 << 32) - 250_000 + 1000 * millis as u64);
            path.arrivals(now).into_iter().for_each(|(to, bytes): (usize, _)| ends[to].receive(now, bytes));
            let ping = ends[0].transmit(now, |packet| {
                if let Some(&Some(track)) = tracking.get(millis) {
                    (packet.leaving, packet.tracked) = (true, track);
                    tracked.extend(track.then_some(packet.number));
                }
            });
            for (to, datagram) in [(1, ping), (0, ends[1].transmit(now, |_| ()))] {
                datagram.into_iter().for_each(|bytes| path.send(now, (to, bytes)));
            }
        }

        let [sender, receiver] = ends;
        let taken: BTreeSet<u64> = receiver.taken.iter().copied().collect();
        assert_eq!(taken.len(), receiver.taken.len(), "a duplicate was taken");
        let acked: BTreeSet<u64> =
            sender.acks.iter().flat_map(|(newest, it)| numbers(*newest, it.acked)).collect();
        assert!(!acked.is_empty() && acked.is_subset(&taken));
        for &number in tracked.difference(&acked) {
            let mut later = sender.acks.iter().filter(|(newest, _)| *newest >= number);
            assert!(later.any(|(_, acks)| acks.was_lost(number as u16)), "packet {number} has no fate");
        }
        let budget_at = sender.connection.recovery.budget_at(sender.sent.len());
        assert_ne!(budget_at, Instant::NEVER, "the window stays shut");
    }
}
