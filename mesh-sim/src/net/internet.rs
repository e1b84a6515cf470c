//! Which node is behind which router, and so where a datagram can go.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{Ipv6Addr, SocketAddr};

use mesh_proto::Address;

use super::address;
use super::nat::NatTable;

const IPV6_PREFIX: u128 = 0x2001_0db8 << 96;

/// A node's IPv6 address is 2001:db8::n, where n is its number.
pub(crate) fn ipv6_of(node: usize) -> SocketAddr {
    (Ipv6Addr::from_bits(IPV6_PREFIX | node as u128), address::PORT).into()
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Internet {
    pub routers: Vec<NatTable>,
    /// Each node's router. One with none is on the open internet.
    pub router_of: BTreeMap<usize, usize>,
    pub has_ipv6: BTreeSet<usize>,
}

impl Internet {
    /// Whether every node has one address, at which all others reach it.
    #[inline]
    pub fn is_flat(&self) -> bool {
        self.router_of.is_empty() && self.has_ipv6.is_empty()
    }

    pub fn are_neighbours(&self, a: usize, b: usize) -> bool {
        self.router_of.get(&a) == self.router_of.get(&b)
    }

    /// The number of the node that an address of any kind was made for.
    #[inline]
    pub fn node_at(&self, address: Address) -> Option<usize> {
        address::node_at(address).or_else(|| match address.as_socket()? {
            SocketAddr::V6(socket) => {
                Some(socket.ip().to_bits() as u32 as usize).filter(|node| self.has_ipv6.contains(node))
            }
            outer => self.routers.get(NatTable::at(outer)?)?.owner(outer.port()),
        })
    }

    /// The source that a datagram has once it is on its way; `None` if it gets nowhere.
    pub fn send(&mut self, now: u64, sender: usize, own: Address, to: Address) -> Option<Address> {
        if to == address::broadcast() {
            return Some(own);
        }
        let remote = to.as_socket()?;
        let inner = match remote {
            SocketAddr::V4(_) => own.as_socket()?,
            SocketAddr::V6(_) => ipv6_of(*self.has_ipv6.get(&sender)?),
        };
        let (home, receiver) = (self.router_of.get(&sender).copied(), self.node_at(to));
        let is_outer = NatTable::at(remote).is_some();
        match receiver {
            Some(receiver) if !is_outer && self.are_neighbours(sender, receiver) => {
                return Some(inner.into());
            }
            // An inner address means nothing from outside.
            Some(receiver) if !is_outer && remote.is_ipv4() && self.router_of.contains_key(&receiver) => {
                return None;
            }
            _ => {}
        }
        let Some(router) = home.map(|home| &mut self.routers[home]) else { return Some(inner.into()) };
        (router.nat.hairpin || NatTable::at(remote) != home)
            .then(|| router.send(now, sender, inner, remote).into())
    }

    /// Whether a datagram gets through to the node whose inner address is `own`.
    pub fn admits(&mut self, now: u64, from: Address, to: Address, (node, own): (usize, Address)) -> bool {
        let (Some(remote), Some(outer)) = (from.as_socket(), to.as_socket()) else { return false };
        let is_own = |address: SocketAddr| Address::from(address) == own || address == ipv6_of(node);
        let next_door = self.node_at(from).is_some_and(|sender| self.are_neighbours(sender, node));
        match self.router_of.get(&node) {
            Some(&home) if !(next_door && is_own(outer)) => {
                self.routers[home].receive(now, remote, outer).is_some_and(is_own)
            }
            _ => is_own(outer),
        }
    }
}
