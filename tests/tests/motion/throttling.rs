//! Who is served first when a link cannot carry every update.

use mesh_proto::{Model, Pacing, Spawn, Tuning};

use crate::paths::{ORIGIN, Point, at};
use crate::stage::{Stage, at_most, ms, settings};

under_both_pacings!(
    the_larger_error_goes_first,
    the_higher_priority_goes_first,
    the_nearer_entity_goes_first,
    nothing_starves,
);

const MAX_RATE: u32 = 4000;
/// More than one datagram holds, so that even the favoured herd has to queue.
const HERD: usize = 45;
const SECONDS: f64 = 10.0;

/// A herd of entities that each want an update in every frame.
#[derive(Clone, Copy)]
struct Herd {
    start: Point,
    speed: f64,
    priority: u8,
}

const ORDINARY: Herd = Herd { start: ORIGIN, speed: 0.7, priority: 16 };

/// The ages of a herd's updates at the viewer, in seconds.
#[derive(Clone, Copy, Debug, Default)]
struct Ages {
    mean: f64,
    worst: f64,
}

/// Two herds compete for a link with room for a tenth of their updates. The viewer's own
/// character stands at the origin.
fn compete(pacing: Pacing, herds: [Herd; 2]) -> [Ages; 2] {
    let mut settings = settings(pacing);
    settings.max_rate = Some(MAX_RATE);
    settings.limits.datagram_bytes = 250;
    let (mut stage, [owner, viewer]) = Stage::new(&settings);
    stage.spawn(viewer, Spawn::new(at(ORIGIN)));
    let tuning = Tuning::DEFAULT.model(Model::Static).threshold(0.01);
    // Alternating, so that neither herd gains from its place in the table.
    let entities: Vec<_> = (herds.iter().cycle().take(2 * HERD))
        .map(|herd| stage.spawn(owner, Spawn::new(at(herd.start)).tuning(tuning.priority(herd.priority))))
        .collect();
    let place = |herd: &Herd, t: f64| [herd.start[0], herd.start[1] + herd.speed * t, herd.start[2]];

    let (before, mut ages) = (stage.link_traffic(owner, viewer), [Ages::default(); 2]);
    stage.play(SECONDS, |stage, t| {
        for (&entity, which) in entities.iter().zip([0, 1].into_iter().cycle()) {
            stage.report(owner, entity, at(place(&herds[which], t)));
            let age = stage.session_mut(viewer).last_update(entity).unwrap().age.as_secs_f64().min(t);
            ages[which].mean += age / (SECONDS * 60.0 * HERD as f64);
            ages[which].worst = ages[which].worst.max(age);
        }
    });
    let spent = stage.link_traffic(owner, viewer) - before;
    at_most(spent.bytes as f64 / SECONDS, 1.1 * f64::from(MAX_RATE));

    stage.run_for(ms(2000));
    for &entity in &entities {
        let truth = stage.pose(owner, entity).position;
        at_most(stage.error(viewer, entity, truth), 0.01);
    }
    ages
}

fn the_larger_error_goes_first(pacing: Pacing) {
    let [slow, fast] = compete(pacing, [ORDINARY, Herd { speed: 7.0, ..ORDINARY }]);
    at_most(2.0 * fast.mean, slow.mean);
}

fn the_higher_priority_goes_first(pacing: Pacing) {
    let [low, high] = compete(pacing, [ORDINARY, Herd { priority: 160, ..ORDINARY }]);
    at_most(2.0 * high.mean, low.mean);
}

fn the_nearer_entity_goes_first(pacing: Pacing) {
    let [far, near] = compete(pacing, [Herd { start: [100.0, 0.0, 0.0], ..ORDINARY }, ORDINARY]);
    at_most(2.0 * near.mean, far.mean);
}

fn nothing_starves(pacing: Pacing) {
    let meek = Herd { start: [5000.0, 0.0, 0.0], speed: 0.7, priority: 1 };
    let [meek, loud] = compete(pacing, [meek, Herd { speed: 20.0, priority: 255, ..ORDINARY }]);
    at_most(loud.worst, 1.0);
    at_most(meek.worst, 5.0);
}
