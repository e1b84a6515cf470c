//! At which of this machine's addresses each peer calls it.
//!
//! A socket that is bound to all of them would otherwise answer from whichever the system prefers, and the peer's
//! router would not let that in.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};

/// More than the clients of any world. Between this many and twice as many of the latest callers are remembered.
const GENERATION: usize = 1 << 16;

#[derive(Default)]
pub(crate) struct CalledAt {
    recent: HashMap<SocketAddr, IpAddr>,
    older: HashMap<SocketAddr, IpAddr>,
}

impl CalledAt {
    /// A subnet's broadcast address cannot be told from ours, but no system sends from it.
    pub fn note(&mut self, peer: SocketAddr, ours: IpAddr) {
        if ours.is_multicast() || matches!(ours.to_canonical(), IpAddr::V4(ip) if ip.is_broadcast()) {
            return;
        }
        if self.recent.len() == GENERATION {
            self.older = std::mem::take(&mut self.recent);
        }
        self.recent.insert(peer, ours);
    }

    pub fn get(&self, peer: SocketAddr) -> Option<IpAddr> {
        self.recent.get(&peer).or_else(|| self.older.get(&peer)).copied()
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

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
