//! Where "everyone on the local network" is.
//!
//! The address 255.255.255.255 leaves by one interface, and by none if there is no default route,
//! as on a switch with no router. Each subnet's own broadcast address has neither fault.

use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::time::{Duration, Instant};

use if_addrs::IfAddr;

/// Interfaces come and go, as when an access point reboots.
const REFRESH_EVERY: Duration = Duration::from_secs(2);

/// The address of everyone on the local network who listens on `port`, for
/// [`gather`](crate::Session::gather) and [`search`](crate::Session::search).
///
/// After [`Peer::allow_broadcast`](crate::Peer::allow_broadcast), a datagram to this address goes to
/// every IPv4 subnet that the machine is on, or to the subnet of the one address that is bound.
pub const fn local_network(port: u16) -> SocketAddr {
    SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::BROADCAST, port))
}

/// Where a session on a shared medium sends its broadcasts. Nothing listens on port 0, so the socket can tell these from
/// beacons, and fills in its own port and the members' subnets as they are at the time.
pub(crate) const MEMBERS: SocketAddr = local_network(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Subnet {
    pub broadcast: Ipv4Addr,
    mask: Ipv4Addr,
}

impl Subnet {
    /// `None` for a /31 or a /32, which have no broadcast address.
    fn new(ip: Ipv4Addr, mask: Ipv4Addr) -> Option<Subnet> {
        (mask.to_bits().count_zeros() >= 2).then(|| Subnet { broadcast: ip | !mask, mask })
    }

    pub fn contains(&self, ip: Ipv4Addr) -> bool {
        ip | !self.mask == self.broadcast
    }
}

/// The subnets that a socket broadcasts to.
pub(crate) struct Subnets {
    bound: Ipv4Addr,
    list: Vec<Subnet>,
    stale_at: Instant,
}

impl Subnets {
    pub fn new(bound: Ipv4Addr) -> Subnets {
        Subnets { bound, list: Vec::new(), stale_at: Instant::now() }
    }

    /// Whether a broadcast can reach another socket with the same port. One that is bound to every address leaves no
    /// room for a second on loopback.
    pub fn can_reach_others(&mut self) -> bool {
        let is_specific = !self.bound.is_unspecified();
        self.current().iter().any(|subnet| is_specific || !subnet.broadcast.is_loopback())
    }

    /// Empty if the platform will not list its interfaces.
    pub fn current(&mut self) -> &[Subnet] {
        let now = Instant::now();
        if now >= self.stale_at {
            let interfaces = if_addrs::get_if_addrs().unwrap_or_default();
            let all = interfaces.into_iter().filter_map(|interface| match &interface.addr {
                IfAddr::V4(v4) if !interface.is_p2p() => Subnet::new(v4.ip, v4.netmask),
                _ => None,
            });
            (self.list, self.stale_at) = (choose(all.collect(), self.bound), now + REFRESH_EVERY);
        }
        &self.list
    }
}

/// Those of a socket that is bound to every address.
impl Default for Subnets {
    fn default() -> Subnets {
        Subnets::new(Ipv4Addr::UNSPECIFIED)
    }
}

fn choose(mut subnets: Vec<Subnet>, bound: Ipv4Addr) -> Vec<Subnet> {
    if !bound.is_unspecified() {
        subnets.retain(|subnet| subnet.contains(bound));
    } else if subnets.iter().any(|subnet| !subnet.broadcast.is_loopback()) {
        // This machine hears those too, and by an address that its neighbours can use.
        subnets.retain(|subnet| !subnet.broadcast.is_loopback());
    }
    subnets.sort();
    subnets.dedup();
    subnets
}

#[cfg(test)]
mod tests {
    use super::*;

    fn broadcasts(interfaces: &[(&str, u32)], bound: &str) -> Vec<String> {
        let subnet = |&(ip, prefix): &(&str, u32)| {
            Subnet::new(ip.parse().unwrap(), Ipv4Addr::from_bits(u32::MAX << (32 - prefix)))
        };
        let chosen = choose(interfaces.iter().filter_map(subnet).collect(), bound.parse().unwrap());
        chosen.iter().map(|subnet| subnet.broadcast.to_string()).collect()
    }

    const LAPTOP: &[(&str, u32)] =
        &[("127.0.0.1", 8), ("192.168.1.7", 24), ("10.1.2.3", 16), ("192.168.1.8", 24), ("100.64.0.1", 32)];

    #[test]
    fn an_unspecified_address_reaches_each_real_subnet_once() {
        assert_eq!(broadcasts(LAPTOP, "0.0.0.0"), ["10.1.255.255", "192.168.1.255"]);
    }

    #[test]
    fn a_specific_address_reaches_only_its_own_subnet() {
        assert_eq!(broadcasts(LAPTOP, "10.1.2.3"), ["10.1.255.255"]);
        assert_eq!(broadcasts(LAPTOP, "127.0.0.2"), ["127.255.255.255"]);
    }

    #[test]
    fn a_machine_with_no_network_still_reaches_itself() {
        assert_eq!(broadcasts(&LAPTOP[..1], "0.0.0.0"), ["127.255.255.255"]);
    }
}
