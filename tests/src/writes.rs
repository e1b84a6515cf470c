//! How long writes, joins and merges take beside a bad link, a flood or a large table, in virtual time.
//!
//! The sessions benchmark prints these figures, and the tests fail if one passes its ceiling.

use std::collections::HashMap;
use std::time::Duration;

use mesh_proto::{Event, Limits, Motion, Outcome, Session, Settings, Spawn, WriteId};
use mesh_sim::{Game, Node, Sim, Weather};

use crate::figures::quantile;
use crate::{Story, ms, secs};

pub(crate) fn settings() -> Settings {
    let mut settings = crate::settings();
    settings.limits = Limits::DEFAULT;
    settings
}

/// Notes when each write is made, seen and resolved. Its clock is set before each step of a millisecond.
#[derive(Default)]
struct Stopwatch {
    now: Duration,
    /// When each value or entity, by its number, was written.
    written_at: Vec<Duration>,
    seen: Vec<(Node, Duration)>,
    unresolved: HashMap<(Node, WriteId), Duration>,
    resolved: Vec<(Node, Duration)>,
}

impl Game for Stopwatch {
    fn on_event(&mut self, node: Node, _: &mut Session<'static>, event: &Event<'_>) {
        match *event {
            Event::ValueChanged { value: Some(&[a, b, ..]), .. }
            | Event::EntitySpawned { data: &[a, b], .. } => {
                let written_at = self.written_at.get(usize::from(u16::from_le_bytes([a, b])));
                self.seen.extend(written_at.map(|&at| (node, self.now - at)));
            }
            Event::WriteResolved { write, outcome: Outcome::Confirmed } => {
                self.resolved.extend(self.unresolved.remove(&(node, write)).map(|at| (node, self.now - at)));
            }
            _ => {}
        }
    }
}

struct Bench {
    sim: Sim<Stopwatch>,
    nodes: Vec<Node>,
}

impl Bench {
    fn new(seed: u64, members: usize, settings: &Settings, weather: Weather) -> Bench {
        let mut sim = Sim::new(seed, Stopwatch::default());
        sim.set_weather(weather);
        let nodes = sim.start_session(members, settings);
        sim.run_for(secs(1));
        Bench { sim, nodes }
    }

    /// Gives the last member 150 ms and 10% loss to every other.
    fn spoil_last(&mut self) {
        let (bad, weather) = (self.nodes.pop().unwrap(), Some(Weather::delay(ms(150)).loss(0.1)));
        for &other in &self.nodes {
            self.sim.set_link_weather(bad, other, weather);
            self.sim.set_link_weather(other, bad, weather);
        }
        self.run(secs(3));
    }

    fn run(&mut self, time: Duration) {
        for _ in 0..time.as_millis() {
            self.sim.game_mut().now = self.sim.now() + ms(1);
            self.sim.run_for(ms(1));
        }
    }

    /// A payload that starts with its number.
    fn payload(&mut self, len: usize) -> Vec<u8> {
        let now = self.sim.now();
        let written_at = &mut self.sim.game_mut().written_at;
        written_at.push(now);
        (written_at.len() as u16 - 1).to_le_bytes().into_iter().chain([0; 512]).take(len).collect()
    }

    /// False if the writer's queue is full.
    fn set(&mut self, node: Node, key: usize, len: usize) -> bool {
        let (value, now) = (self.payload(len), self.sim.now());
        let write = self.sim.session_mut(node).set(&key.to_string(), &value);
        write.map(|write| self.sim.game_mut().unresolved.insert((node, write), now)).is_ok()
    }

    /// Fills the table from the host, and forgets how long that took.
    fn fill(&mut self, keys: usize) {
        for key in 0..keys {
            while !self.set(self.nodes[0], key, 512) {
                self.run(ms(10));
            }
        }
        self.run(secs(2));
        assert_eq!(self.sim.session(self.nodes[0]).values().count(), keys);
        self.sim.game_mut().resolved.clear();
    }

    /// How long the writes of these members took. One that is unresolved counts with its age.
    fn write_times(&self, of: &[Node]) -> Vec<Duration> {
        let game = self.sim.game();
        let waiting = game.unresolved.iter().map(|(&(node, _), &at)| (node, game.now - at));
        game.resolved.iter().copied().chain(waiting).filter(|it| of.contains(&it.0)).map(|it| it.1).collect()
    }

    /// The median time until a member other than the host saw a value or an entity.
    fn median_sighting(self) -> Duration {
        assert_eq!(self.sim.violations(), []);
        quantile(0.5, self.sim.game().seen.iter().filter(|it| self.nodes[1..].contains(&it.0)).map(|it| it.1))
    }
}

