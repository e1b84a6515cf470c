//! What following an entity costs, and how closely it is followed.

use mesh_proto::{Model, Motion, Pacing, Spawn, Tuning};
use mesh_sim::Weather;

use crate::paths::{ORIGIN, Point, angle, at, circle, circuit, line, rounded, stroll, tumbled};
use crate::stage::{Film, Stage, at_most, ms, settings};

under_both_pacings!(
    each_model_needs_only_heartbeats_on_its_own_kind_of_path,
    a_tighter_threshold_buys_accuracy_with_updates,
    a_steady_tumble_is_followed_on_heartbeats,
    a_wobble_is_followed_within_the_angle_threshold,
    a_resting_entity_costs_only_its_heartbeat,
    a_lost_stop_is_repaired_long_before_the_heartbeat,
);

fn film(pacing: Pacing, tuning: Tuning, seconds: f64, motion: impl Fn(f64) -> Motion) -> Film {
    let (mut stage, pair) = Stage::new(&settings(pacing));
    let entity = stage.spawn(pair[0], Spawn::new(motion(0.0)).tuning(tuning));
    stage.film(pair, entity, seconds, motion)
}

#[test]
fn a_racer_is_within_15_cm_on_three_and_a_half_updates_a_second() {
    let (mut stage, pair) = Stage::in_weather(&settings(Pacing::Free), Weather::delay(ms(50)).loss(0.05));
    let car = stage.spawn(pair[0], Spawn::new(at(circuit(0.0))).tuning(Tuning::DEFAULT.threshold(0.14)));

    let film = stage.film(pair, car, 60.0, |t| at(circuit(t)));

    at_most(film.mean_error(circuit), 0.15);
    at_most(film.updates_per_second(), 3.5);
}

#[test]
fn rounded_coordinates_are_not_mistaken_for_acceleration() {
    let film = film(Pacing::Free, Tuning::DEFAULT, 60.0, |t| at(rounded(stroll(t), 0.03)));

    at_most(film.updates_per_second(), 2.0);
    at_most(film.mean_error(stroll), 0.05);
}

#[test]
fn a_bounce_is_not_mistaken_for_noise() {
    let ball = |t: f64| [2.0 * t, 4.9 * (t % 1.51) * (1.51 - t % 1.51), 0.0];
    let film = film(Pacing::Free, Tuning::DEFAULT, 60.0, |t| at(ball(t)));

    at_most(film.updates_per_second(), 4.0);
    at_most(film.mean_error(ball), 0.08);
}

#[test]
fn a_frame_that_repeats_the_last_physics_step_is_not_a_stop() {
    let film = film(Pacing::Free, Tuning::DEFAULT, 30.0, |t| at(stroll((t * 30.0).floor() / 30.0)));

    at_most(film.updates_per_second(), 2.0);
    assert!(film.settled().all(|(_, pose)| pose.velocity[0] > 0.5));
}

fn each_model_needs_only_heartbeats_on_its_own_kind_of_path(pacing: Pacing) {
    let arc = |t: f64| [3.0 * t, 20.0 * t - 2.0 * t * t, 0.0];
    let updates = |model, path: fn(f64) -> Point| {
        film(pacing, Tuning::DEFAULT.model(model), 10.0, |t| at(path(t))).updates
    };

    // Ten heartbeats, and up to two updates to get going.
    assert!(updates(Model::Static, |_| ORIGIN) <= 10);
    assert!(updates(Model::FirstOrder, line) <= 12);
    assert!(updates(Model::SecondOrder, arc) <= 12);
    assert!(updates(Model::Static, line) > 500);
    assert!(updates(Model::FirstOrder, arc) > 35);
}

fn a_tighter_threshold_buys_accuracy_with_updates(pacing: Pacing) {
    let [tight, loose] =
        [0.05, 0.5].map(|metres| film(pacing, Tuning::DEFAULT.threshold(metres), 10.0, |t| at(circle(t))));

    at_most(tight.mean_error(circle), 0.1);
    at_most(loose.mean_error(circle), 0.5);
    at_most(3.0 * tight.mean_error(circle), loose.mean_error(circle));
    at_most(1.5 * loose.updates_per_second(), tight.updates_per_second());
}

