//! From a datagram to frames.

use core::mem;

use super::link::{Candidate, Path};
use super::{Change, Closing, Over, Progress, Router, Upper};
use crate::base::{Address, Instant};
use crate::link::{Fates, Greeting, LinkId, Rejected, Side, Ticket};
use crate::liveness::Health;
use crate::wire::{Frames, HEADER, Header, Kind};

impl Router<'_> {
    /// Takes any datagram. One that is not ours is counted, and changes nothing.
    pub fn receive(&mut self, now: Instant, from: Address, datagram: &[u8], upper: &mut impl Upper) {
        self.receive_by(now, Path::Direct(from), datagram, upper);
    }

    /// Takes a datagram that a rendezvous has relayed.
    #[cfg(feature = "rendezvous")]
    pub fn receive_relayed(&mut self, now: Instant, datagram: &[u8], upper: &mut impl Upper) {
        self.receive_by(now, Path::Via(super::relay::RENDEZVOUS), datagram, upper);
    }

    fn receive_by(&mut self, now: Instant, path: Path, datagram: &[u8], upper: &mut impl Upper) {
        self.count_received(datagram, true);
        let mut scratch = mem::take(&mut self.scratch);
        match scratch.get_mut(..datagram.len()) {
            Some(copy) => {
                copy.copy_from_slice(datagram);
                if let Some((relay, inner)) = self.on_datagram(now, path, copy, upper) {
                    self.on_datagram(now, Path::Via(relay), inner, upper);
                }
            }
            None => self.stats.oversized += 1,
        }
        self.scratch = scratch;
    }

    /// Counts a datagram, which the machine may have dealt with itself.
    pub fn count_received(&mut self, datagram: &[u8], well_formed: bool) {
        self.stats.datagrams_received += 1;
        self.stats.bytes_received += datagram.len() as u64;
        self.stats.malformed += u64::from(!well_formed);
    }

    /// Returns the datagram that this one carried for us, if its sender was acting as a relay.
    fn on_datagram<'d>(
        &mut self,
        now: Instant,
        path: Path,
        datagram: &'d mut [u8],
        upper: &mut impl Upper,
    ) -> Option<(LinkId, &'d mut [u8])> {
        let Some(header) = Header::parse(datagram) else {
            match Greeting::parse(datagram) {
                Some(greeting) => {
                    let taken = self.on_greeting(now, path, &greeting, datagram, upper);
                    self.stats.unauthenticated += u64::from(taken.is_none());
                }
                None => self.stats.malformed += 1,
            }
            return None;
        };
        let (id, number, len) = match self.authenticate(now, path, header, datagram, upper) {
            Ok(opened) => opened,
            Err(Rejected::Forged) => {
                self.stats.unauthenticated += 1;
                return None;
            }
            Err(Rejected::Replayed) => {
                self.stats.replayed += 1;
                return None;
            }
        };
        self.links[id.index()].bytes_received += datagram.len() as u64;
        self.on_packet(now, id, (path, datagram.len()), header, number, upper)?;
        let frames = &mut datagram[HEADER..][..len];
        let inner = self.on_frames(now, id, path, number, frames, upper)?;
        Some((id, &mut frames[inner]))
    }

    /// Opens a packet in place, and returns its link, its number and the length of its frames.
    fn authenticate(
        &mut self,
        now: Instant,
        path: Path,
        header: Header,
        datagram: &mut [u8],
        upper: &mut impl Upper,
    ) -> Result<(LinkId, u64, usize), Rejected> {
        let id = self.labelled(header.label).ok_or(Rejected::Forged)?;
        let link = &self.links[id.index()];
        // With no seal, the platform's word for the source is all that ties a packet to its link.
        let misplaced = |known: Option<Address>| {
            !self.identity.seals()
                && matches!(path, Path::Direct(from) if known != Some(from) && !self.offers.has(id, from))
        };
        if let Some(line) = link.line.as_ref().filter(|line| line.connection.label == header.label) {
            // Only once that path has failed may the peer turn up elsewhere.
            if line.liveness.health == Health::Direct && misplaced(link.address) {
                return Err(Rejected::Forged);
            }
            let (number, frames) = line.connection.open(header, datagram)?;
            return Ok((id, number, frames.len()));
        }
        let (handshake, answered_by) = link.handshake.ok_or(Rejected::Forged)?;
        let (Side::Answering { theirs }, true) =
            (handshake.side, handshake.ours.label == header.label.to_le_bytes())
        else {
            return Err(Rejected::Forged);
        };
        let address = if let Path::Direct(address) = answered_by { Some(address) } else { link.address };
        let connection = self.connection(now, id, &theirs, upper).filter(|_| !misplaced(address));
        let connection = connection.ok_or(Rejected::Forged)?;
        let (number, frames) = connection.open(header, datagram)?;
        self.links[id.index()].address = address;
        self.open(now, id, connection, &theirs, path, upper);
        Ok((id, number, frames.len()))
    }

    /// Notes that a genuine packet came, and by which path.
    fn on_packet(
        &mut self,
        now: Instant,
        id: LinkId,
        (path, len): (Path, usize),
        header: Header,
        number: u64,
        upper: &mut impl Upper,
    ) -> Option<()> {
        let link = &mut self.links[id.index()];
        let line = link.line.as_mut().filter(|line| line.farewells == 0)?;
        let newest = line.connection.receipts.record(now, number, header.flags);
        // An address that is not yet checked is no path: nothing that we send goes there.
        if !matches!(path, Path::Direct(from) if link.address != Some(from)) {
            line.liveness.on_packet(now, matches!(path, Path::Direct(_)), newest.then_some(header.flags));
        }
        match path {
            Path::Via(relay) => line.via = Some(relay),
            Path::Direct(from) if newest && link.address != Some(from) => {
                // Two paths may both work, and the ends must not chase each other between them.
                let worse = Some(from.nearness()) < link.address.map(Address::nearness);
                if !(worse && line.liveness.has_heard_directly(now, &self.timing)) {
                    line.consider(from, len);
                }
            }
            Path::Direct(_) => {}
        }
        self.update_health(now, id, upper);
        self.schedule.wake(id, now);
        Some(())
    }

    /// True if the link's health changed.
    pub(super) fn update_health(&mut self, now: Instant, id: LinkId, upper: &mut impl Upper) -> bool {
        let link = &mut self.links[id.index()];
        let (Some(line), Some(peer)) = (&mut link.line, link.peer) else { return false };
        let changed = line.liveness.update(now, &self.timing, &line.connection.recovery.rtt);
        if changed {
            debug!("{:?} is {:?}", peer, line.liveness.health);
            if line.liveness.health != Health::Unresponsive {
                link.unreachable = false;
                self.on_responsive(peer);
            }
            upper.on_change(id, peer, Change::Progressed);
        }
        changed
    }

    /// Returns where in `frames` a forwarded datagram lies.
    fn on_frames(
        &mut self,
        now: Instant,
        id: LinkId,
        path: Path,
        number: u64,
        frames: &[u8],
        upper: &mut impl Upper,
    ) -> Option<core::ops::Range<usize>> {
        let direct = matches!(path, Path::Direct(_));
        let (mut rest, mut forwarded, mut noted) = (Frames(frames), None, false);
        while let Some((kind, body)) = rest.next() {
            let well_formed = match kind {
                Kind::ACK => self.on_ack(now, id, body, upper),
                Kind::CLOSE => {
                    // A hub holds a link only to keep it from others, until its game has heard.
                    if self.topology() != super::Topology::Hub {
                        self.links[id.index()].held_until = Instant::ZERO;
                    }
                    self.end_line(id, Closing::ByPeer, upper);
                    return None;
                }
                // Relaying is one hop, so neither is taken from a relayed packet.
                Kind::FORWARD if direct => self.on_forward(now, id, body, upper),
                Kind::ADDRESSES if self.offers.in_use() => self.on_addresses(now, id, body),
                Kind::WHERE if direct && self.offers.in_use() => self.on_where(id, body),
                Kind::FORWARDED if direct && self.is_relay(id) => {
                    let end = frames.len() - rest.0.len();
                    body.len().checked_sub(8).map(|len| forwarded = Some(end - len..end))
                }
                Kind::CREDIT | Kind(0x40 | 0x48..=0x5f) => {
                    if !mem::replace(&mut noted, true) {
                        self.readable[id.index() / 32] |= 1 << (id.index() % 32);
                        self.may_be_readable = true;
                    }
                    self.channels.on_frame(id, number, kind, body)
                }
                _ => upper.on_frame(&self.over(now, id)?, number, kind, body),
            };
            if well_formed.is_none() {
                self.stats.malformed += 1;
            }
        }
        self.stats.malformed += u64::from(!rest.0.is_empty());
        forwarded
    }

    fn over(&self, now: Instant, id: LinkId) -> Option<Over<'_>> {
        let link = self.link(id);
        let (peer, address, responsive) = (link.peer?, link.address, link.is_responsive());
        Some(Over { now, link: id, peer, address, responsive, rtt: self.rtt(id)? })
    }

    fn on_ack(&mut self, now: Instant, id: LinkId, body: &[u8], upper: &mut impl Upper) -> Option<()> {
        let link = &mut self.links[id.index()];
        let line = link.line.as_mut()?;
        let fates =
            line.connection.on_ack(now, body, &self.sent[id.index() * self.in_flight..][..self.in_flight])?;
        if let Some(moved) = line.candidate.take_if(|it| it.checks.arrived(&fates)) {
            debug!("{:?} moved to {:?}", link.peer, moved.address);
            link.address = Some(moved.address);
        }
        self.on_fates(id, &fates, upper);
        Some(())
    }

    pub(super) fn on_fates(&mut self, id: LinkId, fates: &Fates, upper: &mut impl Upper) {
        if !fates.is_empty() {
            self.channels.on_fates(id, fates);
            self.offers.on_fates(id, fates);
            upper.on_fates(id, fates);
        }
    }

    /// Checks whether a peer that we cannot reach directly is now at `address`, from which a
    /// datagram of `len` bytes has come.
    pub fn suggest(&mut self, now: Instant, id: LinkId, address: Address, len: usize) {
        let link = &mut self.links[id.index()];
        if let Some(line) = link.line.as_mut().filter(|line| line.liveness.health != Health::Direct)
            && link.address != Some(address)
        {
            line.consider(address, len);
            self.schedule.wake(id, now);
        }
    }

    /// The platform has given up on an address.
    pub fn on_unreachable(&mut self, now: Instant, address: Address, upper: &mut impl Upper) {
        for id in self.ids() {
            let link = &mut self.links[id.index()];
            if link.address == Some(address) {
                link.unreachable = true;
                link.line.iter_mut().for_each(|line| line.liveness.on_unreachable());
                self.update_health(now, id, upper);
                self.schedule.wake(id, now);
            }
        }
        self.calls
            .open_mut()
            .filter(|call| call.address == address)
            .for_each(|call| call.progress = Progress::Failed);
        upper.on_dialling();
    }
}

impl super::link::Line {
    fn consider(&mut self, address: Address, len: usize) {
        match &mut self.candidate {
            Some(candidate) if candidate.address == address => {
                (candidate.owed, candidate.credit) = (true, candidate.credit.saturating_add(len as u16))
            }
            other => {
                *other =
                    Some(Candidate { address, checks: Ticket::default(), owed: true, credit: len as u16 })
            }
        }
    }
}
