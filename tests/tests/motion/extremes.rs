//! Values that are wrong, far away, or a long time coming.

use std::time::Duration;

use mesh_proto::{EntityState, Error, Pacing, Spawn, Timing, Tuning};
use mesh_sim::Sim;

use crate::paths::{ORIGIN, at, circle, distance, line};
use crate::stage::{FRAME, Stage, at_most, ms, settings};

under_both_pacings!(bad_values_are_refused_by_name_and_reach_nobody, accuracy_is_the_same_100_km_out);

const DAY: Duration = Duration::from_secs(86_400);

fn bad_values_are_refused_by_name_and_reach_nobody(pacing: Pacing) {
    let (mut stage, [owner, viewer]) = Stage::new(&settings(pacing));
    let entity = stage.spawn(owner, Spawn::new(at(ORIGIN)));
    let (before, near) = (stage.pose(viewer, entity), at([1.0; 3]));

    for (motion, error) in [
        (at([f64::NAN, 0.0, 0.0]), Error::NotFinite),
        (at([0.0, 0.0, f64::NEG_INFINITY]), Error::NotFinite),
        (near.velocity([0.0, f32::NAN, 0.0]), Error::NotFinite),
        (near.acceleration([f32::INFINITY; 3]), Error::NotFinite),
        (near.angular_velocity([f32::NAN; 3]), Error::NotFinite),
        (near.rotation([f32::NAN; 4]), Error::NotFinite),
        (near.heading(f32::INFINITY), Error::NotFinite),
        (at([1.1e7, 0.0, 0.0]), Error::OutOfRange),
        (near.velocity([1e8, 0.0, 0.0]), Error::OutOfRange),
        (near.angular_velocity([200.0, 0.0, 0.0]), Error::OutOfRange),
        (near.rotation([0.0; 4]), Error::OutOfRange),
    ] {
        let session = stage.session_mut(owner);
        assert_eq!(session.move_entity(entity, motion), Err(error), "{motion:?}");
        assert_eq!(session.teleport(entity, motion), Err(error), "{motion:?}");
        assert_eq!(session.spawn(Spawn::new(motion)), Err(error), "{motion:?}");
    }
    for (tuning, error) in [
        (Tuning::DEFAULT.threshold(f32::NAN), Error::NotFinite),
        (Tuning::DEFAULT.angle_threshold(-1.0), Error::OutOfRange),
        (Tuning::DEFAULT.precision(0.0), Error::OutOfRange),
        (Tuning::DEFAULT.heartbeat(DAY), Error::OutOfRange),
        (Tuning::DEFAULT.priority(0), Error::OutOfRange),
    ] {
        assert_eq!(stage.session_mut(owner).spawn(Spawn::new(near).tuning(tuning)), Err(error));
    }
    assert_eq!(EntityState::new(&[0; 9]), Err(Error::TooLarge { max: 8 }));
    stage.run_for(ms(2000));

    assert_eq!(stage.pose(viewer, entity), before);
    assert_eq!(stage.session(viewer).entities().count(), 1);
}

#[test]
fn leaps_across_the_whole_range_leave_viewers_finite_and_then_right() {
    let (mut stage, pair @ [owner, viewer]) = Stage::new(&settings(Pacing::Free));
    let entity = stage.spawn(owner, Spawn::new(at(ORIGIN)).tuning(Tuning::DEFAULT.precision(1000.0)));

    let leaping = stage.film(pair, entity, 2.0, |t| at([1e12f64.copysign((t * 150.0).sin()); 3]));
    stage.film(pair, entity, 1.0, |_| at(ORIGIN));

    assert!(leaping.frames.iter().all(|(_, pose)| pose.position.iter().all(|axis| axis.is_finite())));
    assert_eq!(stage.pose(viewer, entity).position, ORIGIN);
}

fn accuracy_is_the_same_100_km_out(pacing: Pacing) {
    let [near, far] = [0.0, 100_000.0].map(|offset| {
        let path = |t| circle(t).map(|axis| axis + offset);
        let (mut stage, pair) = Stage::new(&settings(pacing));
        let car = stage.spawn(pair[0], Spawn::new(at(path(0.0))));
        let error = stage.film(pair, car, 10.0, |t| at(path(t))).mean_error(path);
        stage.film(pair, car, 1.0, |_| at(path(10.0)));
        at_most(stage.error(pair[1], car, path(10.0)), 0.01);
        error
    });

    at_most(far, 1.05 * near);
}

/// An entity rests for `idle` in a session that keeps as quiet as it can, and then circles.
/// Returns the viewer's mean error.
fn error_after(idle: Duration) -> f64 {
    let (mut settings, minute) = (settings(Pacing::Free), ms(60_000));
    let mut timing = Timing::DEFAULT;
    (timing.keep_alive, timing.probe_after) = (minute, 2 * minute);
    (timing.suspect_after, timing.drop_after) = (3 * minute, 4 * minute);
    settings.timing = timing;
    let mut sim = Sim::new(1, ());
    let nodes = sim.start_session(2, &settings);
    let spawn = Spawn::new(at(circle(0.0))).tuning(Tuning::DEFAULT.heartbeat(minute));
    let car = sim.session_mut(nodes[0]).spawn(spawn).unwrap();
    sim.run_for(idle);

    let errors = (0..660).map(|frame| {
        let truth = circle((FRAME * frame).as_secs_f64());
        sim.session_mut(nodes[0]).move_entity(car, at(truth)).unwrap();
        let shown = sim.session_mut(nodes[1]).pose(car).unwrap().position;
        sim.run_for(FRAME);
        distance(shown, truth)
    });
    let mean = errors.skip(60).sum::<f64>() / 600.0;
    assert_eq!(sim.violations(), []);
    mean
}

#[test]
fn an_entity_that_idles_past_half_of_the_time_stamps_range_still_moves() {
    at_most(error_after(DAY / 8), 0.06);
}

#[test]
fn accuracy_is_the_same_after_30_days() {
    at_most(error_after(30 * DAY), 1.05 * error_after(ms(1000)));
}

#[test]
fn an_entity_that_nobody_has_moved_for_hours_reaches_a_late_joiner_and_moves() {
    let mut settings = settings(Pacing::Free);
    settings.timing = Timing::LOW_POWER;
    let (mut stage, [giver, keeper]) = Stage::new(&settings);
    let spawn = Spawn::new(at(line(1.0))).tuning(Tuning::DEFAULT.heartbeat(ms(60_000)));
    let (statue, keeper_id) = (stage.spawn(giver, spawn), stage.id(keeper));
    stage.session_mut(giver).give(statue, keeper_id).unwrap();
    stage.run_for(DAY / 8);

    let joiner = stage.admit(&settings, giver);
    stage.run_for(ms(500));
    at_most(stage.error(joiner, statue, line(1.0)), 0.01);

    let film = stage.film([keeper, joiner], statue, 2.0, |t| at(line(1.0 + t)));
    at_most(film.worst_error(|t| line(1.0 + t)), 0.1);
}
