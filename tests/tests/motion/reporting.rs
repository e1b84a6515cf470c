//! What a game may say about an entity, and what the others are told.

use mesh_proto::{EntityState, Event, Motion, Pacing, Spawn, Tuning};

use crate::paths::{ORIGIN, at, circle, distance, line};
use crate::stage::{Stage, at_most, ms, settings};

under_both_pacings!(
    rates_are_estimated_from_positions_alone,
    a_flat_game_gives_two_coordinates_and_a_heading,
    a_change_of_state_is_sent_at_once,
    an_entity_with_a_velocity_coasts_while_its_game_is_silent,
    an_entity_without_one_stops_when_its_game_falls_silent,
    a_late_joiner_gets_moving_and_resting_entities,
    positions_travel_at_the_chosen_precision,
);

fn rates_are_estimated_from_positions_alone(pacing: Pacing) {
    let (mut stage, pair) = Stage::new(&settings(pacing));
    let car = stage.spawn(pair[0], Spawn::new(at(circle(0.0))));
    stage.film(pair, car, 3.0, |t| at(circle(t)));

    let update = stage.session_mut(pair[1]).last_update(car).unwrap();
    let [x, y, _] = circle(3.0 - update.age.as_secs_f64());
    at_most(distance(update.pose.position, [x, y, 0.0]), 0.03);
    at_most(distance(update.pose.velocity.map(f64::from), [-y, x, 0.0]), 0.1);
    at_most(distance(update.pose.acceleration.map(f64::from), [-x, -y, 0.0]), 1.0);
}

#[test]
fn rates_are_estimated_at_thousands_of_frames_a_second() {
    let (mut stage, [owner, viewer]) = Stage::new(&settings(Pacing::Free));
    let car = stage.spawn(owner, Spawn::new(at(ORIGIN)));

    for frame in 0..4000 {
        stage.report(owner, car, at(line(f64::from(frame) / 2000.0)));
        stage.run_for(ms(1) / 2);
    }

    at_most(distance(stage.pose(viewer, car).velocity.map(f64::from), line(1.0)), 0.1);
}

fn a_flat_game_gives_two_coordinates_and_a_heading(pacing: Pacing) {
    let (mut stage, [owner, viewer]) = Stage::new(&settings(pacing));
    let ship = stage.spawn(owner, Spawn::new(Motion::at_2d([3.0f32, -4.0]).heading(-2.5)));

    let pose = stage.pose(viewer, ship);
    at_most(distance(pose.position_f32::<[f32; 3]>().map(f64::from), [3.0, -4.0, 0.0]), 1e-6);
    at_most(f64::from(pose.heading() + 2.5).abs(), 0.003);
}

fn a_change_of_state_is_sent_at_once(pacing: Pacing) {
    let (mut stage, [owner, viewer]) = Stage::new(&settings(pacing));
    let door = stage.spawn(owner, Spawn::new(at(ORIGIN)));

    stage.report(owner, door, at(ORIGIN).state(EntityState::new(b"open").unwrap()));
    stage.run_for(ms(70));
    assert_eq!(&*stage.pose(viewer, door).state, b"open");

    stage.run_for(ms(3000));
    assert_eq!(&*stage.pose(viewer, door).state, b"open", "heartbeats keep it");
}

fn an_entity_with_a_velocity_coasts_while_its_game_is_silent(pacing: Pacing) {
    let (mut stage, [owner, viewer]) = Stage::new(&settings(pacing));
    let puck = stage.spawn(owner, Spawn::new(at(ORIGIN)));

    // This game speaks only when the puck is struck.
    for (x, speed) in [(0.0, 10.0), (15.0, -4.0)] {
        stage.report(owner, puck, at([x, 0.0, 0.0]).velocity([speed, 0.0, 0.0]));
        stage.run_for(ms(1500));
    }
    stage.run_for(ms(8500));

    at_most(stage.error(viewer, puck, [15.0 - 40.0, 0.0, 0.0]), 0.05);
}

#[test]
fn a_projectile_needs_only_its_launch_to_be_reported() {
    let (mut stage, [owner, viewer]) = Stage::new(&settings(Pacing::Free));
    let launch = at(ORIGIN).velocity([3.0, 25.0, 0.0]).acceleration([0.0, -10.0, 0.0]);
    let shell = stage.session_mut(owner).spawn(Spawn::new(launch)).unwrap();

    stage.run_for(ms(5000));

    at_most(stage.error(viewer, shell, [15.0, 0.0, 0.0]), 0.1);
}

fn an_entity_without_one_stops_when_its_game_falls_silent(pacing: Pacing) {
    let (mut stage, pair @ [owner, viewer]) = Stage::new(&settings(pacing));
    let cursor = stage.spawn(owner, Spawn::new(at(ORIGIN)));
    stage.film(pair, cursor, 1.0, |t| at(line(t)));

    stage.report(owner, cursor, at(line(1.0)));
    stage.run_for(ms(750));

    at_most(stage.error(viewer, cursor, line(1.0)), 0.01);
}

fn a_late_joiner_gets_moving_and_resting_entities(pacing: Pacing) {
    let (mut stage, [host, guest]) = Stage::new(&settings(pacing));
    let rarely = Tuning::DEFAULT.heartbeat(ms(60_000));
    let chest = stage.spawn(guest, Spawn::new(at([5.0, 6.0, 7.0])).data(b"chest").tuning(rarely));
    let comet = stage.spawn(host, Spawn::new(at(ORIGIN).velocity([10.0, 0.0, 0.0])).data(b"comet"));
    stage.run_for(ms(5000));

    let joiner = stage.admit(&settings(pacing), host);
    stage.run_for(ms(300));

    for (entity, owner, data) in [(chest, guest, b"chest"), (comet, host, b"comet")] {
        let spawned = Event::EntitySpawned { entity, owner: stage.id(owner), data };
        assert!(stage.events(joiner).iter().any(|(_, event)| *event == spawned));
        let truth = stage.pose(owner, entity).position;
        at_most(stage.error(joiner, entity, truth), 0.05);
    }
}

fn positions_travel_at_the_chosen_precision(pacing: Pacing) {
    let (mut stage, [owner, viewer]) = Stage::new(&settings(pacing));
    let place = [1.23456, 0.0, 0.0];

    for (precision, shown) in [(0.5, 1.0), (0.0001, 1.2346)] {
        let entity = stage.spawn(owner, Spawn::new(at(place)).tuning(Tuning::DEFAULT.precision(precision)));
        at_most(stage.error(viewer, entity, [shown, 0.0, 0.0]), 1e-6);
    }
}
