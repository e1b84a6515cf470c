//! How the game has the ring use the channel.

use std::time::Duration;

use mesh_proto::*;
use mesh_sim::{Node, Sim};
use mesh_tests::radio::{Load, Setup, play};
use mesh_tests::*;

use super::gathered;

fn with(change: impl FnOnce(&mut Medium)) -> Setup {
    let mut medium = Medium::ESP_NOW;
    change(&mut medium);
    Setup { medium: Some(medium), members: 4, ..Setup::ESP_NOW }
}

/// Has a node send as many long messages as it can for ten seconds, and returns its bytes a second.
fn flood(sim: &mut Sim, node: Node) -> u64 {
    let before = sim.session(node).stats().bytes_sent;
    for _ in 0..1000 {
        while sim.session_mut(node).send(To::All, Channel::Unreliable, &[0; 120]).is_ok() {}
        while sim.session_mut(node).send(To::All, Channel::Reliable(0), &[0; 20]).is_ok() {}
        sim.run_for(ms(10));
    }
    (sim.session(node).stats().bytes_sent - before) / 10
}

#[test]
fn the_game_sets_the_rate_of_rounds() {
    for rate in [5, 40] {
        let figures = play(&with(|it| it.rounds_per_second = rate), 0);
        assert!(
            (figures.rounds / f64::from(rate) - 1.0).abs() < 0.02 && figures.suspicions == 0,
            "{figures:?}"
        );
    }
}

#[test]
fn a_member_that_floods_gets_the_bytes_of_its_turns_and_no_more() {
    let [short, long] = [150, 1000].map(|bytes| {
        let (mut sim, [a, b, ..]) = gathered::<4>(with(|it| it.turn_bytes = bytes));
        let rate = flood(&mut sim, a);
        assert!(
            sim.messages(b).iter().any(|it| it.len() == 120),
            "a message that is longer than a turn still leaves"
        );
        rate
    });

    assert!(short <= 150 * 20 && long > 150 * 20 * 3 / 2, "{short} and {long}");
}

#[test]
fn a_long_message_gets_through_short_turns_that_a_deaf_member_uses_up() {
    let (mut sim, [a, b, c, deaf]) = gathered(with(|it| it.turn_bytes = 100));
    sim.set_hears_broadcasts(deaf, false);
    sim.run_for(secs(5));
    sim.session_mut(a).send(To::All, Channel::Reliable(0), &[5; 128]).unwrap();
    sim.run_for(secs(5));

    assert_eq!([b, c, deaf].map(|node| sim.messages(node)), [[&[5; 128]]; 3]);
}

#[test]
fn the_session_keeps_to_its_share_of_the_air_whatever_it_has_to_send() {
    for percent in [6, 15] {
        let setup =
            Setup { load: Load::Messages(Channel::Reliable(0)), ..with(|it| it.airtime_percent = percent) };
        let (figures, (mut sim, [a, ..])) = (play(&setup, 0), gathered::<4>(setup));
        let before = sim.air_stats();
        flood(&mut sim, a);
        let flooded = (sim.air_stats() - before).busy.as_secs_f64() / 10.0;

        assert!(figures.busy.max(flooded) <= f64::from(percent) / 100.0, "{flooded} {figures:?}");
        assert_eq!(figures.suspicions, 0);
    }
}

#[test]
fn messages_wait_for_the_turn_unless_the_game_says_otherwise() {
    let [waiting, at_once] = [true, false].map(|waits| {
        let (mut sim, [a, b, ..]) = gathered::<4>(with(|it| it.messages_wait = waits));
        let ages = (1..=20).map(|count| {
            sim.run_for(ms(137));
            sim.session_mut(a).send(To::All, Channel::Reliable(0), b"now").unwrap();
            sim.run_until(secs(1), |sim| sim.messages(b).len() == count).unwrap()
        });
        figures::quantile(0.5, ages.collect::<Vec<Duration>>())
    });

    assert!(waiting > ms(10) && at_once < ms(4), "{waiting:?} and {at_once:?}");
}

#[test]
fn a_medium_that_is_out_of_range_is_refused() {
    let (mut sim, [node, _]) = gathered(Setup::ESP_NOW);
    let faults: [fn(&mut Medium); 7] = [
        |it| it.bits_per_second = 0,
        |it| it.overhead = secs(1),
        |it| it.rounds_per_second = 0,
        |it| it.rounds_per_second = 4,
        |it| it.turn_bytes = 99,
        |it| it.airtime_percent = 0,
        |it| it.airtime_percent = 101,
    ];
    for medium in faults.map(|fault| with(fault).medium.unwrap()) {
        assert_eq!(sim.session_mut(node).set_medium(&medium), Err(Error::OutOfRange), "{medium:?}");
    }
}
