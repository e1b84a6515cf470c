//! Sending on a path that may be narrow: its probes, and the pieces of a packet that is too long for it.

use super::Router;
use super::link::Path;
use super::path_size::{LEAST, PathSize};
use super::pieces::{count_of, longest_datagram};
use crate::base::{Address, Instant};
use crate::link::{AckReport, LinkId};
use crate::liveness::Health;
use crate::wire::{Flags, HEADER, Kind, Level, Packet, RELAY_ROOM};

impl Router<'_> {
    /// Starts afresh on a new connection. A peer of level 1 cannot put pieces together, so its path is not searched.
    pub(super) fn reset_path_size(&mut self, now: Instant, id: LinkId) {
        self.links.pieces.forget(id);
        let packets = self.links.rows[id.index()].connection.as_ref().map(|it| &it.packets);
        let full = packets.filter(|it| it.level >= Level::TWO).map(|it| it.datagram_bytes());
        if let Some(size) = self.links.sizes.get_mut(id.index()) {
            let is_searched = |&full: &u16| full > LEAST;
            *size = full.filter(is_searched).map_or(PathSize::default(), |full| PathSize::new(now, full));
        }
    }

    /// What a relay adds to each of a link's datagrams at the moment.
    fn wrapper(&self, id: LinkId) -> u16 {
        if self.link(id).health() == Health::Direct { 0 } else { RELAY_ROOM as u16 }
    }

    /// The longest packet that a link sends whole.
    pub(super) fn packet_limit(&self, id: LinkId) -> Option<u16> {
        Some(self.links.sizes.get(id.index())?.bytes()? - self.wrapper(id))
    }

    /// The longest datagram that a packet of `len` bytes makes on a link's path.
    #[inline]
    fn on_the_way(&self, id: LinkId, len: u16) -> Option<u16> {
        Some(longest_datagram(len, self.packet_limit(id)?) + self.wrapper(id))
    }

    pub(super) fn on_long_acked(&mut self, now: Instant, id: LinkId, acks: &AckReport, len: u16) {
        if let Some(longest) = self.on_the_way(id, len) {
            self.links.sizes[id.index()].on_acks(now, acks, longest);
        }
    }

    pub(super) fn on_long_lost(&mut self, now: Instant, id: LinkId, len: u16) {
        let rtt = self.link(id).connection.as_ref().map(|it| it.packets.recovery.rtt.smoothed());
        if let Some((longest, rtt)) = self.on_the_way(id, len).zip(rtt) {
            self.links.sizes[id.index()].on_lost(now, longest, rtt);
        }
    }

    /// How many packets a link may have in flight. On a narrow path, the pieces of the last need records too.
    pub(super) fn usable_records(&self, id: LinkId) -> usize {
        let is_narrow = self.links.sizes.get(id.index()).is_some_and(PathSize::is_narrow);
        let pieces = if is_narrow { 3 } else { count_of(self.local.datagram_bytes, self.links.medium_bytes) };
        self.links.in_flight.saturating_sub(pieces.into())
    }

    pub(super) fn size_probe_at(&self, id: LinkId) -> Instant {
        let size = self.links.sizes.get(id.index()).filter(|_| self.link(id).is_responsive());
        size.map_or(Instant::NEVER, PathSize::probe_at)
    }

    /// Writes a padded packet, if the search of a link's path wants one. Its loss says nothing of congestion.
    #[inline(never)]
    pub(super) fn write_size_probe(
        &mut self,
        now: Instant,
        id: LinkId,
        out: &mut [u8],
    ) -> Option<(Path, usize)> {
        let (wrapper, packets) =
            (self.wrapper(id), &self.links.rows[id.index()].connection.as_ref()?.packets);
        let (recovery, around) = (&packets.recovery, HEADER + packets.tag_len());
        let mut packet = Packet::new(&mut out[HEADER..], recovery.next_number);
        let bytes =
            self.links.sizes.get_mut(id.index())?.probe(now, recovery.rtt.timeout() * 2, &mut packet)?;
        packet.frame(Kind::PADDING, usize::from(bytes - wrapper) - around - 3)?.fill(0);
        let frames = packet.len();
        self.path(now, id, false).zip(self.seal(now, id, Flags::ACK_NOW, frames, out))
    }

    /// Keeps the packet at the start of `out` to be sent in pieces, if it is too long for its link's path.
    #[inline(always)]
    pub(super) fn cut_if_long(&mut self, id: LinkId, (path, len): (Path, usize), out: &[u8]) -> bool {
        len > usize::from(LEAST) - RELAY_ROOM && self.cut(id, (path, len), out)
    }

    fn cut(&mut self, id: LinkId, (path, len): (Path, usize), out: &[u8]) -> bool {
        let limit = self.packet_limit(id).filter(|&limit| len > limit.into());
        limit.and_then(|limit| self.links.pieces.cut(id, path, &out[..len], limit)).is_some()
    }

    /// Passes on a datagram for the peer on a link, or keeps it to be sent in pieces if the medium is too short for it.
    /// Each hop of a relayed packet cuts it afresh. No handshake is that long.
    pub(super) fn fit_medium(
        &mut self,
        id: LinkId,
        to: Address,
        len: usize,
        out: &[u8],
    ) -> Option<(Address, usize)> {
        if len <= self.links.medium_bytes.into() {
            return Some((to, len));
        }
        self.links.pieces.cut(id, Path::Direct(to), &out[..len], self.links.medium_bytes);
        None
    }

    #[inline(never)]
    pub(super) fn write_piece(&mut self, now: Instant, out: &mut [u8]) -> Option<(Address, usize)> {
        let ((id, via), mut packet) = (self.links.pieces.next()?, Packet::new(&mut out[HEADER..], 0));
        self.links.pieces.write(&mut packet)?;
        let (frames, path) = (packet.len(), via.map(Path::Via).or(self.link(id).address.map(Path::Direct))?);
        let len = self.seal(now, id, Flags::NONE, frames, out)?;
        self.dispatch(now, id, (path, len), out)
    }
}
