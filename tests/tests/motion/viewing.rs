//! The path that a viewer shows.

use std::time::Duration;

use mesh_proto::{Pacing, Spawn, Tuning, Viewing};
use mesh_sim::Weather;

use crate::paths::{ORIGIN, at, circle, distance, line};
use crate::stage::{Stage, at_most, ms, settings};

under_both_pacings!(
    an_update_never_makes_the_shown_path_jump,
    a_teleport_snaps,
    a_teleport_snaps_although_its_own_update_is_lost,
    extrapolation_stops_at_the_horizon,
    interpolation_shows_the_true_path_a_moment_late,
    the_delay_grows_with_jitter_and_shrinks_after_it,
);

fn an_update_never_makes_the_shown_path_jump(pacing: Pacing) {
    // The circle takes 2 cm a millisecond, and each update corrects half a metre or more.
    let longest_step = |viewing| {
        let weather = Weather::delay(ms(30)).jitter(ms(20)).loss(0.05);
        let (mut stage, [owner, viewer]) = Stage::in_weather(&settings(pacing), weather);
        stage.session_mut(viewer).set_viewing(viewing);
        let car = stage.spawn(owner, Spawn::new(at(circle(0.0))).tuning(Tuning::DEFAULT.threshold(0.5)));
        let mut shown = Vec::new();
        for tick in 0..10_000 {
            if tick % 16 == 0 {
                stage.report(owner, car, at(circle(f64::from(tick) / 1000.0)));
            }
            shown.push(stage.pose(viewer, car).position);
            stage.run_for(ms(1));
        }
        shown[1000..].windows(2).map(|pair| distance(pair[0], pair[1])).fold(0.0, f64::max)
    };

    at_most(longest_step(Viewing::DEFAULT), 0.05);
    at_most(longest_step(Viewing::INTERPOLATE), 0.05);
    assert!(longest_step(Viewing::Extrapolate { blend: Duration::ZERO }) > 0.4);
}

fn a_teleport_snaps(pacing: Pacing) {
    for viewing in [Viewing::DEFAULT, Viewing::INTERPOLATE] {
        let (mut stage, pair @ [owner, viewer]) = Stage::new(&settings(pacing));
        stage.session_mut(viewer).set_viewing(viewing);
        let mage = stage.spawn(owner, Spawn::new(at(ORIGIN)));
        stage.film(pair, mage, 1.0, |t| at(line(t)));

        let there = [0.0, 100.0, 0.0];
        stage.session_mut(owner).teleport(mage, at(there)).unwrap();
        let film = stage.film(pair, mage, 0.5, |_| at(there));

        let mut heights: Vec<_> = film.frames.iter().map(|(_, pose)| pose.position[1].round()).collect();
        heights.dedup();
        assert_eq!(heights, [0.0, 100.0], "{viewing:?}");
        at_most(stage.error(viewer, mage, there), 0.01);
    }
}

fn a_teleport_snaps_although_its_own_update_is_lost(pacing: Pacing) {
    let (mut stage, pair @ [owner, viewer]) = Stage::new(&settings(pacing));
    let mage = stage.spawn(owner, Spawn::new(at(ORIGIN)));
    let beyond = |t: f64| at([10.0 * t, 100.0, 0.0]);

    stage.cut_one_way(owner, viewer);
    stage.session_mut(owner).teleport(mage, beyond(0.0)).unwrap();
    stage.film(pair, mage, 0.1, beyond);
    stage.heal();
    let film = stage.film(pair, mage, 0.5, |t| beyond(t + 0.1));

    let mut heights: Vec<_> = film.frames.iter().map(|(_, pose)| pose.position[1].round()).collect();
    heights.dedup();
    assert_eq!(heights, [0.0, 100.0]);
}

fn extrapolation_stops_at_the_horizon(pacing: Pacing) {
    let (mut stage, pair @ [owner, viewer]) = Stage::new(&settings(pacing));
    let car = stage.spawn(owner, Spawn::new(at(ORIGIN)).tuning(Tuning::DEFAULT.horizon(ms(400))));
    let film = stage.film(pair, car, 3.0, |t| at(line(t)));
    at_most(film.worst_error(line), 0.1);

    stage.cut(owner, viewer);
    stage.run_for(ms(2000));

    let last = stage.session_mut(viewer).last_update(car).unwrap();
    assert!(last.age >= ms(2000));
    at_most(stage.error(viewer, car, [last.pose.position[0] + 4.0, 0.0, 0.0]), 0.05);
    assert_eq!(stage.pose(viewer, car).velocity, [0.0; 3]);
}

fn interpolation_shows_the_true_path_a_moment_late(pacing: Pacing) {
    // Extrapolation overshoots each of these reversals by the way made in a delay and a blend.
    let zigzag = |t: f64| [10.0 * (t % 2.0 - 1.0).abs(), 0.0, 0.0];
    let worst_error = |viewing| {
        let (mut stage, [owner, viewer]) = Stage::in_weather(&settings(pacing), Weather::delay(ms(50)));
        stage.session_mut(viewer).set_viewing(viewing);
        let ball = stage.spawn(owner, Spawn::new(at(zigzag(0.0))));
        let mut worst = 0.0;
        stage.play(10.0, |stage, t| {
            stage.report(owner, ball, at(zigzag(t)));
            let shown_at = t - stage.session_mut(viewer).view_delay().as_secs_f64();
            if t > 2.5 {
                worst = stage.error(viewer, ball, zigzag(shown_at)).max(worst);
            }
        });
        worst
    };

    at_most(worst_error(Viewing::INTERPOLATE), 0.4);
    assert!(worst_error(Viewing::DEFAULT) > 1.0);
}

fn the_delay_grows_with_jitter_and_shrinks_after_it(pacing: Pacing) {
    let (mut stage, pair @ [owner, viewer]) = Stage::new(&settings(pacing));
    stage.session_mut(viewer).set_viewing(Viewing::INTERPOLATE);
    let car = stage.spawn(owner, Spawn::new(at(circle(0.0))).tuning(Tuning::DEFAULT.threshold(0.02)));

    let [calm, rough, calm_again] = [0, 100, 0].map(|jitter| {
        stage.set_weather(Weather::delay(ms(10)).jitter(ms(jitter)));
        stage.film(pair, car, 4.0 * std::f64::consts::TAU, |t| at(circle(t)));
        stage.session_mut(viewer).view_delay()
    });

    assert!((ms(59)..ms(150)).contains(&calm), "{calm:?}");
    assert!(rough > calm + ms(70), "{calm:?}, then {rough:?}");
    assert!(calm_again < calm + ms(20), "{calm:?}, then {calm_again:?}");
}
