//! From what the links have to say to a broadcast.

use core::mem;

use super::bundle::Bundle;
use super::heading::{Heading, StandIn, high_bits};
use crate::base::Instant;
use crate::link::LinkId;
use crate::liveness::Health;
use crate::route::link::{Carriage, Connection};
use crate::route::packets::Part;
use crate::route::path_size::LEAST;
use crate::route::transmit::MIN_SLEEP;
use crate::route::uplink::Turn;
use crate::route::{LinkHandler, Polled, Router};
use crate::wire::{Flags, HEADER, RELAY_ROOM, TAG};

/// What each link's stand-in takes, and the frame with the high bits of their numbers.
const STAND_IN: usize = 3;
const HIGH_BITS: usize = 4;
/// The bytes of frames that a broadcast holds, however many links it could name and however little of a turn is left.
const LEAST_ROOM: usize = 36;
/// A link has a packet of its own after this many broadcasts that were too short, in case what is left never fits.
const MAX_OVERFLOWS: u8 = 32;

/// A broadcast that is being written. Bit `n` of a set is link `n`. It must be sent within the same poll.
pub(crate) struct Draft {
    bundle: Bundle,
    /// The bytes that the links' packets may fill, and the end of the body.
    room: usize,
    end: usize,
    is_turn: bool,
    /// Whether it could hold more, if more were left of the turn.
    is_rationed: bool,
    /// The links that it names, those whose whole packet it holds, and those whose packet must arrive.
    named: u64,
    carried: u64,
    tracked: u64,
    /// The bytes that are set aside for links that have yet to be named.
    reserved: usize,
    has_worked: bool,
    has_left_over: bool,
    is_last: bool,
}

impl Draft {
    /// Its length once it is sealed.
    pub fn len(&self) -> usize {
        HEADER + self.bundle.len + TAG
    }

    /// Whether the links have nothing more to say.
    pub fn is_last(&self) -> bool {
        self.is_last
    }

    /// Whether it is known to reach a link's peer, with no datagram left over to follow it.
    pub fn may_end_with(&self, link: LinkId) -> bool {
        !self.has_left_over && self.carried.checked_shr(link.0.into()).is_some_and(|bits| bits & 1 == 1)
    }

    fn names(&self, link: LinkId) -> bool {
        self.named >> link.0 & 1 == 1
    }

    /// Adds frames that need no acknowledgement, in the room that was kept for them.
    pub fn add(&mut self, link: LinkId, frames: &[u8], out: &mut [u8]) {
        self.bundle.add(&mut out[HEADER..][..self.end], self.bundle.len, link, frames);
    }
}

