//! Messages on all of a machine's links.
//!
//! A link has one *lane* for each reliable channel and one more for everything unreliable. Each
//! lane has its own queue and its own credit, so none blocks another.

mod inbound;
mod inbox;
mod outbound;
mod pool;
mod receiving;
mod sending;
mod short;

use inbound::Inbound;
pub(crate) use inbox::Inbox;
use inbox::WORD;
use outbound::{Chunk, Outbound, Queue};
use pool::{BLOCK, Pool};
pub(crate) use pool::{Payload, Serialized};
pub(crate) use receiving::Received;

use super::received::ACK_ROOM;
use super::{AckReport, Delivery, LatestPacket, LinkId, PacketSpace};
use crate::base::{Arena, Instant, Limits, SHORT_CUTS, Table};
use crate::wire::{Kind, Packet};

/// How a message travels. Numbers start at 0, and are below [`Limits::channels`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(any(feature = "record", feature = "cluster"), derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Channel {
    /// At most once, in any order. It is dropped if it cannot leave within 250 ms.
    Unreliable,
    /// At most once, and never after a later message with the same number. It too waits 250 ms at most.
    Latest(u8),
    /// Once, whole, and in order with the other messages of this number.
    Reliable(u8),
    /// On the reliable channel of this number, but repeated every 15 ms until it is acknowledged.
    /// It trades bytes for latency under loss, and arrives as [`Channel::Reliable`].
    Urgent(u8),
}

/// A long message's chunks hold at least this many bytes, unless it has only a few.
const MIN_CHUNK: usize = 128;
/// The most chunks that a message has beyond one for each [`MIN_CHUNK`] bytes.
const FEW_CHUNKS: usize = 2;

#[derive(Clone, Copy, Default)]
struct Lane {
    outbound: Outbound,
    inbound: Inbound,
    /// The newest packet on the latest-only channel with this lane's number.
    latest: LatestPacket,
}

#[derive(Clone, Copy, Default)]
struct Account {
    /// Pool blocks that the link holds.
    held: u32,
    peak_held: u32,
    /// Bit `n` is set while lane `n` may have something to write.
    busy: u16,
    /// Lanes that have freed room which a long path would miss. Such credit only rides along, and is not repeated.
    spare: u16,
    /// Bit `n` is set while lane `n` has a whole message to read.
    readable: u16,
    /// Lanes take turns at being written first, and at being read first.
    write_turn: u8,
    read_turn: u8,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Channels<'m> {
    pool: Pool<'m>,
    accounts: Table<'m, Account>,
    lanes: Table<'m, Lane>,
    chunks: Table<'m, Chunk>,
    rings: Table<'m, u8>,
    layout: Layout,
    /// The limits that all ends keep to: the session's, once there is one.
    agreed: Agreed,
    /// The longest message that the game was told to expect.
    longest: usize,
    /// Unreliable messages that were pushed out unread, or grew too old to send.
    pub evicted: u64,
}

/// How the tables are shared out among links and lanes.
#[derive(Clone, Copy)]
struct Layout {
    lanes_each: usize,
    chunks_each: usize,
    /// The chunks of all of one link's queues.
    queues_each: usize,
    ring_each: usize,
    /// The bytes of all of one link's rings.
    rings_each: usize,
    /// The blocks that one link may hold.
    quota: usize,
}

impl Layout {
    fn lane(&self, link: LinkId, lane: usize) -> usize {
        link.index() * self.lanes_each + lane
    }

    fn first_chunk(&self, link: LinkId, lane: usize) -> usize {
        link.index() * self.queues_each + lane * self.chunks_each
    }

    fn first_byte(&self, link: LinkId, lane: usize) -> usize {
        link.index() * self.rings_each + lane * self.ring_each
    }
}

/// What follows from the limits that all ends keep to.
#[derive(Clone, Copy)]
struct Agreed {
    channels: u8,
    frame_room: u16,
    chunk_len: u16,
    reliable_len: u16,
    unreliable_len: u16,
}

impl Agreed {
    fn of(limits: &Limits) -> Agreed {
        Agreed {
            channels: limits.channels,
            frame_room: PacketSpace::frame_room_in(limits.datagram_bytes) as u16,
            chunk_len: chunk_len(limits) as u16,
            reliable_len: limits.message_bytes,
            unreliable_len: limits.message_bytes.min(frame_len(limits) as u16),
        }
    }
}

