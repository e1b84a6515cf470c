//! Mixed-phase delivery: the server keeps each character's viewer group, and tells its owner.
//!
//! The server carries a viewer until the owner says that it serves it, and again as soon as the owner
//! says that it does not, so the two paths overlap.

use super::state::State;
use crate::link::{LinkId, Notice};
use crate::motion::Debt;

impl State<'_> {
    /// The client that owns what a view shows, if that is another.
    fn owner_seen_in(&self, view: usize) -> Option<LinkId> {
        self.bodies[usize::from(self.views[view].entity)].owner.filter(|&owner| owner != self.viewer(view))
    }

    fn spare(&mut self, owner: LinkId, spared: bool) {
        let client = &mut self.clients[owner.index()];
        if core::mem::replace(&mut client.spared, spared) != spared {
            client.status = Notice::Owed;
            self.waking.push(0, owner.index());
        }
    }

    /// A viewer has acknowledged a view, and so joins the owner's viewer group if both have room.
    pub(super) fn watch(&mut self, view: usize) {
        let (viewer, Some(owner)) = (self.viewer(view), self.owner_seen_in(view)) else { return };
        let willing = self.clients[owner.index()].mixes && self.clients[viewer.index()].mixes;
        let Some(at) = willing.then(|| self.tie(owner, viewer)).flatten() else {
            return self.spare(owner, false);
        };
        self.contacts[at].watches = Some((view - self.views_of(viewer).start) as u16);
        self.views[view].watching = true;
        self.owe_contact(owner, at);
    }

    pub(super) fn unwatch(&mut self, view: usize) {
        let (viewer, watching) = (self.viewer(view), self.views[view].watching);
        (self.views[view].watching, self.views[view].served) = (false, false);
        if let Some(owner) = self.owner_seen_in(view).filter(|_| watching)
            && let Some(at) = self.contact(owner, viewer)
        {
            self.contacts[at].watches = None;
            self.owe_contact(owner, at);
            self.untie_if_idle(owner, viewer);
        }
    }

    fn watched_in(&self, contact: usize) -> Option<usize> {
        let contact = &self.contacts[contact];
        contact.watches.map(|slot| self.views_of(contact.other).start + usize::from(slot))
    }

    fn set_served(&mut self, view: usize, served: bool) {
        if core::mem::replace(&mut self.views[view].served, served) && !served {
            self.owe(view, Debt::REPAIR);
        }
    }

    /// An owner is about to lose a contact, which the server must then carry.
    pub(super) fn carry(&mut self, owner: LinkId, contact: usize) {
        if let Some(view) = self.watched_in(contact) {
            self.set_served(view, false);
            self.views[view].watching = false;
            self.spare(owner, false);
        }
    }

    /// Takes an owner's word, with a bit for each contact, on whom it serves.
    pub(super) fn on_serving(&mut self, owner: LinkId, number: u64, served: u64) {
        if self.clients[owner.index()].serving_newest.take(number) {
            for (slot, at) in self.contacts_of(owner).enumerate() {
                self.watched_in(at)
                    .into_iter()
                    .for_each(|view| self.set_served(view, served >> slot & 1 != 0));
            }
        }
    }

    /// Finds room for viewers that had none, and tells the owner whether any is left without.
    pub(super) fn review_watchers(&mut self, owner: LinkId) {
        let client = &self.clients[owner.index()];
        let Some(row) = client.character.filter(|_| client.mixes) else { return };
        let (mut next, mut spared) = (self.viewers.first(row.into()), true);
        while let Some(view) = next {
            let (it, viewer) = (self.views[view], self.viewer(view));
            if !it.watching && it.notice == Notice::Known && viewer != owner {
                if self.has_room_for_contact(owner) && self.has_room_for_contact(viewer) {
                    self.watch(view);
                }
                spared &= self.views[view].watching;
            }
            next = self.viewers.after(view);
        }
        self.spare(owner, spared);
    }
}
