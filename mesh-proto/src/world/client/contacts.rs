//! The other clients that the server has introduced, and the links to them.

use super::state::State;
use crate::base::{Instant, PeerId, Secret, Span};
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

    pub fn key(&self) -> Secret {
        Secret(core::array::from_fn(|at| self.who.map_or(0, |who| who.key[at % 16])))
    }
}

/// Whoever is at the other end of one link.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Peer {
    pub id: Option<PeerId>,
    /// Whether it has shared a group with us, so that its messages are read.
    pub heard: bool,
    /// Whether the game has yet to be told that the link was reset.
    pub was_reset: bool,
}

impl State<'_> {
    pub(super) fn contact(&self, peer: PeerId) -> Option<&Contact> {
        self.contacts.iter().find(|contact| contact.id() == Some(peer))
    }

    fn note_change(&mut self, groups: impl Iterator<Item = u32>) {
        for group in groups {
            self.reports.groups.iter_mut().filter(|(known, _)| *known == group).for_each(|it| it.1 = true);
            self.reports.pending = true;
        }
    }

    fn clear_contact(&mut self, at: usize) {
        let contact = core::mem::take(&mut self.contacts[at]);
        self.contacts[at].newest = contact.newest;
        self.note_change(contact.groups.into_iter());
    }

    pub(super) fn on_contact(&mut self, number: u64, body: &[u8]) -> Option<()> {
        let ((slot, tie), list) = decode_prefix::<(u8, Option<Tie>)>(body)?;
        let (at, groups) = (usize::from(slot), read_groups(list)?);
        if !self.contacts.get_mut(at)?.newest.take(number) {
            return Some(());
        }
        self.dial_at = Instant::ZERO;
        self.prompt();
        #[cfg(feature = "mixed-phase")]
        self.uplink.on_contact();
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
            let replaced = Some(at).filter(|&at| self.contacts[at].id() != Some(who.id));
            twin.into_iter().chain(replaced).for_each(|at| self.clear_contact(at));
            (self.contacts[at].who, self.contacts[at].dial_at) = (Some(who), Instant::ZERO);
        }
        let contact = &mut self.contacts[at];
        contact.who?;
        #[cfg(feature = "mixed-phase")]
        contact.watcher.watch(tie.watches);
        if groups != contact.groups {
            contact.dial_at = Instant::ZERO;
            let before = core::mem::replace(&mut contact.groups, groups.clone());
            let changed =
                before.iter().chain(&groups).filter(|it| before.contains(it) != groups.contains(it));
            self.note_change(changed.copied());
        }
        Some(())
    }

    fn peer(&mut self, link: LinkId, id: PeerId) -> &mut Peer {
        let peer = &mut self.peers[link.index()];
        if peer.id != Some(id) {
            *peer = Peer { id: Some(id), ..Peer::default() };
        }
        peer
    }

    pub(super) fn on_opened(&mut self, link: LinkId, id: PeerId, reset: bool) {
        let grouped = self.contact(id).is_some_and(|contact| !contact.groups.is_empty());
        self.peer(link, id).was_reset |= reset && grouped;
        self.reports.pending = true;
        for contact in self.contacts.iter_mut().filter(|contact| contact.id() == Some(id)) {
            contact.link = Some(link);
            #[cfg(feature = "mixed-phase")]
            contact.watcher.start_again();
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
            let (Some(who), grouped) = (contact.who, !contact.groups.is_empty()) else { continue };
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
                    self.peer(link, who.id).heard |= grouped;
                }
                let pause = if link.is_some() { DIAL_EVERY } else { DIAL_FOR / 20 };
                (self.contacts[at].link, self.contacts[at].dial_at) = (link, now + pause);
            }
            self.dial_at = self.dial_at.min(self.contacts[at].dial_at);
        }
        self.dial_at
    }
}
