//! What can be done to a simulation.

use std::time::Duration;

use crate::agenda::Happening;
use crate::network::{micros, stream};
use crate::timeline::Fault;
use crate::{Game, Node, Sim, node};

impl<G: Game> Sim<G> {
    /// Switches a node off without a word.
    pub fn crash(&mut self, node: Node) {
        let device = &mut self.devices[node.0];
        (device.session, device.stalled_until, device.deaf_until, device.wake_at) = (None, 0, 0, u64::MAX);
        device.backlog.clear();
        device.events.clear();
        device.bookings.clear();
        self.servers.entry(node.0).and_modify(|server| server.machine = None);
        self.timeline.on_crash(self.now, node);
    }

    /// Freezes a node's process. Its clock runs on, and its socket holds the first 256 datagrams.
    pub fn stall(&mut self, node: Node, duration: Duration) {
        let device = &mut self.devices[node.0];
        (device.stalled_until, device.wake_at) = (self.now.saturating_add(micros(duration)), u64::MAX);
        self.timeline.on_fault(self.now, node, Fault::Stalled, Some(device.stalled_until));
        self.wake(node.0, self.now);
    }

    /// Has a node's game read no events for a while, although its session is driven.
    pub fn stall_reader(&mut self, node: Node, duration: Duration) {
        let until = self.now.saturating_add(micros(duration));
        self.devices[node.0].deaf_until = until;
        self.timeline.on_fault(self.now, node, Fault::NotReading, Some(until));
        self.wake(node.0, self.now);
    }

    /// Whether a node is switched on and not frozen.
    pub fn is_awake(&self, node: Node) -> bool {
        self.devices[node.0].session.is_some() && self.now >= self.devices[node.0].stalled_until
    }

    /// Loses everything from one node to another, in that direction only.
    pub fn cut_one_way(&mut self, from: Node, to: Node) {
        self.network.wire(from.0, to.0).cut = true;
        self.timeline.on_fault(self.now, from, Fault::CutTo(to), None);
    }

    /// Loses everything between two nodes.
    pub fn cut(&mut self, a: Node, b: Node) {
        self.cut_one_way(a, b);
        self.cut_one_way(b, a);
    }

    /// Parts these nodes from all others. They still reach one another.
    pub fn partition(&mut self, side: &[Node]) {
        let label = self.network.sides.values().max().map_or(1, |last| last + 1);
        self.network.sides.extend(side.iter().map(|node| (node.0, label)));
        for &node in side {
            self.timeline.on_fault(self.now, node, Fault::Parted { side: label }, None);
        }
    }

    /// Ends every cut and partition.
    pub fn heal(&mut self) {
        self.network.heal();
        self.timeline.on_heal(self.now);
    }

    /// Gives a node a new address. What is on its way to the old one is lost.
    pub fn change_address(&mut self, node: Node) {
        let device = &mut self.devices[node.0];
        device.moves = device.moves.wrapping_add(1);
        device.address = node::address_of(node.0, device.moves);
        self.timeline.on_fault(self.now, node, Fault::Moved, Some(self.now));
    }

    /// The node at which a datagram arrives, if that is the very next thing to happen. With
    /// [`Self::fork`] and [`Self::step`], a model checker can try every fate for every datagram.
    pub fn next_receiver(&self) -> Option<Node> {
        match self.agenda.peek()?.1 {
            Happening::Arrival(datagram) => Some(Node(datagram.node)),
            Happening::Wake(_) | Happening::Tick => None,
        }
    }

    /// Loses the datagram that is about to arrive, if [one is](Self::next_receiver).
    pub fn lose_next(&mut self) {
        self.take_arrival();
    }

    /// Holds back the datagram that is about to arrive, if [one is](Self::next_receiver).
    pub fn delay_next(&mut self, by: Duration) {
        if let Some((at, arrival)) = self.take_arrival() {
            self.agenda.plan(at.saturating_add(micros(by)), arrival);
        }
    }

    fn take_arrival(&mut self) -> Option<(u64, Happening)> {
        self.next_receiver().and_then(|_| self.agenda.pop())
    }

    /// Has an outsider send `count` datagrams: recorded ones again, cut short or altered, and noise.
    pub fn harass(&mut self, count: usize) {
        let mut random = stream(self.seed, self.now);
        for _ in 0..count {
            let Some((to, mut bytes)) = random.choice(&self.overheard).cloned() else { return };
            let (at, bit) = (random.usize(..bytes.len()), random.u8(..8));
            match random.u8(..5) {
                0 => bytes.truncate(at),
                1 => bytes[at] ^= 1 << bit,
                2 => {
                    bytes.resize(random.usize(1..1500), 0);
                    random.fill(&mut bytes[1..]);
                }
                _ => {}
            }
            self.deliver(node::outside(), Node(to), &bytes);
        }
    }
}
