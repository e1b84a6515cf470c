//! When a peer may send out of turn.

use std::vec::Vec;

use super::super::{Gate, Medium, Share};
use super::air::{FULL, PLENTY, RADIO, at, capped, gate};
use crate::base::{Instant, Random, Seed, Span};
use crate::liveness::Timing;

const DEAF: Medium = Medium { senses_carrier: false, ..RADIO };

fn random() -> Random {
    Random::new(Seed::from_bytes([1; 32]))
}

fn send_at(gate: &mut Gate, now: Instant) -> Instant {
    gate.contend(now, 4, &mut random()).max(now)
}

/// When a peer that always has more to say sends each of a hundred datagrams.
fn flood(medium: Medium, len: usize, share: Share) -> Vec<Instant> {
    let (mut gate, mut now) = (gate(medium), at(0));
    let send = |_| {
        now = send_at(&mut gate, now);
        gate.on_sent(now, len, Some(share));
        now
    };
    (0..100).map(send).collect()
}

/// The milliseconds from one datagram of 2 ms to the next, in the long run.
fn period(medium: Medium, share: Share) -> u64 {
    let sent = flood(medium, 125, share);
    sent[99].since(sent[98]).as_micros() / 1000
}

/// A gate whose last turn began at time zero.
fn after_turn(medium: Medium) -> Gate {
    let mut gate = gate(medium);
    gate.speak(at(0), 1, 4);
    gate.end_turn(false);
    gate
}

#[test]
fn members_with_no_ring_leave_over_half_of_the_air_idle_between_them() {
    // Four take 8 ms of every 20, and nine take 18 of every 40.
    assert_eq!([4, 9].map(|members| period(RADIO, Share::Member(members))), [20, 40]);
}

#[test]
fn a_cap_slows_a_member_down_but_never_silences_it_for_longer_than_a_keep_alive() {
    assert_eq!([50, 20, 1].map(|percent| period(capped(percent), Share::Member(4))), [40, 100, 200]);
}

#[test]
fn a_stranger_has_more_of_the_air_for_each_link_up_to_a_quarter() {
    assert_eq!([0, 1, 3, 7, 30].map(|links| period(RADIO, Share::Stranger(links))), [64, 32, 16, 8, 8]);
}

#[test]
fn a_cap_slows_a_stranger_down_only_as_far_as_keeps_each_link_alive() {
    assert_eq!([50, 10, 1].map(|percent| period(capped(percent), Share::Stranger(3))), [32, 50, 50]);
    assert_eq!(period(capped(1), Share::Stranger(63)), period(RADIO, Share::Stranger(63)));
}

#[test]
fn a_peer_that_has_been_silent_may_spend_half_a_keep_alive_at_once() {
    // Each datagram costs 10 ms, and is paid for after it has gone.
    let sent = flood(PLENTY, FULL, Share::Member(4));

    assert_eq!([sent[10], sent[11], sent[12]], [0, 10, 20].map(at));
}

#[test]
fn on_scarce_air_a_datagram_waits_for_our_last_to_end() {
    assert_eq!(flood(RADIO, FULL, Share::Member(4))[..3], [0, 3, 6].map(at));
}

#[test]
fn a_backlog_in_our_radio_is_not_waited_for_beyond_a_keep_alive() {
    let mut gate = gate(RADIO);

    (0..1000).for_each(|_| gate.on_sent(at(0), FULL, None));

    assert_eq!(send_at(&mut gate, at(0)), at(200));
}

#[test]
fn turns_that_are_overheard_push_a_peer_into_the_gap_after_the_last() {
    let mut gate = gate(RADIO);

    gate.on_overheard(at(0), true);
    assert_eq!(send_at(&mut gate, at(0)), at(18), "the next turn may be lost, so the wait has an end");

    gate.on_overheard(at(5), false);
    assert_eq!(send_at(&mut gate, at(5)), at(5));
}

#[test]
fn turns_that_never_end_put_a_datagram_off_by_half_a_keep_alive_at_most() {
    let mut gate = gate(RADIO);

    let sent = (0..1000).find(|&millis| {
        gate.on_overheard(at(millis), true);
        send_at(&mut gate, at(millis)) == at(millis)
    });

    assert_eq!(sent, Some(100));
}

#[test]
fn on_plentiful_air_only_a_radio_without_carrier_sense_waits_for_others_turns() {
    let waits = |senses_carrier| {
        let mut gate = gate(Medium { senses_carrier, ..PLENTY });
        gate.on_overheard(at(0), true);
        send_at(&mut gate, at(0)) > at(0)
    };

    assert_eq!([true, false].map(waits), [false, true]);
}

#[test]
fn without_carrier_sense_waits_spread_over_a_datagram_for_each_rival_and_two_more() {
    // However many they are, the spread ends at half a keep-alive.
    for (rivals, window) in [(0, 6), (4, 18), (60, 100)] {
        let (mut gate, mut random, mut thirds) = (gate(DEAF), random(), [0; 3]);
        for _ in 0..600 {
            let wait = gate.contend(at(0), rivals, &mut random).since(at(0));
            assert!(wait < Span::millis(window), "{wait:?} among {rivals}");
            thirds[(wait.as_micros() * 3 / (window * 1000)) as usize] += 1;
            gate.on_idle();
        }
        assert!(thirds.iter().all(|count| (150..250).contains(count)), "{thirds:?} among {rivals}");
    }
}

#[test]
fn looking_again_does_not_draw_another_wait() {
    let (mut gate, mut random) = (gate(DEAF), random());

    let due = [0, 1, 2, 30].map(|millis| gate.contend(at(millis), 4, &mut random));

    assert_eq!(due, [due[0]; 4]);
}

#[test]
fn on_scarce_air_even_what_is_urgent_waits_a_keep_alive_for_the_next_turn() {
    assert_eq!([false, true].map(|urgent| after_turn(RADIO).waits_until(urgent)), [at(200); 2]);
}

#[test]
fn on_plentiful_air_the_next_turn_is_waited_for_two_rounds_and_not_at_all_by_what_is_urgent() {
    assert_eq!([false, true].map(|urgent| after_turn(PLENTY).waits_until(urgent)), [at(100), Instant::ZERO]);
}

#[test]
fn a_capped_round_is_waited_for_an_eighth_longer_than_it_takes_unless_the_others_would_probe() {
    let mut hasty = Gate::new(FULL as u16, &Timing::of(200, 210, 50, 500, 10_000).timeouts().unwrap());
    hasty.set_medium(&capped(50)).unwrap();
    hasty.speak(at(0), 1, 4);

    assert_eq!([after_turn(capped(50)), hasty].map(|gate| gate.waits_until(false)), [225, 210].map(at));
}

#[test]
fn a_message_leaves_out_of_turn_only_if_the_medium_says_so() {
    let waits_until = |messages_wait| {
        let mut gate = after_turn(Medium { messages_wait, ..RADIO });
        gate.on_message();
        gate.waits_until(false)
    };

    assert_eq!([true, false].map(waits_until), [at(200), Instant::ZERO]);
}

#[test]
fn once_a_message_has_left_all_else_waits_for_the_turn_again() {
    for sent in [Gate::on_idle, |gate: &mut Gate| gate.end_turn(false)] {
        let mut gate = after_turn(Medium { messages_wait: false, ..RADIO });
        gate.on_message();

        sent(&mut gate);

        assert_eq!(gate.waits_until(false), at(200));
    }
}
