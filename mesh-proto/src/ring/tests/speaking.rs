//! One member of a ring of four that rules a shared medium.

use super::super::{Pace, Token, Turn};
use super::air::at;
use super::*;
use crate::wire::{Packet, encode};

const PACE: Pace =
    Pace { round: Span::millis(50), longest_round: Span::millis(50), gap: Span::millis(8), tries: 3 };

struct Member {
    me: Slot,
    others: SlotSet,
    ring: Ring,
}

impl Member {
    /// One that was given the token of round 1 at time zero.
    fn speaking(me: u8) -> Member {
        let others = (0..4).filter(|&slot| slot != me).map(Slot).collect();
        let mut member = Member { me: Slot(me), others, ring: Ring::default() };
        member.hear(0, Kind::TOKEN, (1, me));
        member
    }

    fn view(&self, millis: u64) -> RingView {
        RingView { now: at(millis), me: self.me, others: self.others, hop: HOP, pace: Some(PACE) }
    }

    /// Takes a frame from the member before it.
    fn hear(&mut self, millis: u64, kind: Kind, (round, slot): (u64, u8)) {
        let mut body = [0; 16];
        let len = encode(&Token { turn: Turn { round, slot: Slot(slot) }, retry: 0 }, &mut body).unwrap();
        self.ring.on_frame(&self.view(millis), Slot((self.me.0 + 3) % 4), kind, &body[..len]).unwrap();
    }

    fn end_turn(&mut self, millis: u64) -> Option<Slot> {
        self.ring.end_turn(&self.view(millis))
    }

    /// When the token is next to be sent.
    fn due(&self) -> Option<u64> {
        (0..1000).find(|&millis| self.ring.waiting_for_us(at(millis)).is_some())
    }

    /// Writes to its successor, in a round that has taken 7 ms of the air.
    fn write(&mut self, millis: u64, packet: &mut Packet<'_>) {
        self.ring.write(at(millis), (Slot((self.me.0 + 1) % 4), HOP), Some(Span::millis(7)), packet);
    }
}

#[test]
fn a_turn_lasts_until_it_is_ended_and_then_the_token_is_due_to_the_successor_at_once() {
    let mut member = Member::speaking(1);
    assert_eq!(member.ring.step(&member.view(900)).1, Instant::NEVER);
    assert!(member.ring.is_speaking() && !member.ring.is_passing_to(Slot(2)));

    assert_eq!(member.end_turn(900), Some(Slot(2)));

    assert!(!member.ring.is_speaking() && !member.ring.is_open(Slot(0)));
    assert_eq!([2, 3].map(|to| member.ring.is_passing_to(Slot(to))), [true, false]);
}

#[test]
fn a_member_that_is_alone_has_no_turn_to_end() {
    let mut member = Member { me: Slot(1), others: SlotSet::EMPTY, ring: Ring::default() };

    member.hear(0, Kind::TOKEN, (1, 1));

    assert_eq!(({ member.ring.own_round }, member.ring.is_speaking()), (1, false));
}

#[test]
fn a_member_stops_speaking_when_it_hears_a_later_turn() {
    let mut member = Member::speaking(1);

    member.hear(1, Kind::TURN, (2, 0));

    assert_eq!((member.ring.is_speaking(), member.due()), (false, None));
}

#[test]
fn the_last_member_keeps_the_token_for_a_gap_after_the_end_of_its_turn() {
    let mut member = Member::speaking(3);

    assert_eq!(member.end_turn(20), None);

    assert_eq!((member.due(), member.ring.waiting_for_us(at(28))), (Some(28), Some(Slot(0))));
}

#[test]
fn a_ring_that_has_fallen_behind_makes_up_for_two_rounds() {
    let mut member = Member::speaking(3);

    let passed = [(2, 500), (3, 510), (4, 520), (5, 560)].map(|(round, millis)| {
        member.hear(millis, Kind::TOKEN, (round, 3));
        member.end_turn(millis);
        member.due()
    });

    assert_eq!(passed, [508, 518, 550, 600].map(Some));
}

#[test]
fn a_token_that_has_been_sent_is_due_again_after_the_time_for_a_reply() {
    let mut member = Member::speaking(1);
    member.end_turn(10);
    assert_eq!(member.due(), Some(10));

    written(100, 0, |packet| member.write(10, packet));

    assert_eq!(member.due(), Some(16));
}

#[test]
fn a_repeated_token_is_acknowledged_without_waiting_for_a_turn() {
    let mut member = Member::speaking(2);
    member.end_turn(0);
    member.hear(1, Kind::TURN, (1, 3));

    member.hear(2, Kind::TOKEN, (1, 2));

    assert_eq!(member.ring.waiting_for_us(at(2)), Some(Slot(1)));
}

#[test]
fn the_token_carries_its_rounds_airtime_and_a_new_round_starts_from_none() {
    let carried = |me| {
        let mut member = Member::speaking(me);
        member.end_turn(0);
        let [(Kind::TOKEN, body)] = &written(100, 0, |packet| member.write(10, packet))[..] else { panic!() };
        Ring::airtime_in(body)
    };

    assert_eq!([1, 3].map(carried), [Span::millis(7), Span::ZERO]);
}

#[test]
fn a_packet_with_the_token_does_not_name_our_turn_besides() {
    let mut member = Member::speaking(1);
    member.end_turn(0);

    let frames = written(100, 5, |packet| {
        member.write(0, packet);
        assert!(member.ring.write_turn(Slot(1), packet));
    });

    assert!(matches!(frames[..], [(Kind::TOKEN, _)]));
}
