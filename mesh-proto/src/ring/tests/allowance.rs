//! How much a member may send in its turn, and how it pays for more.

use std::vec::Vec;

use super::super::{Gate, Medium, Share};
use super::air::{FULL, RADIO, at, capped, gate};

/// Takes the turn of a round, and sends so many full datagrams whatever is left of it.
fn spend(gate: &mut Gate, round: u64, members: usize, datagrams: usize) {
    gate.speak(at(0), round, members);
    (0..datagrams).for_each(|_| gate.on_sent(at(0), FULL, None));
}

#[test]
fn a_turn_has_the_mediums_bytes_until_full_turns_would_take_a_third_of_a_keep_alive() {
    // Eleven turns of 6 ms, or twenty-two of 3 ms, take 66 ms.
    assert_eq!([2, 4, 11, 22].map(|members| gate(RADIO).speak(at(0), 1, members)), [1000, 1000, 625, FULL]);
}

#[test]
fn a_cap_is_shared_evenly_among_the_members() {
    // A tenth of a keep-alive is 20 ms.
    assert_eq!([4, 10, 20].map(|members| gate(capped(10)).speak(at(0), 1, members)), [500, 125, 0]);
}

#[test]
fn a_turn_shrinks_by_what_is_sent_in_it_and_what_is_left_is_not_saved_up() {
    let mut gate = gate(RADIO);

    spend(&mut gate, 1, 4, 1);

    assert_eq!([1, 2, 3].map(|round| gate.speak(at(0), round, 4)), [750, 1000, 1000]);
}

#[test]
fn what_is_sent_out_of_turn_costs_the_turn_nothing() {
    let mut gate = gate(RADIO);
    gate.speak(at(0), 1, 4);

    gate.on_sent(at(0), FULL, Some(Share::Member(4)));

    assert_eq!(gate.speak(at(0), 1, 4), 1000);
}

#[test]
fn later_turns_pay_for_bytes_beyond_a_turn() {
    let mut gate = gate(RADIO);

    spend(&mut gate, 1, 4, 9);

    assert_eq!([1, 2, 3, 4].map(|round| gate.speak(at(0), round, 4)), [0, 0, 750, 1000]);
}

#[test]
fn a_debt_beyond_eight_turns_is_forgiven() {
    let mut gate = gate(RADIO);
    spend(&mut gate, 1, 4, 400);

    let turns: Vec<_> = (2..=10).map(|round| gate.speak(at(0), round, 4)).collect();

    assert_eq!(turns, [0, 0, 0, 0, 0, 0, 0, 0, 1000]);
}

#[test]
fn airtime_beyond_a_turn_is_paid_for_only_under_a_cap() {
    // Either way a turn has 6 ms, and three datagrams take 9.
    let next_turn = |medium: Medium| {
        let mut gate = gate(medium);
        spend(&mut gate, 1, 11, 3);
        gate.speak(at(0), 2, 11)
    };

    assert_eq!([RADIO, capped(33)].map(next_turn), [625, FULL]);
}

#[test]
fn a_member_in_debt_may_still_send_one_datagram_in_every_sixteenth_round() {
    let mut gate = gate(RADIO);
    spend(&mut gate, 14, 4, 400);
    assert_eq!([15, 16].map(|round| gate.speak(at(0), round, 4)), [0, FULL]);

    gate.on_sent(at(0), 20, None);

    assert_eq!([16, 17].map(|round| gate.speak(at(0), round, 4)), [0, 0]);
}

#[test]
fn datagrams_for_single_peers_cannot_starve_the_first_broadcast_of_a_turn() {
    let mut gate = gate(RADIO);
    spend(&mut gate, 1, 4, 4);
    let left = gate.speak(at(0), 1, 4);

    assert_eq!([gate.ration(left), gate.ration(left)], [FULL, 0]);
}

#[test]
fn a_turn_that_begins_too_short_for_a_datagram_gives_its_broadcast_no_more() {
    let mut gate = gate(capped(10));
    let left = gate.speak(at(0), 1, 10);

    assert_eq!(gate.ration(left), 125);
}
