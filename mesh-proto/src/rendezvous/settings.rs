//! What a rendezvous is built from, and what it counts.

/// What a [`Rendezvous`](crate::Rendezvous) is built from. Start from [`RendezvousSettings::DEFAULT`] and change fields.
///
/// An *address* here is one IPv4 address or one IPv6 /64, whatever the port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct RendezvousSettings {
    /// The most rooms: 1 to 10 million.
    pub rooms: u32,
    /// The most members of rooms that are offered relaying: up to 10 million. Zero turns it off.
    pub relay_peers: u32,
    /// The most bytes a second that are relayed from each.
    pub relay_rate: u32,
    /// How many of the rooms may be public: up to 100,000. A request for a list or a match looks at each.
    pub public_rooms: u32,
    /// The most rooms that one address holds.
    pub rooms_per_address: u32,
    /// The most peers at one address that are offered relaying.
    pub relay_peers_per_address: u32,
    /// The most requests a second from one address, of which half may come at once: at least 100. One for a list or a match
    /// counts as ten.
    pub requests_per_address: u32,
}

impl RendezvousSettings {
    /// 100,000 rooms, 10,000 of them public, and no relaying; 64 kB a second for each peer if that is turned on. One address
    /// may have 1,000 rooms, 2,000 relayed peers and 5,000 requests a second, which serves 2,000 players behind one router.
    pub const DEFAULT: RendezvousSettings = RendezvousSettings {
        rooms: 100_000,
        relay_peers: 0,
        relay_rate: 64_000,
        public_rooms: 10_000,
        rooms_per_address: 1000,
        relay_peers_per_address: 2000,
        requests_per_address: 5000,
    };

    pub(super) const fn listings(&self) -> usize {
        (if self.public_rooms < self.rooms { self.public_rooms } else { self.rooms }) as usize
    }

    pub(super) fn is_in_range(&self) -> bool {
        (1..=10_000_000).contains(&self.rooms)
            && self.relay_peers <= 10_000_000
            && self.public_rooms <= 100_000
            && self.requests_per_address >= 100
    }
}

impl Default for RendezvousSettings {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// What a [`Rendezvous`](crate::Rendezvous) holds now, and what it has done over its life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct RendezvousStats {
    /// Rooms that are open.
    pub rooms: usize,
    /// Rooms that are public, with those that a match has just told a player to open.
    pub public_rooms: usize,
    /// Peers that are offered relaying.
    pub relay_peers: usize,
    /// Introductions that were passed on to a room's holder.
    pub introductions: u64,
    /// Pages of the list that were sent.
    pub pages: u64,
    /// Requests for a match that were answered.
    pub matches: u64,
    /// Requests to hold a room that were refused, because the server or the address had its fill.
    pub refused_rooms: u64,
    /// Requests that went unanswered, because their address made too many.
    pub limited_requests: u64,
}
