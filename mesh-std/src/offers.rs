//! Choosing which of this machine's own addresses a session offers to its peers.

use std::io;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use mesh_proto::Session;

use crate::driver::Driver;
use crate::{Guard, Peer, source_address};

/// Only its route is looked up, and nothing is sent there.
const SOME_PUBLIC_HOST: SocketAddr =
    SocketAddr::new(IpAddr::V6(Ipv6Addr::new(0x2000, 0, 0, 0, 0, 0, 0, 1)), 9);

/// Those of a machine's addresses at which a socket bound to `bound` is reached, likeliest first.
/// `in_use` is the one from which it reaches the internet by IPv6.
fn choose(mut all: Vec<IpAddr>, bound: IpAddr, in_use: Option<IpAddr>) -> Vec<IpAddr> {
    all.retain(|ip| match ip {
        _ if ip.is_loopback() => false,
        _ if !bound.is_unspecified() => *ip == bound,
        IpAddr::V4(_) => true,
        IpAddr::V6(ip) => bound.is_ipv6() && !ip.is_unicast_link_local(),
    });
    // Home networks come before the ranges that tunnels and containers take.
    all.sort_by_key(|ip| match ip {
        IpAddr::V4(ip) if ip.is_link_local() => 3,
        IpAddr::V4(ip) if ip.octets()[0] == 172 && ip.is_private() => 2,
        IpAddr::V4(ip) => u8::from(ip.octets()[0] == 10),
        _ if Some(*ip) == in_use => 0,
        IpAddr::V6(ip) => 1 + u8::from(ip.is_unique_local()),
    });
    // There is room for few, so neither family may crowd out the other.
    let (v4, v6): (Vec<_>, Vec<_>) = all.into_iter().partition(IpAddr::is_ipv4);
    (0..v4.len().max(v6.len())).flat_map(|at| [v4.get(at), v6.get(at)]).flatten().copied().collect()
}

impl Driver<Session<'static>> {
    fn offer_local_addresses(&mut self) -> io::Result<()> {
        let (bound, interfaces) = (self.transport.local_addr(), if_addrs::get_if_addrs()?);
        let usable = interfaces.iter().filter(|it| it.oper_status != if_addrs::IfOperStatus::Down);
        let in_use = source_address(SOME_PUBLIC_HOST).ok();
        let chosen = choose(usable.map(if_addrs::Interface::ip).collect(), bound.ip().to_canonical(), in_use);
        self.lend();
        self.offers.set_local(chosen.into_iter().map(|ip| SocketAddr::new(ip, bound.port())).collect());
        self.offers.refresh(&mut self.machine);
        Ok(())
    }
}

impl Peer {
    /// [Offers](Session::offer_addresses) this machine's own addresses, as many as fit, so that players
    /// behind one router, or with IPv6, go direct. IPv6 addresses need a socket bound to `[::]`.
    ///
    /// It replaces whatever the game has offered itself. Call it again after a change of network.
    ///
    /// # Errors
    /// The system's, if it will not list its interfaces.
    pub fn offer_local_addresses(&mut self) -> io::Result<()> {
        self.driver.offer_local_addresses()
    }
}

impl Guard<'_> {
    /// As [`Peer::offer_local_addresses`].
    ///
    /// # Errors
    /// The system's, if it will not list its interfaces.
    pub fn offer_local_addresses(&mut self) -> io::Result<()> {
        self.touched = true;
        self.driver.offer_local_addresses()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offered(bound: &str) -> Vec<String> {
        let laptop = [
            "127.0.0.1",
            "172.17.0.1",
            "10.8.0.2",
            "192.168.1.7",
            "::1",
            "fe80::7",
            "fd00::7",
            "2001:db8::7",
        ];
        let chosen = choose(laptop.map(|ip| ip.parse().unwrap()).into(), bound.parse().unwrap(), None);
        chosen.iter().map(IpAddr::to_string).collect()
    }

    #[test]
    fn a_dual_stack_socket_offers_the_best_of_each_family_first() {
        assert_eq!(offered("::"), ["192.168.1.7", "2001:db8::7", "10.8.0.2", "fd00::7", "172.17.0.1"]);
    }

    #[test]
    fn the_ipv6_address_in_use_comes_first() {
        let all = ["2001:db8::1", "2001:db8::2", "2001:db8::3"].map(|ip| ip.parse().unwrap());
        assert_eq!(choose(all.into(), "::".parse().unwrap(), Some(all[2])), [all[2], all[0], all[1]]);
    }

    #[test]
    fn nothing_is_offered_that_the_socket_would_not_hear() {
        assert_eq!(offered("0.0.0.0"), ["192.168.1.7", "10.8.0.2", "172.17.0.1"]);
        assert_eq!(offered("10.8.0.2"), ["10.8.0.2"]);
        assert_eq!(offered("127.0.0.1"), [""; 0]);
    }
}