fn rough() -> Weather {
    Weather::delay(ms(40)).jitter(ms(10)).loss(0.02)
}

/// The median write of eight members 25 ms apart, beside a ninth on a bad link.
pub fn write_beside_bad_link(seed: u64) -> Duration {
    let mut bench = Bench::new(seed, 9, &settings(), Weather::delay(ms(25)));
    bench.spoil_last();
    for round in 0..80 {
        assert!(bench.set(bench.nodes[round % 8], round % 8, 16));
        bench.run(ms(125));
    }
    quantile(0.5, bench.write_times(&bench.nodes))
}

/// The median time until a member sees one of the host's 100 values a second, on a rough network.
pub fn value_seen(seed: u64) -> Duration {
    let mut bench = Bench::new(seed, 8, &settings(), rough());
    for round in 0..1000 {
        assert!(bench.set(bench.nodes[0], round % 250, 16));
        bench.run(ms(10));
    }
    bench.median_sighting()
}

/// The same for 30 entities a second, beside one member on a bad link.
pub fn spawn_seen(seed: u64) -> Duration {
    let mut bench = Bench::new(seed, 8, &settings(), rough());
    bench.spoil_last();
    for _ in 0..240 {
        let data = bench.payload(2);
        bench.sim.session_mut(bench.nodes[0]).spawn(Spawn::new(Motion::at([0.0; 3])).data(&data)).unwrap();
        bench.run(ms(33));
    }
    bench.median_sighting()
}

/// A member's slowest write, 25 ms from a host that writes ten 500-byte values a frame.
pub fn write_beside_flood(seed: u64) -> Duration {
    let mut bench = Bench::new(seed, 8, &settings(), Weather::delay(ms(25)));
    for frame in 0..300 {
        (0..10).for_each(|key| _ = bench.set(bench.nodes[0], key, 500));
        if frame % 60 == 30 {
            assert!(bench.set(bench.nodes[1], 10, 500));
        }
        bench.run(ms(16));
    }
    quantile(1.0, bench.write_times(&bench.nodes[1..]))
}

/// A join into 2,048 keys of 512 bytes at 50 ms, while the last of `members` writes 100 of them a second:
/// how long it took, and the slowest write.
pub fn join_into_large_table(seed: u64, members: usize) -> (Duration, Duration) {
    let mut settings = settings();
    (settings.limits.keys, settings.limits.log_bytes) = (2048, u16::MAX);
    let mut bench = Bench::new(seed, members, &settings, Weather::delay(ms(50)));
    bench.fill(2048);
    let (mut joiner, mut joined_after) = (None, None);
    for round in 0..1000 {
        assert!(bench.set(bench.nodes[members - 1], round * 7 % 2048, 512), "the writer was held up");
        if round == 200 {
            joiner = Some(bench.sim.joiner(&settings, bench.nodes[0]));
        }
        bench.run(ms(10));
        if joiner.is_some_and(|joiner| bench.sim.session(joiner).host().is_some()) {
            joined_after.get_or_insert(ms(10) * (round as u32 - 199));
        }
    }
    assert_eq!(bench.sim.violations(), []);
    (joined_after.expect("the join ends"), quantile(1.0, bench.write_times(&bench.nodes)))
}

/// From the healing of a split of 15 s until all are one session, with 256 keys of 512 bytes at 50 ms.
pub fn merge_with_table(seed: u64, members: u8, sides: usize) -> Duration {
    let mut settings = settings();
    settings.limits.members = members;
    let mut bench = Bench::new(seed, members.into(), &settings, Weather::delay(ms(50)));
    bench.fill(256);
    let Bench { mut sim, nodes } = bench;
    nodes.chunks(nodes.len() / sides).skip(1).for_each(|side| sim.partition(side));
    sim.run_for(secs(15));
    assert_eq!(sim.rare_paths().branches, sides as u64);
    sim.heal();
    sim.unite(&nodes, secs(60)).expect("the branches merge")
}

/// With `branch_after` at 1 s: from the crash of one of two until the other's write is confirmed.
pub fn survivor_writes(seed: u64, crashed: usize) -> Duration {
    let mut settings = settings();
    settings.rules.branch_after = Some(secs(1));
    let mut bench = Bench::new(seed, 2, &settings, Weather::delay(ms(25)));
    bench.run(ms(seed * 37 % 1000));
    bench.sim.crash(bench.nodes.remove(crashed));
    assert!(bench.set(bench.nodes[0], 0, 16));
    bench.run(secs(12));
    bench.write_times(&bench.nodes)[0]
}