/// The longest body that fits a packet beside an acknowledgement.
fn frame_len(limits: &Limits) -> usize {
    PacketSpace::frame_room_in(limits.datagram_bytes) - ACK_ROOM - 3
}

/// A chunk is about half of the longest message at most, so that it always fits the three quarters
/// of a ring for which the sender has credit.
fn chunk_len(limits: &Limits) -> usize {
    let half = usize::from(limits.message_bytes).div_ceil(2).next_multiple_of(BLOCK);
    half.min((frame_len(limits) - 2) / BLOCK * BLOCK)
}

/// The least ring that holds the longest message, with the heads of its chunks.
const fn ring_for_message(limits: &Limits) -> usize {
    let bytes = (limits.message_bytes as usize).next_multiple_of(2 * BLOCK);
    bytes + (bytes / MIN_CHUNK + FEW_CHUNKS) * WORD
}

const fn ring_each(limits: &Limits) -> usize {
    let (least, asked) = (ring_for_message(limits), limits.window_bytes as usize / WORD * WORD);
    if asked > least { asked } else { least }
}

/// The unreliable lane comes last, and its messages fit a datagram.
const fn rings_each(limits: &Limits) -> usize {
    let longest = if limits.message_bytes < limits.datagram_bytes {
        limits.message_bytes
    } else {
        limits.datagram_bytes
    };
    let (least, asked) = (Inbox::ring_for(longest as usize), limits.window_bytes as usize / WORD * WORD);
    limits.channels as usize * ring_each(limits) + if asked > least { asked } else { least }
}

const fn quota(limits: &Limits) -> usize {
    limits.pool_bytes as usize / BLOCK / 2
}

const fn pool_blocks(limits: &Limits, links: usize, isolated: bool) -> usize {
    if isolated { links * (quota(limits) + quota(limits) / 4) } else { limits.pool_bytes as usize / BLOCK }
}

const fn chunks_each(limits: &Limits) -> usize {
    limits.queue as usize + limits.message_bytes as usize / MIN_CHUNK + FEW_CHUNKS - 1
}

/// The unreliable lane comes last, and its messages are one chunk each.
const fn queues_each(limits: &Limits) -> usize {
    limits.channels as usize * chunks_each(limits) + limits.queue as usize
}

/// The bits of `set`, starting from bit `turn` and going round.
fn in_turn(set: u16, turn: u8) -> impl Iterator<Item = usize> {
    let mut rest = set.rotate_right(turn.into());
    core::iter::from_fn(move || {
        let lane = (rest != 0).then(|| (rest.trailing_zeros() as usize + usize::from(turn)) % 16)?;
        rest &= rest - 1;
        Some(lane)
    })
}

impl<'m> Channels<'m> {
    pub const fn memory(limits: &Limits, links: usize, isolated: bool) -> usize {
        let lanes = links * (limits.channels as usize + 1);
        Pool::memory(pool_blocks(limits, links, isolated))
            + Table::<Account>::memory(links)
            + Table::<Lane>::memory(lanes)
            + Table::<Chunk>::memory(links * queues_each(limits))
            + Table::<u8>::memory(links * rings_each(limits))
    }

    /// With `isolated` links, the pool holds all that each may queue, so that none can starve another.
    pub fn new(arena: &mut Arena<'m>, limits: &Limits, links: usize, isolated: bool) -> Self {
        let lanes_each = usize::from(limits.channels) + 1;
        Channels {
            pool: Pool::new(arena, pool_blocks(limits, links, isolated)),
            accounts: arena.table(links),
            lanes: arena.table(links * lanes_each),
            chunks: arena.table(links * queues_each(limits)),
            rings: arena.table(links * rings_each(limits)),
            layout: Layout {
                lanes_each,
                chunks_each: chunks_each(limits),
                queues_each: queues_each(limits),
                ring_each: ring_each(limits),
                rings_each: rings_each(limits),
                quota: quota(limits),
            },
            agreed: Agreed::of(limits),
            longest: limits.message_bytes.into(),
            evicted: 0,
        }
    }

    pub fn agree(&mut self, limits: &Limits) {
        self.agreed = Agreed::of(limits);
    }

    /// The bytes of frames that a packet holds on every link of the session.
    pub fn agreed_room(&self) -> usize {
        self.agreed.frame_room.into()
    }

    /// The credit that a new link's peer starts with, in words.
    pub fn window(&self) -> u16 {
        (self.layout.ring_each / WORD) as u16
    }

