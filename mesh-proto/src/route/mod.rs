//! Reaching peers: a table of links, each direct or through one relay.
//!
//! The [`Router`] is what every machine has in common. It answers handshakes, opens and seals
//! packets, carries messages, and hands all other frames to the machine above it, its [`LinkHandler`].

mod answer;
mod broadcast;
mod bulk;
mod calls;
mod dial;
mod forwards;
mod handler;
#[cfg(feature = "identity")]
mod identities;
#[cfg(feature = "world")]
mod line;
mod link;
mod messages;
mod narrow;
mod offers;
mod packets;
mod path_size;
mod pieces;
#[cfg(feature = "identity")]
mod prove;
mod punch;
mod rate;
mod readable;
mod receive;
mod relay;
mod replies;
mod schedule;
mod table;
mod transmit;
mod uplink;
#[cfg(feature = "world")]
mod warm;

use broadcast::Broadcast;
pub(crate) use broadcast::{Draft, Heading};
pub(crate) use calls::{CallPurpose, Calls, Progress};
use forwards::Forwards;
pub(crate) use handler::{BulkPath, Change, Closing, LinkHandler, PacketContext};
use link::Link;
pub use link::{PeerStats, Stats};
use offers::Offers;
pub use rate::UplinkStats;
use replies::Replies;
use schedule::Schedule;
use table::Links;
pub(crate) use table::{Sizes, Topology};
pub(crate) use transmit::Polled;
pub(crate) use uplink::Ruler;
#[cfg(feature = "rendezvous")]
pub(crate) use {
    answer::cookie,
    offers::{ADDRESS_BYTES, OWN_ADDRESSES},
};

use crate::base::{Address, Arena, Boxed, Error, Instant, Limits, PeerId, Random, Span, Table};
use crate::link::{Channels, LinkId, LocalPeer, Rtt};
use crate::liveness::{Health, Timeouts};

/// Datagrams that belong to no link of ours, until the next poll.
#[cfg_attr(feature = "testing", derive(Clone))]
struct Waiting<'m> {
    forwards: Forwards<'m>,
    replies: Replies<'m>,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Router<'m> {
    pub local: LocalPeer,
    pub random: Random,
    pub timing: Timeouts,
    pub channels: Channels<'m>,
    pub calls: Calls<'m>,
    pub plaintext: Plaintext<'m>,
    links: Links<'m>,
    offers: Offers<'m>,
    stats: Stats,
    schedule: Schedule<'m>,
    waiting: Waiting<'m>,
    broadcast: Option<Boxed<'m, Broadcast<'m>>>,
}

/// Where packets go without their seals.
#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Plaintext<'m> {
    /// Where a datagram is decrypted.
    scratch: Table<'m, u8>,
    #[cfg(feature = "record")]
    pub recorder: crate::recorder::Recorder<'m>,
}

impl<'m> Router<'m> {
    pub const fn memory(limits: &Limits, sizes: Sizes) -> usize {
        Channels::memory(limits, sizes.links, sizes.isolates())
            + Calls::memory(sizes.calls)
            + Links::memory(limits, sizes)
            + Offers::memory(limits, sizes.links)
            + Schedule::memory(sizes.links, sizes.topology)
            + Forwards::memory(limits)
            + Replies::memory(sizes.replies)
            + Table::<u8>::memory(limits.datagram_bytes as usize)
    }

    pub fn new(
        arena: &mut Arena<'m>,
        limits: &Limits,
        sizes: Sizes,
        (local, random): (LocalPeer, Random),
        timing: Timeouts,
        max_rate: u32,
    ) -> Self {
        Router {
            channels: Channels::new(arena, limits, sizes.links, sizes.isolates()),
            calls: Calls::new(arena, sizes.calls),
            links: Links::new(arena, limits, sizes, &random, max_rate),
            offers: Offers::new(arena, limits, sizes.links),
            stats: Stats::default(),
            schedule: Schedule::new(arena, sizes.links, sizes.topology),
            waiting: Waiting {
                forwards: Forwards::new(arena, limits),
                replies: Replies::new(arena, sizes.replies),
            },
            broadcast: None,
            plaintext: Plaintext {
                scratch: arena.table(limits.datagram_bytes.into()),
                #[cfg(feature = "record")]
                recorder: Default::default(),
            },
            local,
            random,
            timing,
        }
    }

