//! Mixed-phase delivery: the server keeps each character's viewer group, and tells its owner.
//!
//! The server carries a viewer until the owner says that it serves it, and again as soon as the owner
//! says that it does not, so the two paths overlap.

use super::state::State;
use super::views::Service;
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
        self.views[view].service = Service::Asked;
        self.owe_contact(owner, at);
    }

    pub(super) fn unwatch(&mut self, view: usize) {
        let (viewer, service) = (self.viewer(view), core::mem::take(&mut self.views[view].service));
        if let Some(owner) = self.owner_seen_in(view).filter(|_| service != Service::None)
            && let Some(at) = self.contact(owner, viewer)
        {
            (self.contacts[at].watches, self.contacts[at].notice) = (None, Notice::Owed);
            self.clients[owner.index()].lost_viewer = true;
            self.untie_if_idle(owner, viewer);
        }
    }

    fn watched_in(&self, contact: usize) -> Option<usize> {
        let contact = &self.contacts[contact];
        contact.watches.map(|slot| self.views_of(contact.other).start + usize::from(slot))
    }

    fn set_service(&mut self, view: usize, service: Service) {
        if core::mem::replace(&mut self.views[view].service, service) == Service::Given
            && service != Service::Given
        {
            self.owe(view, Debt::REPAIR);
        }
    }

    /// An owner is about to lose a contact, which the server must then carry.
    pub(super) fn carry(&mut self, owner: LinkId, contact: usize) {
        if let Some(view) = self.watched_in(contact) {
            self.set_service(view, Service::None);
            self.spare(owner, false);
        }
    }

    /// Takes an owner's word, with a bit for each contact, on whom it serves.
    pub(super) fn on_serving(&mut self, owner: LinkId, number: u64, served: u64) {
        if self.clients[owner.index()].serving_newest.take(number) {
            for (slot, at) in self.contacts_of(owner).enumerate() {
                let service = if served >> slot & 1 != 0 { Service::Given } else { Service::Asked };
                self.watched_in(at).into_iter().for_each(|view| self.set_service(view, service));
            }
        }
    }

    /// Finds room for viewers that had none, and tells the owner whether any is left without.
    pub(super) fn review_watchers(&mut self, owner: LinkId) {
        if core::mem::take(&mut self.clients[owner.index()].lost_viewer) {
            self.tell(owner);
        }
        let client = &self.clients[owner.index()];
        let Some(row) = client.character.filter(|_| client.mixes) else { return };
        let (mut next, mut spared) = (self.viewers.first(row.into()), true);
        while let Some(view) = next {
            let (it, viewer) = (self.views[view], self.viewer(view));
            if it.service == Service::None && it.notice == Notice::Known && viewer != owner {
                if self.has_room_for_contact(owner) && self.has_room_for_contact(viewer) {
                    self.watch(view);
                }
                spared &= self.views[view].service != Service::None;
            }
            next = self.viewers.after(view);
        }
        self.spare(owner, spared);
    }
}