    fn unreliable_lane(&self) -> usize {
        self.layout.lanes_each - 1
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn queue(&mut self, link: LinkId, lane: usize) -> Queue<'_, 'm> {
        let start = self.layout.first_chunk(link, lane);
        let end = if lane == self.unreliable_lane() {
            (link.index() + 1) * self.layout.queues_each
        } else {
            start + self.layout.chunks_each
        };
        let lane = self.layout.lane(link, lane);
        Queue {
            lane: &mut self.lanes[lane].outbound,
            chunks: &mut self.chunks[start..end],
            pool: &mut self.pool,
            held: &mut self.accounts[link.index()].held,
        }
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn inbound(&mut self, link: LinkId, lane: usize) -> (&mut Inbound, &mut [u8]) {
        let start = self.layout.first_byte(link, lane);
        let end = if lane == self.unreliable_lane() {
            (link.index() + 1) * self.layout.rings_each
        } else {
            start + self.layout.ring_each
        };
        let lane = self.layout.lane(link, lane);
        (&mut self.lanes[lane].inbound, &mut self.rings[start..end])
    }

    /// Drops what was queued for a link that has ended.
    pub fn clear_outbound(&mut self, link: LinkId) {
        for lane in 0..self.layout.lanes_each {
            self.queue(link, lane).clear();
        }
    }

    /// Drops what was received, ready for a new link or a new peer.
    pub fn clear_inbound(&mut self, link: LinkId) {
        for lane in 0..self.layout.lanes_each {
            let lane = &mut self.lanes[self.layout.lane(link, lane)];
            (lane.inbound, lane.latest) = Default::default();
        }
        let account = &mut self.accounts[link.index()];
        (account.readable, account.peak_held) = (0, account.held);
    }

    /// Gives a new link the credit from its handshake.
    pub fn start(&mut self, link: LinkId, window: u16) {
        for lane in 0..self.layout.lanes_each {
            self.queue(link, lane).lane.start(window);
        }
    }

    /// Whether a link has neither messages nor credit to send, or to hear back about.
    pub fn is_idle(&self, link: LinkId) -> bool {
        self.accounts[link.index()].busy == 0
    }

    #[cfg(feature = "world")]
    pub fn warm(&self, link: LinkId) {
        crate::base::warm(&self.accounts[link.index()]);
    }

    pub fn on_acks(&mut self, link: LinkId, acks: &AckReport) {
        for lane in in_turn(self.accounts[link.index()].busy, 0) {
            self.lanes[self.layout.lane(link, lane)].inbound.credit.on_acks(acks);
            self.queue(link, lane).on_acks(acks);
        }
    }

    #[inline(always)]
    pub fn write(&mut self, now: Instant, link: LinkId, packet: &mut Packet<'_>) {
        let is_done = self.is_idle(link) || (SHORT_CUTS && self.write_short(link, packet).is_some());
        if !is_done {
            self.write_lanes(now, link, packet);
        }
    }

    #[cfg_attr(not(target_os = "none"), inline(never))]
    fn write_lanes(&mut self, now: Instant, link: LinkId, packet: &mut Packet<'_>) {
        let Account { busy, spare, write_turn, .. } = self.accounts[link.index()];
        for lane in in_turn(busy, write_turn) {
            let unreliable = lane == self.unreliable_lane();
            let (window, inbound) = (self.window(), &mut self.lanes[self.layout.lane(link, lane)].inbound);
            let (is_owed, is_spare) = (inbound.credit == Delivery::Pending, spare >> lane & 1 == 1);
            let is_written = (is_owed || (is_spare && packet.leaving))
                && packet.put(Kind::CREDIT, &(lane as u8, inbound.limit(window).to_le_bytes()));
            if is_owed && is_written {
                inbound.credit.sent(packet);
            }
            let (credited, before) =
                (inbound.credit == Delivery::Acked && (is_written || !is_spare), packet.len());
            let mut queue = self.queue(link, lane);
            let mut expired = 0;
            if unreliable {
                expired = queue.write_unreliable(now, packet);
            } else {
                queue.write_reliable(now, packet);
            }
            let idle = credited && queue.lane.len == 0;
            self.evicted += u64::from(expired);
            let account = &mut self.accounts[link.index()];
            account.busy &= !(u16::from(idle) << lane);
            account.spare &= !(u16::from(is_written) << lane);
            if packet.len() > before && account.write_turn == write_turn {
                account.write_turn = (lane as u8 + 1) % 16;
            }
        }
    }
}
