//! What can be done to a simulation.

use std::time::Duration;

use super::game::Game;
use super::state::Sim;
use crate::clock::micros;
use crate::net::{Access, DelayTrace, SimEvent, address};
use crate::node::Node;
use crate::random::rng_for;
use crate::timeline::Fault;

impl<G: Game> Sim<G> {
    /// Switches a node off without a word.
    pub fn crash(&mut self, node: Node) {
        let device = &mut self.devices[node.0];
        (device.session, device.reader_stalled_until) = (None, 0);
        device.events.clear();
        device.scenario_writes.clear();
        self.driver.switch_off(node);
        self.servers.entry(node).and_modify(|server| server.machine = None);
        self.timeline.on_crash(self.driver.now(), node);
    }

    /// Freezes a node's process. Its clock runs on, and its socket holds the first 256 datagrams.
    pub fn stall(&mut self, node: Node, duration: Duration) {
        let until = self.driver.after(duration);
        let process = self.driver.process_mut(node);
        (process.stalled_until, process.wake_at) = (until, u64::MAX);
        self.timeline.on_fault(self.driver.now(), node, Fault::Stalled, Some(until));
        self.driver.wake(node);
    }

    /// Has a node's game read no events for a while, although its session is driven.
    pub fn stall_reader(&mut self, node: Node, duration: Duration) {
        let until = self.driver.after(duration);
        self.devices[node.0].reader_stalled_until = until;
        self.timeline.on_fault(self.driver.now(), node, Fault::NotReading, Some(until));
        self.driver.wake(node);
    }

    /// Sets how a node reaches the network, and how often its game calls. It lasts through a reboot.
    pub fn set_access(&mut self, node: Node, access: Access) {
        self.driver.access_point(node).set_access(access);
    }

    /// Adds the delays of a recording to a node's datagrams, from now on; `None` ends that.
    pub fn replay_delays(&mut self, node: Node, trace: Option<&DelayTrace>) {
        let now = self.driver.now();
        self.driver.access_point(node).set_trace(now, trace.cloned());
    }

    /// Whether a node is switched on and not frozen.
    pub fn is_awake(&self, node: Node) -> bool {
        self.devices[node.0].session.is_some() && self.driver.is_awake(node)
    }

    /// Loses everything from one node to another, in that direction only.
    pub fn cut_one_way(&mut self, from: Node, to: Node) {
        self.driver.links.link(from.0, to.0).cut = true;
        self.timeline.on_fault(self.driver.now(), from, Fault::CutTo(to), None);
    }

    /// Loses everything between two nodes.
    pub fn cut(&mut self, a: Node, b: Node) {
        self.cut_one_way(a, b);
        self.cut_one_way(b, a);
    }

    /// Parts these nodes from all others. They still reach one another.
    pub fn partition(&mut self, side: &[Node]) {
        let label = self.driver.links.sides.values().max().map_or(1, |last| last + 1);
        self.driver.links.sides.extend(side.iter().map(|node| (node.0, label)));
        for &node in side {
            self.timeline.on_fault(self.driver.now(), node, Fault::Parted { side: label }, None);
        }
    }

    /// Moves a node that is parted from the rest back to them, and any other node into the latest partition.
    pub(crate) fn cross(&mut self, node: Node) {
        let (now, sides) = (self.driver.now(), &mut self.driver.links.sides);
        if let Some(side) = sides.remove(&node.0) {
            self.timeline.on_fault(now, node, Fault::Parted { side }, Some(now));
        } else {
            let side = sides.values().max().copied().unwrap_or(1);
            sides.insert(node.0, side);
            self.timeline.on_fault(now, node, Fault::Parted { side }, None);
        }
    }

    /// Loses all that a node has sent and that has not arrived yet.
    pub(crate) fn lose_sent(&mut self, node: Node) {
        let internet = &self.driver.internet;
        self.driver.queue.drop_arrivals_from(|from| internet.node_at(from) == Some(node.0));
    }

    /// Ends every cut and partition.
    pub fn heal(&mut self) {
        self.driver.links.heal();
        self.timeline.on_heal(self.driver.now());
    }

    /// Gives a node a new address. What is on its way to the old one is lost.
    pub fn change_address(&mut self, node: Node) {
        self.driver.change_address(node);
        self.timeline.on_fault(self.driver.now(), node, Fault::Moved, Some(self.driver.now()));
    }

    /// The node at which a datagram arrives, if that is the very next thing to happen. With
    /// [`Self::fork`] and [`Self::step`], a model checker can try every fate for every datagram.
    pub fn next_receiver(&self) -> Option<Node> {
        match self.driver.queue.peek()?.1 {
            SimEvent::Arrival(datagram) => Some(datagram.node),
            SimEvent::Wake(_) | SimEvent::Tick | SimEvent::Air(_) => None,
        }
    }

    /// Loses the datagram that is about to arrive, if [one is](Self::next_receiver).
    pub fn lose_next(&mut self) {
        self.take_arrival();
    }

    /// Holds back the datagram that is about to arrive, if [one is](Self::next_receiver).
    pub fn delay_next(&mut self, by: Duration) {
        if let Some((at, arrival)) = self.take_arrival() {
            self.driver.queue.schedule(at.saturating_add(micros(by)), arrival);
        }
    }

    fn take_arrival(&mut self) -> Option<(u64, SimEvent)> {
        self.next_receiver().and_then(|_| self.driver.queue.pop())
    }

    /// Has an outsider send `count` datagrams: recorded ones again, cut short or altered, and noise.
    pub fn harass(&mut self, count: usize) {
        let mut random = rng_for(self.seed, self.driver.now());
        for _ in 0..count {
            let Some((to, bytes)) = self.driver.outsider.forge(&mut random) else { return };
            self.deliver(address::outsider(), to, &bytes);
        }
    }
}
