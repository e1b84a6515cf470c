//! A seeded network in virtual time, with its faults. It owns no machine: a stage lends it each in turn.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::time::Duration;

use fastrand::Rng;

use crate::machines::{Boot, Machine, Output};

/// A device. It keeps its address when it reboots.
pub type Node = usize;

pub const NODES: usize = 8;
const STEP: Duration = Duration::from_millis(2);
const FRAME_MILLIS: u128 = 50;

pub fn address(node: Node) -> SocketAddr {
    SocketAddr::from(([192, 0, 2, node as u8 + 1], 7777))
}

#[derive(Clone, Copy)]
struct Weather {
    delay_millis: u64,
    jitter_millis: u64,
    loss: f64,
    duplication: f64,
}

#[derive(Default)]
struct Port {
    /// By time of arrival, and then by a serial number.
    inbox: BTreeMap<(Duration, u64), (Node, Vec<u8>)>,
    wake_at: Duration,
    stalled_until: Duration,
    /// Behind a router: the nodes that it has sent to, which alone may send to it.
    holes: Option<BTreeSet<Node>>,
}

pub struct Network {
    now: Duration,
    rng: Rng,
    fair: Weather,
    weather: Weather,
    ports: [Port; NODES],
    /// Directed pairs that carry nothing until `heal`.
    cuts: BTreeSet<(Node, Node)>,
    /// Whether nodes behind routers never reach each other, as with symmetric NATs.
    routers_are_strict: bool,
    serial: u64,
}

impl Network {
    pub fn new(mut rng: Rng, routers_are_strict: bool) -> Network {
        let (delay_millis, jitter_millis) = (rng.u64(1..40), rng.u64(0..10));
        let fair = Weather { delay_millis, jitter_millis, loss: rng.f64() * 0.02, duplication: 0.01 };
        let (now, ports, cuts) = Default::default();
        Network { now, rng, fair, weather: fair, ports, cuts, routers_are_strict, serial: 0 }
    }

    pub fn now(&self) -> Duration {
        self.now
    }

    pub fn advance(&mut self) {
        self.now += STEP;
    }

    /// Whether the games play a frame at this instant.
    pub fn is_frame(&self) -> bool {
        self.now.as_millis().is_multiple_of(FRAME_MILLIS)
    }

    /// Switches a node on. What reached it while it was off is gone, but not what is still on its way.
    pub fn boot(&mut self, node: Node, behind_router: bool) -> Boot {
        let inbox = self.ports[node].inbox.split_off(&(self.now, 0));
        self.ports[node] = Port { inbox, holes: behind_router.then(BTreeSet::new), ..Port::default() };
        Boot { device: node, seed: self.rng.u64(..), now: self.now }
    }

    /// Whether a node has anything to do at this instant.
    pub fn is_due(&self, node: Node) -> bool {
        let port = &self.ports[node];
        let has_mail = port.inbox.first_key_value().is_some_and(|(&(at, _), _)| at <= self.now);
        port.stalled_until <= self.now && (has_mail || port.wake_at <= self.now || self.is_frame())
    }

    /// Gives a machine what has arrived for it, and carries what it sends until it sleeps.
    pub fn drive(&mut self, node: Node, machine: &mut dyn Machine) {
        let port = &mut self.ports[node];
        while let Some(entry) = port.inbox.first_entry().filter(|entry| entry.key().0 <= self.now) {
            let (from, bytes) = entry.remove();
            if port.holes.as_ref().is_none_or(|holes| holes.contains(&from)) {
                machine.receive(self.now, address(from), &bytes);
            }
        }
        for _ in 0..10_000 {
            match machine.poll(self.now) {
                Output::Datagram(to, bytes) => self.carry(node, to, bytes),
                Output::SleepUntil(time) => return self.ports[node].wake_at = time,
            }
        }
        panic!("node {node} never stops sending");
    }

    fn carry(&mut self, from: Node, to: SocketAddr, bytes: Vec<u8>) {
        let to = (0..NODES).find(|&node| address(node) == to).expect("no other address was ever named");
        if let Some(holes) = &mut self.ports[from].holes {
            holes.insert(to);
        }
        let walled = self.routers_are_strict && [from, to].iter().all(|&end| self.ports[end].holes.is_some());
        if walled || self.cuts.contains(&(from, to)) || self.rng.f64() < self.weather.loss {
            return;
        }
        let copies = 1 + usize::from(self.rng.f64() < self.weather.duplication);
        for copy in std::iter::repeat_n(bytes, copies) {
            let delay = self.weather.delay_millis + self.rng.u64(..=self.weather.jitter_millis);
            self.serial += 1;
            self.ports[to].inbox.insert((self.now + Duration::from_millis(delay), self.serial), (from, copy));
        }
    }

    pub fn cut(&mut self, one: Node, other: Node) {
        self.cuts.extend([(one, other), (other, one)]);
    }

    /// Cuts these nodes off from all the others.
    pub fn partition(&mut self, side: &[Node]) {
        for outside in (0..NODES).filter(|node| !side.contains(node)) {
            side.iter().for_each(|&inside| self.cut(inside, outside));
        }
    }

    /// Brings on one fault among these nodes, or ends those so far.
    pub fn strike(&mut self, nodes: &[Node]) {
        let [one, other] = [(); 2].map(|()| nodes[self.rng.usize(..nodes.len())]);
        match self.rng.u8(..6) {
            0 => {
                let (jitter_millis, loss) = (self.rng.u64(10..80), self.rng.f64() * 0.3);
                self.weather = Weather { jitter_millis, loss, duplication: 0.1, ..self.fair };
            }
            1 => self.cut(one, other),
            2 => _ = self.cuts.insert((one, other)),
            3 => self.partition(&[one, other]),
            4 => self.ports[one].stalled_until = self.now + Duration::from_millis(self.rng.u64(100..3000)),
            _ => self.heal(),
        }
    }

    /// Ends every fault, but for the light loss, jitter and duplication of fair weather.
    pub fn heal(&mut self) {
        self.weather = self.fair;
        self.cuts.clear();
        self.ports.iter_mut().for_each(|port| port.stalled_until = Duration::ZERO);
    }
}
