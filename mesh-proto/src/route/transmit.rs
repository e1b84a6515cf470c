//! From what is owed to datagrams.

use super::calls::Due;
use super::link::Path;
use super::{Closing, Over, Router, Upper};
use crate::base::{Address, Instant, Span};
use crate::link::{Greeting, LinkId};
use crate::liveness::Health;
use crate::wire::{Flags, HEADER, Kind, Packet, TAG};

/// The least sleep after a link had nothing to send, whatever its layers ask: no input can make
/// the machine spin (G9).
const MIN_SLEEP: Span = Span::micros(250);

pub(crate) enum Polled {
    Transmit(Address, usize),
    /// One piece of work was done without a datagram. The machine should take stock and poll again.
    Worked,
    Idle(Instant),
}

/// What was written for one link, and when the link is next due.
struct Written {
    datagram: Option<(Path, usize)>,
    next: Instant,
}

impl Router<'_> {
    /// More pieces of work than there can be at one instant, with only so many links and calls.
    pub fn most_work(&self) -> usize {
        8 * self.links.len() + 64
    }

    /// Does one piece of work. `out` holds at least one datagram.
    pub fn poll(&mut self, now: Instant, out: &mut [u8], upper: &mut impl Upper) -> Polled {
        let (due_at, id) = self.schedule.first();
        let datagram = if let Some((address, reply)) = self.next_reply(now) {
            reply.write(out).map(|len| (address, len))
        } else if !self.forwards.is_empty() {
            self.write_forward(now, out)
        } else if let Some(due) = self.calls.poll(now) {
            match due {
                Due::Ring(address, echo) => {
                    Greeting::Call(self.identity.call(echo)).write(out).map(|len| (address, len))
                }
                Due::Expired => {
                    upper.on_dialling();
                    None
                }
            }
        } else if due_at <= now {
            let Written { datagram, next } = self.serve(now, id, out, upper);
            self.schedule.set(id, next);
            datagram.and_then(|datagram| self.dispatch(now, id, datagram, out))
        } else {
            return Polled::Idle(due_at.min(self.calls.deadline));
        };
        datagram.map_or(Polled::Worked, |(address, len)| self.count_sent(address, len))
    }

    /// Counts a datagram, which the machine may have written itself.
    pub fn count_sent(&mut self, address: Address, len: usize) -> Polled {
        self.stats.datagrams_sent += 1;
        self.stats.bytes_sent += len as u64;
        Polled::Transmit(address, len)
    }

    #[inline(never)]
    fn serve(&mut self, now: Instant, id: LinkId, out: &mut [u8], upper: &mut impl Upper) -> Written {
        let again = |datagram| Written { datagram, next: now };
        if self.update_health(now, id, upper) {
            // The machine may have something new to say once it has taken stock.
            return again(None);
        }
        let mut next = Instant::NEVER;
        if self.link(id).health() != Health::Direct || self.link(id).handshake.is_some() {
            next = self.tend_handshake(now, id, upper);
            if let Some(greeting) = self.write_greeting(now, id, out, upper) {
                return again(Some(greeting));
            }
            next = next.min(self.tend_silence(now, id, upper));
            if let Some(farewell) = self.write_farewell(now, id, out, upper) {
                return again(farewell);
            }
        }
        match self.write_check(now, id, out) {
            Ok(check) => return again(check),
            Err(check_at) => next = next.min(check_at),
        }
        match self.write_search(now, id, out, upper) {
            Ok(attempt) => return again(attempt),
            Err(search_at) => next = next.min(search_at),
        }
        let written = self.write_packet(now, id, out, upper).unwrap_or(Written { datagram: None, next });
        let earliest = if written.datagram.is_some() { now } else { now + MIN_SLEEP };
        Written { next: written.next.min(next).max(earliest), ..written }
    }

    /// Ends an unresponsive line: soon if nobody holds it, and in any case before it is beyond repair.
    fn tend_silence(&mut self, now: Instant, id: LinkId, upper: &mut impl Upper) -> Instant {
        let link = self.link(id);
        let Some(line) = link.open_line().filter(|_| !link.is_responsive()) else { return Instant::NEVER };
        let ends_at = link.held_until.max(line.liveness.since + self.timing.suspect_after * 2);
        if now < ends_at && !line.connection.recovery.is_out_of_touch() {
            return ends_at;
        }
        self.end_line(id, Closing::InSilence, upper);
        now
    }

    /// `None` unless the line is being closed.
    fn write_farewell(
        &mut self,
        now: Instant,
        id: LinkId,
        out: &mut [u8],
        upper: &mut impl Upper,
    ) -> Option<Option<(Path, usize)>> {
        let line = self.links[id.index()].line.as_mut().filter(|line| line.farewells > 0)?;
        let (left, room) = (line.farewells - 1, line.connection.frame_room());
        let mut packet = Packet::new(&mut out[HEADER..][..room], 0);
        // The peer may be waiting for this acknowledgement before it leaves too.
        packet.leaving = true;
        line.connection.receipts.write(now, &mut packet);
        packet.frame(Kind::CLOSE, 0);
        let frames = packet.len();
        line.farewells = left.max(1);
        let farewell = self.path(now, id, false).zip(self.seal(now, id, Flags::NONE, frames, out));
        if left == 0 {
            self.end_line(id, Closing::ByUs, upper);
        }
        Some(farewell)
    }

    /// Sends a small packet down a path that is not in use, or says when one is due.
    fn write_check(
        &mut self,
        now: Instant,
        id: LinkId,
        out: &mut [u8],
    ) -> Result<Option<(Path, usize)>, Instant> {
        let link = &mut self.links[id.index()];
        let line = link.line.as_mut().ok_or(Instant::NEVER)?;
        let recovery = &line.connection.recovery;
        let number = recovery.next_number;
        line.candidate.take_if(|candidate| !candidate.owed && candidate.checks.has_lapsed(number));
        let (address, pause) = match (&line.candidate, link.address) {
            (Some(candidate), _) if candidate.owed => (candidate.address, recovery.rtt.timeout()),
            (_, Some(address)) if line.liveness.health != Health::Direct && line.via.is_some() => {
                let recent = now.since(line.liveness.since) < self.timing.suspect_after;
                (address, self.timing.probe_every * if recent { 1 } else { 4 })
            }
            _ => return Err(Instant::NEVER),
        };
        if now < line.checked_at + pause {
            return Err(line.checked_at + pause);
        }
        line.checked_at = now;
        let candidate = line.candidate.as_mut().filter(|candidate| candidate.owed);
        let credit = candidate
            .as_ref()
            .map_or(usize::MAX, |it| usize::from(it.credit).saturating_sub(HEADER + TAG - 1));
        let mut packet = Packet::new(&mut out[HEADER..][..credit.min(line.connection.frame_room())], number);
        // The peer's own check may have no other way to be answered: both ends may have moved, or our
        // relay may not reach it. The acknowledgement stays owed, in case this path is the dead one.
        line.connection.receipts.clone().write_now(now, &mut packet);
        let frames = packet.len();
        if let Some(candidate) = candidate {
            candidate.checks.punch(&mut packet);
            (candidate.owed, candidate.credit) =
                (false, candidate.credit.saturating_sub((HEADER + frames + TAG) as u16));
        }
        Ok(self.seal(now, id, Flags::ACK_NOW, frames, out).map(|len| (Path::Direct(address), len)))
    }

    /// The path for a link's traffic. A probe moves on to the next relay, unless the handshake has just
    /// come through this one.
    fn path(&mut self, now: Instant, id: LinkId, probing: bool) -> Option<Path> {
        let link = self.link(id);
        let (line, direct) = (link.line.as_ref()?, link.address.map(Path::Direct));
        if line.liveness.health == Health::Direct && direct.is_some() {
            return direct;
        }
        let working = line.via.filter(|&relay| self.can_relay(relay));
        let search = link.may_relay && ((probing && !line.liveness.is_new()) || working.is_none());
        let last_resort = now >= line.liveness.since + self.timing.suspect_after;
        let via = if search { self.next_relay(id, line.via.unwrap_or(id), last_resort) } else { working };
        self.links[id.index()].line.as_mut()?.via = via;
        via.map(Path::Via).or(direct)
    }

    fn write_packet(
        &mut self,
        now: Instant,
        id: LinkId,
        out: &mut [u8],
        upper: &mut impl Upper,
    ) -> Option<Written> {
        let records = id.index() * self.in_flight..(id.index() + 1) * self.in_flight;
        let line = self.links[id.index()].line.as_mut()?;
        let fates = line.connection.recovery.detect_losses(now, &self.sent[records.clone()]);
        self.on_fates(id, &fates, upper);

        let link = &mut self.links[id.index()];
        let line = link.line.as_mut()?;
        let (recovery, receipts) = (&line.connection.recovery, &line.connection.receipts);
        let (rtt, responsive) = (recovery.rtt, line.liveness.health != Health::Unresponsive);
        let probing = now >= line.liveness.probe_at(now, &self.timing, &rtt);
        // A relay may take no more than the session's datagram size, however large both ends are.
        let direct = line.liveness.health == Health::Direct;
        let room =
            line.connection.frame_room().min(if direct { usize::MAX } else { self.channels.agreed_room() });
        let mut packet = Packet::new(&mut out[HEADER..][..room], recovery.next_number);
        packet.leaving = probing || now >= line.liveness.keep_alive_at(&self.timing);
        packet.budget = responsive && now >= recovery.budget_at(&self.sent[records.clone()]);
        if now >= receipts.ack_at {
            line.connection.receipts.write(now, &mut packet);
        }
        let over = Over { now, link: id, peer: link.peer?, address: link.address, responsive, rtt: &rtt };
        self.offers.write(id, self.identity.id, &mut packet);
        upper.write_control(&over, &mut packet);
        if line.motion_first {
            upper.write_motion(&over, &mut packet);
        }
        self.channels.write(now, id, &mut packet);
        if !line.motion_first {
            upper.write_motion(&over, &mut packet);
        }
        // A frame that does not fit an empty packet never will.
        let more = packet.overflowed && packet.len() > 0;
        if packet.leaving {
            line.motion_first ^= more;
            line.connection.receipts.write(now, &mut packet);
            upper.write_riders(&over, &mut packet);
        }

        let (frames, held_back, mut next) = (packet.len(), packet.held_back, packet.deadline);
        let mut datagram = None;
        if packet.leaving {
            let flags = Flags::NONE.with(Flags::ACK_SOON, packet.tracked).with(Flags::ACK_NOW, probing);
            line.liveness.on_sent(now, probing);
            datagram = self.path(now, id, probing).zip(self.seal(now, id, flags, frames, out));
        }
        let line = self.link(id).line.as_ref()?;
        let (recovery, sent) = (&line.connection.recovery, &self.sent[records]);
        if held_back && responsive {
            next = next.min(recovery.budget_at(sent));
        }
        next = next
            .min(recovery.loss_at(now, sent))
            .min(line.connection.receipts.ack_at)
            .min(line.liveness.keep_alive_at(&self.timing))
            .min(line.liveness.probe_at(now, &self.timing, &rtt))
            .min(line.liveness.expires_at(&self.timing, &rtt));
        Some(Written { datagram, next: if more { now } else { next } })
    }

    /// Seals the `frames` bytes at `out[HEADER..]` as a link's next packet, and returns its length.
    pub(super) fn seal(
        &mut self,
        now: Instant,
        id: LinkId,
        flags: Flags,
        frames: usize,
        out: &mut [u8],
    ) -> Option<usize> {
        let line = self.links[id.index()].line.as_mut()?;
        let len = line.connection.seal(flags.with(line.liveness.ours, true), frames, out)?;
        let sent = &mut self.sent[id.index() * self.in_flight..][..self.in_flight];
        line.connection.recovery.on_sent(now, len, flags.has(Flags::ACK_SOON), self.max_rate, sent);
        Some(len)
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
