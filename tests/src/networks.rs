//! A small game on narrow, stalling and crowded links, in virtual time.
//!
//! Members are 25 ms apart. Each sends 32 bytes to all, unreliably at 20 Hz and reliably at 5 Hz, moves an entity, and
//! writes once a second. The networks benchmark prints these figures, and the tests fail if one passes its ceiling.

use std::collections::HashMap;
use std::time::Duration;

use mesh_proto::{Channel, EntityId, Event, HostPreference, Motion, Session, Spawn, To, WriteId};
use mesh_sim::{Access, Game, Node, Sim, Weather};

use crate::figures::quantile;
use crate::writes::settings;
use crate::{ms, secs};

const FRAME: Duration = ms(10);
const BULK: Channel = Channel::Reliable(1);

/// What has been seen since the measurement began.
#[derive(Default)]
pub struct Seen {
    /// The age of each of the watched member's messages, wherever it arrived.
    pub unreliable: Vec<Duration>,
    /// The same for its reliable ones.
    pub reliable: Vec<Duration>,
    /// How long anyone's writes took.
    pub writes: Vec<Duration>,
    /// The bytes of bulk that have arrived anywhere.
    pub bulk_bytes: usize,
}

/// The game.
#[derive(Default)]
pub struct Play {
    /// What it has seen.
    pub seen: Seen,
    now: Duration,
    /// The number of the member whose messages are timed.
    watched: u8,
    entities: HashMap<Node, EntityId>,
    unresolved: HashMap<(Node, WriteId), Duration>,
}

impl Game for Play {
    fn on_event(&mut self, node: Node, session: &mut Session<'static>, event: &Event<'_>) {
        match *event {
            Event::Message { channel: BULK, bytes, .. } => self.seen.bulk_bytes += bytes.len(),
            Event::Message { channel, bytes: &[from, a, b, c, d, ..], .. } if from == self.watched => {
                let ages = if channel == Channel::Unreliable {
                    &mut self.seen.unreliable
                } else {
                    &mut self.seen.reliable
                };
                ages.push(self.now - ms(u32::from_le_bytes([a, b, c, d]).into()));
            }
            Event::WriteResolved { write, .. } => {
                self.seen.writes.extend(self.unresolved.remove(&(node, write)).map(|at| self.now - at));
            }
            Event::EntitySpawned { entity, owner, .. } if owner == session.id() => {
                _ = self.entities.insert(node, entity)
            }
            _ => {}
        }
    }
}

impl Play {
    fn frame(&mut self, node: Node, session: &mut Session<'static>, now: Duration) {
        let (frame, mut message) =
            (now.as_millis() as usize / 10 + node.index() * 7, [node.index() as u8; 32]);
        message[1..5].copy_from_slice(&(now.as_millis() as u32).to_le_bytes());
        if frame.is_multiple_of(5) {
            let _ = session.send(To::All, Channel::Unreliable, &message);
            let (sin, cos) = (frame as f32 / 100.0).sin_cos();
            let motion = Motion::at([5.0 * sin, 5.0 * cos, 0.0]).velocity([5.0 * cos, -5.0 * sin, 0.0]);
            let _ = self.entities.get(&node).map(|&entity| session.move_entity(entity, motion));
        }
        if frame.is_multiple_of(20) {
            let _ = session.send(To::All, Channel::Reliable(0), &message);
        }
        if frame.is_multiple_of(100) {
            self.unresolved
                .extend(session.set(&node.to_string(), &message[..8]).map(|write| ((node, write), now)));
        }
    }
}

/// A session that plays the game.
pub struct Match {
    /// Its simulation.
    pub sim: Sim<Play>,
    /// Its members, the host first.
    pub nodes: Vec<Node>,
    /// Whether the host sends all the bulk that it can, to each member.
    pub sends_bulk: bool,
}

impl Match {
    /// Unless `may_hand_over`, only the first member wants to be host.
    pub fn new(seed: u64, members: usize, may_hand_over: bool) -> Match {
        let mut settings = settings();
        let mut sim = Sim::new(seed, Play::default());
        sim.set_weather(Weather::delay(ms(25)));
        let mut nodes = vec![sim.add(&settings)];
        if !may_hand_over {
            settings.host_preference = HostPreference::Never;
        }
        nodes.extend((1..members).map(|_| sim.add(&settings)));
        sim.form_session(&nodes);
        nodes
            .iter()
            .for_each(|&node| _ = sim.session_mut(node).spawn(Spawn::new(Motion::at([0.0; 3]))).unwrap());
        let mut game = Match { sim, nodes, sends_bulk: false };
        game.play(secs(2));
        game
    }

    /// Times this member's messages, and not the first's.
    pub fn watch(&mut self, node: Node) {
        self.sim.game_mut().watched = node.index() as u8;
    }