    pub fn datagram_bytes(&self) -> usize {
        self.local.datagram_bytes.into()
    }

    pub fn find(&self, peer: PeerId) -> Option<LinkId> {
        self.links.find(peer)
    }

    /// Finds or makes a peer's link. With `evict`, it may take one that is open but not held.
    fn assign(&mut self, now: Instant, peer: PeerId, evict: bool) -> Option<LinkId> {
        self.find(peer).or_else(|| {
            let id = self.links.assign(now, peer, evict, &self.channels)?;
            self.channels.clear_outbound(id);
            self.channels.clear_inbound(id);
            self.offers.forget(id);
            #[cfg(feature = "identity")]
            self.links.identities.iter_mut().for_each(|it| it.forget(id));
            self.links.rows[id.index()].generation = u16::from_le_bytes(self.random.bytes());
            Some(id)
        })
    }

    /// The address of a rendezvous that relays, and the pass that it knows us by.
    pub fn rendezvous(&self) -> Option<(Address, [u8; 8])> {
        #[cfg(feature = "rendezvous")]
        return self.links.rendezvous;
        #[cfg(not(feature = "rendezvous"))]
        None
    }

    #[cfg(feature = "rendezvous")]
    pub fn set_rendezvous(&mut self, rendezvous: Option<(Address, [u8; 8])>) {
        self.links.rendezvous = rendezvous;
    }

    #[cfg(feature = "world")]
    pub fn set_hub(&mut self, hub: Option<LinkId>) {
        self.links.topology = Topology::Spoke(hub);
    }

    pub fn ids(&self) -> impl ExactSizeIterator<Item = LinkId> + Clone + use<> {
        LinkId::all(self.links.rows.len())
    }

    pub fn link(&self, link: LinkId) -> &Link {
        &self.links.rows[link.index()]
    }

    /// The constant lets a build without worlds leave the other cases out.
    pub fn topology(&self) -> Topology {
        if cfg!(feature = "world") { self.links.topology } else { Topology::Mesh }
    }

    /// The link to a peer, if the peer is responsive on it.
    pub fn responsive(&self, peer: PeerId) -> Option<LinkId> {
        self.find(peer).filter(|&link| self.link(link).is_responsive())
    }

    pub fn rtt(&self, link: LinkId) -> Option<&Rtt> {
        Some(&self.link(link).connection.as_ref()?.packets.recovery.rtt)
    }