impl Router<'_> {
    fn carriage(&self, id: LinkId) -> Carriage {
        self.link(id).connection.as_ref().map_or(Carriage::Own, |it| it.carriage)
    }

    /// Writes what is due into a broadcast of about `allowance` bytes, with `kept` bytes left free. A turn names every
    /// link that hears it; any other broadcast only starts if some link has reason.
    pub fn draft_broadcast(
        &mut self,
        now: Instant,
        (is_turn, allowance, kept): (bool, usize, usize),
        out: &mut [u8],
        handler: &mut impl LinkHandler,
    ) -> Option<Draft> {
        self.broadcast.as_mut()?.drafted_after = self.stats.datagrams_sent;
        let broadcast = self.broadcast.as_ref()?;
        let (mut links, mut trials, mut longest) =
            (0u64, 0u64, out.len().min(self.links.medium_bytes.into()));
        let mut needed = 0;
        for (id, row) in LinkId::all(broadcast.rows.len()).zip(broadcast.rows.iter()) {
            let is_trial = now >= row.listener.trial_at();
            if self.may_name(id) && (is_trial || row.listener.is_hearing(now)) {
                let packets = &self.link(id).connection.as_ref()?.packets;
                (links, trials) = (links | 1 << id.0, trials | u64::from(is_trial) << id.0);
                longest = longest.min(self.packet_limit(id).unwrap_or(packets.datagram_bytes()).into());
                needed += self.naming_bytes(id)?;
            }
        }
        let (width, start) = (links.checked_ilog2()? as usize / 8 + 1, broadcast.first);
        let (end, prefixes) = (
            longest - HEADER - TAG,
            (width + 2) * (1 + usize::from(needed > STAND_IN * links.count_ones() as usize)),
        );
        let room = end.saturating_sub(if kept > 0 { kept + width } else { 0 });
        let reserved = needed.min(room.saturating_sub(prefixes + LEAST_ROOM));
        let most = room.saturating_sub(prefixes + reserved + 2 * width);
        let frames = most.min(most.saturating_sub(longest.saturating_sub(allowance)).max(LEAST_ROOM));
        let mut draft = Draft {
            bundle: Bundle { len: 0, width },
            room,
            end,
            is_turn,
            is_rationed: frames < most,
            named: 0,
            carried: 0,
            tracked: 0,
            reserved,
            has_worked: false,
            has_left_over: false,
            is_last: true,
        };
        let tolls =
            [width as u8 - 1, width as u8 - 1 + 2 * (links.count_ones() as u8 - 1).min(reserved as u8 / 3)];

        // Links take turns at coming first, since the first have the most room for what can ride along. One that
        // was left out comes first next time.
        let count = 64 - links.leading_zeros();
        let order = (0..count)
            .map(|at| LinkId(((start % count + at) % count) as u16))
            .filter(|id| links >> id.0 & 1 == 1);
        let mut buffer = mem::take(&mut self.broadcast.as_mut()?.packet);
        let mut left_out = None;
        for is_due in [true, false] {
            for id in order.clone() {
                let (carriage, broadcast) = (self.carriage(id), self.broadcast.as_ref()?);
                let is_started = draft.named != 0 || trials != 0;
                let is_wanted = match is_due {
                    true => carriage == Carriage::SharedAndDue,
                    false => is_started && !draft.names(id) && broadcast.rows[id.index()].carried_at != now,
                };
                let is_full = draft.has_left_over || draft.bundle.len + self.naming_bytes(id)? > room;
                if is_wanted && is_full {
                    left_out = left_out.or(is_due.then_some(id));
                } else if is_wanted && carriage.is_shared() {
                    let part =
                        Part { room: frames, tolls, leaving: is_started || is_turn, ..Part::default() };
                    self.carry(now, (id, part), &mut draft, (&mut buffer, out), handler);
                } else if is_wanted {
                    self.name(now, (id, 0, false), &mut draft, (&mut buffer, out));
                }
            }
        }
        draft.is_last &= left_out.is_none();
        let (broadcast, next) = (self.broadcast.as_mut()?, (start + u32::from(draft.named != 0)) % count);
        (broadcast.packet, broadcast.first) = (buffer, left_out.map_or(next, |id| id.0.into()));
        Some(draft)
    }

    fn naming_bytes(&self, id: LinkId) -> Option<usize> {
        let number = self.link(id).connection.as_ref()?.packets.recovery.next_number;
        let is_wide = self.broadcast.as_ref()?.rows[id.index()].listener.needs_high_bits(number);
        Some(STAND_IN + if is_wide { HIGH_BITS } else { 0 })
    }

    /// Adds a link's stand-in, and the `frames` bytes at `buffer[HEADER..]`; `None` if they do not fit.
    fn name(
        &mut self,
        now: Instant,
        (id, frames, tracked): (LinkId, usize, bool),
        draft: &mut Draft,
        (buffer, out): (&mut [u8], &mut [u8]),
    ) -> Option<()> {
        let (bytes, listener) = (self.naming_bytes(id)?, &self.broadcast.as_ref()?.rows[id.index()].listener);
        let Connection { packets, liveness, .. } = self.link(id).connection.as_ref()?;
        let (number, ack) = (packets.recovery.next_number, packets.received.short_ack());
        let flags = liveness.ours.with(Flags::ACK_SOON, tracked || listener.is_in_doubt(now));
        let stand_in = StandIn { number: number as u8, flags, ack };
        *buffer.first_chunk_mut()? = stand_in.to_bytes();
        *buffer[HEADER + frames..].first_chunk_mut()? = high_bits(number);
        let len = HEADER + frames + if bytes > STAND_IN { 2 + HIGH_BITS } else { 0 };
        draft.bundle.add(&mut out[HEADER..][..draft.room], 0, id, &buffer[..len]).then_some(())?;
        (draft.named, draft.tracked) = (draft.named | 1 << id.0, draft.tracked | u64::from(tracked) << id.0);
        draft.reserved = draft.reserved.saturating_sub(bytes);
        #[cfg(feature = "record")]
        self.record_outgoing(crate::recorder::Passage::Broadcast, id, frames, buffer);
        Some(())
    }

    /// Has the layers write a link's packet, and adds it to the broadcast if it leaves.
    fn carry(
        &mut self,
        now: Instant,
        (id, mut part): (LinkId, Part),
        draft: &mut Draft,
        (buffer, out): (&mut [u8], &mut [u8]),
        handler: &mut impl LinkHandler,
    ) -> Option<()> {
        let received = &mut self.links.rows[id.index()].connection.as_mut()?.packets.received;
        let unacknowledged = *received;
        received.on_short_ack(draft.is_turn);
        part.leaving |= now >= unacknowledged.ack_at;
        part.has_fallback = !draft.is_rationed;
        part.spare = draft.room.saturating_sub(draft.bundle.len + draft.reserved + draft.bundle.width);
        let next = self.write_packet(now, id, Some(Turn::Whole), Some(&mut part), buffer, handler)?.next;
        let is_carried =
            part.leaving && self.name(now, (id, part.frames, part.tracked), draft, (buffer, out)).is_some();
        (draft.carried, draft.has_worked) = (draft.carried | u64::from(is_carried) << id.0, true);

        let (row, connection) = (
            &mut self.broadcast.as_mut()?.rows[id.index()],
            self.links.rows[id.index()].connection.as_mut()?,
        );
        row.overflows = row.overflows.saturating_add(part.overflowed.into());
        connection.carriage = match row.overflows {
            _ if !part.overflowed => Carriage::Shared,
            _ if draft.is_rationed => Carriage::SharedAndDue,
            ..MAX_OVERFLOWS if part.tracked => Carriage::SharedAndDue,
            _ => {
                row.overflows = 0;
                Carriage::OwnOnce
            }
        };
        draft.is_last &= !part.overflowed;
        let is_idle = !part.leaving && !part.overflowed;
        self.schedule
            .wake(id, if is_idle { next.min(unacknowledged.ack_at).max(now + MIN_SLEEP) } else { now });
        if !is_carried {
            connection.packets.received = unacknowledged;
        }
        if part.leaving && !is_carried {
            connection.liveness.on_sent(now, false);
            let len =
                self.seal(now, id, Flags::NONE.with(Flags::ACK_SOON, part.tracked), part.frames, buffer)?;
            (self.broadcast.as_mut()?.left_over, draft.has_left_over) = (Some((id, len)), true);
        }
        Some(())
    }

    /// Seals a broadcast, and uses up a number on each link that it names. `None` if there was nothing to do.
    pub fn send_broadcast(
        &mut self,
        now: Instant,
        draft: &Draft,
        is_followed: bool,
        out: &mut [u8],
    ) -> Option<Polled> {
        if draft.named == 0 {
            return draft.has_worked.then_some(Polled::Worked);
        }
        let (is_scarce, broadcast) = (self.is_scarce(), self.broadcast.as_mut()?);
        let ((key, cipher), number) = (broadcast.keys.cipher(self.local.seals()), broadcast.number);
        let (len, width) = (HEADER + draft.bundle.len + cipher.tag_len(), draft.bundle.width);
        *out.first_chunk_mut()? =
            Heading { is_turn: draft.is_turn, is_followed, key, width, number }.to_bytes();
        cipher.seal(number.into(), &mut out[..len])?;
        broadcast.number += 1;
        // Only losses show that a path has narrowed, so a long broadcast is acknowledged whatever it holds.
        let is_long = len > usize::from(LEAST) - RELAY_ROOM;
        for id in LinkId::all(broadcast.rows.len()).filter(|&id| draft.names(id)) {
            let (row, link) = (&mut broadcast.rows[id.index()], &mut self.links.rows[id.index()]);
            let (connection, is_in) = (link.connection.as_mut()?, |set: u64| set >> id.0 & 1 == 1);
            let sent = &mut self.links.sent[id.index() * self.links.in_flight..][..self.links.in_flight];
            let is_probe = connection.liveness.health != Health::Direct;
            row.listener.on_sent(now, connection.packets.recovery.next_number, is_probe);
            let tracked = is_in(draft.tracked) || (is_long && is_in(draft.carried));
            let (recovery, max_rate) = (&mut connection.packets.recovery, self.links.max_rate);
            if tracked && draft.is_turn {
                recovery.on_sent_in_turn(now, len, max_rate, sent);
            } else {
                recovery.on_sent(now, len, tracked, max_rate, sent);
            }
            if is_in(draft.carried) {
                connection.liveness.on_sent(now, is_scarce);
                (row.carried_at, link.bytes.sent) = (now, link.bytes.sent + len as u64);
            }
        }
        let to = broadcast.to?;
        self.links.uplink.on_sent(now, len);
        Some(self.count_sent(to, len))
    }

    /// Sends what must follow the last datagram at once: a packet that did not fit a broadcast, or a piece.
    pub fn poll_left_over(
        &mut self,
        now: Instant,
        out: &mut [u8],
        handler: &mut impl LinkHandler,
    ) -> Option<Polled> {
        if self.links.pieces.next().is_some() {
            return Some(self.poll(now, out, handler));
        }
        let broadcast = self.broadcast.as_mut()?;
        let (id, len) = broadcast.left_over.take()?;
        out[..len].copy_from_slice(&broadcast.packet[..len]);
        let datagram = self.path(now, id, false).and_then(|path| self.dispatch(now, id, (path, len), out));
        Some(datagram.map_or(Polled::Worked, |(address, len)| self.count_sent(address, len)))
    }
}
