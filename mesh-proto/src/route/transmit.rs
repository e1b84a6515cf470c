//! From what is owed to datagrams.

use super::calls::Due;
use super::link::{Carriage, Path};
use super::packets::Written;
use super::uplink::Turn;
use super::{Closing, LinkHandler, Router};
use crate::base::{Address, Instant, SHORT_CUTS, Span, Stamp};
use crate::link::{HandshakeMessage, LinkId};
use crate::liveness::Health;
use crate::wire::{Flags, HEADER, Kind, Packet, TAG};

/// The least sleep after a link had nothing to send, whatever its layers ask: no input can make
/// the machine spin (G9).
pub(super) const MIN_SLEEP: Span = Span::micros(250);

pub(crate) enum Polled {
    Transmit(Address, usize),
    /// One piece of work was done without a datagram. The machine should run its timers and poll again.
    Worked,
    Idle(Instant),
}

impl Router<'_> {
    /// More pieces of work than there can be at one instant, with only so many links and calls.
    pub fn most_work(&self) -> usize {
        8 * self.links.rows.len() + 64
    }

    /// Does one piece of work. `out` holds at least one datagram.
    pub fn poll(&mut self, now: Instant, out: &mut [u8], handler: &mut impl LinkHandler) -> Polled {
        let ((due_at, id), is_cutting) = (self.schedule.first(), self.links.pieces.next().is_some());
        self.links.uplink.waited &= is_cutting;
        let datagram = if is_cutting {
            self.write_piece(now, out)
        } else if !self.waiting.replies.is_empty() {
            self.write_answer(now, out)
        } else if !self.waiting.forwards.is_empty() {
            self.write_forward(now, out)
        } else if let Some(due) = self.calls.poll(now) {
            match due {
                Due::Ring(address, echo) => {
                    HandshakeMessage::Call(self.local.call(echo)).write(out).map(|len| (address, len))
                }
                Due::Expired => {
                    handler.on_dialling();
                    None
                }
            }
        } else if due_at.min(self.links.uplink.next_turn_at()) <= now {
            let waited = self.links.uplink.next_turn_at() <= now;
            let (id, turn) = waited
                .then(|| self.links.uplink.take_turn(now))
                .map_or((id, None), |(id, turn)| (id, Some(turn)));
            let Written { datagram, next } = self.serve(now, id, turn, out, handler);
            self.schedule.set(id, next);
            datagram.and_then(|datagram| self.dispatch(now, id, datagram, out))
        } else {
            return Polled::Idle(due_at.min(self.calls.deadline).min(self.links.uplink.next_turn_at()));
        };
        let Some((address, len)) = datagram else { return Polled::Worked };
        self.links.uplink.on_sent(now, len);
        self.count_sent(address, len)
    }

    #[cfg_attr(not(target_os = "none"), inline(never))]
    fn write_answer(&mut self, now: Instant, out: &mut [u8]) -> Option<(Address, usize)> {
        let (address, reply) = self.next_reply(now)?;
        Some((address, reply.write(out)?))
    }

    /// Counts a datagram, which the machine may have written itself.
    pub fn count_sent(&mut self, address: Address, len: usize) -> Polled {
        self.stats.datagrams_sent += 1;
        self.stats.bytes_sent += len as u64;
        Polled::Transmit(address, len)
    }

    #[inline(never)]
    fn serve(
        &mut self,
        now: Instant,
        id: LinkId,
        mut turn: Option<Turn>,
        out: &mut [u8],
        handler: &mut impl LinkHandler,
    ) -> Written {
        let mut next = Instant::NEVER;
        if SHORT_CUTS && let Some(probe_at) = self.is_plain(now, id) {
            (turn, next) = (turn.or(Some(Turn::Whole)), probe_at);
        } else if let Some(written) = self.write_chores(now, id, (&mut turn, &mut next), out, handler) {
            return written;
        }
        let written =
            self.write_packet(now, id, turn, None, out, handler).unwrap_or(Written { datagram: None, next });
        if written.datagram.is_some_and(|datagram| self.cut_if_long(id, datagram, out)) {
            return Written { datagram: None, next: now };
        }
        let earliest = if written.datagram.is_some() { now } else { now + MIN_SLEEP };
        Written { next: written.next.min(next).max(earliest), ..written }
    }

    /// If a link surely has no [chores](Self::write_chores) and may send, when it will next have any.
    #[inline(always)]
    fn is_plain(&self, now: Instant, id: LinkId) -> Option<Instant> {
        let (link, probe_at) = (self.link(id), self.size_probe_at(id));
        let connection = link.open_connection()?;
        let is_plain = connection.liveness.stays_direct(now, &self.timing)
            && connection.candidate.is_none()
            && connection.carriage == Carriage::Own
            && link.handshake.is_none()
            && !self.seeks_upgrade(id)
            && self.links.uplink.is_free(now)
            && now < probe_at;
        #[cfg(feature = "identity")]
        let is_plain = is_plain && !self.links.identities.as_ref().is_some_and(|it| it.has_proof(id));
        is_plain.then_some(probe_at)
    }

    /// All that comes before a link's ordinary packet. `None` if that may follow, with this `turn`; the link is then due
    /// by `next`.
    #[cfg_attr(not(target_os = "none"), inline(never))]
    fn write_chores(
        &mut self,
        now: Instant,
        id: LinkId,
        (turn, due): (&mut Option<Turn>, &mut Instant),
        out: &mut [u8],
        handler: &mut impl LinkHandler,
    ) -> Option<Written> {
        let again = |datagram| Some(Written { datagram, next: now });
        if self.update_health(now, id, handler) {
            // The machine may have something new to say once it has handled the change.
            return again(None);
        }
        let mut next = Instant::NEVER;
        #[cfg(feature = "identity")]
        match self.write_proof(now, id, out) {
            Ok(proof) => return again(proof),
            Err(proof_at) => next = next.min(proof_at),
        }
        if self.link(id).health() != Health::Direct || self.link(id).handshake.is_some() {
            next = next.min(self.update_handshake(now, id, handler));
            if let Some(message) = self.write_handshake(now, id, out, handler) {
                self.links.uplink.opens_router = self.is_first_punch(now, id, message.0);
                return again(Some(message));
            }
            next = next.min(self.close_if_silent(now, id, handler));
            if let Some(close) = self.write_close(now, id, out, handler) {
                return again(close);
            }
        }
        match self.write_check(now, id, out) {
            Ok(check) => return again(check),
            Err(check_at) => next = next.min(check_at),
        }
        match self.write_search(now, id, out, handler) {
            Ok(attempt) => {
                self.links.uplink.opens_router =
                    attempt.is_some_and(|(path, _)| self.is_first_punch(now, id, path));
                return again(attempt);
            }
            Err(search_at) => next = next.min(search_at),
        }
        let is_free = self.links.uplink.is_free(now);
        *turn = turn.or(is_free.then_some(Turn::Whole));
        let probe_at = if is_free { self.size_probe_at(id) } else { Instant::NEVER };
        if now >= probe_at {
            return again(self.write_size_probe(now, id, out));
        }
        if self.hears_broadcasts(id)
            && let Some(own_at) = self.leave_to_broadcast(now, id, turn.is_some())
        {
            return Some(Written { datagram: None, next: next.min(probe_at).min(own_at) });
        }
        *due = next.min(probe_at);
        None
    }

    /// Ends an unresponsive connection: soon if nobody holds it, and in any case before it is beyond repair.
    fn close_if_silent(&mut self, now: Instant, id: LinkId, handler: &mut impl LinkHandler) -> Instant {
        let link = self.link(id);
        let Some(connection) = link.open_connection().filter(|_| !link.is_responsive()) else {
            return Instant::NEVER;
        };
        let ends_at = link.held_until.max(connection.liveness.since + self.timing.suspect_after * 2);
        if now < ends_at && !connection.packets.recovery.is_out_of_touch() {
            return ends_at;
        }
        self.end_connection(id, Closing::InSilence, handler);
        now
    }

    /// `None` unless the connection is being closed.
    fn write_close(
        &mut self,
        now: Instant,
        id: LinkId,
        out: &mut [u8],
        handler: &mut impl LinkHandler,
    ) -> Option<Option<(Path, usize)>> {
        let connection = self.links.rows[id.index()]
            .connection
            .as_mut()
            .filter(|connection| connection.closes_left > 0)?;
        let (left, room) = (connection.closes_left - 1, connection.packets.frame_room());
        let mut packet = Packet::new(&mut out[HEADER..][..room], 0);
        // The peer may be waiting for this acknowledgement before it leaves too.
        packet.leaving = true;
        connection.packets.received.write(now, &mut packet);
        packet.frame(Kind::CLOSE, 0);
        let frames = packet.len();
        connection.closes_left = left.max(1);
        let close = self.path(now, id, false).zip(self.seal(now, id, Flags::NONE, frames, out));
        if left == 0 {
            self.end_connection(id, Closing::ByUs, handler);
        }
        Some(close)
    }

    /// Sends a small packet down a path that is not in use, or says when one is due.
    fn write_check(
        &mut self,
        now: Instant,
        id: LinkId,
        out: &mut [u8],
    ) -> Result<Option<(Path, usize)>, Instant> {
        let link = &mut self.links.rows[id.index()];
        let connection = link.connection.as_mut().ok_or(Instant::NEVER)?;
        let recovery = &connection.packets.recovery;
        let number = recovery.next_number;
        connection.candidate.take_if(|candidate| !candidate.owed && candidate.checks.has_lapsed(number));
        let (address, pause) = match (&connection.candidate, link.address) {
            // Nothing from there counts until then, so a timeout that a full queue has stretched would lose the peer.
            (Some(candidate), _) if candidate.owed => {
                (candidate.address, recovery.rtt.timeout().min(self.timing.suspect_after))
            }
            (_, Some(address))
                if connection.liveness.health != Health::Direct && connection.via.is_some() =>
            {
                let recent = now.since(connection.liveness.since) < self.timing.suspect_after;
                (address, self.timing.probe_every * if recent { 1 } else { 4 })
            }
            _ => return Err(Instant::NEVER),
        };
        let check_at = connection.checked_at.after(pause, now);
        if now < check_at {
            return Err(check_at);
        }
        connection.checked_at = Stamp::of(now);
        let candidate = connection.candidate.as_mut().filter(|candidate| candidate.owed);
        let credit = candidate
            .as_ref()
            .map_or(usize::MAX, |it| usize::from(it.credit).saturating_sub(HEADER + TAG - 1));
        let mut packet =
            Packet::new(&mut out[HEADER..][..credit.min(connection.packets.frame_room())], number);
        // The peer's own check may have no other way to be answered: both ends may have moved, or our
        // relay may not reach it. The acknowledgement stays owed, in case this path is the dead one.
        connection.packets.received.clone().write_now(now, &mut packet);
        let frames = packet.len();
        if let Some(candidate) = candidate {
            candidate.checks.add(&mut packet);
            (candidate.owed, candidate.credit) =
                (false, candidate.credit.saturating_sub((HEADER + frames + TAG) as u16));
        }
        Ok(self.seal(now, id, Flags::ACK_NOW, frames, out).map(|len| (Path::Direct(address), len)))
    }

    /// The path for a link's traffic. A probe moves on to the next relay, unless the handshake has just
    /// come through this one.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(super) fn path(&mut self, now: Instant, id: LinkId, probing: bool) -> Option<Path> {
        match (self.link(id).connection.as_ref()?.liveness.health, self.link(id).address) {
            (Health::Direct, Some(address)) => Some(Path::Direct(address)),
            _ => self.detour(now, id, probing),
        }
    }

    fn detour(&mut self, now: Instant, id: LinkId, probing: bool) -> Option<Path> {
        let link = self.link(id);
        let (connection, direct) = (link.connection.as_ref()?, link.address.map(Path::Direct));
        let working = connection.via.filter(|&relay| self.can_relay(relay));
        let search = link.may_relay && ((probing && !connection.liveness.is_new()) || working.is_none());
        let last_resort = now >= connection.liveness.since + self.timing.suspect_after;
        let via =
            if search { self.next_relay(id, connection.via.unwrap_or(id), last_resort) } else { working };
        if core::mem::replace(&mut self.links.rows[id.index()].connection.as_mut()?.via, via) != via {
            debug!("trying relay {:?} for {:?}", via.map(|relay| relay.0), self.link(id).peer);
        }
        via.map(Path::Via).or(direct)
    }

    /// Sends a packet that holds only what `write` puts in it, which must fit any medium.
    pub fn send_frames(
        &mut self,
        now: Instant,
        (id, flags): (LinkId, Flags),
        out: &mut [u8],
        write: &mut dyn FnMut(&mut Packet<'_>),
    ) -> Polled {
        let number = self.link(id).connection.as_ref().map_or(0, |it| it.packets.recovery.next_number);
        let mut packet = Packet::new(&mut out[HEADER..], number);
        write(&mut packet);
        let (frames, flags) = (packet.len(), flags.with(Flags::ACK_SOON, packet.tracked));
        // Only a link that is awake notices a loss.
        self.schedule.wake(id, now);
        let datagram = self.path(now, id, false).zip(self.seal(now, id, flags, frames, out));
        let datagram = datagram.and_then(|datagram| self.dispatch(now, id, datagram, out));
        datagram.map_or(Polled::Worked, |(address, len)| self.count_sent(address, len))
    }

    /// Seals the `frames` bytes at `out[HEADER..]` as a link's next packet, and returns its length.
    #[cfg_attr(not(target_os = "none"), inline(never))]
    pub(super) fn seal(
        &mut self,
        now: Instant,
        id: LinkId,
        flags: Flags,
        frames: usize,
        out: &mut [u8],
    ) -> Option<usize> {
        self.seal_here(now, id, flags, frames, out)
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(super) fn seal_here(
        &mut self,
        now: Instant,
        id: LinkId,
        flags: Flags,
        frames: usize,
        out: &mut [u8],
    ) -> Option<usize> {
        #[cfg(feature = "record")]
        self.record_outgoing(crate::recorder::Passage::Sent, id, frames, out);
        let connection = self.links.rows[id.index()].connection.as_mut()?;
        let len = connection.packets.seal(flags.with(connection.liveness.ours, true), frames, out)?;
        let sent = &mut self.links.sent[id.index() * self.links.in_flight..][..self.links.in_flight];
        connection.packets.recovery.on_sent(now, len, flags.has(Flags::ACK_SOON), self.links.max_rate, sent);
        Some(len)
    }

    /// Records the `frames` bytes at `out[HEADER..]` as a link's next packet.
    #[cfg(feature = "record")]
    #[inline(always)]
    pub(super) fn record_outgoing(
        &mut self,
        passage: crate::recorder::Passage,
        id: LinkId,
        frames: usize,
        out: &[u8],
    ) {
        if self.plaintext.recorder.is_on()
            && let link = &self.links.rows[id.index()]
            && let Some(connection) = &link.connection
        {
            let number = connection.packets.recovery.next_number;
            self.plaintext.recorder.write_packet(
                passage,
                link.peer,
                number,
                out.get(HEADER..HEADER + frames),
            );
        }
    }
}

#[cfg(feature = "testing")]
impl Router<'_> {
    /// Seals any `frames` as the next packet to `peer`.
    pub fn forge(
        &mut self,
        now: Instant,
        peer: crate::base::PeerId,
        frames: &[u8],
    ) -> Option<(Address, alloc::vec::Vec<u8>)> {
        let (id, mut out) = (self.find(peer)?, alloc::vec![0; self.datagram_bytes()]);
        out.get_mut(HEADER..HEADER + frames.len())?.copy_from_slice(frames);
        let len = self.seal(now, id, Flags::NONE, frames.len(), &mut out)?;
        out.truncate(len);
        Some((self.link(id).address?, out))
    }
}
