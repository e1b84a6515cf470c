//! Filling one link's next packet: which layer writes when, and how much it may.

use super::link::Path;
use super::path_size::LEAST;
use super::uplink::{SMALL_TURN, Turn};
use super::{LinkHandler, PacketContext, Router, Ruler};
use crate::base::{Instant, SHORT_CUTS};
use crate::link::LinkId;
use crate::liveness::Health;
use crate::wire::{Flags, HEADER, Packet, RELAY_ROOM, TAG};

/// What was written for one link, and when the link is next due.
pub(super) struct Written {
    pub datagram: Option<(Path, usize)>,
    pub next: Instant,
}

/// A packet that is to be part of a broadcast. It is left unsealed, and its number is not yet used up.
#[derive(Default)]
pub(super) struct Part {
    /// The most bytes of frames, and the most of those that are not worth a packet of their own.
    pub room: usize,
    pub spare: usize,
    /// See [`Packet::share`].
    pub tolls: [u8; 2],
    pub has_fallback: bool,
    /// Whether it leaves. Writing may set this, and sets the rest.
    pub leaving: bool,
    pub frames: usize,
    pub tracked: bool,
    pub overflowed: bool,
}

impl Router<'_> {
    #[cfg_attr(not(target_os = "none"), inline(never))]
    fn detect_losses(&mut self, now: Instant, id: LinkId, handler: &mut impl LinkHandler) -> Option<()> {
        let sent = &self.links.sent[id.index() * self.links.in_flight..][..self.links.in_flight];
        let recovery = &mut self.links.rows[id.index()].connection.as_mut()?.packets.recovery;
        if self.links.uplink.ruler != Ruler::Rate {
            recovery.allow_for_ring();
        }
        let (acks, longest) = recovery.detect_losses(now, sent);
        (acks.lost != 0 || longest != 0).then(|| {
            self.on_long_lost(now, id, longest);
            self.on_acks(id, &acks, handler);
        })
    }

    /// With no `turn`, the link joins the line for one, and only says what cannot wait.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(super) fn write_packet(
        &mut self,
        now: Instant,
        id: LinkId,
        turn: Option<Turn>,
        part: Option<&mut Part>,
        out: &mut [u8],
        handler: &mut impl LinkHandler,
    ) -> Option<Written> {
        let records = id.index() * self.links.in_flight..(id.index() + 1) * self.links.in_flight;
        let recovery = &self.link(id).connection.as_ref()?.packets.recovery;
        if !SHORT_CUTS || recovery.may_have_losses(now, &self.links.sent[records.clone()]) {
            self.detect_losses(now, id, handler);
        }

        let usable = self.usable_records(id);
        let link = &mut self.links.rows[id.index()];
        let connection = link.connection.as_mut()?;
        if self.links.uplink.ruler != Ruler::Rate {
            connection.packets.received.own_up_to_wait(now);
        }
        let (recovery, received) = (&connection.packets.recovery, &connection.packets.received);
        let (rtt, responsive) = (recovery.rtt, connection.liveness.health != Health::Unresponsive);
        let probing = now >= connection.liveness.probe_at(now, &self.timing, &rtt);
        // A relay may take no more than the session's datagram size, however large both ends are.
        let direct = connection.liveness.health == Health::Direct;
        let room = connection.packets.frame_room().min(if direct {
            usize::MAX
        } else {
            self.channels.agreed_room()
        });
        let mut packet = Packet::new(&mut out[HEADER..][..room], recovery.next_number);
        packet.leaving = probing || now >= connection.liveness.keep_alive_at(now, &self.timing);
        if let Some(part) = &part {
            packet.leaving |= part.leaving;
            packet.allow(part.room);
            packet.share(part.tolls, part.has_fallback);
        } else if turn.is_none() {
            self.links.uplink.wait(id);
            if !packet.leaving && !handler.is_urgent(id) {
                return Some(Written {
                    datagram: None,
                    next: connection.liveness.next_deadline(now, &self.timing, &rtt),
                });
            }
            packet.allow(SMALL_TURN);
        }
        packet.budget = responsive && now >= recovery.budget_at(usable);
        if now >= received.ack_at {
            connection.packets.received.write(now, &mut packet);
        }
        let cx = PacketContext {
            now,
            link: id,
            peer: link.peer?,
            address: link.address,
            responsive,
            level: connection.packets.level,
            rtt: &rtt,
        };
        self.offers.write(id, self.local.id, &mut packet);
        handler.write_control(&cx, &mut packet);
        let (before, mut share) = (packet.len(), turn.and_then(Turn::share));
        for _ in 0..2 {
            share.into_iter().for_each(|bytes| packet.allow(bytes));
            if connection.motion_first {
                handler.write_motion(&cx, &mut packet);
            }
            self.channels.write(now, id, &mut packet);
            if !connection.motion_first {
                handler.write_motion(&cx, &mut packet);
            }
            // A turn that has nothing else goes to what is too long for a share.
            if share.replace(usize::MAX).is_none() || packet.len() > before {
                break;
            }
        }
        let more = packet.overflowed && !packet.is_blank();
        if packet.leaving {
            part.is_none().then(|| packet.allow(usize::MAX));
            connection.motion_first ^= more;
            connection.packets.received.write(now, &mut packet);
            part.iter().for_each(|part| packet.narrow(part.spare));
            handler.write_piggyback(&cx, &mut packet);
        }

        let (frames, held_back, mut next) = (packet.len(), packet.held_back, packet.deadline);
        let mut datagram = None;
        if let Some(part) = part {
            (part.leaving, part.frames, part.tracked, part.overflowed) =
                (packet.leaving, frames, packet.tracked, more);
        } else if packet.leaving {
            // Only losses show that a path has narrowed, so a long packet is acknowledged whatever it holds.
            packet.tracked |= frames > usize::from(LEAST) - HEADER - TAG - RELAY_ROOM;
            let flags = Flags::NONE.with(Flags::ACK_SOON, packet.tracked).with(Flags::ACK_NOW, probing);
            connection.liveness.on_sent(now, probing);
            datagram = self.path(now, id, probing).zip(self.seal_here(now, id, flags, frames, out));
        }
        let connection = self.link(id).connection.as_ref()?;
        let (recovery, sent) = (&connection.packets.recovery, &self.links.sent[records]);
        if held_back && responsive {
            next = next.min(recovery.budget_at(usable));
        }
        next = next
            .min(recovery.loss_at(now, sent))
            .min(connection.packets.received.ack_at)
            .min(connection.liveness.next_deadline(now, &self.timing, &rtt));
        Some(Written { datagram, next: if more && turn.is_some() { now } else { next } })
    }
}
