//! How rounds follow one another on a shared medium, and how long a successor is waited for.

use core::time::Duration;

use super::super::Medium;
use super::air::{FULL, PLENTY, RADIO, at, capped, gate};
use crate::base::Span;

#[test]
fn a_successor_is_tried_less_often_where_a_datagram_takes_over_a_millisecond() {
    let slower = Medium { overhead: PLENTY.overhead + Duration::from_micros(1), ..PLENTY };

    assert_eq!([Medium::LAN, PLENTY, slower].map(|medium| gate(medium).pace(4).tries), [5, 5, 3]);
}

#[test]
fn rounds_are_two_datagrams_apart_and_three_without_carrier_sense() {
    let gap = |senses_carrier| gate(Medium { senses_carrier, ..RADIO }).pace(4).gap;

    assert_eq!([true, false].map(gap), [6, 9].map(Span::millis));
}

#[test]
fn a_guest_is_left_a_datagram_for_each_member_within_a_quarter_of_a_keep_alive() {
    let mut gate = gate(RADIO);

    gate.end_turn(true);
    assert_eq!([4, 8, 64].map(|members| gate.pace(members).gap), [6 + 12, 6 + 24, 50].map(Span::millis));

    gate.end_turn(false);
    assert_eq!(gate.pace(4).gap, Span::millis(6));
}

#[test]
fn a_capped_ring_rests_so_as_to_keep_its_share_but_has_a_round_in_each_keep_alive() {
    let rest = |airtime| {
        let mut gate = gate(capped(25));
        gate.on_token(Span::millis(airtime));
        gate.pace(4).gap
    };

    assert_eq!([10, 50, 80].map(rest), [30, 150, 150].map(Span::millis));
}

#[test]
fn a_round_is_not_taken_for_lost_while_a_cap_or_a_slow_radio_may_be_holding_it_back() {
    let slow = Medium { bits_per_second: 20_000, ..RADIO };

    let longest = [RADIO, capped(99), slow].map(|medium| gate(medium).pace(4).longest_round);

    assert_eq!(longest, [50, 200, 2 * 101].map(Span::millis));
}

#[test]
fn under_a_cap_the_token_is_told_of_each_of_our_datagrams_once() {
    let (mut counting, free) = (gate(capped(25)), gate(RADIO));
    counting.on_token(Span::millis(10));
    (0..2).for_each(|_| counting.on_sent(at(0), FULL, None));

    counting.end_turn(false);
    assert_eq!([counting.round_airtime(), free.round_airtime()], [Some(Span::millis(16)), None]);

    counting.on_token(Span::millis(5));
    counting.end_turn(false);
    assert_eq!(counting.round_airtime(), Some(Span::millis(5)));
}

#[test]
fn the_wait_for_a_successor_covers_two_round_trips_its_whole_turn_and_two_datagrams_more() {
    let within = |members| gate(RADIO).turn_within(at(0), Span::millis(5), members);

    assert_eq!([4, 11].map(within), [10 + 12 + 6, 10 + 6 + 6].map(Span::millis));
}

#[test]
fn the_wait_for_a_successor_allows_half_as_much_again_for_what_our_radio_has_yet_to_send() {
    let mut gate = gate(RADIO);
    let idle = gate.turn_within(at(0), Span::ZERO, 4);
    (0..4).for_each(|_| gate.on_sent(at(0), FULL, None));

    let longer = [0, 8, 12].map(|millis| gate.turn_within(at(millis), Span::ZERO, 4) - idle);

    assert_eq!(longer, [18, 6, 0].map(Span::millis));
}
