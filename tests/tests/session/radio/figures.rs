//! The figures of `docs/radio.md` stay within their ceilings.

use mesh_proto::{Channel, Limits, Pacing, Presence, Security, Session};
use mesh_sim::Sim;
use mesh_tests::radio::{Load, Setup, play};
use mesh_tests::*;

use super::gathered;

#[test]
fn a_token_ring_leaves_most_of_an_esp_now_channel_free_at_twenty_rounds() {
    let messages = |channel| Setup { load: Load::Messages(channel), ..Setup::ESP_NOW };
    for (setup, most_busy, delivered) in [
        (Setup::ESP_NOW, 0.25, 0.0),
        (Setup { members: 4, ..Setup::ESP_NOW }, 0.12, 0.0),
        (messages(Channel::Unreliable), 0.3, 0.98),
        (messages(Channel::Reliable(0)), 0.3, 0.998),
    ] {
        let figures = play(&setup, 0);
        assert!(figures.busy <= most_busy && figures.rounds >= 19.95, "{figures:?}");
        assert!(figures.delivered >= delivered, "{figures:?}");
    }
}

#[test]
fn eight_form_on_802_15_4_and_suspect_nobody() {
    for seed in 0..3 {
        let figures = play(&Setup::IEEE_802_15_4, seed);
        assert!(figures.formed.is_some_and(|it| it <= secs(10)) && figures.suspicions == 0, "{figures:?}");
    }
}

#[test]
fn on_a_raw_radio_the_token_ends_collisions_and_beats_free_pacing() {
    let (token, free) = (play(&Setup::RAW, 0), Setup { pacing: Pacing::Free, ..Setup::RAW });

    assert!(token.formed.is_some_and(|it| it <= secs(10)) && token.collisions < 0.01, "{token:?}");
    for free in [free, Setup { medium: None, ..free }].map(|setup| play(&setup, 0)) {
        assert!(token.error < free.error, "{token:?} {free:?}");
    }
}

#[test]
fn a_slow_radio_outlives_its_host_and_a_second_of_jamming() {
    let (mut sim, nodes) = gathered::<8>(Setup::IEEE_802_15_4);
    nodes.iter().for_each(|&node| sim.partition(&[node]));
    sim.run_for(secs(1));
    sim.heal();
    let is_whole =
        |sim: &Sim| sim.running().all(|(_, it)| it.members().all(|it| it.presence == Presence::Responsive));
    assert!(sim.run_until(secs(4), is_whole).is_some());

    sim.run_for(secs(150));
    let host = sim.running().find(|(_, it)| it.is_host()).unwrap().0;
    sim.crash(host);
    assert!(sim.run_until(secs(2), |sim| sim.running().any(|(_, it)| it.is_host())).is_some());
    sim.finish();
}

#[test]
fn a_handheld_session_takes_less_than_160_kb() {
    let limits = Limits::HANDHELD;
    assert_eq!((limits.members, limits.entities, limits.keys, limits.channels), (8, 128, 64, 2));
    assert_eq!((limits.message_bytes, limits.check()), (1024, Ok(())));
    assert!(Session::memory(&limits) + size_of::<Session<'_>>() <= 160_000);
}

#[test]
fn two_sessions_on_a_raw_radio_keep_out_of_each_others_rounds() {
    for seed in 0..8 {
        let (setup, mut other) = (Setup::RAW, Setup::RAW.settings());
        other.security = Security::Open;
        let mut sim = setup.channel(seed, ());
        for settings in [setup.settings(), other] {
            let nodes = [(); 3].map(|()| setup.switch_on(&mut sim, &settings));
            assert!(sim.unite(&nodes, secs(30)).is_some());
        }
        let before = sim.air_stats();
        sim.run_for(secs(10));

        let air = sim.air_stats();
        let (frames, collisions) = (air.frames - before.frames, air.collisions - before.collisions);
        assert!(collisions * 15 < frames, "seed {seed}: {collisions} of {frames}");
    }
}
