//! What can be done to a world.

use std::time::Duration;

use super::WorldSim;
use crate::Node;
use crate::network::micros;

impl WorldSim {
    /// Switches a node off without a word.
    pub fn crash(&mut self, node: Node) {
        self.devices[node.0].off = true;
    }

    /// Freezes a node's process. Its clock runs on, and its socket holds the first 256 datagrams.
    pub fn stall(&mut self, node: Node, duration: Duration) {
        self.devices[node.0].stalled_until = self.now.saturating_add(micros(duration));
    }

    /// As [`Self::stall`], but its clock stands still too, as a paused virtual machine's does.
    pub fn suspend(&mut self, node: Node, duration: Duration) {
        self.stall(node, duration);
        let clock = &mut self.devices[node.0].clock;
        clock.origin = clock.origin.saturating_sub(micros(duration));
    }

    /// Whether a node is switched on and not frozen. If not, its game should do nothing.
    pub fn is_awake(&self, node: Node) -> bool {
        !self.devices[node.0].off && self.now >= self.devices[node.0].stalled_until
    }

    /// Loses everything from one node to another, in that direction only.
    pub fn cut_one_way(&mut self, from: Node, to: Node) {
        self.network.wire(from.0, to.0).cut = true;
    }

    /// Loses everything between two nodes.
    pub fn cut(&mut self, a: Node, b: Node) {
        self.cut_one_way(a, b);
        self.cut_one_way(b, a);
    }

    /// Ends every cut.
    pub fn heal(&mut self) {
        self.network.heal();
    }

    /// Gives a node a new address. What is on its way to the old one is lost.
    pub fn change_address(&mut self, node: Node) {
        self.devices[node.0].moves = self.devices[node.0].moves.wrapping_add(1);
    }
}
