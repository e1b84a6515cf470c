//! Which links a broadcast serves, and who has our key.

use super::keys::OurKeys;
use super::{Broadcast, Row};
use crate::base::{Address, Arena, Instant, Limits, Span, Table};
use crate::link::{Handshake, LinkId};
use crate::liveness::Health;
use crate::route::link::Carriage;
use crate::route::{Polled, Router, Ruler};
use crate::wire::{Flags, Level};

/// Keys are handed out two at a time, and then this far apart, so that replacing them does not fill the channel.
const OFFER_EVERY: Span = Span::millis(10);

impl<'m> Router<'m> {
    pub const fn broadcast_memory(limits: &Limits) -> usize {
        Table::<Broadcast<'_>>::memory(1)
            + Table::<Row>::memory(Broadcast::rows(limits))
            + Table::<u8>::memory(limits.datagram_bytes as usize)
    }

    pub fn add_broadcast(&mut self, arena: &mut Arena<'m>, limits: &Limits) {
        let (rows, packet) =
            (arena.table(Broadcast::rows(limits)), arena.table(limits.datagram_bytes.into()));
        let (to, probe_every, keys, number, first, drafted_after, offer_at, left_over) = Default::default();
        self.broadcast = Some(arena.boxed(Broadcast {
            to,
            probe_every,
            keys,
            number,
            first,
            drafted_after,
            offer_at,
            rows,
            packet,
            left_over,
        }));
    }

    pub fn broadcast_to(&mut self, address: Address) {
        if let Some(broadcast) = &mut self.broadcast
            && broadcast.to.replace(address).is_none()
        {
            broadcast.keys = OurKeys::new(&mut self.random);
            // Nobody has noted whom the messages that wait are for.
            broadcast.rows.iter_mut().for_each(|row| row.is_private = true);
        }
    }

    /// Where air is scarce, calling a silent peer at the usual pace would fill it, because the radio repeats each
    /// datagram that nobody acknowledges. Broadcasts probe meanwhile.
    pub fn set_scarce(&mut self, is_scarce: bool) {
        if let Some(broadcast) = &mut self.broadcast {
            let usual = broadcast.probe_every.unwrap_or(self.timing.probe_every);
            broadcast.probe_every = is_scarce.then_some(usual);
            self.timing.probe_every = if is_scarce { self.timing.keep_alive } else { usual };
        }
    }

    /// The least time between two Hellos of a dial that has lasted for `age`.
    pub(in crate::route) fn least_dial_pause(&self, id: LinkId, age: Span) -> Span {
        match self.is_scarce() {
            false => Span::ZERO,
            true if self.link(id).connection.is_none() && age < Handshake::PATIENCE => Span::millis(120),
            true => Span::millis(1000),
        }
    }

    pub fn set_ruler(&mut self, ruler: Ruler) {
        self.links.uplink.ruler = ruler;
    }

    /// Our turn is late. Peers must learn how long our acknowledgements wait for it, or they would repeat everything.
    pub fn own_up_to_waits(&mut self, now: Instant) {
        let connections = self.links.rows.iter_mut().filter_map(|link| link.connection.as_mut());
        connections.for_each(|it| it.packets.received.own_up_to_lateness(now));
    }

    /// Whether the ring has nothing left for what can wait.
    pub fn is_turn_spent(&self) -> bool {
        self.links.uplink.ruler == Ruler::Ring { is_spent: true }
    }

    /// Keeps a link's packets out of broadcasts until its queues are empty.
    pub fn keep_private(&mut self, link: LinkId) {
        let row = self.broadcast.as_mut().and_then(|it| it.rows.get_mut(link.index()));
        row.into_iter().for_each(|row| row.is_private = true);
    }

    /// Whether a broadcast may name a link at all.
    pub(super) fn may_name(&self, id: LinkId) -> bool {
        let row =
            self.broadcast.as_ref().filter(|it| it.number < u32::MAX).and_then(|it| it.rows.get(id.index()));
        // A peer that has handed us no key does not listen.
        row.is_some_and(|row| row.receiver.has_key() && row.theirs.is_known()) && self.link(id).is_open()
    }

