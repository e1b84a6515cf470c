//! Nodes that run a rendezvous in place of a session.

use std::time::Duration;

use mesh_proto::{Rendezvous, RendezvousSettings, Security, Seed, Settings};

use super::game::Game;
use super::state::{Server, Sim};
use crate::clock::Clock;
use crate::node::Node;

impl<G: Game> Sim<G> {
    /// Switches on a node that runs a rendezvous at its [address](Self::address). Faults strike it as
    /// they do any node, and [`Self::reboot`] restarts it with no rooms. It has no session.
    ///
    /// # Panics
    /// If the settings are not valid.
    pub fn add_rendezvous(&mut self, settings: &RendezvousSettings) -> Node {
        // Every node has session settings. Zero keeps these from lengthening the checker's deadlines, which
        // follow the longest `drop_after`.
        let mut unused = Settings::new("rendezvous", Security::Open);
        unused.timing.drop_after = Duration::ZERO;
        let node = self.add_device(&unused, Clock::default());
        self.servers.insert(node, Server { settings: *settings, machine: None });
        self.reboot(node);
        node
    }

    /// The rendezvous that a node runs; `None` if it has crashed, or is no such node.
    pub fn rendezvous(&self, node: Node) -> Option<&Rendezvous<'static>> {
        self.servers.get(&node)?.machine.as_deref()
    }

    pub(super) fn start_server(&mut self, node: Node, seed: Seed) {
        let Some(server) = self.servers.get_mut(&node) else { return };
        let machine = Rendezvous::new(&server.settings, seed, self.driver.local_time(node));
        server.machine = Some(Box::new(machine.unwrap_or_else(|error| panic!("bad settings: {error}"))));
    }
}
