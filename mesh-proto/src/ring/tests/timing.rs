//! One member of a ring of four, to the millisecond.

use super::super::{Token, Turn};
use super::*;
use crate::wire::{decode, encode};

struct Member {
    me: Slot,
    others: SlotSet,
    ring: Ring,
}

fn turn(round: u64, slot: u8) -> Turn {
    Turn { round, slot: Slot(slot) }
}

impl Member {
    fn new(me: u8) -> Member {
        let all = (0..4).fold(SlotSet::EMPTY, |all, slot| all.or(SlotSet::only(Slot(slot))));
        Member { me: Slot(me), others: all.without(Slot(me)), ring: Ring::default() }
    }

    fn view(&self, millis: u64) -> RingView {
        RingView {
            now: Instant::from_millis(1000 + millis),
            me: self.me,
            others: self.others,
            hop: HOP,
            pace: None,
        }
    }

    /// A Turn frame is a Token frame's first field.
    fn hear(&mut self, millis: u64, from: u8, kind: Kind, turn: Turn) -> Option<()> {
        let mut body = [0; 16];
        encode(&Token { turn, retry: 0 }, &mut body).unwrap();
        self.ring.on_frame(&self.view(millis), Slot(from), kind, &body)
    }

    /// Steps only when the ring asks for it, as a session does. Returns what it sent, when and to whom.
    fn run(&mut self, mut millis: u64, end: u64) -> Vec<(u64, u8, Kind, Turn)> {
        let mut sent = Vec::new();
        for _ in 0..100 {
            let (view, mut again) = (self.view(millis), false);
            let (owed, deadline) = self.ring.step(&view);
            for to in owed {
                let frames =
                    written(100, 0, |packet| again |= self.ring.write(view.now, (to, HOP), None, packet));
                sent.extend(frames.iter().map(|(kind, body)| (millis, to.0, *kind, decode(body).unwrap())));
                again |= self.ring.is_open(to) && self.ring.close(to);
            }
            millis = if again { millis } else { deadline.as_micros() / 1000 - 1000 };
            if millis >= end {
                return sent;
            }
        }
        panic!("the ring spins");
    }

    fn tokens(&mut self, millis: u64, end: u64) -> Vec<(u64, Turn)> {
        let tokens = self.run(millis, end).into_iter().filter(|&(_, _, kind, _)| kind == Kind::TOKEN);
        tokens.map(|(millis, _, _, turn)| (millis, turn)).collect()
    }
}

#[test]
fn the_holder_tells_everyone_and_then_tries_its_successor_five_times_before_the_next() {
    let mut member = Member::new(1);
    member.hear(0, 0, Kind::TOKEN, turn(7, 1));
    let told = [0, 2, 3].map(|to| (0, to, Kind::TURN, turn(7, 1)));
    assert_eq!(member.run(0, 1), [&told[..], &[(0, 2, Kind::TOKEN, turn(7, 2))]].concat());

    let retries = [6, 12, 18, 24].map(|millis| (millis, turn(7, 2)));
    assert_eq!(member.tokens(1, 25), retries);
    assert_eq!(member.tokens(29, 31), [(30, turn(7, 3))]);
}

#[test]
fn a_later_turn_ends_the_retries_and_an_unresponsive_successor_is_skipped_at_once() {
    let mut member = Member::new(1);
    member.hear(0, 0, Kind::TOKEN, turn(7, 1));
    member.run(0, 1);
    member.others.set(Slot(2), false);
    assert_eq!(member.tokens(1, 2), [(1, turn(7, 3))]);

    member.hear(2, 0, Kind::TURN, turn(7, 1));
    assert_eq!(member.tokens(2, 8), [(7, turn(7, 3))]);
    member.hear(8, 0, Kind::TURN, turn(8, 0));
    assert_eq!(member.tokens(8, 60), []);
}

#[test]
fn the_token_stays_until_the_updates_to_every_member_have_gone() {
    let mut member = Member::new(1);
    assert!(!member.ring.is_open(Slot(2)));
    member.hear(0, 0, Kind::TOKEN, turn(7, 1));
    let view = member.view(0);
    for to in member.others {
        written(100, 0, |packet| {
            assert_eq!(member.ring.write(view.now, (to, HOP), None, packet), to == Slot(3))
        });
    }
    assert_eq!(written(100, 0, |packet| assert!(member.ring.write_turn(Slot(1), packet))), []);
    let named = written(100, 1, |packet| assert!(member.ring.write_turn(Slot(1), packet)));
    assert_eq!(decode(&named[0].1), Some(turn(7, 1)));

    for to in member.others {
        assert_eq!(member.ring.step(&view), (SlotSet::EMPTY, Instant::NEVER));
        assert_eq!(member.ring.close(to), to == Slot(3));
    }
    assert_eq!(member.ring.step(&view).0, SlotSet::only(Slot(2)));
}

#[test]
fn a_token_that_is_old_or_anothers_is_acknowledged_and_not_taken() {
    for stray in [turn(7, 1), turn(9, 2)] {
        let mut member = Member::new(1);
        member.hear(0, 2, Kind::TURN, turn(7, 2));
        member.hear(0, 0, Kind::TOKEN, stray);
        assert_eq!(member.run(0, 50), [(0, 0, Kind::TURN, turn(7, 2))]);
    }
}

#[test]
fn a_silent_ring_is_restarted_one_hop_later_by_each_member_further_down_the_line() {
    let restart = |me| {
        let mut member = Member::new(me);
        member.hear(0, 2, Kind::TURN, turn(7, 2));
        member.run(0, 110).first().map(|&(millis, _, _, turn)| (millis, turn))
    };

    assert_eq!([3, 0, 1].map(restart), [(86, turn(7, 3)), (92, turn(8, 0)), (98, turn(8, 1))].map(Some));
}

#[test]
fn a_round_is_held_to_50_ms_and_a_late_one_is_made_up_for_by_half_at_most() {
    let mut member = Member::new(3);
    let mut passed = |round, millis| {
        member.hear(millis, 2, Kind::TOKEN, turn(round, 3));
        member.tokens(millis, millis + 51)[0].0
    };

    assert_eq!([passed(1, 0), passed(2, 50), passed(3, 110), passed(4, 500)], [25, 75, 135, 525]);
}

#[test]
fn turns_rise_across_rings_and_a_round_near_the_end_of_numbers_is_refused() {
    let mut member = Member::new(1);
    member.hear(0, 0, Kind::TOKEN, turn(7, 1));
    member.ring.stop();
    assert_eq!(member.ring.seen, Turn::default());
    member.hear(0, 0, Kind::TOKEN, turn(2, 1));
    assert_eq!({ member.ring.own_round }, 8);

    assert_eq!(member.hear(0, 0, Kind::TOKEN, turn(1 << 62, 1)), None);
    assert_eq!(member.hear(0, 0, Kind::TURN, turn((1 << 62) - 1, 0)), Some(()));
}