    /// Plays on, and returns what was seen meanwhile. A write that is unresolved counts with its age.
    pub fn play(&mut self, time: Duration) -> Seen {
        for _ in 0..time.as_millis() / FRAME.as_millis() {
            let mut game = std::mem::take(self.sim.game_mut());
            let (now, awake): (_, Vec<Node>) =
                (self.sim.now(), self.nodes.iter().copied().filter(|&it| self.sim.is_awake(it)).collect());
            awake.into_iter().for_each(|node| game.frame(node, self.sim.session_mut(node), now));
            // An event counts as seen at the end of its frame.
            *self.sim.game_mut() = Play { now: now + FRAME, ..game };
            if self.sends_bulk {
                self.nodes[1..]
                    .iter()
                    .for_each(|&node| send_bulk(&mut self.sim, self.nodes[0], node, 16_000));
            }
            self.sim.run_for(FRAME);
        }
        assert_eq!(self.sim.violations(), []);
        let game = self.sim.game_mut();
        game.seen.writes.extend(game.unresolved.values().map(|&at| game.now - at));
        std::mem::take(&mut game.seen)
    }
}

/// Sends messages of 1,000 bytes until `backlog` bytes wait.
fn send_bulk(sim: &mut Sim<Play>, from: Node, to: Node, backlog: usize) {
    let (to, session) = (sim.id(to), sim.session_mut(from));
    while session.peer_stats(to).is_some_and(|it| it.queued_bytes < backlog)
        && session.send(To::Member(to), BULK, &[0; 1000]).is_ok()
    {}
}

/// An uplink of this many kbit/s, with 2 s of buffer.
pub fn deep_uplink(kbits: u64) -> Access {
    Access::WIRED.uplink(kbits * 1000, kbits as usize * 250)
}

/// 16 members for 30 s, whose host has 256 kbit/s: the p99 of its unreliable messages, the share of them that
/// arrives, and the median write.
pub fn slow_host(seed: u64) -> (Duration, f64, Duration) {
    let mut game = Match::new(seed, 16, false);
    game.sim.set_access(game.nodes[0], deep_uplink(256));
    let seen = game.play(secs(30));
    let share = seen.unreliable.len() as f64 / (30.0 * 20.0 * 15.0);
    (quantile(0.99, seen.unreliable), share, quantile(0.5, seen.writes))
}

/// 8 members for 30 s, whose host has 1 Mbit/s and sends bulk to all: the median write, and the bulk's kbit/s.
pub fn bulk_from_host(seed: u64) -> (Duration, usize) {
    let mut game = Match::new(seed, 8, false);
    game.sim.set_access(game.nodes[0], deep_uplink(1000));
    game.sends_bulk = true;
    let seen = game.play(secs(30));
    (quantile(0.5, seen.writes), seen.bulk_bytes * 8 / 30_000)
}

/// The kbit/s of bulk between two members over 20 s, with 40 ms, 10 ms of jitter, 2% loss and 20 Mbit/s.
pub fn bulk_through_loss(seed: u64) -> usize {
    let mut settings = settings();
    settings.limits.window_bytes = 64_000;
    let mut sim = Sim::new(seed, Play::default());
    sim.set_weather(Weather::delay(ms(40)).jitter(ms(10)).loss(0.02).bottleneck(20_000_000, 250_000));
    let nodes = sim.start_session(2, &settings);
    for _ in 0..4000 {
        send_bulk(&mut sim, nodes[0], nodes[1], 128_000);
        sim.run_for(ms(5));
    }
    sim.game().seen.bulk_bytes * 8 / 20_000
}

fn changes_of_host(members: usize, access: Access, seeds: std::ops::Range<u64>) -> u64 {
    let run = |seed| {
        let mut game = Match::new(seed, members, true);
        game.nodes.iter().for_each(|&node| game.sim.set_access(node, access));
        game.play(secs(120));
        game.sim.rare_paths().takeovers
    };
    seeds.map(run).sum()
}

/// Changes of host in five runs of 2 min, among 3 members whose links each stall for 0.3 to 1.5 s about every 5 s.
pub fn takeovers_with_stalls(first_seed: u64) -> u64 {
    changes_of_host(3, Access::WIRED.stalls(ms(300), ms(1500), secs(5)), first_seed..first_seed + 5)
}

/// The same in three runs, among 4 members whose games each hitch for 600 ms about every 5 s.
pub fn takeovers_with_hitches(first_seed: u64) -> u64 {
    changes_of_host(
        4,
        Access::WIRED.frame(ms(16)).hitches(ms(600), ms(600), secs(5)),
        first_seed..first_seed + 3,
    )
}

/// A minute of 4 members, whose host shares 1 Mbit/s and 2 s of buffer with a TCP-like upload.
pub fn beside_an_upload(seed: u64) -> (Match, Seen) {
    let mut game = Match::new(seed, 4, false);
    game.sim.set_access(game.nodes[0], deep_uplink(1000).upload());
    let seen = game.play(secs(60));
    (game, seen)
}
