//! Sessions on one shared radio channel, in virtual time. Games are called 60 times a second, and 1% of frames are lost.
//!
//! The radio benchmark prints these figures, and the tests fail if one passes its ceiling.

use std::time::Duration;

use mesh_proto::{
    Channel, EntityId, Event, Limits, Medium, Motion, Pacing, Presence, Session, Settings, Spawn, To,
};
use mesh_sim::{AirStats, Game, Node, Radio, Sim, Weather};

use crate::action::FRAME;
use crate::{Story, secs};

/// What each member sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Load {
    /// It steers one entity at 5 m/s.
    Motion,
    /// It sends 12 bytes to all, 20 times a second.
    Messages(Channel),
}

/// One way to use a radio.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    /// The channel.
    pub radio: Radio,
    /// What sessions are told of it; `None` for sessions that do not broadcast.
    pub medium: Option<Medium>,
    /// How many devices gather, all switched on at once.
    pub members: usize,
    /// Who may send when.
    pub pacing: Pacing,
    /// What they send.
    pub load: Load,
}

impl Setup {
    /// Eight that steer on ESP-NOW, under a token.
    pub const ESP_NOW: Setup = Setup {
        radio: Radio::ESP_NOW,
        medium: Some(Medium::ESP_NOW),
        members: 8,
        pacing: Pacing::Token,
        load: Load::Motion,
    };
    /// The same on 802.15.4.
    pub const IEEE_802_15_4: Setup =
        Setup { radio: Radio::IEEE_802_15_4, medium: Some(Medium::IEEE_802_15_4), ..Setup::ESP_NOW };
    /// Four on the raw radio.
    pub const RAW: Setup =
        Setup { radio: Radio::RAW, medium: Some(Medium::RAW), members: 4, ..Setup::ESP_NOW };

    /// [`Limits::RADIO`] under a key, for frames of this radio.
    pub fn settings(&self) -> Settings {
        let mut settings = crate::settings();
        (settings.limits, settings.rules.pacing) = (Limits::RADIO, self.pacing);
        settings.limits.medium_bytes = self.radio.payload_bytes;
        settings
    }

    /// An empty channel.
    pub fn channel<G: Game>(&self, seed: u64, game: G) -> Sim<G> {
        let mut sim = Sim::new(seed, game);
        sim.set_weather(Weather::delay(Duration::from_micros(200)).loss(0.01));
        sim.set_radio(self.radio);
        sim
    }

    /// Switches on a device, which gathers.
    pub fn switch_on<G: Game>(&self, sim: &mut Sim<G>, settings: &Settings) -> Node {
        let (node, everyone) = (sim.add(settings), sim.local_network());
        let session = sim.session_mut(node);
        if let Some(medium) = &self.medium {
            session.use_broadcast(everyone).and_then(|()| session.set_medium(medium)).unwrap();
        }
        session.gather("hall", everyone).unwrap();
        node
    }

    /// Switches on all devices within 100 ms, and says how long they took to be one session, if under two minutes.
    pub fn form<G: Game>(&self, sim: &mut Sim<G>, seed: u64) -> (Vec<Node>, Option<Duration>) {
        let mut random = fastrand::Rng::with_seed(seed);
        let switch_on = |_| {
            sim.run_for(Duration::from_micros(random.u64(..100_000 / self.members as u64)));
            self.switch_on(sim, &self.settings())
        };
        let nodes: Vec<Node> = (0..self.members).map(switch_on).collect();
        let formed = sim.unite(&nodes, secs(120)).map(|_| sim.now());
        (nodes, formed)
    }
}

/// Counts what members are told.
#[derive(Clone, Copy, Debug, Default)]
pub struct Told {
    /// Turns that a member took.
    pub turns: usize,
    /// Messages that a member got.
    pub messages: usize,
    /// How often one member found another unresponsive.
    pub suspicions: usize,
}

impl Game for Told {
    fn on_event(&mut self, _: Node, _: &mut Session<'static>, event: &Event<'_>) {
        self.turns += usize::from(matches!(event, Event::Turn { .. }));
        self.messages += usize::from(matches!(event, Event::Message { .. }));
        self.suspicions +=
            usize::from(matches!(event, Event::PresenceChanged { presence: Presence::Unresponsive, .. }));
    }
}

