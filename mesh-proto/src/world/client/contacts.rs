//! The other clients that the server has introduced, and the links to them.

use zeroize::Zeroize;

use super::state::State;
use crate::base::{Instant, PeerId, Secret, Span, bucket};
use crate::link::{LinkId, Newest};
use crate::route::Router;
use crate::wire::decode_prefix;
use crate::world::frames::{Groups, Introduction, Tie, read_groups};

/// A contact that shares no group is dialled for this long, this often: the server can carry it.
const DIAL_FOR: Span = Span::millis(2000);
const DIAL_EVERY: Span = Span::millis(10_000);

#[derive(Clone, Debug, Default)]
pub(super) struct Contact {
    /// `None` in an empty row.
    pub who: Option<Introduction>,
    pub groups: Groups,
    pub link: Option<LinkId>,
    /// Whether the game has yet to be told that messages may have been lost.
    pub was_reset: bool,
    /// When its link is next seen to.
    dial_at: Instant,
    newest: Newest,
    #[cfg(feature = "mixed-phase")]
    pub watcher: super::mixed::Watcher,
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

impl State<'_> {
    pub(super) fn contact(&self, peer: PeerId) -> Option<&Contact> {
        self.contacts.iter().find(|contact| contact.id() == Some(peer))
    }

    /// Whether messages on a link are for the game.
    pub(super) fn hears(&self, link: LinkId, peer: PeerId) -> bool {
        self.former_mates[link.index()] == Some(peer) || self.contact(peer).is_some_and(Contact::is_mate)
    }

    fn set_groups(&mut self, at: usize, groups: &Groups) {
        let contact = &mut self.contacts[at];
        let Some(id) = contact.id().filter(|_| contact.groups != *groups) else { return };
        let before = core::mem::replace(&mut contact.groups, groups.clone());
        for (group, changed) in &mut self.reports.groups {
            *changed |= before.contains(group) != groups.contains(group);
        }
        if groups.is_empty() {
            self.reports.parted |= parting_bit(id);
            // Messages after a gap are not read once there is nobody to report the gap for.
            let heard = Some(id).filter(|_| !contact.was_reset);
            contact.link.into_iter().for_each(|link| self.former_mates[link.index()] = heard);
        } else if before.is_empty() {
            contact.was_reset |= self.reports.parted & parting_bit(id) != 0;
        }
        (contact.dial_at, self.reports.pending) = (Instant::ZERO, true);
    }

    pub(super) fn clear_contact(&mut self, at: usize) {
        self.set_groups(at, &Groups::new());
        self.contacts[at] = Contact { newest: self.contacts[at].newest, ..Contact::default() };
    }

    pub(super) fn on_contact(&mut self, number: u64, body: &[u8]) -> Option<()> {
        let ((slot, tie), list) = decode_prefix::<(u8, Option<Tie>)>(body)?;
        let (at, groups) = (usize::from(slot), read_groups(list)?);
        if !self.contacts.get_mut(at)?.newest.take(number) {
            return Some(());
        }
        self.dial_at = Instant::ZERO;
        self.prompt();
        let Some(tie) = tie else {
            self.clear_contact(at);
            return Some(());
        };
        if let Some(who) = tie.introduction {
            // The client may have been in another row, whose emptying has yet to arrive.
            let twin = self.contacts.iter().position(|it| it.id() == Some(who.id)).filter(|&twin| twin != at);
            if twin.is_some_and(|twin| self.contacts[twin].newest.supersedes(number)) {
                self.clear_contact(at);
                return Some(());
            }
            let replaced = Some(at).filter(|&at| self.contacts[at].who.is_none_or(|it| it.key != who.key));
            twin.into_iter().chain(replaced).for_each(|at| self.clear_contact(at));
            (self.contacts[at].who, self.contacts[at].dial_at) = (Some(who), Instant::ZERO);
        }
        self.contacts[at].who?;
        #[cfg(feature = "mixed-phase")]
        self.on_watch(at, tie.watches);
        self.set_groups(at, &groups);
        Some(())
    }

    pub(super) fn on_opened(&mut self, link: LinkId, id: PeerId, reset: bool) {
        self.former_mates[link.index()] = None;
        for contact in self.contacts.iter_mut() {
            contact.link.take_if(|it| *it == link);
            if contact.id() == Some(id) {
                (contact.link, contact.was_reset) = (Some(link), contact.was_reset || reset);
                self.reports.pending |= reset;
                #[cfg(feature = "mixed-phase")]
                contact.watcher.start_again();
            }
        }
    }

    /// A link that its peer has closed is no longer held, and could be given to another.
    pub(super) fn on_closed(&mut self, id: PeerId) {
        if let Some(mate) = self.contacts.iter_mut().find(|it| it.id() == Some(id) && it.is_mate()) {
            (mate.dial_at, self.dial_at) = (Instant::ZERO, Instant::ZERO);
        }
    }

    /// Closes the links of former contacts and dials present ones; returns when to look again.
    pub(super) fn tend_contacts(&mut self, now: Instant, router: &mut Router<'_>) -> Instant {
        if now < self.dial_at {
            return self.dial_at;
        }
        for link in router.ids().filter(|&link| Some(link) != self.server) {
            let it = router.link(link);
            if (it.is_open() || it.is_held(now)) && it.peer.is_some_and(|peer| self.contact(peer).is_none()) {
                router.close(now, link);
            }
        }
        self.dial_at = Instant::NEVER;
        for at in 0..self.contacts.len() {
            let contact = &self.contacts[at];
            let (Some(who), grouped) = (contact.who, contact.is_mate()) else { continue };
            if now >= contact.dial_at {
                let teller = self.server.and_then(|server| router.link(server).address);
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
impl Drop for State<'_> {
    fn drop(&mut self) {
        self.contacts.iter_mut().flat_map(|contact| &mut contact.who).for_each(|who| who.key.zeroize());
    }
}
