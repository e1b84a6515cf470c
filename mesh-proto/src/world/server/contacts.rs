//! Which clients are introduced to each other, so that they can make a link of their own.
//!
//! Two clients are contacts while they share a group, or while one sends its updates straight to the
//! other. Each has a row for the other, and both rows come and go together.

use core::ops::Range;

use super::clients::Clients;
use super::groups::Groups;
use super::pacing::Pacer;
use crate::base::{Arena, Instant, RateLimiter, Secret, Table, warm};
use crate::link::{AckReport, Delivery, LinkId};
use crate::wire::{Kind, Packet};
use crate::world::frames::{Introduction, Tie, put_with_groups};

/// The most datagrams that are relayed from one client to one other between its turns, which makes 100 a
/// second. Each takes a packet number on the receiver's link, where too many would crowd out the server's own.
const RELAY_QUOTA: u8 = 20;
/// What all the pieces of a packet count for. Once one is within a client's rate, the rest may follow on credit. Else a
/// client that sends too much might get some piece of each packet through, and never a whole one.
const WHOLE_PACKET: usize = 1600;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Contact {
    pub other: LinkId,
    pub live: bool,
    /// Whether the client has the other's address and their key.
    introduced: bool,
    pub grouped: bool,
    /// The row in which the other sees this client's character, if this client is to update it.
    pub watches: Option<u16>,
    delivery: Delivery,
    /// Goes into the pair's key, so that a client which misses the end of one tie can tell it from the next.
    serial: u32,
    relayed: u8,
}

/// One client, as the owner of a table of contacts.
#[derive(Clone, Copy, Debug, Default)]
struct Holder {
    /// How many rows it may have, and how many are live. Those from `used` on are free.
    room: u8,
    live: u8,
    used: u8,
    relaying: RateLimiter,
    /// To whom its rate last let a datagram through, and how many more bytes may follow that.
    credit: (LinkId, u16),
    has_relayed: bool,
}

impl Holder {
    fn spend(&mut self, now: Instant, to: LinkId, bytes: usize, max_rate: u32) -> bool {
        let credit = if self.relaying.spend(now, bytes, max_rate) {
            WHOLE_PACKET
        } else if self.credit.0 == to && usize::from(self.credit.1) >= bytes {
            self.relaying.charge(now, bytes, max_rate);
            self.credit.1.into()
        } else {
            return false;
        };
        self.credit = (to, credit.saturating_sub(bytes) as u16);
        true
    }
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Contacts<'m> {
    holders: Table<'m, Holder>,
    /// `each` for every link.
    contacts: Table<'m, Contact>,
    each: u8,
    /// What pairs' keys are derived from, and how many pairs there have been.
    secret: Secret,
    serial: u32,
    /// The most bytes a second that are relayed from one client.
    max_rate: u32,
}

impl<'m> Contacts<'m> {
    pub const fn memory(links: usize, each: u8) -> usize {
        Table::<Holder>::memory(links) + Table::<Contact>::memory(links * each as usize)
    }

    pub fn new(arena: &mut Arena<'m>, links: usize, each: u8, secret: Secret, max_rate: u32) -> Self {
        let (holders, contacts) = (arena.table(links), arena.table(links * usize::from(each)));
        Contacts { holders, contacts, each, secret, serial: 0, max_rate }
    }

    /// Gives a link to a new client, which may have `room` contacts. None of the last client's is live.
    pub fn reset(&mut self, link: LinkId, room: u8) {
        debug_assert_eq!(self.holders[link.index()].live, 0);
        self.rows(link).for_each(|at| self.contacts[at] = Contact::default());
        self.holders[link.index()] = Holder { room, ..Holder::default() };
    }

    pub fn get(&self, at: usize) -> &Contact {
        &self.contacts[at]
    }

    /// A client's rows that may be in use.
    pub fn rows(&self, link: LinkId) -> Range<usize> {
        let start = link.index() * usize::from(self.each);
        start..start + usize::from(self.holders[link.index()].used)
    }

    pub fn warm(&self, link: LinkId) {
        warm(&self.holders[link.index()]);
    }

    /// A client's row for another.
    pub fn find(&self, link: LinkId, other: LinkId) -> Option<usize> {
        self.rows(link).find(|&at| self.contacts[at].live && self.contacts[at].other == other)
    }

    /// The clients that share a group with this one.
    pub fn grouped(&self, link: LinkId) -> impl Iterator<Item = LinkId> {
        self.contacts[self.rows(link)].iter().filter(|contact| contact.grouped).map(|contact| contact.other)
    }

    pub fn has_room(&self, link: LinkId) -> bool {
        self.holders[link.index()].live < self.holders[link.index()].room
    }

    /// Whether a client could share groups with `more` others.
    pub fn can_group_with(&self, link: LinkId, more: usize) -> bool {
        self.grouped(link).count() + more <= self.holders[link.index()].room.into()
    }

    /// Whether to relay a datagram: only between clients that share a group, and each within its rate.
    pub fn relays(&mut self, now: Instant, from: LinkId, to: LinkId, len: usize) -> bool {
        let Some(at) = self.find(from, to) else { return false };
        let (contact, holder) = (&mut self.contacts[at], &mut self.holders[from.index()]);
        let relays = contact.grouped
            && contact.relayed < RELAY_QUOTA
            && holder.spend(now, to, len + 32, self.max_rate);
        contact.relayed += u8::from(relays);
        holder.has_relayed |= relays;
        relays
    }

    pub fn renew_relay_quotas(&mut self, link: LinkId) {
        if core::mem::take(&mut self.holders[link.index()].has_relayed) {
            self.rows(link).for_each(|at| self.contacts[at].relayed = 0);
        }
    }