    /// Works out who is to have our key, and whose packets go by broadcast. It comes before every poll.
    pub fn review_broadcast(&mut self, now: Instant, is_member: &dyn Fn(LinkId) -> bool) -> Option<()> {
        let is_scarce = self.is_scarce();
        let Broadcast { keys, rows, .. } = &mut **self.broadcast.as_mut()?;
        let mut has_lost_member = false;
        for (id, (row, link)) in LinkId::all(rows.len()).zip(rows.iter_mut().zip(self.links.rows.iter())) {
            let member = link.peer.filter(|_| is_member(id));
            has_lost_member |=
                row.receiver.review(member, link.level() >= Level::TWO && link.is_responsive());
        }
        keys.review(has_lost_member, &mut self.random, rows, |row| &mut row.receiver);
        for id in LinkId::all(rows.len()) {
            let (may_name, row) = (self.may_name(id), &mut self.broadcast.as_mut()?.rows[id.index()]);
            row.is_private = row.is_private && self.channels.backlog(id) > 0;
            let Some(connection) = &mut self.links.rows[id.index()].connection else { continue };
            row.listener.review(now, is_scarce, || {
                connection.liveness.patience(&self.timing, &connection.packets.recovery.rtt)
            });
            let is_direct = connection.liveness.health == Health::Direct;
            let is_shared = may_name && is_direct && row.listener.is_hearing(now) && !row.is_private;
            if is_shared == (connection.carriage == Carriage::Own) {
                connection.carriage = if is_shared { Carriage::Shared } else { Carriage::Own };
                self.schedule.wake(id, now);
            }
        }
        Some(())
    }

    /// Hands our key to a member that lacks it.
    pub fn offer_key(&mut self, now: Instant, out: &mut [u8]) -> Option<Polled> {
        let mut broadcast = self.broadcast.take_if(|it| now >= it.offer_at)?;
        let Broadcast { keys, rows, number, offer_at, .. } = &mut *broadcast;
        let owed = LinkId::all(rows.len()).zip(rows.iter_mut()).find(|(_, row)| row.receiver.is_owed());
        let polled = owed.map(|(id, row)| {
            *offer_at = (now - OFFER_EVERY).max(*offer_at) + OFFER_EVERY;
            self.send_frames(now, (id, Flags::ACK_NOW), out, &mut |packet| {
                keys.write(id, *number, &mut row.receiver, packet)
            })
        });
        self.broadcast = Some(broadcast);
        polled
    }

    /// Whether a few datagrams have gone since a broadcast last had its chance.
    pub fn is_broadcast_overdue(&self) -> bool {
        self.broadcast.as_ref().is_some_and(|it| self.stats.datagrams_sent >= it.drafted_after + 3)
    }

    /// When a key or a trial is next due.
    pub fn broadcast_deadline(&self) -> Instant {
        let Some(broadcast) = &self.broadcast else { return Instant::NEVER };
        let due = LinkId::all(broadcast.rows.len()).zip(broadcast.rows.iter()).map(|(id, row)| {
            let trial_at = if self.may_name(id) { row.listener.trial_at() } else { Instant::NEVER };
            if row.receiver.is_owed() { trial_at.min(broadcast.offer_at) } else { trial_at }
        });
        due.fold(Instant::NEVER, Instant::min)
    }

    /// Has the next broadcast take a link's packet, and says when the link needs one of its own again; or `None` if it
    /// does now. It `has_turn` unless that packet can only be a small one.
    #[inline(never)]
    pub(in crate::route) fn leave_to_broadcast(
        &mut self,
        now: Instant,
        id: LinkId,
        has_turn: bool,
    ) -> Option<Instant> {
        let (is_scarce, connection) = (self.is_scarce(), self.links.rows[id.index()].connection.as_mut()?);
        // A probe of its own keeps a link alive whose peer has stopped hearing broadcasts. On scarce air, the probes
        // of all links after one stall would cause the next.
        let probe_at = connection.liveness.probe_at(now, &self.timing, &connection.packets.recovery.rtt);
        let own_at = Some(if is_scarce { Instant::NEVER } else { probe_at });
        let own_at = own_at.filter(|&at| now < at && connection.carriage.is_shared());
        if own_at.is_some() || has_turn {
            connection.carriage = if own_at.is_some() { Carriage::SharedAndDue } else { Carriage::Shared };
        }
        own_at
    }

    /// Has a link start a broadcast; false if its packets do not go that way.
    pub fn demand_broadcast(&mut self, id: LinkId) -> bool {
        let connection = self.links.rows[id.index()].connection.as_mut().filter(|it| it.carriage.is_shared());
        connection.map(|it| it.carriage = Carriage::SharedAndDue).is_some()
    }

    pub(super) fn is_scarce(&self) -> bool {
        self.broadcast.as_ref().is_some_and(|it| it.probe_every.is_some())
    }

    /// Whether the member on a link is sent our broadcasts in place of datagrams of its own.
    pub(in crate::route) fn hears_broadcasts(&self, id: LinkId) -> bool {
        self.link(id).open_connection().is_some_and(|it| it.carriage != Carriage::Own)
    }
}
