//! Which link serves which peer.

use super::link::Link;
use super::{Router, Topology};
use crate::base::{Instant, PeerId};
use crate::link::LinkId;

impl Router<'_> {
    pub fn find(&self, peer: PeerId) -> Option<LinkId> {
        #[cfg(feature = "world")]
        if let Some(directory) = &self.directory {
            return directory.find(u64::from_le_bytes(peer.to_bytes())).map(|at| LinkId(at as u16));
        }
        self.links.iter().position(|link| link.peer == Some(peer)).map(|at| LinkId(at as u16))
    }

    /// The link whose loss costs least, and between equals the one unwanted for longest, since a link
    /// remembers whether it broke. One that we `insist` on may push out one that nobody holds.
    fn cheapest(&self, now: Instant, insist: bool) -> Option<LinkId> {
        let cost = |id: LinkId| match self.link(id) {
            link if link.peer.is_none() => 0,
            link if link.is_idle(now) => 1 + u8::from(self.channels.is_readable(id)),
            link if insist && !link.is_held(now) => 3 + u8::from(link.is_responsive()),
            _ => u8::MAX,
        };
        self.ids().min_by_key(|&id| (cost(id), self.link(id).held_until)).filter(|&id| cost(id) < u8::MAX)
    }

    /// The next idle link, going round, which takes few steps however many links there are.
    fn next_idle(&mut self, now: Instant) -> Option<LinkId> {
        let (count, last) = (self.links.len(), self.last_assigned.index());
        let at = (last + 1..count).chain(0..=last).find(|&at| self.links[at].is_idle(now))?;
        self.last_assigned = LinkId(at as u16);
        Some(self.last_assigned)
    }

    /// Finds or makes a peer's link.
    pub(super) fn assign(&mut self, now: Instant, peer: PeerId, insist: bool) -> Option<LinkId> {
        if let Some(link) = self.find(peer) {
            return Some(link);
        }
        let id =
            if self.topology() == Topology::Hub { self.next_idle(now) } else { self.cheapest(now, insist) }?;
        self.channels.clear_outbound(id);
        self.channels.clear_inbound(id);
        self.offers.forget(id);
        let generation = u16::from_le_bytes(self.random.bytes());
        self.links[id.index()] = Link { peer: Some(peer), generation, ..Link::default() };
        #[cfg(feature = "world")]
        if let Some(directory) = &mut self.directory {
            directory.bind(id.index(), u64::from_le_bytes(peer.to_bytes()));
        }
        Some(id)
    }
}
