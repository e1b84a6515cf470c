//! From a datagram to frames.

use core::mem;

use super::link::{Carriage, Connection, Path};
use super::{Change, Closing, LinkHandler, PacketContext, Progress, Router, Ruler};
use crate::base::{Address, Instant, SHORT_CUTS};
use crate::link::{Ack, AckReport, HandshakeMessage, LinkId, Rejected, Side};
use crate::liveness::Health;
use crate::wire::{Flags, Frames, HEADER, Header, Kind};

/// A datagram that came inside another.
pub(super) enum Inner {
    /// The peer on this link relayed it, and it lies here among the frames.
    Relayed(LinkId, core::ops::Range<usize>),
    /// Its last piece has come.
    Whole(usize),
    /// It may have come before the Proof that has just opened this link.
    #[cfg(feature = "identity")]
    Early(LinkId),
}

impl Router<'_> {
    /// Takes any datagram. One that is not ours is counted, and changes nothing.
    pub fn receive(&mut self, now: Instant, from: Address, datagram: &[u8], handler: &mut impl LinkHandler) {
        self.receive_by(now, Path::Direct(from), datagram, handler);
    }

    /// Takes a datagram that a rendezvous has relayed.
    #[cfg(feature = "rendezvous")]
    pub fn receive_relayed(&mut self, now: Instant, datagram: &[u8], handler: &mut impl LinkHandler) {
        self.receive_by(now, Path::Via(super::relay::RENDEZVOUS), datagram, handler);
    }

    fn receive_by(&mut self, now: Instant, path: Path, datagram: &[u8], handler: &mut impl LinkHandler) {
        self.count_received(datagram, true);
        let mut scratch = mem::take(&mut self.plaintext.scratch);
        match scratch.get_mut(..datagram.len()) {
            Some(copy) => {
                copy.copy_from_slice(datagram);
                self.unpack(now, path, datagram.len(), &mut scratch, handler);
            }
            None => self.stats.oversized += 1,
        }
        self.plaintext.scratch = scratch;
    }

    /// Takes the `len` bytes at the start of `scratch`, and then what they held. The last piece of a packet may come
    /// relayed, and a relayed datagram may come in pieces.
    fn unpack(
        &mut self,
        now: Instant,
        mut path: Path,
        len: usize,
        scratch: &mut [u8],
        handler: &mut impl LinkHandler,
    ) -> Option<()> {
        let mut range = 0..len;
        for _ in 0..4 {
            range = match self.on_datagram(now, path, &mut scratch[range.clone()], handler)? {
                Inner::Relayed(relay, inner) => {
                    path = Path::Via(relay);
                    range.start + HEADER + inner.start..range.start + HEADER + inner.end
                }
                #[cfg(feature = "identity")]
                Inner::Early(id) => 0..self.links.identities.as_mut()?.take_early((id, path), scratch)?,
                Inner::Whole(at) => 0..self.links.pieces.take(at, scratch)?.len(),
            };
        }
        Some(())
    }

    /// Counts a datagram, which the machine may have dealt with itself.
    pub fn count_received(&mut self, datagram: &[u8], well_formed: bool) {
        self.stats.datagrams_received += 1;
        self.stats.bytes_received += datagram.len() as u64;
        self.stats.malformed += u64::from(!well_formed);
    }

    fn on_datagram(
        &mut self,
        now: Instant,
        path: Path,
        datagram: &mut [u8],
        handler: &mut impl LinkHandler,
    ) -> Option<Inner> {
        let Some(header) = Header::parse(datagram) else {
            match HandshakeMessage::parse(datagram) {
                Some(message) => {
                    let taken = self.on_handshake(now, path, &message, datagram, handler);
                    self.stats.unauthenticated += u64::from(taken.is_none());
                }
                #[cfg(feature = "identity")]
                None if matches!(datagram, [crate::wire::Plain::REPLY | crate::wire::Plain::PROOF, ..]) => {
                    let opened = self.on_noise(now, path, datagram, handler);
                    self.stats.unauthenticated += u64::from(opened.is_none());
                    return opened.map(Inner::Early);
                }
                None => self.stats.malformed += 1,
            }
            return None;
        };
        if cfg!(feature = "game") && header.flags.has(Flags::BULK) {
            let taken = self.on_bulk(now, path, header, datagram, handler);
            self.stats.unauthenticated += u64::from(taken.is_none());
            return None;
        }
        let (id, number, len) = match self.authenticate(now, path, header, datagram, handler) {
            Ok(opened) => opened,
            #[cfg(feature = "identity")]
            Err(Rejected::Forged) if self.keep_if_early(path, header.label, datagram).is_some() => {
                return None;
            }
            Err(Rejected::Forged) => {
                self.stats.unauthenticated += 1;
                return None;
            }
            Err(Rejected::Replayed) => {
                self.stats.replayed += 1;
                return None;
            }
        };
        self.links.rows[id.index()].bytes.received += datagram.len() as u64;
        self.on_packet(now, id, (path, datagram.len()), header.flags, number, handler)?;
        let (inner, only_messages) =
            self.on_frames(now, id, path, number, &datagram[HEADER..][..len], handler);
        let later = self.answer_at(now, id).filter(|_| only_messages && matches!(path, Path::Direct(_)));
        match later {
            Some(at) => self.schedule.wake(id, at),
            None => self.schedule.hurry(id, now),
        }
        inner
    }

    /// When a link that has just been brought messages next has anything to say; `None` if it may have at once.
    fn answer_at(&self, now: Instant, id: LinkId) -> Option<Instant> {
        let connection = self.link(id).connection.as_ref()?;
        let is_steady = connection.liveness.health == Health::Direct
            && connection.liveness.since < now
            && connection.candidate.is_none()
            && self.links.uplink.ruler == Ruler::Rate;
        (is_steady && self.channels.is_idle(id)).then_some(connection.packets.received.ack_at.max(now))
    }

    /// Opens a packet in place, and returns its link, its number and the length of its frames.
    fn authenticate(
        &mut self,
        now: Instant,
        path: Path,
        header: Header,
        datagram: &mut [u8],
        handler: &mut impl LinkHandler,
    ) -> Result<(LinkId, u64, usize), Rejected> {
        let id = self.labelled(header.label).ok_or(Rejected::Forged)?;
        let link = &self.links.rows[id.index()];
        // With no seal, the platform's word for the source is all that ties a packet to its link.
        let misplaced = |known: Option<Address>| {
            !self.local.seals()
                && matches!(path, Path::Direct(from) if known != Some(from) && !self.offers.has(id, from))
        };
        if let Some(connection) =
            link.connection.as_ref().filter(|connection| connection.packets.label == header.label)
        {
            // Only once that path has failed may the peer turn up elsewhere.
            if connection.liveness.health == Health::Direct && misplaced(link.address) {
                return Err(Rejected::Forged);
            }
            let (number, frames) = connection.packets.open(header, datagram)?;
            return Ok((id, number, frames.len()));
        }
        let (handshake, answered_by) = link.handshake.ok_or(Rejected::Forged)?;
        let (Side::Answering { theirs }, true) =
            (handshake.side, handshake.ours.label == header.label.to_le_bytes())
        else {
            return Err(Rejected::Forged);
        };
        let address = self.answered_address(id, answered_by, path);
        let packets = self.packets(now, id, &theirs, handler).filter(|_| !misplaced(address));
        let packets = packets.ok_or(Rejected::Forged)?;
        let (number, frames) = packets.open(header, datagram)?;
        self.settle_answered_address(id, address);
        self.open(now, id, packets, &theirs, path, handler);
        Ok((id, number, frames.len()))
    }

    /// Notes that a genuine packet came, and by which path. True if it is the newest so far. The caller wakes the link.
    pub(super) fn on_packet(
        &mut self,
        now: Instant,
        id: LinkId,
        (path, len): (Path, usize),
        flags: Flags,
        number: u64,
        handler: &mut impl LinkHandler,
    ) -> Option<bool> {
        let link = &mut self.links.rows[id.index()];
        let connection = link.connection.as_mut().filter(|connection| connection.closes_left == 0)?;
        let newest = connection.packets.received.record(now, number, flags);
        // A peer that probes may have stopped hearing our broadcasts.
        if flags.has(Flags::ACK_NOW) && connection.carriage.is_shared() {
            connection.carriage = Carriage::OwnOnce;
        }
        // An address that is not yet checked is no path: nothing that we send goes there.
        let is_path = !matches!(path, Path::Direct(from) if link.address != Some(from));
        if is_path {
            connection.liveness.on_packet(
                now,
                &self.timing,
                matches!(path, Path::Direct(_)),
                newest.then_some(flags),
            );
        } else if newest {
            connection.liveness.on_flags(flags);
        }
        match path {
            Path::Via(relay) => connection.via = Some(relay),
            Path::Direct(from) if newest && !is_path => {
                // Two paths may both work, and the ends must not chase each other between them.
                let worse = Some(from.nearness()) < link.address.map(Address::nearness);
                if !(worse && connection.liveness.has_heard_directly(now, &self.timing)) {
                    connection.consider(from, len);
                }
            }
            Path::Direct(_) => {}
        }
        self.update_health(now, id, handler);
        Some(newest)
    }

    /// True if the link's health changed.
    #[inline(always)]
    pub(super) fn update_health(&mut self, now: Instant, id: LinkId, handler: &mut impl LinkHandler) -> bool {
        let is_steady = |it: &Connection| it.liveness.stays_direct(now, &self.timing);
        !(SHORT_CUTS && self.link(id).connection.as_ref().is_some_and(is_steady))
            && self.judge_health(now, id, handler)
    }

    #[inline(never)]
    fn judge_health(&mut self, now: Instant, id: LinkId, handler: &mut impl LinkHandler) -> bool {
        let link = &mut self.links.rows[id.index()];
        let (Some(connection), Some(peer)) = (&mut link.connection, link.peer) else { return false };
        let changed = connection.liveness.update(now, &self.timing, &connection.packets.recovery.rtt);
        if changed {
            debug!("path to {:?} is {:?}", peer, connection.liveness.health);
            if connection.liveness.health != Health::Unresponsive {
                link.unreachable = false;
                self.on_responsive(peer);
            }
            handler.on_change(id, peer, Change::Health);
        }
        changed
    }

    /// Also returns whether there were messages and nothing else.
    pub(super) fn on_frames(
        &mut self,
        now: Instant,
        id: LinkId,
        path: Path,
        number: u64,
        frames: &[u8],
        handler: &mut impl LinkHandler,
    ) -> (Option<Inner>, bool) {
        #[cfg(feature = "record")]
        self.plaintext.recorder.write_packet(
            crate::recorder::Passage::Received,
            self.links.rows[id.index()].peer,
            number,
            Some(frames),
        );
        let direct = matches!(path, Path::Direct(_));
        let (mut rest, mut inner, mut has_messages, mut has_others) = (Frames(frames), None, false, false);
        loop {
            has_messages |= SHORT_CUTS && self.channels.take_run(id, &mut rest);
            let Some((kind, body)) = rest.next() else { break };
            if let Kind(0x40 | 0x48..=0x67) = kind {
                has_messages = true;
                self.stats.malformed += u64::from(self.channels.on_frame(id, number, kind, body).is_none());
                continue;
            }
            has_others = true;
            let well_formed = match kind {
                Kind::ACK => Ack::parse(body).and_then(|ack| self.on_ack(now, id, &ack, handler)),
                Kind::GROUP_KEY => self.broadcast.as_mut().map_or(Some(()), |it| it.on_key(id, number, body)),
                Kind::CLOSE => {
                    // A hub holds a link only to keep it from others, until its game has heard.
                    if self.topology() != super::Topology::Hub {
                        self.links.rows[id.index()].held_until = Instant::ZERO;
                    }
                    self.end_connection(id, Closing::ByPeer, handler);
                    (rest, inner) = (Frames(&[]), None);
                    break;
                }
                // Relaying is one hop, so neither is taken from a relayed packet.
                Kind::FORWARD if direct => self.on_forward(now, id, body, handler),
                Kind::ADDRESSES if self.offers.in_use() => {
                    self.on_addresses(now, id, handler.doubts(id), body)
                }
                Kind::WHERE if direct && self.offers.in_use() => self.on_where(id, body),
                Kind::FORWARDED if direct && self.is_relay(id) => {
                    let end = frames.len() - rest.0.len();
                    body.len().checked_sub(8).map(|len| inner = Some(Inner::Relayed(id, end - len..end)))
                }
                Kind::PIECE if rest.0.is_empty() => {
                    self.links.pieces.on_piece(id, number, body).map(|whole| inner = whole.map(Inner::Whole))
                }
                Kind::CREDIT => self.channels.on_credit(id, body),
                _ => self.cx(now, id).map_or(Some(()), |cx| handler.on_frame(&cx, number, kind, body)),
            };
            if well_formed.is_none() {
                self.stats.malformed += 1;
            }
        }
        self.stats.malformed += u64::from(!rest.0.is_empty());
        if has_messages {
            self.links.readable.insert(id);
        }
        (inner, has_messages && !has_others)
    }

    fn cx(&self, now: Instant, id: LinkId) -> Option<PacketContext<'_>> {
        let link = self.link(id);
        let (peer, address, responsive) = (link.peer?, link.address, link.is_responsive());
        Some(PacketContext {
            now,
            link: id,
            peer,
            address,
            responsive,
            level: self.link(id).level(),
            rtt: self.rtt(id)?,
        })
    }

    pub(super) fn on_ack(
        &mut self,
        now: Instant,
        id: LinkId,
        ack: &Ack,
        handler: &mut impl LinkHandler,
    ) -> Option<()> {
        let longest_whole = self.packet_limit(id).unwrap_or(self.links.medium_bytes);
        let link = &mut self.links.rows[id.index()];
        let connection = link.connection.as_mut()?;
        let (acks, mut sample) = connection.packets.recovery.on_ack(
            now,
            ack,
            longest_whole,
            &self.links.sent[id.index() * self.links.in_flight..][..self.links.in_flight],
        );
        if let Some(moved) = connection.candidate.take_if(|it| it.checks.arrived(&acks)) {
            debug!("path to {:?} moved from {:?} to {:?}", link.peer, link.address, moved.address);
            link.address = Some(moved.address);
        }
        let rtt = connection.packets.recovery.rtt.smoothed();
        let uplink = &mut self.links.uplink;
        if uplink.ruler != Ruler::Rate {
            // The wait for a turn is no queue, and an uplink that was full must still be seen to clear.
            sample.queueing = uplink.rate.is_full().then_some(0);
        }
        if uplink.rate.on_sample(now, id, &sample, rtt) {
            handler.on_uplink_change();
        }
        self.on_long_acked(now, id, &acks, sample.longest);
        self.on_acks(id, &acks, handler);
        Some(())
    }

    pub(super) fn on_acks(&mut self, id: LinkId, acks: &AckReport, handler: &mut impl LinkHandler) {
        if !acks.is_empty() {
            self.channels.on_acks(id, acks);
            self.offers.on_acks(id, acks);
            self.broadcast.iter_mut().for_each(|it| it.on_acks(id, acks));
            handler.on_acks(id, acks);
        }
    }

    /// Checks whether a peer that we cannot reach directly is now at `address`, from which a
    /// datagram of `len` bytes has come.
    pub fn suggest(&mut self, now: Instant, id: LinkId, address: Address, len: usize) {
        let link = &mut self.links.rows[id.index()];
        if let Some(connection) =
            link.connection.as_mut().filter(|connection| connection.liveness.health != Health::Direct)
            && link.address != Some(address)
        {
            connection.consider(address, len);
            self.schedule.wake(id, now);
        }
    }

    /// The platform has given up on an address.
    #[cold]
    pub fn on_unreachable(&mut self, now: Instant, address: Address, handler: &mut impl LinkHandler) {
        for id in self.ids() {
            let link = &mut self.links.rows[id.index()];
            if link.address == Some(address) {
                link.unreachable = true;
                link.connection.iter_mut().for_each(|connection| connection.liveness.on_unreachable());
                self.update_health(now, id, handler);
                self.schedule.wake(id, now);
            }
        }
        self.calls
            .open_mut()
            .filter(|call| call.address == address)
            .for_each(|call| call.progress = Progress::Failed);
        handler.on_dialling();
    }
}