/// What [`play`] saw.
#[derive(Clone, Copy, Debug)]
pub struct Figures {
    /// From the first device being switched on until all are one session.
    pub formed: Option<Duration>,
    /// The share of the time for which the channel was busy.
    pub busy: f64,
    /// The share of frames that collided.
    pub collisions: f64,
    /// Rounds of the token in a second.
    pub rounds: f64,
    /// How often one member found another unresponsive.
    pub suspicions: usize,
    /// The mean distance between where an entity is and where the others draw it, in metres.
    pub error: f64,
    /// The share of the messages that were due which arrived.
    pub delivered: f64,
    /// The channel's own figures.
    pub air: AirStats,
}

/// A player who holds left, right or neither, for a random time of about half a second.
struct Player {
    place: [f32; 2],
    heading: f32,
    turning: f32,
    entity: Option<EntityId>,
}

impl Player {
    fn steer(&mut self, session: &mut Session<'static>, random: &mut fastrand::Rng) {
        if random.u8(..30) == 0 {
            self.turning = [-3.0, 0.0, 3.0][random.usize(..3)];
        }
        self.heading += self.turning * FRAME.as_secs_f32();
        let velocity = [5.0 * self.heading.cos(), 5.0 * self.heading.sin()];
        self.place = [0, 1].map(|axis| self.place[axis] + velocity[axis] * FRAME.as_secs_f32());
        let motion = Motion::at_2d(self.place).velocity_2d(velocity);
        // A member that was dropped has lost its entity.
        if self.entity.is_none_or(|entity| session.move_entity(entity, motion).is_err()) {
            self.entity = session.spawn(Spawn::new(motion)).ok();
        }
    }
}

/// Forms a session, lets it play for two seconds, and measures the next thirty.
pub fn play(setup: &Setup, seed: u64) -> Figures {
    const WARM_UP: usize = 120;
    const FRAMES: usize = 1800;
    let (mut sim, mut random) = (setup.channel(seed, Told::default()), fastrand::Rng::with_seed(seed));
    let (nodes, formed) = setup.form(&mut sim, seed);
    let player = |_| Player { place: [0.0; 2], heading: random.f32() * 6.0, turning: 0.0, entity: None };
    let (mut players, mut errors) = (nodes.iter().map(player).collect::<Vec<_>>(), Vec::new());
    let mut before = AirStats::default();
    for frame in 0..WARM_UP + FRAMES {
        if frame == WARM_UP {
            (before, *sim.game_mut(), errors) = (sim.air_stats(), Told::default(), Vec::new());
        }
        // No two devices draw their frames at the same instant.
        for (at, &node) in nodes.iter().enumerate() {
            let session = sim.session_mut(node);
            match setup.load {
                Load::Motion => players[at].steer(session, &mut random),
                Load::Messages(channel) if frame % 3 == 0 => {
                    _ = session.send(To::All, channel, &[at as u8; 12])
                }
                Load::Messages(_) => {}
            }
            for &viewer in nodes.iter().filter(|&&it| it != node) {
                let seen = players[at].entity.and_then(|entity| sim.session_mut(viewer).pose(entity));
                let [x, y] = players[at].place.map(f64::from);
                errors.extend(seen.map(|pose| (pose.position[0] - x).hypot(pose.position[1] - y)));
            }
            sim.run_for(FRAME / nodes.len() as u32);
        }
    }
    let (air, told, seconds) = (sim.air_stats() - before, *sim.game(), (FRAME * FRAMES as u32).as_secs_f64());
    sim.finish();
    Figures {
        formed,
        busy: air.busy.as_secs_f64() / seconds,
        collisions: air.collisions as f64 / air.frames as f64,
        rounds: told.turns as f64 / nodes.len() as f64 / seconds,
        suspicions: told.suspicions,
        error: errors.iter().sum::<f64>() / errors.len() as f64,
        delivered: told.messages as f64 / (FRAMES / 3 * nodes.len() * (nodes.len() - 1)) as f64,
        air,
    }
}
