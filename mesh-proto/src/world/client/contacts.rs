//! Our groups, the other clients that the server has introduced, and the links to them.
//!
//! A client is in at most one row, and a link serves at most one contact.

use zeroize::Zeroize;

use super::event::ClientEvent;
use crate::base::{Arena, Instant, Limits, PeerId, Secret, Span, Table, bucket};
use crate::link::{LatestPacket, LinkId};
use crate::route::Router;
use crate::wire::decode_prefix;
use crate::world::ClientId;
use crate::world::frames::{GroupList, Introduction, MAX_GROUPS, Tie, read_groups};

/// A contact that shares no group is dialled for this long, this often: the server can carry it.
const DIAL_FOR: Span = Span::millis(2000);
const DIAL_EVERY: Span = Span::millis(10_000);

/// A contact, as a viewer of our character.
#[cfg(feature = "mixed-phase")]
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Watcher {
    /// The row in which it sees the character, if it does.
    pub slot: Option<u16>,
    /// Whether we reach it, and can afford to.
    pub chosen: bool,
    pub served: bool,
    pub owed: bool,
    pub updates: crate::link::Carriers,
}

#[cfg(feature = "mixed-phase")]
impl Watcher {
    /// The server has named the row in which it sees our character. It has only what the server has shown
    /// it, whatever we sent before. True if we were serving it in that row.
    fn on_named(&mut self, slot: Option<u16>) -> bool {
        *self = Watcher { slot, owed: true, served: self.served && slot == self.slot, ..Watcher::default() };
        self.served
    }

    pub fn start_again(&mut self) {
        (self.served, self.owed, self.updates) = (false, true, Default::default());
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Contact {
    /// `None` in an empty row.
    who: Option<Introduction>,
    pub groups: GroupList,
    pub link: Option<LinkId>,
    /// Whether the game has yet to be told that messages may have been lost.
    was_reset: bool,
    /// When its link is next held or dialled.
    dial_at: Instant,
    set_in: LatestPacket,
    /// Whether only our last server has named it. It moves to whichever row the present one names.
    is_stale: bool,
    #[cfg(feature = "mixed-phase")]
    pub watcher: Watcher,
}

impl Contact {
    pub fn id(&self) -> Option<PeerId> {
        self.who.map(|who| who.id)
    }

    /// Whether it shares a group with us.
    pub fn is_mate(&self) -> bool {
        !self.groups.is_empty()
    }

    pub fn key(&self) -> Secret {
        Secret(core::array::from_fn(|at| self.who.map_or(0, |who| who.key[at % 16])))
    }
}

fn parting_bit(id: PeerId) -> u64 {
    1 << bucket(u64::from_le_bytes(id.to_bytes()), 0x2545_f491_4f6c_dd1d, 64)
}

#[derive(Default)]
#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Contacts<'m> {
    contacts: Table<'m, Contact>,
    /// By link: a client that has just stopped sharing a group with us, whose last messages are still read.
    former_mates: Table<'m, Option<PeerId>>,
    /// A bit, picked by its id, for each client that has stopped sharing a group with us since the game
    /// last read everything. If one comes back before then, the game may never see it gone.
    parted: u64,
    /// When links are next brought into line with the contacts.
    dial_at: Instant,
    groups: GroupList,
    groups_packet: LatestPacket,
    /// The groups that the game knows of, each with whether its members have changed since.
    reported: heapless::Vec<(u32, bool), { MAX_GROUPS as usize }, u8>,
}

impl<'m> Contacts<'m> {
    pub const fn memory(limits: &Limits, links: usize) -> usize {
        Table::<Contact>::memory((limits.members as usize).saturating_sub(1))
            + Table::<Option<PeerId>>::memory(links)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits, links: usize) -> Self {
        let mut contacts = Contacts::default();
        (contacts.contacts, contacts.former_mates) =
            (arena.table(usize::from(limits.members) - 1), arena.table(links));
        contacts
    }

    pub fn iter(&self) -> core::slice::Iter<'_, Contact> {
        self.contacts.iter()
    }

    #[cfg(feature = "mixed-phase")]
    pub fn watchers(&mut self) -> impl Iterator<Item = (Option<PeerId>, Option<LinkId>, &mut Watcher)> {
        self.contacts.iter_mut().map(|contact| (contact.id(), contact.link, &mut contact.watcher))
    }

    /// When [`Self::update_links`] next has anything to do.
    pub fn update_at(&self) -> Instant {
        self.dial_at
    }

