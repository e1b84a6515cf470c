//! What the tests and benchmarks share: short ways to set a scene and to read what happened.

pub mod action;
pub mod asker;
pub mod figures;
pub mod networks;
pub mod radio;
pub mod soak;
pub mod town;
pub mod writes;

use std::time::Duration;

use mesh_proto::{Event, Identity, JoinFailure, Key, Limits, Outcome, PeerId, Security, Settings};
use mesh_sim::{Game, Node, Scenario, Sim, Weather};

/// This many milliseconds.
pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// This many seconds.
pub const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// The default settings under a key, with less memory so that scenes are quick to set.
pub fn settings() -> Settings {
    let mut settings = Settings::new("tests", Security::Key(Key::from_bytes([7; 32])));
    let limits = &mut settings.limits;
    (limits.entities, limits.keys, limits.channels, limits.pool_bytes) =
        (16, 64, 2, Limits::DEFAULT.pool_bytes / 2);
    settings
}

/// What an application's name is on the wire.
pub fn application(name: &str) -> [u8; 8] {
    name.bytes()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
        .to_le_bytes()
}

/// The identity of this number.
pub fn identity(number: u8) -> Identity {
    Identity::from_bytes([number; 32])
}

/// [`settings`] with no key, the [`identity`] of this number, and a list of four.
pub fn identified(number: u8) -> Settings {
    let mut settings = settings();
    (settings.security, settings.identity, settings.limits.identities) =
        (Security::Open, Some(identity(number)), 4);
    settings
}

/// An empty network with 25 ms each way, that keeps every event.
pub fn network(seed: u64) -> Sim {
    let mut sim = Sim::new(seed, ());
    sim.set_weather(Weather::delay(ms(25)));
    sim.keep_events();
    sim
}

/// A session of `N` members that has come to rest. They are in host order.
pub fn session_with<const N: usize>(settings: &Settings) -> (Sim, [Node; N]) {
    let mut sim = network(1);
    let nodes = sim.start_session(N, settings);
    sim.run_for(secs(1));
    (sim, std::array::from_fn(|at| nodes[at]))
}

/// As [`session_with`], under [`settings`].
pub fn session<const N: usize>() -> (Sim, [Node; N]) {
    session_with(&settings())
}

/// Fails the test if a scenario, given as text without its first line, breaks any guarantee.
#[track_caller]
pub fn holds(scenario: &str) {
    let scenario: Scenario = format!("mesh-scenario 1\n{scenario}").parse().unwrap();
    assert_eq!(scenario.run().violations, []);
}

/// Questions that tests ask of a simulation.
pub trait Story {
    /// Adds a node, and has it start joining through `contact`.
    fn joiner(&mut self, settings: &Settings, contact: Node) -> Node;
    /// Runs until a node's join has ended, and says how.
    fn outcome(&mut self, node: Node) -> Result<(), JoinFailure>;
    /// A node's roster, in host order.
    fn roster(&self, node: Node) -> Vec<Node>;
    /// What `pick` makes of each event that a node has been told.
    fn picked<T>(&self, node: Node, pick: impl Fn(&Event<'static>) -> Option<T>) -> Vec<T>;
    /// How often a node has been told exactly this.
    fn count(&self, node: Node, event: &Event<'_>) -> usize;
    /// The messages that a node has received.
    fn messages(&self, node: Node) -> Vec<&'static [u8]>;
    /// How a node's writes have ended.
    fn outcomes(&self, node: Node) -> Vec<Outcome>;
    /// The hosts that a node has been told of.
    fn hosts(&self, node: Node) -> Vec<PeerId>;
    /// Runs until exactly these nodes are one session, and says how long that took.
    fn unite(&mut self, nodes: &[Node], limit: Duration) -> Option<Duration>;
    /// Fails the test if the checker has seen any guarantee broken.
    fn finish(self);
}

impl<G: Game> Story for Sim<G> {
    fn joiner(&mut self, settings: &Settings, contact: Node) -> Node {
        let (node, address) = (self.add(settings), self.address(contact));
        self.session_mut(node).join(address, b"").unwrap();
        node
    }

    fn outcome(&mut self, node: Node) -> Result<(), JoinFailure> {
        let told = self.events(node).len();
        let ending = move |sim: &Self| {
            sim.events(node)[told..].iter().find_map(|(_, event)| match *event {
                Event::Joined { .. } => Some(Ok(())),
                Event::JoinFailed { reason, .. } => Some(Err(reason)),
                _ => None,
            })
        };
        self.run_until(secs(70), |sim| ending(sim).is_some());
        ending(self).expect("the join ends")
    }

    fn roster(&self, node: Node) -> Vec<Node> {
        self.session(node).members().map(|member| self.node_of(member.id).unwrap()).collect()
    }

    fn picked<T>(&self, node: Node, pick: impl Fn(&Event<'static>) -> Option<T>) -> Vec<T> {
        self.events(node).iter().filter_map(|(_, event)| pick(event)).collect()
    }

    fn count(&self, node: Node, event: &Event<'_>) -> usize {
        self.events(node).iter().filter(|(_, told)| told == event).count()
    }

    fn messages(&self, node: Node) -> Vec<&'static [u8]> {
        self.picked(node, |event| if let Event::Message { bytes, .. } = *event { Some(bytes) } else { None })
    }

    fn outcomes(&self, node: Node) -> Vec<Outcome> {
        self.picked(node, |event| {
            if let Event::WriteResolved { outcome, .. } = *event { Some(outcome) } else { None }
        })
    }

    fn hosts(&self, node: Node) -> Vec<PeerId> {
        self.picked(
            node,
            |event| if let Event::HostChanged { host, .. } = *event { Some(host) } else { None },
        )
    }

    fn unite(&mut self, nodes: &[Node], limit: Duration) -> Option<Duration> {
        self.run_until(limit, |sim| {
            nodes.iter().all(|&node| sim.session(node).members().count() == nodes.len()) && sim.agree(nodes)
        })
    }

    fn finish(self) {
        assert_eq!(self.violations(), []);
    }
}
