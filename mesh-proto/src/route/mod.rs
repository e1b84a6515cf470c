//! Reaching peers: a table of links, each direct or through one relay.
//!
//! The [`Router`] is what every machine has in common. It answers handshakes, opens and seals
//! packets, carries messages, and hands all other frames to the machine above it, its [`Upper`].

mod answer;
mod calls;
mod dial;
mod link;
mod messages;
mod offers;
mod places;
mod receive;
mod relay;
mod schedule;
mod transmit;
mod upper;

pub(crate) use calls::{Calls, Errand, Progress};
use link::Link;
pub use link::{PeerStats, Stats};
use offers::Offers;
use relay::Forwards;
use schedule::Schedule;
pub(crate) use transmit::Polled;
pub(crate) use upper::{Change, Closing, Over, Upper};
#[cfg(feature = "rendezvous")]
pub(crate) use {
    answer::cookie,
    offers::{ADDRESS_BYTES, OWN_ADDRESSES},
};

use crate::base::{Address, Arena, Error, Instant, Limits, PeerId, Random, Span, Table};
use crate::link::{Channels, Identity, LinkId, Rtt, Sent};
use crate::liveness::{Health, Spans};
use answer::Reply;

/// Who dials and who relays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "world"), allow(dead_code))]
pub(crate) enum Topology {
    /// Everyone does both.
    Mesh,
    /// We never dial, and nobody relays for us.
    Hub,
    /// Only the hub on this link relays, and a line to it is never made again.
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
    const fn isolates(self) -> bool {
        !matches!(self.topology, Topology::Mesh)
    }
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Router<'m> {
    pub identity: Identity,
    pub random: Random,
    pub timing: Spans,
    pub channels: Channels<'m>,
    pub calls: Calls<'m>,
    /// A rendezvous that relays, and what it knows us by.
    #[cfg(feature = "rendezvous")]
    pub rendezvous: Option<(Address, [u8; 8])>,
    pub topology: Topology,
    /// A hub's links by peer. The others are few enough to search.
    #[cfg(feature = "world")]
    directory: Option<crate::base::Directory<'m>>,
    last_assigned: LinkId,
    offers: Offers<'m>,
    stats: Stats,
    /// The game's cap on each link, in bytes a second.
    max_rate: u32,
    datagram_bytes: u16,
    links: Table<'m, Link>,
    /// Each link's recent packets, `in_flight` apiece.
    sent: Table<'m, Sent>,
    in_flight: usize,
    schedule: Schedule<'m>,
    forwards: Forwards<'m>,
    replies: Table<'m, Option<(Address, Reply)>>,
    replies_waiting: usize,
    /// One bit for each link with a message to read, and the link to be read next.
    readable: Table<'m, u32>,
    read_turn: usize,
    reads: u8,
    may_be_readable: bool,
    /// Where a datagram is decrypted.
    scratch: Table<'m, u8>,
}

impl<'m> Router<'m> {
    pub const fn memory(limits: &Limits, sizes: Sizes) -> usize {
        #[cfg(feature = "world")]
        let directory = if matches!(sizes.topology, Topology::Hub) {
            crate::base::Directory::memory(sizes.links)
        } else {
            0
        };
        #[cfg(not(feature = "world"))]
        let directory = 0;
        Channels::memory(limits, sizes.links, sizes.isolates())
            + directory
            + Offers::memory(limits, sizes.links)
            + Calls::memory(sizes.calls)
            + Table::<Link>::memory(sizes.links)
            + Table::<Sent>::memory(sizes.links * limits.in_flight as usize)
            + Schedule::memory(sizes.links)
            + Forwards::memory(limits)
            + Table::<Option<(Address, Reply)>>::memory(sizes.replies)
            + Table::<u32>::memory(sizes.links.div_ceil(32))
            + Table::<u8>::memory(limits.datagram_bytes as usize)
    }

    pub fn new(
        arena: &mut Arena<'m>,
        limits: &Limits,
        sizes: Sizes,
        (identity, random): (Identity, Random),
        timing: Spans,
        max_rate: u32,
    ) -> Self {
        Router {
            #[cfg(feature = "rendezvous")]
            rendezvous: None,
            topology: sizes.topology,
            #[cfg(feature = "world")]
            directory: (sizes.topology == Topology::Hub).then(|| {
                let salt = u64::from_le_bytes(random.private().derive(&[b"salt"]));
                crate::base::Directory::new(arena, sizes.links, salt)
            }),
            last_assigned: LinkId(0),
            offers: Offers::new(arena, limits, sizes.links),
            identity,
            random,
            timing,
            channels: Channels::new(arena, limits, sizes.links, sizes.isolates()),
            calls: Calls::new(arena, sizes.calls),
            stats: Stats::default(),
            max_rate,
            datagram_bytes: limits.datagram_bytes,
            links: arena.table(sizes.links),
            sent: arena.table(sizes.links * usize::from(limits.in_flight)),
            in_flight: limits.in_flight.into(),
            schedule: Schedule::new(arena, sizes.links),
            forwards: Forwards::new(arena, limits),
            replies: arena.table(sizes.replies),
            replies_waiting: 0,
            readable: arena.table(sizes.links.div_ceil(32)),
            read_turn: 0,
            reads: 0,
            may_be_readable: false,
            scratch: arena.table(limits.datagram_bytes.into()),
        }
    }