    pub fn groups(&self) -> &[u32] {
        &self.groups
    }

    /// Takes the list of our groups; false if a later one has overtaken it.
    pub fn on_groups(&mut self, number: u64, groups: GroupList) -> bool {
        self.groups_packet.take(number).then(|| self.groups = groups).is_some()
    }

    /// We are out of the world. The last messages of those in our groups can still be read.
    pub fn clear(&mut self) {
        (self.groups, self.groups_packet) = Default::default();
        (0..self.contacts.len()).for_each(|at| self.clear_contact(at));
        self.contacts.fill(Contact::default());
        self.reported.clear();
    }

    pub fn on_new_server(&mut self) {
        self.groups_packet = LatestPacket::default();
        self.contacts
            .iter_mut()
            .for_each(|it| (it.is_stale, it.set_in) = (it.who.is_some(), LatestPacket::default()));
    }

    pub fn drop_stale(&mut self) {
        for at in 0..self.contacts.len() {
            if self.contacts[at].is_stale {
                self.clear_contact(at);
                self.dial_at = Instant::ZERO;
            }
        }
    }

    /// Brings a stale contact to the row that is named for it, or moves one out of the way.
    fn make_way(&mut self, at: usize, id: Option<PeerId>) {
        let named = self.contacts.iter().position(|it| it.is_stale && it.id() == id);
        let empty =
            || self.contacts.iter().position(|it| it.who.is_none()).filter(|_| self.contacts[at].is_stale);
        if let Some(other) = named.or_else(empty) {
            (!self.contacts[at].is_stale).then(|| self.clear_contact(at));
            self.contacts.swap(at, other);
            (self.contacts[at].set_in, self.contacts[other].set_in) =
                (self.contacts[other].set_in, self.contacts[at].set_in);
        }
        self.contacts[at].is_stale = false;
    }

    /// The game has read every message, or has started on another join.
    pub fn forget_parted(&mut self) {
        if core::mem::take(&mut self.parted) != 0 {
            self.former_mates.fill(None);
        }
    }

