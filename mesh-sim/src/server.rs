//! Nodes that run a rendezvous in place of a session.

use std::time::Duration;

use mesh_proto::{
    Address, Command, Input, Machine, Rendezvous, RendezvousSettings, Security, Seed, Settings,
};

use crate::driving::MAX_BURST;
use crate::node::Clock;
use crate::{Game, Guarantee, Node, Sim};

pub(crate) struct Server {
    settings: RendezvousSettings,
    /// `None` while it is switched off.
    pub machine: Option<Box<Rendezvous<'static>>>,
}

impl Clone for Server {
    fn clone(&self) -> Server {
        Server { settings: self.settings, machine: self.machine.as_ref().map(|it| Box::new(it.fork())) }
    }
}

impl<G: Game> Sim<G> {
    /// Switches on a node that runs a rendezvous at its [address](Self::address). Faults strike it as
    /// they do any node, and [`Self::reboot`] restarts it with no rooms. It has no session.
    ///
    /// # Panics
    /// If the settings are not valid.
    pub fn add_rendezvous(&mut self, settings: &RendezvousSettings) -> Node {
        // The checker's deadlines follow the longest `drop_after` of any device.
        let mut unused = Settings::new("rendezvous", Security::Open);
        unused.timing.drop_after = Duration::ZERO;
        let node = self.add_device(&unused, Clock::default());
        self.servers.insert(node.0, Server { settings: *settings, machine: None });
        self.reboot(node);
        node
    }

    /// The rendezvous that a node runs; `None` if it has crashed, or is no such node.
    pub fn rendezvous(&self, node: Node) -> Option<&Rendezvous<'static>> {
        self.servers.get(&node.0)?.machine.as_deref()
    }

    pub(crate) fn start_server(&mut self, node: Node, seed: Seed) {
        let Some(server) = self.servers.get_mut(&node.0) else { return };
        let machine = Rendezvous::new(&server.settings, seed, self.devices[node.0].clock.read(self.now));
        server.machine = Some(Box::new(machine.unwrap_or_else(|error| panic!("bad settings: {error}"))));
        self.checker.watch(node);
    }

    /// Does for a rendezvous what an adapter would.
    pub(crate) fn serve(&mut self, at: usize, arrival: Option<(Address, &[u8])>) {
        let Some(mut machine) = self.servers.get_mut(&at).and_then(|server| server.machine.take()) else {
            return;
        };
        let (local, backlog) =
            (self.devices[at].clock.read(self.now), std::mem::take(&mut self.devices[at].backlog));
        self.checker.now = self.now();
        for (from, bytes) in backlog.iter().map(|(from, bytes)| (*from, &bytes[..])).chain(arrival) {
            self.checker.on_delivery(from, self.internet.node_at(from), Node(at), bytes.len());
            machine.handle(local, Input::Datagram { from, bytes });
        }
        for burst in 0.. {
            match machine.poll_command(local, &mut self.packet) {
                Command::Transmit { to, len } if burst < MAX_BURST => self.send(at, to, len),
                Command::Sleep { until } if until > local => {
                    let wake_at = self.devices[at].when(until);
                    self.wake(at, wake_at);
                    break;
                }
                _ => {
                    self.checker.report(Guarantee::G9, &[Node(at)], "it does not go to sleep".into());
                    break;
                }
            }
        }
        self.servers.entry(at).and_modify(|server| server.machine = Some(machine));
    }
}