    pub fn datagram_bytes(&self) -> usize {
        self.datagram_bytes.into()
    }

    pub fn ids(&self) -> impl Iterator<Item = LinkId> + Clone + use<> {
        LinkId::all(self.links.len())
    }

    pub fn link(&self, link: LinkId) -> &Link {
        &self.links[link.index()]
    }

    /// The constant lets a build without worlds leave the other cases out.
    fn topology(&self) -> Topology {
        if cfg!(feature = "world") { self.topology } else { Topology::Mesh }
    }

    /// The link to a peer, if the peer is responsive on it.
    pub fn responsive(&self, peer: PeerId) -> Option<LinkId> {
        self.find(peer).filter(|&link| self.link(link).is_responsive())
    }

    pub fn rtt(&self, link: LinkId) -> Option<&Rtt> {
        Some(&self.link(link).line.as_ref()?.connection.recovery.rtt)
    }

    /// The bytes of frames that one packet on a link holds.
    pub fn frame_room(&self, link: LinkId) -> Option<usize> {
        Some(self.link(link).line.as_ref()?.connection.frame_room())
    }

    /// Gives a link the chance to write.
    pub fn wake(&mut self, now: Instant, link: LinkId) {
        self.schedule.wake(link, now);
    }

    /// Keeps a link to a peer until `until`, and dials it whenever there is none. `address` is
    /// used if we know no better one. `None` if every link is taken.
    pub fn hold(
        &mut self,
        now: Instant,
        peer: PeerId,
        address: Option<Address>,
        until: Instant,
        may_relay: bool,
    ) -> Option<LinkId> {
        let id = self.assign(now, peer, true).filter(|_| peer != self.identity.id)?;
        let link = &mut self.links[id.index()];
        if !link.is_held(now) {
            (link.refusal, link.unreachable) = (None, false);
            self.schedule.wake(id, now);
        }
        if link.address.is_none() || (link.is_idle(now) && address.is_some()) {
            link.address = address;
        }
        link.may_relay = may_relay || (link.may_relay && link.is_held(now));
        link.held_until = link.held_until.max(until);
        Some(id)
    }

    /// Takes a member's word for where a peer is now, unless we reach it directly already.
    pub fn readdress(&mut self, peer: PeerId, address: Option<Address>) {
        if let Some(id) =
            self.find(peer).filter(|&id| address.is_some() && self.link(id).health() != Health::Direct)
        {
            self.links[id.index()].address = address;
        }
    }

    /// Stops dialling a peer. Its line stays for as long as the peer is heard.
    pub fn release(&mut self, now: Instant, id: LinkId) {
        let held_until = &mut self.links[id.index()].held_until;
        *held_until = now.min(*held_until);
        self.schedule.wake(id, now);
    }

    /// Releases a link, and drops any messages that wait for it to have a line.
    pub fn give_up(&mut self, now: Instant, id: LinkId) {
        if self.link(id).line.is_none() {
            // In a world, it is the server that tells clients of a parting.
            let lost = self.topology() == Topology::Mesh && self.channels.queued_bytes(id).0 > 0;
            self.links[id.index()].broken |= lost;
            self.channels.clear_outbound(id);
        }
        self.release(now, id);
    }

    /// Tells the peer that the link is over, and stops dialling it.
    pub fn close(&mut self, now: Instant, id: LinkId) {
        let link = &mut self.links[id.index()];
        link.handshake = None;
        if let Some(line) = link.line.as_mut().filter(|line| line.farewells == 0) {
            line.farewells = 2;
        }
        self.give_up(now, id);
    }

    fn end_line(&mut self, id: LinkId, how: Closing, upper: &mut impl Upper) {
        let link = &mut self.links[id.index()];
        if let (Some(_), Some(peer)) = (link.line.take(), link.peer) {
            debug!("link to {:?} closed", peer);
            link.broken = true;
            self.channels.clear_outbound(id);
            upper.on_change(id, peer, Change::Closed(how));
        }
    }

    /// Starts calling an address.
    pub fn call(
        &mut self,
        now: Instant,
        address: Address,
        errand: Errand,
        patience: Span,
    ) -> Result<(), Error> {
        let echo = self.random.bytes();
        self.calls.start(now, address, errand, patience, echo)
    }

    pub fn stats(&self) -> Stats {
        Stats { overflowed: self.stats.overflowed + self.channels.evicted, ..self.stats }
    }

    pub fn peer_stats(&self, id: LinkId) -> PeerStats {
        let link = self.link(id);
        let (queued_bytes, peak_queued_bytes) = self.channels.queued_bytes(id);
        let connection = link.line.as_ref().map(|line| &line.connection);
        PeerStats {
            address: link.address,
            relayed: link.health() == Health::Relayed,
            rtt: self.rtt(id).map_or(Span::ZERO, Rtt::smoothed).into(),
            jitter: self.rtt(id).map_or(Span::ZERO, Rtt::jitter).into(),
            loss: connection.map_or(0.0, |connection| f32::from(connection.receipts.loss) / 65_536.0),
            bytes_sent: link.bytes_sent,
            bytes_received: link.bytes_received,
            queued_bytes,
            peak_queued_bytes,
        }
    }
}

/// Borrowed tables do not drop their items, and the keys in them are to be wiped.
impl Drop for Router<'_> {
    fn drop(&mut self) {
        self.links.iter_mut().for_each(|link| link.line = None);
    }
}

#[cfg(test)]
mod tests;
