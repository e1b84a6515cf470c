use mesh_proto::{Error, Event, Outcome};
use mesh_tests::{Story, action, ms, secs, session_with};

use crate::{at, game, spawned};

#[test]
fn a_locked_entity_cannot_be_claimed_even_by_one_who_has_not_heard_of_the_lock() {
    let (mut sim, [host, owner, thief]) = game();
    let [avatar, ball] = [at(0.0).locked(), at(1.0)].map(|spawn| spawned(&mut sim, owner, spawn));
    assert_eq!(sim.session_mut(thief).claim(avatar), Err(Error::Locked));
    assert_eq!(sim.session_mut(thief).set_locked(avatar, false), Err(Error::NotOwner));
    sim.session_mut(owner).set_locked(ball, true).unwrap();
    sim.run_for(ms(5));
    sim.session_mut(thief).claim(ball).unwrap();
    let late = sim.joiner(&action::settings(), host);
    sim.run_for(secs(1));

    assert_eq!(
        (sim.outcomes(owner), sim.outcomes(thief)),
        (vec![Outcome::Confirmed], vec![Outcome::Conflict])
    );
    assert!(sim.session(late).is_locked(avatar) && sim.session(late).is_locked(ball));
    sim.finish();
}

#[test]
fn the_owner_grants_one_request_and_the_next_owner_declines_the_other() {
    let (mut sim, [owner, first, second]) = game();
    let (entity, [a, b]) = (spawned(&mut sim, owner, at(0.0).locked()), [first, second].map(|it| sim.id(it)));
    [first, second].into_iter().for_each(|node| sim.session_mut(node).request_entity(entity).unwrap());
    sim.run_for(ms(300));
    assert!([a, b].iter().all(|&member| sim.count(owner, &Event::EntityRequested { entity, member }) > 0));

    sim.session_mut(owner).give(entity, a).unwrap();
    sim.run_for(ms(300));
    assert_eq!(sim.count(first, &Event::EntityRequested { entity, member: b }), 1);
    sim.session_mut(first).decline_request(entity, b).unwrap();
    sim.run_for(ms(300));

    assert_eq!([first, second].map(|node| sim.count(node, &Event::RequestDeclined { entity })), [0, 1]);
    assert_eq!(sim.session(second).entity(entity).unwrap().owner, a);
    sim.finish();
}

#[test]
fn a_request_takes_what_is_not_locked_and_ends_with_its_entity() {
    let (mut sim, [owner, asker]) = game();
    let [open, locked] = [at(0.0), at(0.0).locked()].map(|spawn| spawned(&mut sim, owner, spawn));
    [open, locked].into_iter().for_each(|it| sim.session_mut(asker).request_entity(it).unwrap());
    sim.run_for(ms(300));
    sim.session_mut(owner).despawn(locked).unwrap();
    sim.run_for(ms(300));

    assert_eq!(sim.session(owner).entity(open).unwrap().owner, sim.id(asker));
    assert_eq!([open, locked].map(|entity| sim.count(asker, &Event::RequestDeclined { entity })), [0, 1]);
    sim.finish();
}

#[test]
fn an_avatar_keeps_its_lock_and_components_through_a_lost_merge() {
    let (mut sim, [host, _, owner]) = game();
    let avatar = spawned(&mut sim, owner, at(0.0).locked());
    sim.partition(&[owner]);
    sim.run_for(secs(12));
    sim.session_mut(owner).set_component(avatar, 0, b"hurt").unwrap();
    assert_eq!(sim.session(host).entity(avatar), None);
    sim.heal();
    sim.run_for(secs(6));

    assert!(sim.session(host).is_locked(avatar));
    assert_eq!(sim.session(host).component(avatar, 0), Some(&b"hurt"[..]));
    sim.finish();
}

#[test]
fn a_spawn_beyond_the_limit_of_locks_fails_and_a_despawn_makes_room() {
    let mut settings = action::settings();
    settings.limits.locks = 1;
    let (mut sim, [owner]) = session_with(&settings);
    let [first, entity] = [(); 2].map(|()| spawned(&mut sim, owner, at(0.0).locked()));
    assert_eq!(sim.count(owner, &Event::SpawnFailed { entity }), 1);
    sim.session_mut(owner).despawn(first).unwrap();
    let third = spawned(&mut sim, owner, at(0.0).locked());
    assert!(sim.session(owner).is_locked(third));
}

#[test]
fn each_of_two_open_requests_is_answered() {
    let (mut sim, [owner, asker]) = game();
    let (entities, member) = ([0.0, 1.0].map(|x| spawned(&mut sim, owner, at(x).locked())), sim.id(asker));
    entities.into_iter().for_each(|it| sim.session_mut(asker).request_entity(it).unwrap());
    sim.run_for(ms(300));
    entities.into_iter().for_each(|it| _ = sim.session_mut(owner).decline_request(it, member).unwrap());
    sim.run_for(ms(300));

    assert_eq!(entities.map(|entity| sim.count(asker, &Event::RequestDeclined { entity })), [1, 1]);
    sim.finish();
}

#[test]
fn a_spawn_too_long_for_a_transaction_is_refused_only_if_it_is_locked() {
    let mut settings = action::settings();
    settings.limits.transaction_bytes = 64;
    let (mut sim, [owner, viewer]) = session_with(&settings);
    let long = || at(0.0).data(&[1; 128]);
    assert_eq!(sim.session_mut(owner).spawn(long().locked()), Err(Error::TooLarge { max: 64 }));

    let entity = spawned(&mut sim, owner, long());
    assert!(sim.session(viewer).entities().map(|it| it.id).eq([entity]));
    sim.finish();
}
