//! One home router: what it makes of a datagram's source, and what it lets back in.

use std::net::SocketAddr;
use std::time::Duration;

use crate::clock::micros;

/// How a router maps ports and filters what arrives, in the terms of RFC 3489.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NatKind {
    /// One outer port for each inner one, which anyone may send to.
    FullCone,
    /// The same, but only from an IP address that has been sent to.
    AddressRestricted,
    /// The same, but only from an address and port that has been sent to.
    PortRestricted,
    /// Another outer port for each destination, which only that destination may send to.
    Symmetric,
}

/// How a router behaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Nat {
    /// How it maps and filters IPv4. IPv6 is not translated, and is filtered by address and port.
    pub kind: NatKind,
    /// Whether nodes behind it reach one another at their outer addresses.
    pub hairpin: bool,
    /// How long it remembers a destination that nothing is sent to. What arrives renews nothing.
    pub timeout: Duration,
}

impl Nat {
    /// A router of this kind, with no hairpinning and a timeout of 30 s.
    pub const fn new(kind: NatKind) -> Nat {
        Nat { kind, hairpin: false, timeout: Duration::from_secs(30) }
    }

    /// With or without hairpinning.
    pub const fn hairpin(self, hairpin: bool) -> Nat {
        Nat { hairpin, ..self }
    }

    /// With this timeout.
    pub const fn timeout(self, timeout: Duration) -> Nat {
        Nat { timeout, ..self }
    }
}

#[derive(Clone, Copy, Debug)]
struct Flow {
    inner: SocketAddr,
    outer: SocketAddr,
    remote: SocketAddr,
    /// Whether it came in by a mapped port, which is then where its answers leave from.
    mapped: bool,
    until: u64,
}

const FIRST_PORT: u16 = 20_000;
const PORTS: usize = 40_000;

/// A router's state. Times are in microseconds.
#[derive(Clone, Debug)]
pub(crate) struct NatTable {
    pub nat: Nat,
    /// Its outer address is 100.renumberings.x.y, where x.y is its number.
    ip: [u8; 4],
    flows: Vec<Flow>,
    /// Ports that are open to all, with the inner address of each.
    mapped: Vec<(u16, SocketAddr)>,
    /// The node that each port was last given to.
    owners: Vec<usize>,
    ports_given: usize,
}

impl NatTable {
    pub fn new(number: usize, nat: Nat) -> NatTable {
        let ip = [100, 0, (number >> 8) as u8, number as u8];
        NatTable { nat, ip, flows: Vec::new(), mapped: Vec::new(), owners: Vec::new(), ports_given: 0 }
    }

    /// The number of the router that an outer address was made for.
    pub fn at(outer: SocketAddr) -> Option<usize> {
        let SocketAddr::V4(outer) = outer else { return None };
        (outer.ip().octets()[0] == 100).then(|| outer.ip().to_bits() as usize & 0xffff)
    }

    pub fn owner(&self, port: u16) -> Option<usize> {
        self.owners.get(usize::from(port.checked_sub(FIRST_PORT)?)).copied()
    }

    fn new_port(&mut self, node: usize) -> SocketAddr {
        let at = self.ports_given % PORTS;
        self.owners.resize(self.owners.len().max(at + 1), node);
        (self.owners[at], self.ports_given) = (node, self.ports_given + 1);
        (self.ip, FIRST_PORT + at as u16).into()
    }

    pub fn map_port(&mut self, node: usize, inner: SocketAddr) -> SocketAddr {
        let outer = self.new_port(node);
        self.mapped.push((outer.port(), inner));
        outer
    }

    pub fn forget_flows(&mut self) {
        self.flows.clear();
    }

    pub fn renumber(&mut self) {
        self.ip[1] = self.ip[1].wrapping_add(1);
        self.flows.retain(|flow| flow.inner.is_ipv6());
    }

    /// Lets a datagram out, and returns the source that it then has.
    pub fn send(&mut self, now: u64, node: usize, inner: SocketAddr, remote: SocketAddr) -> SocketAddr {
        let until = now.saturating_add(micros(self.nat.timeout));
        self.flows.retain(|flow| now < flow.until);
        if let Some(flow) = self.flows.iter_mut().rfind(|flow| (flow.inner, flow.remote) == (inner, remote)) {
            flow.until = until;
            return flow.outer;
        }
        let shared =
            |flow: &&Flow| flow.inner == inner && !flow.mapped && self.nat.kind != NatKind::Symmetric;
        let outer = match self.flows.iter().find(shared) {
            _ if inner.is_ipv6() => inner,
            Some(flow) => flow.outer,
            None => self.new_port(node),
        };
        self.flows.push(Flow { inner, outer, remote, mapped: false, until });
        outer
    }

