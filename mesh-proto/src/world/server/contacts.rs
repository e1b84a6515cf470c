//! Which clients are introduced to each other, so that they can make a link of their own.
//!
//! Two clients are contacts while they share a group, or while one sends its updates straight to the
//! other. Each has a row for the other, and both rows come and go together.

use super::state::State;
use crate::base::Instant;
use crate::link::{Fates, LinkId, Notice};
use crate::wire::{Kind, Packet};
use crate::world::frames::{Introduction, Tie, put_with_groups};

/// The most datagrams that are relayed from one client to one other between its turns, which makes 100 a
/// second. Each takes a packet number on the receiver's link, where too many would crowd out the server's own.
const RELAY_QUOTA: u8 = 20;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Contact {
    pub other: LinkId,
    pub live: bool,
    /// Whether the client has the other's address and their key.
    introduced: bool,
    pub grouped: bool,
    /// The row in which the other sees this client's character, if this client is to update it.
    pub watches: Option<u16>,
    pub notice: Notice,
    /// Goes into the pair's key, so that a client which misses the end of one tie can tell it from the next.
    serial: u32,
    relayed: u8,
}

impl Contact {
    pub fn on_fates(&mut self, fates: &Fates) {
        self.notice.on_fates(fates);
        self.introduced |= self.live && self.notice == Notice::Known;
    }
}

impl State<'_> {
    /// A client's row for another.
    pub(super) fn contact(&self, link: LinkId, other: LinkId) -> Option<usize> {
        self.contacts_of(link).find(|&at| self.contacts[at].live && self.contacts[at].other == other)
    }

    pub(super) fn has_room_for_contact(&self, link: LinkId) -> bool {
        self.clients[link.index()].ties < self.clients[link.index()].terms.contacts
    }

    /// Whether to relay a datagram: only between clients that share a group, and each within its rate.
    pub(super) fn relays(&mut self, now: Instant, from: LinkId, to: LinkId, len: usize) -> bool {
        let Some(at) = self.contact(from, to) else { return false };
        let (contact, client) = (&mut self.contacts[at], &mut self.clients[from.index()]);
        let relays = contact.grouped
            && contact.relayed < RELAY_QUOTA
            && client.relaying.spend(now, len + 32, self.max_rate);
        contact.relayed += u8::from(relays);
        client.has_relayed |= relays;
        relays
    }

    pub(super) fn renew_relay_quotas(&mut self, link: LinkId) {
        if core::mem::take(&mut self.clients[link.index()].has_relayed) {
            self.contacts_of(link).for_each(|at| self.contacts[at].relayed = 0);
        }
    }

    pub(super) fn owe_contact(&mut self, link: LinkId, at: usize) {
        self.contacts[at].notice = Notice::Owed;
        self.tell(link);
    }

    /// Makes two clients contacts, if they are not and both have room, and returns the first one's row.
    pub(super) fn tie(&mut self, link: LinkId, other: LinkId) -> Option<usize> {
        if self.contact(link, other).is_none()
            && self.has_room_for_contact(link)
            && self.has_room_for_contact(other)
        {
            self.ties_made = self.ties_made.wrapping_add(1);
            for (link, other) in [(link, other), (other, link)] {
                // Taking a row that was just emptied of the same client keeps it from being in two.
                let empty = self.room_for_contacts(link).filter(|&at| !self.contacts[at].live);
                let at = empty.min_by_key(|&at| {
                    (self.contacts[at].other != other, self.contacts[at].notice != Notice::Known)
                })?;
                self.contacts[at] =
                    Contact { other, live: true, serial: self.ties_made, ..Contact::default() };
                let (slot, client) = (at - self.contacts_of(link).start, &mut self.clients[link.index()]);
                (client.ties, client.contacts_used) =
                    (client.ties + 1, client.contacts_used.max(slot as u8 + 1));
                self.owe_contact(link, at);
            }
        }
        self.contact(link, other)
    }

    pub(super) fn untie(&mut self, link: LinkId, other: LinkId) {
        for (link, other) in [(link, other), (other, link)] {
            let Some(at) = self.contact(link, other) else { continue };
            #[cfg(feature = "mixed-phase")]
            self.carry(link, at);
            self.contacts[at] = Contact { other, ..Contact::default() };
            self.clients[link.index()].ties -= 1;
            self.owe_contact(link, at);
        }
    }

    pub(super) fn untie_if_idle(&mut self, link: LinkId, other: LinkId) {
        let needed = |at: usize| self.contacts[at].grouped || self.contacts[at].watches.is_some();
        if !self.contact(link, other).is_some_and(needed) && !self.contact(other, link).is_some_and(needed) {
            self.untie(link, other);
        }
    }

    pub(super) fn forget_contacts(&mut self, link: LinkId) {
        for at in self.contacts_of(link) {
            if self.contacts[at].live {
                self.untie(link, self.contacts[at].other);
            }
            self.contacts[at] = Contact::default();
        }
    }

    /// Tells a client's contacts its new address.
    pub(super) fn reintroduce(&mut self, link: LinkId) {
        for at in self.contacts_of(link) {
            let Contact { other, live, .. } = self.contacts[at];
            if let Some(theirs) = self.contact(other, link).filter(|_| live) {
                self.contacts[theirs].introduced = false;
                self.owe_contact(other, theirs);
            }
        }
    }

    fn introduction(&self, link: LinkId, other: LinkId, serial: u32) -> Introduction {
        let (id, other) = (self.clients[link.index()].id, &self.clients[other.index()]);
        let pair = [id.min(other.id), id.max(other.id)].map(|id| id.0.to_le_bytes());
        let key = self.pair_secret.derive(&[b"pair", &pair[0], &pair[1], &serial.to_le_bytes()]);
        Introduction { id: other.id.peer(), address: other.address, key }
    }

    /// Writes contacts until the packet is `share` long; true if any is still unacknowledged.
    pub(super) fn write_contacts(&mut self, link: LinkId, share: usize, packet: &mut Packet<'_>) -> bool {
        let mut unsettled = false;
        for (slot, at) in (0u8..).zip(self.contacts_of(link)) {
            let Contact { other, live, introduced, watches, notice, serial, .. } = self.contacts[at];
            unsettled |= notice != Notice::Known;
            if notice != Notice::Owed {
                continue;
            } else if packet.len() > share {
                packet.overflowed = true;
                continue;
            }
            let tie = live.then(|| Tie {
                introduction: (!introduced).then(|| self.introduction(link, other, serial)),
                watches,
            });
            if put_with_groups(
                packet,
                Kind::CONTACT,
                &(slot, tie),
                self.shared_groups(link, other).filter(|_| live),
            ) {
                self.contacts[at].notice.sent(packet);
            }
        }
        unsettled
    }
}
