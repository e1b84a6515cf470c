//! What can be done to a world.

use std::time::Duration;

use super::sim::WorldSim;
use crate::clock::{Clock, micros};
use crate::{Access, DelayTrace, Node};

impl WorldSim {
    /// Switches a node off without a word.
    pub fn crash(&mut self, node: Node) {
        self.driver.switch_off(node);
    }

    /// Freezes a node's process. Its clock runs on, and its socket holds the first 256 datagrams.
    pub fn stall(&mut self, node: Node, duration: Duration) {
        self.driver.process_mut(node).stalled_until = self.driver.after(duration);
    }

    /// As [`Self::stall`], but its clock stands still too, as a paused virtual machine's does.
    pub fn suspend(&mut self, node: Node, duration: Duration) {
        self.stall(node, duration);
        let process = self.driver.process_mut(node);
        let Clock { origin, ppm } = process.clock();
        process.set_clock(Clock { origin: origin.saturating_sub(micros(duration)), ppm });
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

    /// Whether a node is switched on and not frozen. If not, its game should do nothing.
    pub fn is_awake(&self, node: Node) -> bool {
        self.driver.is_awake(node)
    }

    /// Loses everything from one node to another, in that direction only.
    pub fn cut_one_way(&mut self, from: Node, to: Node) {
        self.driver.links.link(from.0, to.0).cut = true;
    }

    /// Loses everything between two nodes.
    pub fn cut(&mut self, a: Node, b: Node) {
        self.cut_one_way(a, b);
        self.cut_one_way(b, a);
    }

    /// Ends every cut.
    pub fn heal(&mut self) {
        self.driver.links.heal();
    }

    /// Gives a node a new address. What is on its way to the old one is lost.
    pub fn change_address(&mut self, node: Node) {
        self.driver.change_address(node);
    }
}
