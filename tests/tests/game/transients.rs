use mesh_proto::{Error, Event, Motion, Spawn, Tuning};
use mesh_sim::Weather;
use mesh_tests::{Story, action, ms, secs, session_with};

use crate::{at, game};

fn shot() -> Spawn<'static> {
    Spawn::new(Motion::at([0.0; 3]).velocity([10.0, 0.0, 0.0])).data(b"shot")
}

#[test]
fn one_flies_for_its_whole_life_with_no_more_calls_and_is_told_of_once() {
    let (mut sim, [host, owner]) = game();
    sim.set_weather(Weather::delay(ms(25)).loss(0.3).duplication(0.3));
    let spawn = shot().tuning(Tuning::DEFAULT.precision(0.001));
    let entity = sim.session_mut(owner).spawn_transient(spawn, secs(5)).unwrap();
    sim.run_for(secs(4));
    for node in [host, owner] {
        let x = sim.session_mut(node).pose(entity).unwrap().position[0];
        assert!((x - 40.0).abs() < 0.1, "{x}");
        assert_eq!(sim.session(node).entities().count(), 0);
    }
    sim.run_for(ms(1050));

    for node in [host, owner] {
        let events = [
            Event::TransientSpawned { entity, owner: sim.id(owner), data: b"shot" },
            Event::TransientEnded { entity },
        ];
        assert_eq!(events.map(|event| sim.count(node, &event)), [1, 1]);
        assert_eq!(sim.session_mut(node).transients().count(), 0);
    }
    sim.finish();
}

#[test]
fn its_owner_alone_steers_it_and_ends_it() {
    let (mut sim, [owner, viewer]) = game();
    let entity = sim.session_mut(owner).spawn_transient(shot(), secs(5)).unwrap();
    sim.run_for(ms(100));
    let stopped = Motion::at([1.0, 2.0, 0.0]).velocity([0.0; 3]).acceleration([0.0; 3]);
    assert_eq!(sim.session_mut(viewer).move_entity(entity, stopped), Err(Error::NotOwner));
    assert_eq!(sim.session_mut(viewer).end_transient(entity), Err(Error::NotOwner));
    sim.session_mut(owner).move_entity(entity, stopped).unwrap();
    sim.run_for(ms(200));
    assert_eq!(sim.session_mut(viewer).pose(entity).unwrap().position.map(f64::round), [1.0, 2.0, 0.0]);

    sim.session_mut(owner).end_transient(entity).unwrap();
    assert_eq!(sim.session_mut(owner).end_transient(entity), Err(Error::UnknownEntity));
    sim.run_for(ms(26));
    assert_eq!(sim.count(viewer, &Event::TransientEnded { entity }), 1);
    sim.finish();
}

#[test]
fn a_late_joiner_sees_one_until_its_owner_leaves() {
    let (mut sim, [host, owner]) = game();
    let entity = sim.session_mut(owner).spawn_transient(at(3.0), secs(60)).unwrap();
    let late = sim.joiner(&action::settings(), host);
    sim.run_for(secs(1));
    assert_eq!(sim.session_mut(late).transients().map(|it| it.id).collect::<Vec<_>>(), [entity]);

    sim.session_mut(owner).leave();
    sim.run_for(secs(1));
    assert_eq!(sim.count(late, &Event::TransientEnded { entity }), 1);
    sim.finish();
}

#[test]
fn a_place_is_used_again_under_a_new_id_and_what_does_not_fit_is_refused() {
    let mut settings = action::settings();
    settings.limits.transients = 1;
    let (mut sim, [owner, viewer]) = session_with(&settings);
    let first = sim.session_mut(owner).spawn_transient(shot(), ms(100)).unwrap();
    assert_eq!(sim.session_mut(owner).spawn_transient(shot(), ms(100)), Err(Error::Full));
    sim.run_for(ms(105));
    let second = sim.session_mut(owner).spawn_transient(shot(), ms(100)).unwrap();
    sim.run_for(ms(30));
    assert!(first != second && sim.session_mut(viewer).entity(second).is_some());

    let session = sim.session_mut(viewer);
    assert_eq!(
        [ms(0), secs(61)].map(|life| session.spawn_transient(shot(), life)),
        [Err(Error::OutOfRange); 2]
    );
    assert_eq!(session.spawn_transient(shot().data(&[0; 33]), ms(9)), Err(Error::TooLarge { max: 32 }));
    sim.finish();
}

#[test]
fn one_can_be_rewound_to_where_it_was() {
    let (mut sim, [host, owner]) = game();
    let spawn = shot().tuning(Tuning::DEFAULT.precision(0.001));
    let entity = sim.session_mut(owner).spawn_transient(spawn, secs(5)).unwrap();
    sim.run_for(secs(1));
    let then = sim.session(host).time();
    sim.run_for(secs(1));

    let x = sim.session(host).pose_at(entity, then).unwrap().position[0];
    assert!((x - 10.0).abs() < 0.1, "{x}");
}
