//! The shooter's game state, frame by frame, from bots that play it in the simulator.

use std::collections::BTreeMap;

use mesh_proto::{EntityId, Event, Session};
use mesh_shooter::bot::Bot;
use mesh_shooter::health::Health;
use mesh_shooter::net::{self, Net};
use mesh_shooter::scene::{Body, Kind, Scene};
use mesh_shooter::waves::Mode;
use mesh_sim::{Access, Game, Node, Sim, Weather};

use crate::link::{DELAY, FRAME, LOSS};

const PLAYERS: usize = 8;
/// By then the arena is full.
const OPENING_FRAMES: u32 = 360;

/// An entity's id in the game that was recorded.
pub type Name = EntityId;

#[derive(Clone, Copy)]
pub struct Thing {
    pub kind: Kind,
    pub body: Body,
    /// An avatar's, in radians.
    pub aim: Option<f32>,
    pub health: Option<Health>,
}

/// What a thing has until it is hurt.
pub fn first_health(kind: Kind) -> Option<Health> {
    match kind {
        Kind::Avatar => Some(Health::FULL),
        Kind::Enemy(breed) => Some(breed.health()),
        Kind::Loot(_) | Kind::Ferry => None,
    }
}

#[derive(Clone, Default)]
pub struct Frame {
    pub things: BTreeMap<Name, Thing>,
    pub shots: BTreeMap<Name, Body>,
}

impl Frame {
    /// Adds what the scene's viewer owns, so that no path has been through a network.
    fn add_own(&mut self, scene: &Scene) {
        let plain = |kind, body| Thing { kind, body, aim: None, health: None };
        let shots = scene.shots.iter().filter(|it| it.owner == scene.viewer);
        self.shots.extend(shots.map(|it| (it.id, it.body)));
        self.things.extend(scene.me().map(|me| {
            (me.id, Thing { aim: Some(me.aim), health: Some(me.health), ..plain(Kind::Avatar, me.body) })
        }));
        if scene.host != Some(scene.viewer) {
            return;
        }
        for it in &scene.enemies {
            self.things
                .insert(it.id, Thing { health: Some(it.health), ..plain(Kind::Enemy(it.breed), it.body) });
        }
        for it in &scene.loot {
            self.things
                .insert(it.id, plain(Kind::Loot(it.coins), Body { place: it.place, ..Body::default() }));
        }
        self.things.extend(scene.ferry.map(|(id, body)| (id, plain(Kind::Ferry, body))));
    }
}

struct Seat {
    net: Net,
    bot: Bot,
    scene: Scene,
}

#[derive(Default)]
struct Bots(BTreeMap<Node, Seat>);

impl Game for Bots {
    fn on_start(&mut self, node: Node, session: &mut Session<'static>) {
        let seed = u64::from_le_bytes(session.id().to_bytes());
        let seat = Seat { net: Net::new(Mode::HORDE, seed), bot: Bot::new(seed), scene: Scene::default() };
        self.0.insert(node, seat);
    }

    fn on_event(&mut self, node: Node, session: &mut Session<'static>, event: &Event<'_>) {
        let seat = self.0.get_mut(&node).expect("it has started");
        seat.net.on_event(session, event).expect("the game takes every event");
    }

    fn on_tick(&mut self, node: Node, session: &mut Session<'static>) {
        let Some(Seat { net, bot, scene }) = self.0.get_mut(&node) else { return };
        *scene = net::look(session, FRAME).expect("the game is readable");
        net.play(session, scene, bot.play(scene)).expect("the game plays on");
    }
}

/// The game of the shooter's traffic test.
pub fn record(frames: u32) -> Vec<Frame> {
    let mut sim = Sim::new(1, Bots::default());
    sim.set_tick(FRAME);
    sim.set_weather(Weather::delay(DELAY).loss(LOSS));
    for node in sim.start_session(PLAYERS, &net::settings()) {
        sim.set_access(node, Access::WIRED.frame(FRAME));
    }
    sim.run_for(FRAME * OPENING_FRAMES);
    let next = |_| {
        sim.run_for(FRAME);
        let mut frame = Frame::default();
        sim.game().0.values().for_each(|seat| frame.add_own(&seat.scene));
        frame
    };
    (0..frames).map(next).collect()
}