    /// The inner address that a datagram is passed on to, if it is let in.
    pub fn receive(&mut self, now: u64, remote: SocketAddr, outer: SocketAddr) -> Option<SocketAddr> {
        let kind = if outer.is_ipv6() { NatKind::PortRestricted } else { self.nat.kind };
        let expected = |flow: &Flow| match kind {
            _ if flow.mapped => flow.remote == remote,
            NatKind::FullCone => true,
            NatKind::AddressRestricted => flow.remote.ip() == remote.ip(),
            NatKind::PortRestricted | NatKind::Symmetric => flow.remote == remote,
        };
        if let Some(flow) =
            self.flows.iter().find(|flow| flow.outer == outer && now < flow.until && expected(flow))
        {
            return Some(flow.inner);
        }
        let &(_, inner) = self.mapped.iter().find(|&&(port, _)| outer == (self.ip, port).into())?;
        let until = now.saturating_add(micros(self.nat.timeout));
        self.flows.push(Flow { inner, outer, remote, mapped: true, until });
        Some(inner)
    }
}

#[cfg(test)]
mod tests {
    use super::NatKind::*;
    use super::*;

    const SECOND: u64 = 1_000_000;

    fn at(text: &str) -> SocketAddr {
        text.parse().unwrap()
    }

    #[test]
    fn each_kind_maps_and_filters_as_it_is_defined() {
        let (inner, known) = (at("10.0.0.1:7"), at("192.0.2.1:1"));
        let senders = [known, at("192.0.2.1:2"), at("192.0.2.2:1")];
        for (kind, let_in, keeps_port) in [
            (FullCone, [true, true, true], true),
            (AddressRestricted, [true, true, false], true),
            (PortRestricted, [true, false, false], true),
            (Symmetric, [true, false, false], false),
        ] {
            let mut router = NatTable::new(0, Nat::new(kind));
            let outer = router.send(0, 1, inner, known);
            assert_eq!(senders.map(|it| router.receive(1, it, outer) == Some(inner)), let_in, "{kind:?}");
            assert_eq!(router.send(2, 1, inner, senders[2]) == outer, keeps_port, "{kind:?}");
        }
    }

    #[test]
    fn only_sending_keeps_a_mapping() {
        let (inner, remote) = (at("10.0.0.1:7"), at("192.0.2.1:1"));
        let mut router = NatTable::new(0, Nat::new(FullCone));
        let outer = router.send(0, 1, inner, remote);
        assert_eq!(router.send(29 * SECOND, 1, inner, remote), outer);
        assert_eq!(router.receive(58 * SECOND, remote, outer), Some(inner));
        assert_eq!(router.receive(59 * SECOND, remote, outer), None);
        assert_ne!(router.send(59 * SECOND, 1, inner, remote), outer);
    }

    #[test]
    fn a_mapped_port_is_open_to_all_and_is_where_answers_leave_from() {
        let (inner, remote) = (at("10.0.0.1:7"), at("192.0.2.1:1"));
        let mut router = NatTable::new(0, Nat::new(Symmetric));
        let mapped = router.map_port(1, inner);
        assert_ne!(router.send(0, 1, inner, remote), mapped);
        assert_eq!(router.receive(1, remote, mapped), Some(inner));
        assert_eq!(router.send(2, 1, inner, remote), mapped);
    }

    #[test]
    fn ipv6_is_filtered_and_not_translated() {
        let (inner, remote) = (at("[2001:db8::1]:7"), at("[2001:db8::2]:7"));
        let mut router = NatTable::new(0, Nat::new(FullCone));
        assert_eq!(router.receive(0, remote, inner), None);
        assert_eq!(router.send(0, 1, inner, remote), inner);
        assert_eq!(router.receive(1, remote, inner), Some(inner));
        assert_eq!(router.receive(1, at("[2001:db8::2]:8"), inner), None);
    }
}
