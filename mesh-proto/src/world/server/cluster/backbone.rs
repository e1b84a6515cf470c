//! The links to the other servers: a mesh of its own, on the socket that clients use.

use alloc::vec;
use alloc::vec::Vec;

use super::keys::ServerId;
use super::news::{Beat, News};
use super::record::append;
use super::stream::Stream;
use crate::base::{Address, Arena, Instant, Key, Limits, PeerId, Random, Secret, Security};
use crate::link::{AckReport, Channel, LinkId, LocalPeer, Payload};
use crate::liveness::Timeouts;
use crate::route::{Change, LinkHandler, PacketContext, Polled, Router, Sizes, Topology};
use crate::wire::{Kind, Packet, Plain};

/// The most servers in a world.
pub(super) const SERVERS: usize = 64;
const PIECE: usize = 4096;
/// What one link may hold of the pool that all share.
const QUEUED: usize = 32 * 1024;

/// Some of the other servers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Servers(u64);

impl Servers {
    pub const NONE: Servers = Servers(0);
    pub const ALL: Servers = Servers(u64::MAX);

    pub fn or(self, other: Servers) -> Servers {
        Servers(self.0 | other.0)
    }

    pub fn without(self, other: Servers) -> Servers {
        Servers(self.0 & !other.0)
    }

