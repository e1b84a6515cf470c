//! A session that is played frame by frame.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use mesh_proto::{EntityId, Event, Motion, Outcome, Pacing, Pose, Security, Settings, Spawn, WriteId};
use mesh_sim::{Node, Sim, Weather};

use crate::paths::{Point, distance};

pub const FRAME: Duration = Duration::from_micros(16_667);

pub use mesh_tests::ms;

pub fn settings(pacing: Pacing) -> Settings {
    let mut settings = Settings::new("motion", Security::Open);
    settings.rules.pacing = pacing;
    settings
}

/// A simulation that must end with every guarantee kept.
pub struct Stage(Sim);

impl Stage {
    /// `N` members 10 ms apart, of whom the first is host.
    pub fn new<const N: usize>(settings: &Settings) -> (Stage, [Node; N]) {
        Stage::in_weather(settings, Weather::delay(ms(10)))
    }

    pub fn in_weather<const N: usize>(settings: &Settings, weather: Weather) -> (Stage, [Node; N]) {
        let mut sim = Sim::new(1, ());
        sim.keep_events();
        sim.set_weather(weather);
        let nodes = sim.start_session(N, settings).try_into().unwrap();
        sim.run_for(ms(1000));
        (Stage(sim), nodes)
    }

    /// Spawns an entity, and waits until everyone within reach shows it.
    pub fn spawn(&mut self, owner: Node, spawn: Spawn<'_>) -> EntityId {
        let entity = self.session_mut(owner).spawn(spawn).unwrap();
        self.run_until(ms(2000), |sim| sim.running().all(|(_, session)| session.pose(entity).is_some()))
            .expect("everyone shows the entity");
        entity
    }

    /// Has a new peer join through `contact`.
    pub fn admit(&mut self, settings: &Settings, contact: Node) -> Node {
        let (joiner, address) = (self.add(settings), self.address(contact));
        self.session_mut(joiner).join(address, &[]).unwrap();
        self.run_until(ms(5000), |sim| sim.session(joiner).slot().is_some()).expect("the joiner gets in");
        joiner
    }

    pub fn report(&mut self, owner: Node, entity: EntityId, motion: Motion) {
        self.session_mut(owner).move_entity(entity, motion).unwrap();
    }

    pub fn pose(&mut self, viewer: Node, entity: EntityId) -> Pose {
        self.session_mut(viewer).pose(entity).expect("the viewer shows the entity")
    }

    /// How far from `truth` a viewer shows an entity.
    pub fn error(&mut self, viewer: Node, entity: EntityId, truth: Point) -> f64 {
        distance(self.pose(viewer, entity).position, truth)
    }

    pub fn owner(&self, viewer: Node, entity: EntityId) -> Option<Node> {
        self.node_of(self.session(viewer).entity(entity)?.owner)
    }

    pub fn outcome(&self, writer: Node, wanted: WriteId) -> Option<Outcome> {
        self.events(writer).iter().find_map(|(_, event)| match *event {
            Event::WriteResolved { write, outcome } if write == wanted => Some(outcome),
            _ => None,
        })
    }

    /// When the last update that a node has of an entity was made, in microseconds of session time.
    pub fn stamp(&mut self, node: Node, entity: EntityId) -> u64 {
        let session = self.session_mut(node);
        session.time().as_micros() - session.last_update(entity).unwrap().age.as_micros() as u64
    }

    /// Calls `frame` 60 times a second, with the seconds since the first call.
    pub fn play(&mut self, seconds: f64, mut frame: impl FnMut(&mut Stage, f64)) {
        for number in 0..(seconds * 60.0) as u32 {
            frame(self, (FRAME * number).as_secs_f64());
            self.run_for(FRAME);
        }
    }

    /// Has `owner` report `motion` each frame, and films what `viewer` shows.
    pub fn film(
        &mut self,
        [owner, viewer]: [Node; 2],
        entity: EntityId,
        seconds: f64,
        motion: impl Fn(f64) -> Motion,
    ) -> Film {
        let (mut frames, mut stamps) = (Vec::new(), Vec::new());
        self.play(seconds, |stage, t| {
            // Asked before the report, since a new update is dated up to a millisecond ahead.
            stamps.push(stage.stamp(owner, entity));
            stage.report(owner, entity, motion(t));
            frames.push((t, stage.pose(viewer, entity)));
        });
        stamps.dedup();
        Film { frames, updates: stamps.len() - 1 }
    }
}

impl Deref for Stage {
    type Target = Sim;

    fn deref(&self) -> &Sim {
        &self.0
    }
}

impl DerefMut for Stage {
    fn deref_mut(&mut self) -> &mut Sim {
        &mut self.0
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.violations(), []);
        }
    }
}

/// What a viewer showed, and how many updates its owner made.
pub struct Film {
    pub frames: Vec<(f64, Pose)>,
    pub updates: usize,
}

impl Film {
    /// The frames after the first second, in which an entity leaps from rest to full speed.
    pub fn settled(&self) -> impl Iterator<Item = &(f64, Pose)> {
        self.frames.iter().skip(60)
    }

    pub fn updates_per_second(&self) -> f64 {
        self.updates as f64 * 60.0 / self.frames.len() as f64
    }

    pub fn mean_error(&self, truth: impl Fn(f64) -> Point) -> f64 {
        let total: f64 = self.settled().map(|(t, pose)| distance(pose.position, truth(*t))).sum();
        total / self.settled().count() as f64
    }

    pub fn worst_error(&self, truth: impl Fn(f64) -> Point) -> f64 {
        self.settled().map(|(t, pose)| distance(pose.position, truth(*t))).fold(0.0, f64::max)
    }
}

/// Asserts an upper bound, and shows both sides if it fails.
#[track_caller]
pub fn at_most(value: f64, bound: f64) {
    assert!(value <= bound, "{value} is above {bound}");
}
