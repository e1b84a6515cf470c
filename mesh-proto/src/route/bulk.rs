//! Datagrams that share a link's keys and path, but not its packet numbers, its window or its acknowledgements.
//!
//! However many are in flight, the link's own 64 stay free for the game. Nothing here stops a replay, so they do not
//! count as signs of life, and their user must take repeats.

use super::link::Path;
use super::path_size::LEAST;
use super::{BulkPath, LinkHandler, Polled, Router};
use crate::base::{Instant, PeerId};
use crate::link::LinkId;
use crate::wire::{HEADER, Header, RELAY_ROOM, TAG};

impl Router<'_> {
    /// `None` unless the peer is responsive.
    pub fn bulk_path(&self, peer: PeerId) -> Option<BulkPath> {
        let link = self.responsive(peer)?;
        let (packets, is_direct) = (&self.link(link).connection.as_ref()?.packets, self.is_direct(link));
        let whole = HEADER + self.channels.agreed_room().min(packets.frame_room()) + TAG;
        let body = |datagram: usize| datagram.min(whole) - packets.around_bulk();
        // A datagram that is wrapped or cut takes the link's packet numbers.
        let takes_numbers = !is_direct || whole > self.links.medium_bytes.into();
        Some(BulkPath {
            rtt: packets.recovery.rtt,
            room: body(self.packet_limit(link).map_or(whole, usize::from)),
            sure_room: body(usize::from(LEAST) - RELAY_ROOM),
            most_in_flight: if takes_numbers { self.links.in_flight / 4 } else { usize::MAX },
            max_rate: self.links.max_rate,
            must_yield: self.links.uplink.next_turn_at() != Instant::NEVER,
        })
    }

    /// Sends the `len` bytes at `out[HEADER..]` under a `number` that this machine has never used.
    pub fn send_bulk(
        &mut self,
        now: Instant,
        link: LinkId,
        number: u64,
        len: usize,
        out: &mut [u8],
    ) -> Polled {
        #[cfg(feature = "record")]
        self.plaintext.recorder.write_packet(
            crate::recorder::Passage::BlobSent,
            self.links.rows[link.index()].peer,
            number,
            out.get(crate::wire::HEADER..).and_then(|it| it.get(..len)),
        );
        let sealed =
            self.link(link).connection.as_ref().and_then(|it| it.packets.seal_bulk(number, len, out));
        // Only an offer can be too long for its path.
        let datagram = self.path(now, link, false).zip(sealed).filter(|&it| !self.cut_if_long(link, it, out));
        let datagram = datagram.and_then(|it| self.dispatch(now, link, it, out));
        datagram.map_or(Polled::Worked, |(address, len)| self.count_sent(address, len))
    }

    /// `None` if the datagram is not genuine.
    #[inline(never)]
    pub(super) fn on_bulk(
        &mut self,
        now: Instant,
        path: Path,
        header: Header,
        datagram: &mut [u8],
        handler: &mut impl LinkHandler,
    ) -> Option<()> {
        let (id, len) = (self.labelled(header.label)?, datagram.len());
        let (link, peer) = (self.link(id), self.link(id).peer?);
        // With no seal, the platform's word for the source is all that ties a datagram to its link.
        let is_placed =
            self.local.seals() || !matches!(path, Path::Direct(from) if link.address != Some(from));
        let packets =
            &link.open_connection().filter(|it| it.packets.label == header.label && is_placed)?.packets;
        let body = packets.open_bulk(header, datagram)?;
        #[cfg(feature = "record")]
        self.plaintext.recorder.write_packet(
            crate::recorder::Passage::BlobReceived,
            Some(peer),
            header.number.into(),
            Some(body),
        );
        let well_formed = handler.on_bulk(now, self.bulk_path(peer), peer, body);
        self.links.rows[id.index()].bytes.received += len as u64;
        self.stats.malformed += u64::from(well_formed.is_none());
        Some(())
    }
}
