//! A ring of members, through bad weather and after it.

mod air;
mod allowance;
mod contention;
mod medium;
mod pace;
mod speaking;
mod timing;

use std::vec::Vec;

use proptest::prelude::*;

use super::{Ring, RingView};
use crate::base::tests::{Path, Weather, any_weather, seeded, ticks, written};
use crate::base::{Instant, Slot, SlotSet, Span};
use crate::wire::Kind;

const HOP: Span = Span::millis(6);
const CALM: Weather = Weather { seed: 0, loss: 0, duplication: 0, jitter: 0 };

struct Table {
    members: Vec<(Slot, Ring)>,
    path: Path<(Slot, Slot, (Kind, Vec<u8>))>,
}

impl Table {
    fn new(slots: impl IntoIterator<Item = u8>, weather: Weather) -> Table {
        let members = slots.into_iter().map(|slot| (Slot(slot), Ring::default())).collect();
        Table { members, path: Path::new(weather) }
    }

    /// Returns the turns that were taken, as round and slot.
    fn run(&mut self, time: impl Iterator<Item = Instant>) -> Vec<(u64, Slot)> {
        let all = self.members.iter().fold(SlotSet::EMPTY, |all, (slot, _)| all.or(SlotSet::only(*slot)));
        let mut turns = Vec::new();
        for now in time {
            let arrivals = self.path.arrivals(now);
            for &mut (me, ref mut ring) in &mut self.members {
                let (view, before) =
                    (RingView { now, me, others: all.without(me), hop: HOP, pace: None }, ring.own_round);
                for (from, _, (kind, body)) in arrivals.iter().filter(|(_, to, _)| *to == me) {
                    ring.on_frame(&view, *from, *kind, body).unwrap();
                }
                for to in ring.step(&view).0 {
                    let frames = written(100, 0, |packet| _ = ring.write(now, (to, HOP), None, packet));
                    frames.into_iter().for_each(|frame| self.path.send(now, (me, to, frame)));
                    ring.close(to);
                }
                assert!(ring.own_round >= before, "{me} went back a round");
                turns.extend((ring.own_round > before).then_some((ring.own_round, me)));
            }
        }
        turns
    }

    fn assert_one_token_goes_round_in_order(&self, turns: &[(u64, Slot)]) {
        let slots = || self.members.iter().map(|(slot, _)| *slot);
        let expected = (turns[0].0..).flat_map(|round| slots().map(move |slot| (round, slot)));
        assert_eq!(
            turns,
            expected.skip_while(|turn| *turn != turns[0]).take(turns.len()).collect::<Vec<_>>()
        );
        let rounds = turns.len() / self.members.len();
        assert!((19..=21).contains(&rounds), "{rounds} rounds in a second");
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn one_token_is_left_when_the_weather_clears(
        slots in prop::collection::btree_set(0..64u8, 1..9),
        weather in any_weather(),
    ) {
        let mut table = Table::new(slots, weather);
        table.run(ticks(0..2000));
        table.path.weather = CALM;
        table.run(ticks(2000..3000));
        let turns = table.run(ticks(3000..4000));
        table.assert_one_token_goes_round_in_order(&turns);
    }

    #[test]
    fn a_duplicate_token_gives_nobody_a_second_turn(
        slots in prop::collection::btree_set(0..64u8, 2..9),
        seed: u64,
    ) {
        let mut table = Table::new(slots, Weather { seed, duplication: 50, jitter: 1, ..CALM });
        table.run(ticks(0..500));
        let turns = table.run(ticks(500..1500));
        table.assert_one_token_goes_round_in_order(&turns);
    }

    #[test]
    fn the_ring_goes_on_whenever_and_whichever_member_dies(
        slots in prop::collection::btree_set(0..64u8, 2..9),
        victim: prop::sample::Index,
        dies_at in 500..560u64,
    ) {
        let mut table = Table::new(slots, CALM);
        table.run(ticks(0..dies_at));
        table.members.remove(victim.index(table.members.len()));
        table.run(ticks(dies_at..1000));
        let turns = table.run(ticks(1000..2000));
        table.assert_one_token_goes_round_in_order(&turns);
    }
}