    /// The next change of a group or reset of a link that the game has not heard of.
    pub fn next_event(&mut self) -> Option<ClientEvent<'static>> {
        let known = &mut self.reported;
        let group = if let Some(at) = known.iter().position(|(group, _)| !self.groups.contains(group)) {
            Some(known.remove(at).0)
        } else if let Some(&group) = self.groups.iter().find(|&&group| known.iter().all(|it| it.0 != group)) {
            known.push((group, false)).ok().map(|()| group)
        } else {
            known.iter_mut().find_map(|(group, changed)| core::mem::take(changed).then_some(*group))
        };
        group.map(|group| ClientEvent::GroupChanged { group }).or_else(|| {
            let mate = self.contacts.iter_mut().find(|contact| contact.was_reset && contact.is_mate())?;
            mate.was_reset = false;
            Some(ClientEvent::LinkReset { client: ClientId::of(mate.id()?) })
        })
    }

    pub fn find(&self, peer: PeerId) -> Option<&Contact> {
        self.contacts.iter().find(|contact| contact.id() == Some(peer))
    }

    /// Whether messages on a link are for the game.
    pub fn hears(&self, link: LinkId, peer: PeerId) -> bool {
        self.former_mates[link.index()] == Some(peer) || self.find(peer).is_some_and(Contact::is_mate)
    }

    fn set_groups(&mut self, at: usize, groups: &GroupList) {
        let contact = &mut self.contacts[at];
        let Some(id) = contact.id().filter(|_| contact.groups != *groups) else { return };
        let before = core::mem::replace(&mut contact.groups, groups.clone());
        for (group, changed) in &mut self.reported {
            *changed |= before.contains(group) != groups.contains(group);
        }
        if groups.is_empty() {
            self.parted |= parting_bit(id);
            // Messages after a gap are not read once there is nobody to report the gap for.
            let heard = Some(id).filter(|_| !contact.was_reset);
            contact.link.into_iter().for_each(|link| self.former_mates[link.index()] = heard);
        } else if before.is_empty() {
            contact.was_reset |= self.parted & parting_bit(id) != 0;
        }
        contact.dial_at = Instant::ZERO;
    }

    fn clear_contact(&mut self, at: usize) {
        self.set_groups(at, &GroupList::new());
        self.contacts[at] = Contact { set_in: self.contacts[at].set_in, ..Contact::default() };
    }

    /// Takes a row of the server's table. `None` if it is malformed, and true if the server has named a
    /// viewer that we serve already, and so must be told again that we do.
    pub fn on_contact(&mut self, number: u64, body: &[u8]) -> Option<bool> {
        let ((slot, tie), list) = decode_prefix::<(u8, Option<Tie>)>(body)?;
        let (at, groups) = (usize::from(slot), read_groups(list)?);
        if !self.contacts.get_mut(at)?.set_in.take(number) {
            return Some(false);
        }
        self.dial_at = Instant::ZERO;
        self.make_way(at, tie.as_ref().and_then(|it| it.introduction).map(|it| it.id));
        let Some(tie) = tie else {
            self.clear_contact(at);
            return Some(false);
        };
        if let Some(who) = tie.introduction {
            // The client may have been in another row, whose emptying has yet to arrive.
            let twin = self.contacts.iter().position(|it| it.id() == Some(who.id)).filter(|&twin| twin != at);
            if twin.is_some_and(|twin| self.contacts[twin].set_in.supersedes(number)) {
                self.clear_contact(at);
                return Some(false);
            }
            let replaced = Some(at).filter(|&at| self.contacts[at].who.is_none_or(|it| it.key != who.key));
            twin.into_iter().chain(replaced).for_each(|at| self.clear_contact(at));
            (self.contacts[at].who, self.contacts[at].dial_at) = (Some(who), Instant::ZERO);
        }
        self.contacts[at].who?;
        self.set_groups(at, &groups);
        #[cfg(feature = "mixed-phase")]
        return Some(self.contacts[at].watcher.on_named(tie.watches));
        #[cfg(not(feature = "mixed-phase"))]
        Some(false)
    }

    pub fn on_opened(&mut self, link: LinkId, id: PeerId, reset: bool) {
        self.former_mates[link.index()] = None;
        for contact in self.contacts.iter_mut() {
            contact.link.take_if(|it| *it == link);
            if contact.id() == Some(id) {
                (contact.link, contact.was_reset) = (Some(link), contact.was_reset || reset);
                #[cfg(feature = "mixed-phase")]
                contact.watcher.start_again();
            }
        }
    }

    /// A link that its peer has closed is no longer held, and could be given to another.
    pub fn on_closed(&mut self, id: PeerId) {
        if let Some(mate) = self.contacts.iter_mut().find(|it| it.id() == Some(id) && it.is_mate()) {
            (mate.dial_at, self.dial_at) = (Instant::ZERO, Instant::ZERO);
        }
    }

    /// Closes the links of former contacts and dials present ones; returns when to look again.
    pub fn update_links(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        server: Option<LinkId>,
        is_server: impl Fn(LinkId) -> bool,
    ) -> Instant {
        if now < self.dial_at {
            return self.dial_at;
        }
        for link in router.ids().filter(|&link| !is_server(link)) {
            let it = router.link(link);
            if (it.is_open() || it.is_held(now)) && it.peer.is_some_and(|peer| self.find(peer).is_none()) {
                router.close(now, link);
            }
        }
        self.dial_at = Instant::NEVER;
        for at in 0..self.contacts.len() {
            let contact = &self.contacts[at];
            let (Some(who), grouped) = (contact.who, contact.is_mate()) else { continue };
            if now >= contact.dial_at {
                let teller = server.and_then(|server| router.link(server).address);
                let address = who.address.map(|address| address.as_told_by(teller));
                let until = if grouped { Instant::NEVER } else { now + DIAL_FOR };
                router.find(who.id).into_iter().for_each(|link| router.release(now, link));
                let link = router.hold(now, who.id, address, until, grouped);
                router.readdress(who.id, address);
                if let Some(link) = link {
                    // A link may be taken from a contact that is not being dialled.
                    self.contacts.iter_mut().for_each(|other| _ = other.link.take_if(|it| *it == link));
                }
                let pause = if link.is_some() { DIAL_EVERY } else { DIAL_FOR / 20 };
                (self.contacts[at].link, self.contacts[at].dial_at) = (link, now + pause);
            }
            self.dial_at = self.dial_at.min(self.contacts[at].dial_at);
        }
        self.dial_at
    }
}

/// Borrowed tables do not drop their items, and the keys in them are to be wiped.
impl Drop for Contacts<'_> {
    fn drop(&mut self) {
        self.contacts.iter_mut().flat_map(|contact| &mut contact.who).for_each(|who| who.key.zeroize());
    }
}
