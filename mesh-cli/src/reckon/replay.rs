//! Plays a path to an owner and a viewer: two real sessions on the simulator.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use mesh_sim::{Game, Node, Sim, Weather};
use mesh_std::{Error, Key, Motion, Pacing, Security, Settings, Spawn, Tuning, Viewing};

use super::path::{FRAMES_PER_SECOND, Frame, Path, Point};

/// Time for clocks to agree and for a spawn to be confirmed.
const SETTLING: Duration = Duration::from_secs(10);

pub struct Conditions {
    pub weather: Weather,
    pub viewing: Viewing,
    pub pacing: Pacing,
    pub seed: u64,
}

/// The result of sending a path by one method.
#[derive(Default)]
pub struct Outcome {
    /// Where the viewer showed the entity in each frame.
    pub positions: Vec<Point>,
    /// How it was turned, if the method follows rotation.
    pub rotations: Vec<[f32; 4]>,
    /// The frames in which the owner made an update.
    pub updates: Vec<usize>,
    pub bytes: u64,
}

pub struct Pair<G> {
    pub sim: Sim<G>,
    pub owner: Node,
    pub viewer: Node,
    weather: Weather,
}

impl<G: Game> Pair<G> {
    /// A settled session, on a network that has its delay and loses nothing yet.
    pub fn new(game: G, conditions: &Conditions) -> Self {
        // Sealed, as a shipped game's session is, so that each datagram's tag is counted.
        let mut settings = Settings::new("mesh-reckon", Security::Key(Key::from_bytes([0; 32])));
        (settings.viewing, settings.rules.pacing) = (conditions.viewing, conditions.pacing);
        let mut sim = Sim::new(conditions.seed, game);
        sim.set_weather(conditions.weather.loss(0.0).jitter(Duration::from_millis(0)));
        let nodes = sim.start_session(2, &settings);
        sim.run_for(SETTLING);
        Pair { sim, owner: nodes[0], viewer: nodes[1], weather: conditions.weather }
    }

    /// Calls `on_frame` at the time of each frame. Returns the bytes that the owner sent meanwhile.
    pub fn play(&mut self, path: &Path, mut on_frame: impl FnMut(&mut Self, usize, &Frame)) -> u64 {
        self.sim.set_weather(self.weather);
        let (start, before) = (self.sim.now(), self.sim.link_traffic(self.owner, self.viewer));
        for (number, frame) in path.frames.iter().enumerate() {
            on_frame(self, number, frame);
            let next = start + Duration::from_secs_f64((number + 1) as f64 / FRAMES_PER_SECOND);
            self.sim.run_for(next - self.sim.now());
        }
        (self.sim.link_traffic(self.owner, self.viewer) - before).bytes
    }
}

/// What the owner sends in as long as the path takes, with nothing to say.
pub fn idle_bytes(path: &Path, conditions: &Conditions) -> u64 {
    Pair::new((), conditions).play(path, |_, _, _| {})
}

/// All that the game reports: its rates are left for the library to estimate.
fn motion(frame: &Frame) -> Motion {
    let motion = Motion::at::<f64>(frame.position);
    frame.rotation.map_or(motion, |rotation| motion.rotation(rotation.map(|part| part as f32)))
}

fn explain(error: Error) -> anyhow::Error {
    match error {
        Error::OutOfRange => {
            anyhow!("the path goes over a billion quanta from the origin: raise --precision")
        }
        other => anyhow!(other).context("the session refused the path"),
    }
}

pub fn reckon(path: &Path, tuning: Tuning, conditions: &Conditions) -> Result<Outcome> {
    let mut pair = Pair::new((), conditions);
    let spawn = Spawn::new(motion(&path.frames[0])).tuning(tuning);
    let entity = pair.sim.session_mut(pair.owner).spawn(spawn).map_err(explain)?;
    pair.sim.run_for(SETTLING);
    let mut shown = pair.sim.session_mut(pair.viewer).pose(entity).context("the viewer got no update")?;

    let (mut outcome, mut refusal) = (Outcome::default(), None);
    let mut last_seen = pair.sim.session_mut(pair.owner).last_update(entity);
    outcome.bytes = pair.play(path, |pair, number, frame| {
        let owner = pair.sim.session_mut(pair.owner);
        let before = owner.last_update(entity);
        let moved = match frame.follows_break {
            true => owner.teleport(entity, motion(frame)),
            false => owner.move_entity(entity, motion(frame)),
        };
        refusal = refusal.or(moved.err());
        let after = owner.last_update(entity);
        // An update that is not a frame older than it was is a heartbeat, made between frames.
        let beat =
            last_seen.zip(before).is_some_and(|(was, is)| is.age < was.age + Duration::from_millis(14));
        let made = usize::from(beat && number > 0) + usize::from(after != before);
        outcome.updates.extend(std::iter::repeat_n(number, made));
        last_seen = after;

        // If the network is so bad that the session splits, the viewer is left with what it last showed.
        shown = pair.sim.session_mut(pair.viewer).pose(entity).unwrap_or(shown);
        outcome.positions.push(shown.position);
        outcome.rotations.push(shown.rotation);
    });
    refusal.map_or(Ok(outcome), |error| Err(explain(error)))
}
