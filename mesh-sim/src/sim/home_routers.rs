//! Putting nodes behind home routers.

use mesh_proto::Address;

use super::game::Game;
use super::state::Sim;
use crate::net::{Nat, NatTable, ipv6_of};
use crate::node::Node;
use crate::timeline::Fault;

/// A home router in a simulation: see [`Sim::add_router`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Router(usize);

impl<G: Game> Sim<G> {
    /// Adds a home router, with nobody behind it yet.
    pub fn add_router(&mut self, nat: Nat) -> Router {
        let number = self.driver.internet.routers.len();
        self.driver.internet.routers.push(NatTable::new(number, nat));
        Router(number)
    }

    /// Puts a node behind a router. Its [address](Self::address), and its broadcasts, then only work
    /// among those behind the same one. A node with no router is on the open internet.
    pub fn put_behind(&mut self, node: Node, router: Router) {
        self.driver.internet.router_of.insert(node.0, router.0);
    }

    /// The router that a node is behind.
    pub fn router_of(&self, node: Node) -> Option<Router> {
        self.driver.internet.router_of.get(&node.0).copied().map(Router)
    }

    /// How a router behaves.
    pub fn nat(&self, router: Router) -> Nat {
        self.driver.internet.routers[router.0].nat
    }

    /// Gives a node an IPv6 address as well, and returns it.
    pub fn add_ipv6(&mut self, node: Node) -> Address {
        self.driver.internet.has_ipv6.insert(node.0);
        ipv6_of(node.0).into()
    }

    /// Has a node's router open a port for it, as UPnP would, and returns the outer address; `None`
    /// if it has no router.
    pub fn map_port(&mut self, node: Node) -> Option<Address> {
        let (Router(home), inner) = (self.router_of(node)?, self.address(node).as_socket()?);
        Some(self.driver.internet.routers[home].map_port(node.0, inner).into())
    }

    /// Has a router forget all that has been sent, so that those behind it get new outer ports.
    /// Mapped ports stay.
    pub fn rebind(&mut self, router: Router) {
        self.driver.internet.routers[router.0].forget_flows();
        self.note_move(router);
    }

    /// Gives a router a new outer IPv4 address, and those behind it new ports.
    pub fn renumber(&mut self, router: Router) {
        self.driver.internet.routers[router.0].renumber();
        self.note_move(router);
    }

    fn note_move(&mut self, router: Router) {
        for (&node, _) in self.driver.internet.router_of.iter().filter(|&(_, &home)| home == router.0) {
            self.timeline.on_fault(self.driver.now(), Node(node), Fault::Moved, Some(self.driver.now()));
        }
    }
}
