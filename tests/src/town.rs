//! Players behind routers and a rendezvous, all 25 ms apart.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use mesh_proto::{Address, Channel, Event, JoinFailure, RendezvousSettings, Settings};
use mesh_sim::{Nat, NatKind, Node, Router, Sim, Weather};

use crate::{Story, ms, network, secs, settings};

/// The code of the room that tests open.
pub const CODE: &str = "blue otter";
/// The commonest home router.
pub const HOME: Nat = Nat::new(NatKind::PortRestricted);
/// A router through which no hole can be punched from [`HOME`].
pub const STRICT: Nat = Nat::new(NatKind::Symmetric);

/// A simulation with a rendezvous in it.
pub struct Town {
    sim: Sim,
    /// The node that runs the rendezvous.
    pub server: Node,
    /// What new players start with.
    pub settings: Settings,
}

impl Town {
    /// With a rendezvous of four rooms, whose other settings `adjust` may change.
    pub fn with(seed: u64, adjust: impl FnOnce(&mut RendezvousSettings)) -> Town {
        let (mut sim, mut server) = (network(seed), RendezvousSettings::DEFAULT);
        server.rooms = 4;
        adjust(&mut server);
        Town { server: sim.add_rendezvous(&server), sim, settings: settings() }
    }

    /// With a rendezvous that does not relay.
    pub fn new(seed: u64) -> Town {
        Town::with(seed, |_| {})
    }

    /// With a rendezvous that relays, and sessions that may be joined over a relay.
    pub fn relaying(seed: u64) -> Town {
        let mut town = Town::with(seed, |server| server.relay_peers = 16);
        town.settings.rules.join_over_relay = true;
        town
    }

    /// An idle player behind a router of its own, or on the open internet.
    pub fn player(&mut self, nat: impl Into<Option<Nat>>) -> Node {
        let router = nat.into().map(|nat| self.add_router(nat));
        self.lodger(router)
    }

    /// An idle player behind this router. It offers its local address, as an adapter would.
    pub fn lodger(&mut self, router: Option<Router>) -> Node {
        let node = self.sim.add(&self.settings);
        if let Some(router) = router {
            self.put_behind(node, router);
            self.offer(node, &[]);
        }
        node
    }

    /// Has a player offer these beside its local address.
    pub fn offer(&mut self, node: Node, more: &[Address]) {
        let all = [&[self.address(node)], more].concat();
        self.session_mut(node).offer_addresses(&all).unwrap();
    }

    /// Has a player found a session and ask for a room.
    pub fn found(&mut self, node: Node, code: &str) {
        let server = self.address(self.server);
        self.session_mut(node).found().unwrap();
        self.session_mut(node).open_room(server, code).unwrap();
    }

    /// As [`Self::found`] with [`CODE`], and waits until the room is open.
    pub fn open(&mut self, node: Node) {
        let before = self.count(node, &Event::RoomOpened);
        self.found(node, CODE);
        self.run_until(secs(10), |sim| sim.count(node, &Event::RoomOpened) > before).expect("the room opens");
    }

    /// Has a player join by a code, and says how that ended and after how long.
    pub fn join_by(&mut self, node: Node, code: &str) -> (Result<(), JoinFailure>, Duration) {
        let (server, start) = (self.address(self.server), self.now());
        self.session_mut(node).join_room(server, code, b"").unwrap();
        (self.outcome(node), self.now() - start)
    }

    /// Has a player join by [`CODE`].
    pub fn join(&mut self, node: Node) -> Result<(), JoinFailure> {
        self.join_by(node, CODE).0
    }

    /// The first opens the room and the others join it. Their paths then get 2 s to settle.
    #[track_caller]
    pub fn meet(&mut self, nodes: &[Node]) {
        self.open(nodes[0]);
        for &node in &nodes[1..] {
            assert_eq!(self.join(node), Ok(()), "{node}");
        }
        self.run_for(secs(2));
    }

    /// A session of players behind a router each.
    #[track_caller]
    pub fn party<const N: usize>(&mut self, nats: [Nat; N]) -> [Node; N] {
        let nodes = nats.map(|nat| self.player(nat));
        self.meet(&nodes);
        nodes
    }

    /// How many rooms the rendezvous holds.
    pub fn rooms(&self) -> usize {
        self.rendezvous(self.server).unwrap().rooms()
    }

    /// How many datagrams the rendezvous has relayed.
    pub fn relayed(&self) -> u64 {
        self.rendezvous(self.server).unwrap().stats().relayed
    }

    /// The address to which one member sends for another; `None` if that is relayed.
    pub fn path(&self, from: Node, to: Node) -> Option<Address> {
        self.session(from).peer_stats(self.id(to)).filter(|stats| !stats.relayed)?.address
    }

    /// Whether a message gets each way within half a second.
    pub fn talk(&mut self, a: Node, b: Node) -> bool {
        [(a, b), (b, a)].into_iter().all(|(from, to)| {
            let (id, before) = (self.id(to), self.messages(to).len());
            self.session_mut(from).send(id, Channel::Reliable(0), b"hello").is_ok()
                && self.run_until(ms(500), |sim| sim.messages(to).len() > before).is_some()
        })
    }

    /// Whether every pair of these talks with no relay.
    pub fn all_direct(&mut self, nodes: &[Node]) -> bool {
        let mut pairs = nodes.iter().flat_map(|&a| nodes.iter().map(move |&b| (a, b))).filter(|(a, b)| a < b);
        pairs.all(|(a, b)| self.talk(a, b) && self.path(a, b).is_some() && self.path(b, a).is_some())
    }

    /// Fails the test if the checker has seen any guarantee broken.
    pub fn finish(self) {
        self.sim.finish();
    }
}

impl Deref for Town {
    type Target = Sim;

    fn deref(&self) -> &Sim {
        &self.sim
    }
}

impl DerefMut for Town {
    fn deref_mut(&mut self) -> &mut Sim {
        &mut self.sim
    }
}

/// From `join_room` until the joiner is told that it is in, when it becomes the last of `members`.
/// Everyone is behind a port-restricted router, and this share of datagrams is lost.
pub fn join_by_code(seed: u64, members: usize, loss: f64) -> Duration {
    let mut town = Town::new(seed);
    let nodes: Vec<Node> = (0..members).map(|_| town.player(HOME)).collect();
    town.meet(&nodes[..members - 1]);
    town.run_for(ms(seed * 37 % 1000));
    town.set_weather(Weather::delay(ms(25)).loss(loss));
    let (outcome, took) = town.join_by(nodes[members - 1], CODE);
    assert_eq!(outcome, Ok(()), "seed {seed}");
    town.finish();
    took
}
