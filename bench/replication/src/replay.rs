//! Plays a recording from an owner to a viewer, and compares what is shown with what is true.

use glam::Vec2;
use mesh_shooter::health::Health;
use mesh_shooter::scene::Kind;

use crate::link::{FRAMES_A_SECOND, LOSS, Link};
use crate::recording::{Frame, Name, Thing};

/// These first frames of a recording are not measured: they carry the whole arena to the viewer.
pub const WARM_UP: u32 = 2 * FRAMES_A_SECOND;

/// An entity as the viewer has it.
#[derive(Clone, Copy)]
pub struct Shown {
    pub place: Vec2,
    pub health: Option<Health>,
}

/// An owner and a viewer, which connect by themselves.
pub trait Pair {
    /// One frame at each end, in which the owner's game is in this state.
    fn frame(&mut self, link: &mut Link, truth: &Frame);

    /// A thing, if the viewer has it.
    fn shown(&self, name: Name) -> Option<Shown>;

    /// How many shots have reached the viewer. They fly straight, so they have no error to measure.
    fn shots(&self) -> u32;
}

#[derive(Clone, Copy)]
pub struct Outcome {
    /// UDP payload a second, in both directions.
    pub bytes: f64,
    pub datagrams: f64,
    /// Metres from shown to true at the same instant, over every frame of every avatar, enemy and ferry.
    pub mean_error: f64,
    pub p99_error: f64,
    /// The share of all things' frames in which the viewer did not have them yet.
    pub unseen: f64,
    /// Those that reached the viewer, a second.
    pub shots: f64,
    /// The things whose health or place the viewer still has wrong, once the game has stopped.
    pub stale: usize,
}

pub fn replay(mut pair: impl Pair, recording: &[Frame]) -> Outcome {
    let mut link = Link::lossless();
    hold(&mut pair, &mut link, &Frame::default());
    link.loss = LOSS;
    let (warm_up, measured) = recording.split_at(WARM_UP as usize);
    warm_up.iter().for_each(|truth| step(&mut pair, &mut link, truth));
    (link.bytes, link.datagrams) = (0, 0);
    let shots_before = pair.shots();

    let (mut errors, mut present, mut unseen) = (Vec::new(), 0, 0);
    for truth in measured {
        step(&mut pair, &mut link, truth);
        present += truth.things.len();
        for (&name, thing) in &truth.things {
            match (pair.shown(name), thing.kind) {
                (None, _) => unseen += 1,
                (Some(_), Kind::Loot(_)) => {}
                (Some(shown), _) => errors.push(f64::from(shown.place.distance(thing.body.place))),
            }
        }
    }
    errors.sort_by(f64::total_cmp);
    let seconds = measured.len() as f64 / f64::from(FRAMES_A_SECOND);
    Outcome {
        bytes: link.bytes as f64 / seconds,
        datagrams: link.datagrams as f64 / seconds,
        mean_error: errors.iter().sum::<f64>() / errors.len().max(1) as f64,
        p99_error: errors.get(errors.len() * 99 / 100).copied().unwrap_or_default(),
        unseen: unseen as f64 / present as f64,
        shots: f64::from(pair.shots() - shots_before) / seconds,
        stale: stale_at_rest(&mut pair, &mut link, measured.last().expect("there is a frame to measure")),
    }
}

fn step(pair: &mut impl Pair, link: &mut Link, truth: &Frame) {
    link.frame += 1;
    pair.frame(link, truth);
}

/// For two seconds.
fn hold(pair: &mut impl Pair, link: &mut Link, truth: &Frame) {
    (0..2 * FRAMES_A_SECOND).for_each(|_| step(pair, link, truth));
}

/// Stops the game, to show whether any saving came from leaving state out.
fn stale_at_rest(pair: &mut impl Pair, link: &mut Link, last: &Frame) -> usize {
    let mut rest = Frame { things: last.things.clone(), ..Frame::default() };
    rest.things.values_mut().for_each(|thing| thing.body.velocity = Vec2::ZERO);
    link.loss = 0.0;
    hold(pair, link, &rest);
    let is_stale = |&(&name, thing): &(&Name, &Thing)| {
        let shown = pair.shown(name).expect("the viewer has every entity");
        shown.health != thing.health || shown.place.distance(thing.body.place) > 1.0
    };
    rest.things.iter().filter(is_stale).count()
}
