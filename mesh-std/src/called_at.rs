//! At which of this machine's addresses each peer calls it.
//!
//! A socket that is bound to all of them would otherwise answer from whichever the system prefers, and the peer's
//! router would not let that in. A member also knows the sender of a broadcast only by the address that it calls.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use crate::broadcast::Subnets;

/// More than the clients of any world. Between this many and twice as many of the latest callers are remembered.
const GENERATION: usize = 1 << 16;
/// How many of this machine's addresses are remembered as called. A further one replaces the oldest.
const OWN_ADDRESSES: usize = 16;

#[derive(Default)]
pub(crate) struct CalledAt {
    recent: HashMap<SocketAddr, IpAddr>,
    older: HashMap<SocketAddr, IpAddr>,
    own: Vec<IpAddr>,
    subnets: Subnets,
}

impl CalledAt {
    /// Ignores a datagram that was for everyone, since nothing can be sent from such an address.
    pub fn note(&mut self, peer: SocketAddr, ours: IpAddr) {
        if !self.own.contains(&ours) {
            let is_broadcast = |ip: Ipv4Addr| {
                ip.is_broadcast() || self.subnets.current().iter().any(|subnet| subnet.broadcast == ip)
            };
            if ours.is_multicast() || ipv4(ours).is_some_and(is_broadcast) {
                return;
            }
            if self.own.len() == OWN_ADDRESSES {
                self.own.remove(0);
            }
            self.own.push(ours);
        }
        if self.recent.len() == GENERATION {
            self.older = std::mem::take(&mut self.recent);
        }
        self.recent.insert(peer, ours);
    }

    pub fn get(&self, peer: SocketAddr) -> Option<IpAddr> {
        self.recent.get(&peer).or_else(|| self.older.get(&peer)).copied()
    }

    /// Each of this machine's addresses that has been called, with the broadcast address of its subnet.
    pub fn broadcasts(&mut self) -> impl Iterator<Item = (IpAddr, Ipv4Addr)> {
        let subnets = self.subnets.current();
        self.own.iter().filter_map(|&ours| {
            let ip = ipv4(ours)?;
            subnets.iter().find(|subnet| subnet.contains(ip)).map(|subnet| (ours, subnet.broadcast))
        })
    }
}

fn ipv4(ip: IpAddr) -> Option<Ipv4Addr> {
    if let IpAddr::V4(ip) = ip.to_canonical() { Some(ip) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_callers_takes_bounded_memory_and_spares_one_that_keeps_calling() {
        let (mut table, ours) = (CalledAt::default(), IpAddr::from([10, 0, 0, 2]));
        let caller = |number: usize| SocketAddr::from((Ipv4Addr::from_bits(number as u32), 9));
        for number in 0..3 * GENERATION {
            table.note(caller(number % (GENERATION / 2) * number), ours);
            assert_eq!(table.get(caller(0)), Some(ours));
        }
        assert!(table.recent.len() + table.older.len() <= 2 * GENERATION);
    }
}