    pub fn with(self, other: Servers, on: bool) -> Servers {
        if on { self.or(other) } else { self.without(other) }
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

#[derive(Clone)]
pub(super) struct Neighbour {
    pub id: ServerId,
    /// Itself alone.
    pub alone: Servers,
    /// Where clients reach it.
    pub public: Address,
    pub beat: Option<Beat>,
    pub is_responsive: bool,
    link: LinkId,
    stream: Stream,
}

impl Neighbour {
    /// How it is doing, if it can be counted on to have said so lately.
    pub fn state(&self) -> Option<Beat> {
        self.beat.filter(|_| self.is_responsive)
    }

    /// The bytes that wait for its link.
    pub fn backlog(&self) -> usize {
        self.stream.unsent()
    }
}

#[derive(Clone)]
struct Ends {
    key: Secret,
    neighbours: Vec<Neighbour>,
}

impl LinkHandler for Ends {
    fn is_listening(&self) -> bool {
        true
    }

    fn key(&self, peer: PeerId) -> Option<Secret> {
        self.neighbours.iter().any(|it| it.id.peer() == peer).then(|| self.key.clone())
    }

    fn forwards(&mut self, _: Instant, _: LinkId, _: LinkId, _: usize) -> bool {
        true
    }

    fn on_change(&mut self, link: LinkId, _: PeerId, change: Change) {
        let neighbour = self.neighbours.iter_mut().find(|it| it.link == link && change != Change::Health);
        neighbour.into_iter().for_each(|it| it.stream.rewind());
    }

    fn on_frame(&mut self, _: &PacketContext<'_>, _: u64, _: Kind, _: &[u8]) -> Option<()> {
        Some(())
    }

    fn on_acks(&mut self, _: LinkId, _: &AckReport) {}
    fn write_control(&mut self, _: &PacketContext<'_>, _: &mut Packet<'_>) {}
    fn write_motion(&mut self, _: &PacketContext<'_>, _: &mut Packet<'_>) {}
    fn write_piggyback(&mut self, _: &PacketContext<'_>, _: &mut Packet<'_>) {}
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Backbone {
    router: Router<'static>,
    ends: Ends,
    scratch: Vec<u8>,
    /// For each neighbour, how far its stream had been written at the last [`Self::mark`].
    marks: Vec<(ServerId, u64)>,
}

impl Backbone {
    /// Its datagrams are those of any link behind one more byte, and are at most `datagram_bytes` long.
    pub fn new(me: ServerId, key: Secret, datagram_bytes: u16, random: Random, timing: Timeouts) -> Self {
        let limits = Limits {
            channels: 1,
            datagram_bytes: datagram_bytes - 1,
            message_bytes: PIECE as u16,
            queue: 128,
            pool_bytes: (SERVERS * (QUEUED + PIECE)) as u32,
            addresses: 0,
            medium_bytes: 0,
            ..Limits::DEFAULT
        };
        let sizes = Sizes { links: SERVERS, calls: 0, replies: SERVERS, topology: Topology::Mesh };
        let local =
            LocalPeer::new(me.peer(), *b"backbone", &Security::Key(Key(key.clone())), limits.datagram_bytes);
        Backbone {
            router: Router::new(&mut Arena::Heap, &limits, sizes, (local, random), timing, u32::MAX),
            ends: Ends { key, neighbours: Vec::new() },
            scratch: Vec::new(),
            marks: Vec::new(),
        }
    }

    pub fn neighbours(&self) -> core::slice::Iter<'_, Neighbour> {
        self.ends.neighbours.iter()
    }

    pub fn get(&self, id: ServerId) -> Option<&Neighbour> {
        self.neighbours().find(|it| it.id == id)
    }

    pub fn only(&self, id: ServerId) -> Servers {
        self.get(id).map_or(Servers::NONE, |it| it.alone)
    }

    /// Starts to dial a server, unless there are too many.
    pub fn add(&mut self, now: Instant, id: ServerId, [address, public]: [Address; 2]) -> Option<Servers> {
        self.flush(now);
        let link = self.router.hold(now, id.peer(), Some(address), Instant::NEVER, true)?;
        let (alone, stream) = (Servers(1 << link.0), Stream::default());
        self.ends.neighbours.push(Neighbour {
            id,
            alone,
            public,
            beat: None,
            is_responsive: false,
            link,
            stream,
        });
        Some(alone)
    }

    pub fn remove(&mut self, now: Instant, id: ServerId) {
        self.ends.neighbours.extract_if(.., |it| it.id == id).for_each(|it| self.router.close(now, it.link));
    }

    pub fn on_beat(&mut self, from: ServerId, beat: Beat) {
        self.ends.neighbours.iter_mut().filter(|it| it.id == from).for_each(|it| it.beat = Some(beat));
    }

    pub fn tell(&mut self, to: Servers, news: &News<'_>) {
        if !to.is_empty() {
            self.scratch.clear();
            append(news, &mut self.scratch);
            let told = self.ends.neighbours.iter_mut().filter(|it| it.alone.0 & to.0 != 0);
            told.for_each(|it| it.stream.push(&self.scratch));
        }
    }

    pub fn tell_one(&mut self, to: ServerId, news: &News<'_>) {
        self.tell(self.only(to), news);
    }

    /// The most bytes that are kept for any one neighbour.
    pub fn longest_queue(&self) -> usize {
        self.neighbours().map(|it| it.stream.unacked()).max().unwrap_or(0)
    }

    pub fn mark(&mut self) {
        self.marks = self.neighbours().map(|it| (it.id, it.stream.progress().0)).collect();
    }

    /// Whether all that was told before the last [`Self::mark`] has arrived.
    pub fn is_past_mark(&self) -> bool {
        self.marks.iter().all(|&(id, mark)| self.get(id).is_none_or(|it| it.stream.progress().1 >= mark))
    }

    /// Gives the links as much as they take.
    pub fn flush(&mut self, now: Instant) {
        let router = &mut self.router;
        for Neighbour { id, link, stream, is_responsive, .. } in &mut self.ends.neighbours {
            // A link that the other end has closed is no longer held.
            router.hold(now, id.peer(), None, Instant::NEVER, true);
            *is_responsive = router.link(*link).is_responsive();
            while stream.unsent() > 0
                && *is_responsive
                && router.channels.queued_bytes(*link).0 < QUEUED
                && stream.send(PIECE, &mut self.scratch, |piece| {
                    router.send_to(now, *link, Channel::Reliable(0), Payload::Bytes(piece)).is_ok()
                })
            {}
        }
    }

    /// The messages that have come whole from each neighbour.
    pub fn read(&mut self, now: Instant) -> Vec<(ServerId, Vec<u8>)> {
        let mut piece = vec![0; PIECE];
        let with_news = self.ends.neighbours.iter_mut().filter_map(|it| {
            self.router.channels.is_readable(it.link).then_some(())?;
            while let Ok(Some(message)) = self.router.read(now, it.link, &mut piece) {
                it.stream.on_piece(&piece[..message.len]);
            }
            Some((it.id, it.stream.take()))
        });
        with_news.collect()
    }

    pub fn receive(&mut self, now: Instant, from: Address, datagram: &[u8]) {
        self.router.receive(now, from, datagram, &mut self.ends);
    }

    pub fn poll(&mut self, now: Instant, out: &mut [u8]) -> Polled {
        out[0] = Plain::BACKBONE;
        match self.router.poll(now, &mut out[1..], &mut self.ends) {
            Polled::Transmit(to, len) => Polled::Transmit(to, len + 1),
            polled => polled,
        }
    }
}
