use mesh_proto::{Error, Event, Tenure};
use mesh_sim::Weather;
use mesh_tests::{Story, action, ms, secs};

use crate::{at, game, spawned};

#[test]
fn all_eight_reach_members_and_a_late_joiner_through_loss() {
    let (mut sim, [host, owner, viewer]) = game();
    sim.set_weather(Weather::delay(ms(25)).loss(0.2));
    let entity = sim.session_mut(owner).spawn(at(0.0)).unwrap();
    (0..8).for_each(|it| sim.session_mut(owner).set_component(entity, it, &[it; 256]).unwrap());
    sim.run_for(secs(2));
    let late = sim.joiner(&action::settings(), host);
    sim.outcome(late).unwrap();
    sim.run_for(secs(3));

    for node in [host, viewer, late] {
        for component in 0..8 {
            let value = Some(&[component; 256][..]);
            assert_eq!(sim.session(node).component(entity, component), value);
            assert_eq!(sim.count(node, &Event::ComponentChanged { entity, component, value }), 1);
        }
    }
    sim.finish();
}

#[test]
fn only_what_changed_is_sent() {
    let bytes_with = |changed: bool| {
        let (mut sim, [owner, viewer]) = game();
        let entity = spawned(&mut sim, owner, at(0.0));
        let mut before = Default::default();
        for health in [100u8, 100 - u8::from(changed)] {
            before = sim.link_traffic(owner, viewer);
            (1..8).for_each(|it| sim.session_mut(owner).set_component(entity, it, &[it; 256]).unwrap());
            sim.session_mut(owner).set_component_value(entity, 0, &health).unwrap();
            sim.run_for(ms(500));
            assert_eq!(sim.session(viewer).component_value(entity, 0), Ok(Some(health)));
        }
        (sim.link_traffic(owner, viewer) - before).bytes
    };
    assert!(bytes_with(true) <= bytes_with(false) + 45 && bytes_with(false) < 250);
}

#[test]
fn a_value_that_only_one_member_has_outlives_the_host_that_wrote_it() {
    let (mut sim, [host, heir, witness, other]) = game();
    let entity = spawned(&mut sim, host, at(0.0).tenure(Tenure::Host));
    sim.session_mut(host).set_component(entity, 0, b"old").unwrap();
    sim.run_for(ms(100));
    [heir, other].into_iter().for_each(|node| sim.cut_one_way(host, node));
    sim.session_mut(host).set_component(entity, 0, b"new").unwrap();
    sim.run_for(ms(30));
    sim.crash(host);
    assert_eq!([heir, witness].map(|it| sim.session(it).component(entity, 0).unwrap()), [b"old", b"new"]);
    sim.run_for(secs(2));

    assert!(sim.session(heir).is_host());
    assert_eq!([heir, witness, other].map(|it| sim.session(it).component(entity, 0).unwrap()), [b"new"; 3]);
    sim.finish();
}

#[test]
fn a_new_owners_write_beats_its_predecessors_and_the_rest_stay() {
    let (mut sim, [host, first, second]) = game();
    let entity = spawned(&mut sim, first, at(0.0));
    sim.session_mut(first).set_component(entity, 1, b"kept").unwrap();
    sim.session_mut(second).claim(entity).unwrap();
    // The first owner hears late that it has lost the entity, and writes on.
    sim.set_link_weather(host, first, Some(Weather::delay(ms(200))));
    sim.run_for(ms(150));
    sim.session_mut(second).set_component(entity, 0, b"second").unwrap();
    (0..5).for_each(|it| sim.session_mut(first).set_component(entity, 0, &[it]).unwrap());
    sim.run_for(secs(1));

    for node in [host, first, second] {
        assert_eq!(
            [0, 1].map(|it| sim.session(node).component(entity, it).unwrap()),
            [&b"second"[..], b"kept"]
        );
    }
    assert_eq!(sim.session_mut(first).set_component(entity, 0, b""), Err(Error::NotOwner));
    sim.finish();
}

#[test]
fn what_is_beyond_the_limits_is_refused_by_name() {
    let (mut sim, [owner]) = game();
    let entity = spawned(&mut sim, owner, at(0.0));
    let session = sim.session_mut(owner);
    assert_eq!(session.set_component(entity, 8, b""), Err(Error::UnknownComponent));
    assert_eq!(session.set_component(entity, 0, &[0; 257]), Err(Error::TooLarge { max: 256 }));
    assert_eq!(session.set_component_value(entity, 0, &[0u8; 300][..]), Err(Error::TooLarge { max: 256 }));
    assert_eq!(session.component(entity, 0), None);
    session.set_component(entity, 0, b"two").unwrap();
    assert_eq!(session.component_value::<u8>(entity, 0), Err(Error::Encoding));
}
