//! Rewind, and what release 0.1 got wrong about entities.

use mesh_proto::{EntityState, Error, Motion, Spawn, Tuning, Viewing};
use mesh_sim::Weather;
use mesh_tests::action::{self, FRAME};
use mesh_tests::{Story, ms, secs, session, session_with, settings};

use crate::{at, game, spawned};

#[test]
fn the_host_sees_a_target_where_the_shooter_was_showing_it() {
    let mut settings = action::settings();
    settings.viewing = Viewing::INTERPOLATE;
    let (mut sim, [host, shooter, runner]) = session_with(&settings);
    let targets = [host, runner].map(|owner| (owner, spawned(&mut sim, owner, at(0.0))));
    let (mut shots, mut worst, mut unrewound) = (Vec::new(), 0f64, 0f64);
    for frame in 0..300 {
        for (owner, target) in targets {
            sim.session_mut(owner)
                .move_entity(target, Motion::at([3.0 * (f64::from(frame) / 20.0).sin(), 0.0, 0.0]))
                .unwrap();
            let session = sim.session_mut(shooter);
            shots.push((target, session.view_time(), session.pose(target).unwrap().position[0]));
        }
        // The shots of 100 ms ago have reached the host.
        for (target, time, shown) in shots.drain(..shots.len().saturating_sub(12)).filter(|_| frame > 60) {
            let session = sim.session_mut(host);
            worst = worst.max((session.pose_at(target, time).unwrap().position[0] - shown).abs());
            unrewound = unrewound.max((session.pose(target).unwrap().position[0] - shown).abs());
        }
        sim.run_for(FRAME);
    }
    assert!(worst <= 0.11 && unrewound > 1.0, "{worst} rewound, and {unrewound} not");
    sim.finish();
}

#[test]
fn rewind_reaches_a_second_back_at_60_hz_and_says_when_it_does_not() {
    let (mut sim, [owner]) = game();
    let (entity, mut times) = (spawned(&mut sim, owner, at(0.0)), Vec::new());
    for frame in 0..70 {
        let session = sim.session_mut(owner);
        session.teleport(entity, Motion::at([f64::from(frame), 0.0, 0.0])).unwrap();
        times.push(session.time() + ms(5));
        sim.run_for(FRAME);
    }
    let x_at =
        |frame: usize| sim.session(owner).pose_at(entity, times[frame]).map(|pose| pose.position[0].round());
    assert_eq!([69, 6, 5].map(x_at), [Ok(69.0), Ok(6.0), Err(Error::Forgotten)]);
}

#[test]
fn a_spawn_among_300_that_rest_sends_only_the_new_one() {
    let mut settings = settings();
    settings.limits.entities = 400;
    // With the host far from the viewer, another member's update comes before the spawn is known there.
    for (spawner, delay) in [(0, 25), (1, 120)] {
        let (mut sim, nodes @ [host, _, viewer]) = session_with(&settings);
        sim.set_link_weather(host, viewer, Some(Weather::delay(ms(delay))));
        let (owner, resting) = (nodes[spawner], at(1.0).tuning(Tuning::DEFAULT.heartbeat(secs(60))));
        (0..300).for_each(|_| _ = sim.session_mut(owner).spawn(resting).unwrap());
        sim.run_for(secs(5));
        let before = sim.link_traffic(owner, viewer);
        let entity = sim.session_mut(owner).spawn(resting).unwrap();
        sim.run_until(secs(1), |sim| sim.session(viewer).pose(entity).is_some()).unwrap();
        sim.run_for(ms(200));

        let bytes = (sim.link_traffic(owner, viewer) - before).bytes;
        assert!(bytes < 300, "{bytes}");
        sim.finish();
    }
}

#[test]
fn a_move_can_keep_the_state() {
    let (mut sim, [owner, viewer]) = session();
    let state = EntityState::new(b"run").unwrap();
    let entity = spawned(&mut sim, owner, Spawn::new(Motion::at([0.0; 3]).state(state)));
    let states = [Motion::at([5.0; 3]).keep_state(), Motion::at([9.0; 3])].map(|motion| {
        sim.session_mut(owner).move_entity(entity, motion).unwrap();
        sim.run_for(ms(100));
        sim.session(viewer).pose(entity).unwrap().state
    });
    assert_eq!(states, [state, EntityState::default()]);
}

#[test]
fn an_owner_reads_its_new_entitys_data_at_once() {
    let (mut sim, [_, owner]) = game();
    let session = sim.session_mut(owner);
    let plain = session.spawn(at(0.0).data(b"plain")).unwrap();
    let mut deal = session.transaction().unwrap();
    let [first, second] = [b"first", b"other"].map(|data| deal.spawn(at(0.0).data(data)).unwrap());
    deal.commit().unwrap();
    assert_eq!(
        [plain, first, second].map(|it| session.entity(it).unwrap().data),
        [b"plain", b"first", b"other"]
    );
}

#[test]
fn a_wheel_that_is_too_fast_to_be_shown_is_refused_by_name() {
    let errors_at = |spin: f32| {
        let (mut sim, [owner]) = session();
        let entity = spawned(&mut sim, owner, at(0.0));
        let turn = |frame: u8| {
            sim.run_for(ms(10));
            sim.session_mut(owner)
                .move_entity(entity, Motion::at([0.0; 3]).heading(spin * f32::from(frame) / 100.0))
                .err()
        };
        (0..30).find_map(turn)
    };
    assert_eq!(
        [120.0, 140.0, -300.0].map(errors_at),
        [None, Some(Error::OutOfRange), Some(Error::OutOfRange)]
    );
}

#[test]
fn an_entity_has_its_place_whenever_its_host_dies() {
    let mut inherited = 0;
    for millis in (0..120).step_by(10) {
        let (mut sim, [host, heir, other]) = game();
        let loot = sim.session_mut(host).spawn(at(7.0).tenure(mesh_proto::Tenure::Host)).unwrap();
        sim.run_for(ms(millis));
        sim.crash(host);
        sim.run_for(ms(2000));
        for entity in [heir, other].into_iter().filter_map(|node| sim.session(node).entity(loot)) {
            assert_eq!(entity.pose.map(|pose| pose.position[0].round()), Some(7.0), "after {millis} ms");
            inherited += 1;
        }
        sim.finish();
    }
    assert!(inherited >= 20, "{inherited}");
}