    /// The bytes of frames that one packet on a link holds.
    pub fn frame_room(&self, link: LinkId) -> Option<usize> {
        Some(self.link(link).connection.as_ref()?.packets.frame_room())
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
        let id = self.assign(now, peer, true).filter(|_| peer != self.local.id)?;
        let link = &mut self.links.rows[id.index()];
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
            self.links.rows[id.index()].address = address;
        }
    }

    /// Stops dialling a peer. Its connection stays for as long as the peer is heard.
    pub fn release(&mut self, now: Instant, id: LinkId) {
        let held_until = &mut self.links.rows[id.index()].held_until;
        *held_until = now.min(*held_until);
        self.schedule.wake(id, now);
    }

    /// Releases a link, and drops any messages that wait for it to have a connection.
    pub fn give_up(&mut self, now: Instant, id: LinkId) {
        if self.link(id).connection.is_none() {
            // In a world, it is the server that tells clients of a parting.
            let lost = self.topology() == Topology::Mesh && self.channels.queued_bytes(id).0 > 0;
            let link = &mut self.links.rows[id.index()];
            link.broken |= lost;
            // A handshake that is under way would tell the peer that nothing was lost.
            link.handshake.take_if(|(handshake, _)| lost && !handshake.ours.resets);
            self.channels.clear_outbound(id);
        }
        self.release(now, id);
    }

    /// Tells the peer that the link is over, and stops dialling it.
    pub fn close(&mut self, now: Instant, id: LinkId) {
        let link = &mut self.links.rows[id.index()];
        link.handshake = None;
        if let Some(connection) = link.connection.as_mut().filter(|connection| connection.closes_left == 0) {
            connection.closes_left = 2;
        }
        self.give_up(now, id);
    }

    /// Ends every call and link, and goes back to our own `limits`.
    pub fn close_all(&mut self, now: Instant, limits: &Limits) {
        self.calls.retain(&|_| false);
        self.channels.agree(limits);
        self.ids().for_each(|link| self.close(now, link));
    }

    fn end_connection(&mut self, id: LinkId, how: Closing, handler: &mut impl LinkHandler) {
        let link = &mut self.links.rows[id.index()];
        if let (Some(_), Some(peer)) = (link.connection.take(), link.peer) {
            debug!("connection to {:?} closed: {:?}", peer, how);
            link.broken = true;
            self.channels.clear_outbound(id);
            handler.on_change(id, peer, Change::Closed(how));
            // Only acknowledgements show that there is room again, and no more will come.
            if self.links.uplink.rate.is_full() && self.links.rows.iter().all(|it| it.connection.is_none()) {
                self.links.uplink.rate.on_alone();
                handler.on_uplink_change();
            }
        }
    }

    /// Starts calling an address.
    pub fn call(
        &mut self,
        now: Instant,
        address: Address,
        purpose: CallPurpose,
        patience: Span,
    ) -> Result<(), Error> {
        let echo = self.random.bytes();
        self.calls.start(now, address, purpose, patience, echo)
    }

    pub fn stats(&self) -> Stats {
        Stats { overflowed: self.stats.overflowed + self.channels.evicted, ..self.stats }
    }

    pub fn uplink_stats(&self) -> UplinkStats {
        self.links.uplink.rate.stats()
    }

    /// The bytes a second that get through our uplink, while more than that is offered.
    pub fn capacity_if_full(&self) -> Option<u32> {
        self.links.uplink.rate.capacity_if_full()
    }

    /// The last datagram has been taken, and any layer may write the next.
    pub fn reset_hop_limit(&mut self) {
        self.links.uplink.opens_router = false;
    }

    /// See [`Machine::hop_limit`](crate::Machine::hop_limit).
    pub fn hop_limit(&self) -> Option<u8> {
        self.links.uplink.opens_router.then_some(2)
    }

    pub fn peer_stats(&self, id: LinkId) -> PeerStats {
        let link = self.link(id);
        let (queued_bytes, peak_queued_bytes) = self.channels.queued_bytes(id);
        let packets = link.connection.as_ref().map(|connection| &connection.packets);
        let patience =
            link.connection.as_ref().map(|it| it.liveness.patience(&self.timing, &it.packets.recovery.rtt));
        let searched = || self.links.sizes.get(id.index())?.bytes();
        PeerStats {
            path_bytes: packets
                .map_or(0, |it| searched().unwrap_or(it.datagram_bytes()).min(self.links.medium_bytes)),
            patience: patience.unwrap_or(self.timing.suspect_after).into(),
            hears_broadcasts: self.hears_broadcasts(id),
            address: link.address,
            relayed: link.health() == Health::Relayed,
            rtt: self.rtt(id).map_or(Span::ZERO, Rtt::smoothed).into(),
            jitter: self.rtt(id).map_or(Span::ZERO, Rtt::jitter).into(),
            loss: packets.map_or(0.0, |packets| f32::from(packets.received.loss) / 65_536.0),
            bytes_sent: link.bytes.sent,
            bytes_received: link.bytes.received,
            queued_bytes,
            peak_queued_bytes,
        }
    }
}

#[cfg(test)]
mod tests;