fn worst_angle(film: &Film, truth: impl Fn(f64) -> [f32; 4]) -> f64 {
    film.settled().map(|(t, pose)| angle(pose.rotation, truth(*t))).fold(0.0, f64::max)
}

fn a_steady_tumble_is_followed_on_heartbeats(pacing: Pacing) {
    let tumble = |t| tumbled(2.0 * t);
    let film = film(pacing, Tuning::DEFAULT, 20.0, |t| at(ORIGIN).rotation(tumble(t)));

    at_most(worst_angle(&film, tumble), 0.052);
    at_most(film.updates_per_second(), 1.2);
}

fn a_wobble_is_followed_within_the_angle_threshold(pacing: Pacing) {
    let wobble = |t: f64| tumbled(t.sin());
    let [tight, loose] = [0.02, 0.2].map(|radians| {
        film(pacing, Tuning::DEFAULT.angle_threshold(radians), 10.0, |t| at(ORIGIN).rotation(wobble(t)))
    });

    // The error goes on growing while an update travels and is blended in.
    at_most(worst_angle(&tight, wobble), 0.05);
    at_most(worst_angle(&loose, wobble), 0.3);
    assert!(tight.updates > 2 * loose.updates);
}

#[test]
fn a_first_order_update_in_3d_with_rotation_takes_at_most_24_bytes() {
    // What 20 more entities add to the same datagrams is the cost of their updates alone.
    let cost = |count: usize| {
        let (mut stage, [owner, viewer]) = Stage::new(&settings(Pacing::Free));
        let spawn = Spawn::new(at(ORIGIN)).tuning(Tuning::DEFAULT.model(Model::FirstOrder));
        let entities: Vec<_> = (0..count).map(|_| stage.spawn(owner, spawn)).collect();
        let before = stage.link_traffic(owner, viewer);
        stage.play(1.0, |stage, t| {
            let place = [9000.0 - 100.0 * t, -7000.0, 8000.0];
            let motion = at(place).velocity([80.0, -30.0, 50.0]).rotation(tumbled(1.0 + t));
            for &entity in &entities {
                stage.report(owner, entity, motion.angular_velocity([3.0, -2.0, 1.0]));
            }
        });
        for &entity in &entities {
            assert!(stage.session(viewer).last_update(entity).unwrap().age < ms(34));
        }
        (stage.link_traffic(owner, viewer) - before).bytes as f64
    };

    at_most((cost(21) - cost(1)) / (20.0 * 60.0), 24.0);
}

fn a_resting_entity_costs_only_its_heartbeat(pacing: Pacing) {
    let (mut stage, pair @ [owner, viewer]) = Stage::new(&settings(pacing));
    let idle = stage.link_traffic(owner, viewer);
    stage.run_for(ms(20_000));
    let idle = stage.link_traffic(owner, viewer) - idle;
    let motion = at([12.345, -6.789, 1.0]).rotation(tumbled(1.0));
    let barrel = stage.spawn(owner, Spawn::new(motion).tuning(Tuning::DEFAULT.heartbeat(ms(1900))));

    let before = stage.link_traffic(owner, viewer);
    let film = stage.film(pair, barrel, 20.0, |_| motion);
    let spent = stage.link_traffic(owner, viewer) - before;

    assert_eq!(film.updates, 10);
    // At worst, each heartbeat is a datagram of its own.
    at_most(spent.bytes as f64, idle.bytes as f64 + 10.0 * 60.0);
}

fn a_lost_stop_is_repaired_long_before_the_heartbeat(pacing: Pacing) {
    let (mut stage, pair @ [owner, viewer]) = Stage::new(&settings(pacing));
    let tuning = Tuning::DEFAULT.heartbeat(ms(30_000)).horizon(ms(30_000));
    let runner = stage.spawn(owner, Spawn::new(at(ORIGIN)).tuning(tuning));
    stage.film(pair, runner, 1.0, |t| at(line(t)));

    stage.cut_one_way(owner, viewer);
    stage.film(pair, runner, 0.15, |_| at(line(1.0)));
    assert!(stage.error(viewer, runner, line(1.0)) > 1.0);
    stage.heal();
    stage.run_for(ms(400));

    at_most(stage.error(viewer, runner, line(1.0)), 0.01);
    assert_eq!(stage.pose(viewer, runner).velocity, [0.0; 3]);
}
