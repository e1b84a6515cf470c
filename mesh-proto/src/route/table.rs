//! The table of links, and which of them serves which peer.

#[cfg(feature = "identity")]
use super::identities::Identities;
use super::link::Link;
use super::path_size::{LEAST, PathSize};
use super::pieces::Pieces;
use super::readable::Readable;
use super::uplink::Uplink;
#[cfg(feature = "world")]
use crate::base::Directory;
use crate::base::{Arena, Instant, Limits, PeerId, Random, Table};
use crate::link::{Channels, LinkId, Sent};

/// Who dials and who relays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "world"), allow(dead_code))]
pub(crate) enum Topology {
    /// Everyone does both.
    Mesh,
    /// We never dial, and nobody relays for us.
    Hub,
    /// Only the hub on this link relays, and a connection to it is never made again.
    Spoke(Option<LinkId>),
}

/// How many of each thing a router holds.
#[derive(Clone, Copy)]
pub(crate) struct Sizes {
    pub links: usize,
    pub calls: usize,
    /// Answers to strangers that may wait for the next poll.
    pub replies: usize,
    pub topology: Topology,
}

impl Sizes {
    /// Whether each link has a share of the message pool that no other can take.
    pub(super) const fn isolates(self) -> bool {
        !matches!(self.topology, Topology::Mesh)
    }
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Links<'m> {
    pub rows: Table<'m, Link>,
    /// Each link's recent packets, `in_flight` apiece.
    pub sent: Table<'m, Sent>,
    pub in_flight: usize,
    /// What each link's path carries; empty if our datagrams are short enough for any.
    pub sizes: Table<'m, PathSize>,
    pub pieces: Pieces<'m>,
    /// The longest datagram that any path carries.
    pub medium_bytes: u16,
    pub uplink: Uplink<'m>,
    /// The game's cap on each link, in bytes a second.
    pub max_rate: u32,
    pub readable: Readable<'m>,
    pub topology: Topology,
    /// A rendezvous that relays, and the pass that it knows us by.
    #[cfg(feature = "rendezvous")]
    pub rendezvous: Option<(crate::base::Address, [u8; 8])>,
    #[cfg(feature = "identity")]
    pub identities: Option<crate::base::Boxed<'m, Identities<'m>>>,
    /// A hub's links by peer. The others are few enough to search.
    #[cfg(feature = "world")]
    directory: Option<Directory<'m>>,
    last_assigned: LinkId,
}

impl<'m> Links<'m> {
    const fn searched(limits: &Limits, sizes: Sizes) -> usize {
        if limits.datagram_bytes > LEAST && limits.short_medium().is_none() { sizes.links } else { 0 }
    }

    /// On a short medium most packets are pieces, each of which takes a record.
    const fn records(limits: &Limits) -> usize {
        if limits.short_medium().is_some() { 64 } else { limits.in_flight as usize }
    }

    pub const fn memory(limits: &Limits, sizes: Sizes) -> usize {
        let bytes = Readable::memory(sizes.links)
            + Table::<PathSize>::memory(Self::searched(limits, sizes))
            + Pieces::memory(limits, sizes.links)
            + Uplink::memory(sizes.links)
            + Table::<Link>::memory(sizes.links)
            + Table::<Sent>::memory(sizes.links * Self::records(limits));
        #[cfg(feature = "identity")]
        let bytes = bytes + Identities::memory(limits, sizes.links);
        #[cfg(feature = "world")]
        if matches!(sizes.topology, Topology::Hub) {
            return bytes + Directory::memory(sizes.links);
        }
        bytes
    }

    #[cfg_attr(not(feature = "world"), allow(unused_variables))]
    pub fn new(arena: &mut Arena<'m>, limits: &Limits, sizes: Sizes, random: &Random, max_rate: u32) -> Self {
        Links {
            rows: arena.table(sizes.links),
            sent: arena.table(sizes.links * Self::records(limits)),
            in_flight: Self::records(limits),
            sizes: arena.table(Self::searched(limits, sizes)),
            pieces: Pieces::new(arena, limits, sizes.links),
            medium_bytes: limits.short_medium().unwrap_or(u16::MAX),
            uplink: Uplink::new(arena, sizes.links),
            max_rate,
            readable: Readable::new(arena, sizes.links),
            topology: sizes.topology,
            #[cfg(feature = "rendezvous")]
            rendezvous: None,
            #[cfg(feature = "identity")]
            identities: None,
            #[cfg(feature = "world")]
            directory: (sizes.topology == Topology::Hub).then(|| {
                Directory::new(arena, sizes.links, u64::from_le_bytes(random.private().derive(&[b"salt"])))
            }),
            last_assigned: LinkId(0),
        }
    }

    pub fn find(&self, peer: PeerId) -> Option<LinkId> {
        #[cfg(feature = "world")]
        if let Some(directory) = &self.directory {
            return directory.find(u64::from_le_bytes(peer.to_bytes())).map(|at| LinkId(at as u16));
        }
        self.rows.iter().position(|link| link.peer == Some(peer)).map(|at| LinkId(at as u16))
    }

    /// Gives `peer` the link whose loss costs least. Between equals that is the one unwanted for longest,
    /// since a link remembers whether it broke. With `evict`, one that is open but not held will do.
    pub fn assign(
        &mut self,
        now: Instant,
        peer: PeerId,
        evict: bool,
        channels: &Channels<'_>,
    ) -> Option<LinkId> {
        let cost = |id: LinkId| match &self.rows[id.index()] {
            link if link.peer.is_none() => 0,
            link if link.is_idle(now) => 1 + u8::from(channels.is_readable(id)),
            link if evict && !link.is_held(now) => 3 + u8::from(link.is_responsive()),
            _ => u8::MAX,
        };
        let (count, last) = (self.rows.len(), self.last_assigned.index());
        let id = if cfg!(feature = "world") && self.topology == Topology::Hub {
            // Going round to the next idle link takes few steps, however many links there are.
            LinkId((last + 1..count).chain(0..=last).find(|&at| self.rows[at].is_idle(now))? as u16)
        } else {
            let cheapest = LinkId::all(count).min_by_key(|&id| (cost(id), self.rows[id.index()].held_until));
            cheapest.filter(|&id| cost(id) < u8::MAX)?
        };
        (self.rows[id.index()], self.last_assigned) = (Link { peer: Some(peer), ..Link::default() }, id);
        #[cfg(feature = "world")]
        self.directory.iter_mut().for_each(|it| it.bind(id.index(), u64::from_le_bytes(peer.to_bytes())));
        Some(id)
    }
}

/// Borrowed tables do not drop their items, and the keys in them are to be wiped.
impl Drop for Links<'_> {
    fn drop(&mut self) {
        self.rows.iter_mut().for_each(|link| link.connection = None);
        #[cfg(feature = "identity")]
        self.identities.iter_mut().for_each(|it| it.wipe());
    }
}
