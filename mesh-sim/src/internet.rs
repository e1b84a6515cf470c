//! Which node is behind which router, and so where a datagram can go.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{Ipv6Addr, SocketAddr};

use mesh_proto::Address;

use crate::nat::Translator;
use crate::timeline::Fault;
use crate::{Game, Nat, Node, Sim, node};

/// A home router in a simulation: see [`Sim::add_router`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Router(usize);

const IPV6_PREFIX: u128 = 0x2001_0db8 << 96;

/// A node's IPv6 address is 2001:db8::n, where n is its number.
fn ipv6_of(node: usize) -> SocketAddr {
    (Ipv6Addr::from_bits(IPV6_PREFIX | node as u128), node::PORT).into()
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Internet {
    routers: Vec<Translator>,
    /// Each node's router. One with none is on the open internet.
    homes: BTreeMap<usize, usize>,
    has_ipv6: BTreeSet<usize>,
}

impl Internet {
    /// Whether every node has one address, at which all others reach it.
    #[inline]
    pub fn is_flat(&self) -> bool {
        self.homes.is_empty() && self.has_ipv6.is_empty()
    }

    pub fn are_neighbours(&self, a: usize, b: usize) -> bool {
        self.homes.get(&a) == self.homes.get(&b)
    }

    /// The number of the node that an address of any kind was made for.
    #[inline]
    pub fn node_at(&self, address: Address) -> Option<usize> {
        node::node_at(address).or_else(|| match address.as_socket()? {
            SocketAddr::V6(socket) => {
                Some(socket.ip().to_bits() as u32 as usize).filter(|node| self.has_ipv6.contains(node))
            }
            outer => self.routers.get(Translator::at(outer)?)?.owner(outer.port()),
        })
    }

    /// The source that a datagram has once it is on its way; `None` if it gets nowhere.
    pub fn send(&mut self, now: u64, sender: usize, own: Address, to: Address) -> Option<Address> {
        if to == node::broadcast() {
            return Some(own);
        }
        let remote = to.as_socket()?;
        let inner = match remote {
            SocketAddr::V4(_) => own.as_socket()?,
            SocketAddr::V6(_) => ipv6_of(*self.has_ipv6.get(&sender)?),
        };
        let (home, receiver) = (self.homes.get(&sender).copied(), self.node_at(to));
        let is_outer = Translator::at(remote).is_some();
        match receiver {
            Some(receiver) if !is_outer && self.are_neighbours(sender, receiver) => {
                return Some(inner.into());
            }
            // An inner address means nothing from outside.
            Some(receiver) if !is_outer && remote.is_ipv4() && self.homes.contains_key(&receiver) => {
                return None;
            }
            _ => {}
        }
        let Some(router) = home.map(|home| &mut self.routers[home]) else { return Some(inner.into()) };
        (router.nat.hairpin || Translator::at(remote) != home)
            .then(|| router.send(now, sender, inner, remote).into())
    }

    /// Whether a datagram gets through to the node whose inner address is `own`.
    pub fn admits(&mut self, now: u64, from: Address, to: Address, (node, own): (usize, Address)) -> bool {
        let (Some(remote), Some(outer)) = (from.as_socket(), to.as_socket()) else { return false };
        let is_own = |address: SocketAddr| Address::from(address) == own || address == ipv6_of(node);
        let next_door = self.node_at(from).is_some_and(|sender| self.are_neighbours(sender, node));
        match self.homes.get(&node) {
            Some(&home) if !(next_door && is_own(outer)) => {
                self.routers[home].receive(now, remote, outer).is_some_and(is_own)
            }
            _ => is_own(outer),
        }
    }
}

impl<G: Game> Sim<G> {
    /// Adds a home router, with nobody behind it yet.
    pub fn add_router(&mut self, nat: Nat) -> Router {
        let number = self.internet.routers.len();
        self.internet.routers.push(Translator::new(number, nat));
        Router(number)
    }

    /// Puts a node behind a router. Its [address](Self::address), and its broadcasts, then only work
    /// among those behind the same one. A node with no router is on the open internet.
    pub fn put_behind(&mut self, node: Node, router: Router) {
        self.internet.homes.insert(node.0, router.0);
    }

    /// The router that a node is behind.
    pub fn router_of(&self, node: Node) -> Option<Router> {
        self.internet.homes.get(&node.0).copied().map(Router)
    }

    /// How a router behaves.
    pub fn nat(&self, router: Router) -> Nat {
        self.internet.routers[router.0].nat
    }

    /// Gives a node an IPv6 address as well, and returns it.
    pub fn add_ipv6(&mut self, node: Node) -> Address {
        self.internet.has_ipv6.insert(node.0);
        ipv6_of(node.0).into()
    }

    /// Has a node's router open a port for it, as UPnP would, and returns the outer address; `None`
    /// if it has no router.
    pub fn map_port(&mut self, node: Node) -> Option<Address> {
        let (Router(home), inner) = (self.router_of(node)?, self.address(node).as_socket()?);
        Some(self.internet.routers[home].map_port(node.0, inner).into())
    }

    /// Has a router forget all that has been sent, so that those behind it get new outer ports.
    /// Mapped ports stay.
    pub fn rebind(&mut self, router: Router) {
        self.internet.routers[router.0].forget_flows();
        self.note_move(router);
    }

    /// Gives a router a new outer IPv4 address, and those behind it new ports.
    pub fn renumber(&mut self, router: Router) {
        self.internet.routers[router.0].renumber();
        self.note_move(router);
    }

    fn note_move(&mut self, router: Router) {
        for (&node, _) in self.internet.homes.iter().filter(|&(_, &home)| home == router.0) {
            self.timeline.on_fault(self.now, Node(node), Fault::Moved, Some(self.now));
        }
    }
}
