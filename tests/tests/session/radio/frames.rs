//! Radios whose frames hold only 100 bytes.

use mesh_proto::*;
use mesh_sim::{Radio, Sim};
use mesh_tests::radio::Setup;
use mesh_tests::*;

fn short(medium: Option<Medium>) -> Setup {
    let mut radio = Radio::ESP_NOW;
    radio.payload_bytes = 100;
    Setup { radio, medium, members: 3, ..Setup::ESP_NOW }
}

#[test]
fn joins_long_messages_and_the_table_get_through_with_broadcasts_or_without() {
    for setup in [short(Some(Medium::ESP_NOW)), short(None)] {
        let (mut sim, mut settings) = (setup.channel(1, ()), setup.settings());
        settings.limits = Limits::HANDHELD;
        settings.limits.medium_bytes = 100;
        sim.keep_events();
        let [a, b] = [(); 2].map(|()| setup.switch_on(&mut sim, &settings));
        sim.unite(&[a, b], secs(10)).unwrap();
        for key in 0..20u8 {
            sim.session_mut(a).set(&key.to_string(), &[key; 64]).unwrap();
            sim.run_for(ms(100));
        }
        let late = setup.switch_on(&mut sim, &settings);
        sim.unite(&[a, b, late], secs(10)).unwrap();
        sim.session_mut(b).send(To::All, Channel::Reliable(0), &[9; 1024]).unwrap();
        sim.run_for(secs(3));

        assert_eq!([a, late].map(|node| sim.messages(node)), [[&[9; 1024]]; 2]);
        assert_eq!((sim.session(late).values().count(), sim.air_stats().oversized), (20, 0));
        assert_eq!(sim.session(a).peer_stats(sim.id(b)).unwrap().path_bytes, 100);
        sim.finish();
    }
}

#[test]
fn a_handshake_that_a_relay_makes_too_long_is_cut() {
    let setup = short(None);
    let (mut sim, mut settings): (Sim, _) = (setup.channel(1, ()), setup.settings());
    settings.rules.join_over_relay = true;
    sim.keep_events();
    let [host, member] = sim.start_session(2, &settings)[..] else { unreachable!() };
    let joiner = sim.joiner(&settings, host);
    sim.cut(member, joiner);

    assert_eq!(sim.outcome(joiner), Ok(()));
    assert!(sim.session(joiner).peer_stats(sim.id(member)).unwrap().relayed);
    assert_eq!(sim.air_stats().oversized, 0);
}

#[test]
fn a_medium_too_short_for_sixteen_pieces_is_refused_by_name() {
    let mut limits = Limits::DEFAULT;
    limits.medium_bytes = 100;
    assert_eq!(limits.check(), Err(Error::BadLimit { limit: Limit::MediumBytes, min: 105, max: 1200 }));
}