    /// A row that is about to change, and so must be sent again.
    pub fn edit(&mut self, at: usize) -> &mut Contact {
        self.contacts[at].delivery = Delivery::Pending;
        &mut self.contacts[at]
    }

    /// Makes two clients contacts, if they are not and both have room, and returns the first one's row.
    pub fn connect(&mut self, link: LinkId, other: LinkId, pacer: &mut Pacer<'_>) -> Option<usize> {
        if self.find(link, other).is_none() && self.has_room(link) && self.has_room(other) {
            self.serial = self.serial.wrapping_add(1);
            for (link, other) in [(link, other), (other, link)] {
                let (start, holder) = (self.rows(link).start, &mut self.holders[link.index()]);
                // Taking a row that was just emptied of the same client keeps it from being in two.
                let empty = self.contacts[start..].iter_mut().zip(0..holder.room).filter(|(it, _)| !it.live);
                let (contact, slot) =
                    empty.min_by_key(|(it, _)| (it.other != other, it.delivery != Delivery::Acked))?;
                *contact = Contact {
                    other,
                    live: true,
                    serial: self.serial,
                    delivery: Delivery::Pending,
                    ..Contact::default()
                };
                (holder.live, holder.used) = (holder.live + 1, holder.used.max(slot + 1));
                pacer.on_row_changed(link);
            }
        }
        self.find(link, other)
    }

    pub fn disconnect(&mut self, link: LinkId, other: LinkId, pacer: &mut Pacer<'_>) {
        for (link, other) in [(link, other), (other, link)] {
            let Some(at) = self.find(link, other) else { continue };
            self.contacts[at] = Contact { other, delivery: Delivery::Pending, ..Contact::default() };
            self.holders[link.index()].live -= 1;
            pacer.on_row_changed(link);
        }
    }

    pub fn disconnect_if_idle(&mut self, link: LinkId, other: LinkId, pacer: &mut Pacer<'_>) {
        let needed = |at: usize| self.contacts[at].grouped || self.contacts[at].watches.is_some();
        if !self.find(link, other).is_some_and(needed) && !self.find(other, link).is_some_and(needed) {
            self.disconnect(link, other, pacer);
        }
    }

    /// Tells a client's contacts its new address.
    pub fn reintroduce(&mut self, link: LinkId, pacer: &mut Pacer<'_>) {
        for at in self.rows(link) {
            let Contact { other, live, .. } = self.contacts[at];
            if let Some(theirs) = self.find(other, link).filter(|_| live) {
                self.edit(theirs).introduced = false;
                pacer.on_row_changed(other);
            }
        }
    }

    /// Has pairs get the same keys from every server of the world.
    #[cfg(feature = "cluster")]
    pub fn share_secret(&mut self, secret: Secret) {
        self.secret = secret;
    }

    /// A client is on a new connection, on which it has been told nothing.
    #[cfg(feature = "cluster")]
    pub fn restart(&mut self, link: LinkId) {
        let rows = self.rows(link);
        for contact in &mut self.contacts[rows] {
            (contact.introduced, contact.delivery) =
                (false, if contact.live { Delivery::Pending } else { Delivery::Acked });
        }
    }

    pub fn on_acks(&mut self, link: LinkId, acks: &AckReport) {
        let rows = self.rows(link);
        for contact in &mut self.contacts[rows] {
            contact.delivery.on_acks(acks);
            contact.introduced |= contact.live && contact.delivery == Delivery::Acked;
        }
    }

    /// Writes contacts until the packet is `share` long; true if any is still unacknowledged.
    pub fn write(
        &mut self,
        link: LinkId,
        share: usize,
        clients: &Clients<'_>,
        groups: &Groups<'_>,
        packet: &mut Packet<'_>,
    ) -> bool {
        let (rows, mut unacked) = (self.rows(link), false);
        for (slot, contact) in (0u8..).zip(&mut self.contacts[rows]) {
            let Contact { other, live, introduced, watches, delivery, serial, .. } = *contact;
            unacked |= delivery != Delivery::Acked;
            packet.overflowed |= delivery == Delivery::Pending && packet.len() > share;
            if delivery != Delivery::Pending || packet.len() > share {
                continue;
            }
            let introduction = (live && !introduced).then(|| {
                let (id, other) = (clients.get(link).id, clients.get(other));
                // With several servers, a pair keeps its key for as long as both stay in the world.
                #[cfg(feature = "cluster")]
                let serial = match clients.get(link).visit.stay {
                    0 => serial,
                    stay => stay.wrapping_add(other.visit.stay) as u32,
                };
                let pair = [id.min(other.id), id.max(other.id)].map(|id| id.0.to_le_bytes());
                let key = self.secret.derive(&[b"pair", &pair[0], &pair[1], &serial.to_le_bytes()]);
                Introduction { id: other.id.peer(), address: other.address, key }
            });
            let (tie, shared) =
                (live.then_some(Tie { introduction, watches }), groups.shared(link, other).filter(|_| live));
            if put_with_groups(packet, Kind::CONTACT, &(slot, tie), shared) {
                contact.delivery.sent(packet);
            }
        }
        unacked
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_over_its_rate_gets_whole_packets_through_at_that_rate() {
        let (mut holder, mut bytes, mut whole) = (Holder::default(), 0, 0);
        for now in (0..1000).map(|tick| Instant::from_millis(tick * 100)) {
            let mut relays = |to| holder.spend(now, LinkId(to), 300, 4000).then(|| bytes += 300).is_some();
            relays(1);
            whole += u32::from([(); 5].map(|()| relays(2)) == [true; 5]);
        }

        assert!(whole > 50 && (400_000..404_000).contains(&bytes), "{whole} packets, {bytes} bytes");
    }
}
