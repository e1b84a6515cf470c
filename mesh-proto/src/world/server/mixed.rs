//! Mixed-phase delivery: the server keeps each character's viewer group, and tells its owner.
//!
//! The server carries a viewer until the owner says that it serves it, and again as soon as the owner
//! says that it does not, so the two paths overlap.

use super::contacts::Contacts;
use super::entities::Entities;
use super::pacing::Pacer;
use super::views::{Service, Views};
use crate::base::{Arena, Table};
use crate::link::{Delivery, LatestPacket, LinkId};
use crate::replication::SendPriority;

/// One client, as the owner of a character.
#[derive(Clone, Copy, Debug, Default)]
struct Owner {
    /// Whether it takes part.
    mixes: bool,
    /// Whether every viewer of its character is a contact, so that the server may do with few updates.
    spared: bool,
    serving_packet: LatestPacket,
    /// Whether it has lost a viewer. That can wait for its turn, when its own views are likely to change too.
    lost_viewer: bool,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct MixedPhase<'m> {
    owners: Table<'m, Owner>,
    enabled: bool,
}

impl<'m> MixedPhase<'m> {
    pub const fn memory(links: usize) -> usize {
        Table::<Owner>::memory(links)
    }

    pub fn new(arena: &mut Arena<'m>, links: usize, enabled: bool) -> Self {
        MixedPhase { owners: arena.table(links), enabled }
    }

    /// Gives a link to a new client, which is `willing` to take part or not.
    pub fn reset(&mut self, link: LinkId, willing: bool) {
        self.owners[link.index()] = Owner { mixes: willing && self.enabled, ..Owner::default() };
    }

    pub fn is_spared(&self, link: LinkId) -> bool {
        self.owners[link.index()].spared
    }
}

/// Mixed-phase delivery, with the tables that it keeps in step.
pub(super) struct Mixer<'a, 'm> {
    pub mixed: &'a mut MixedPhase<'m>,
    pub views: &'a mut Views<'m>,
    pub contacts: &'a mut Contacts<'m>,
    pub entities: &'a Entities<'m>,
    pub pacer: &'a mut Pacer<'m>,
}

impl Mixer<'_, '_> {
    fn owner(&mut self, link: LinkId) -> &mut Owner {
        &mut self.mixed.owners[link.index()]
    }

    /// The client that owns what a view shows, if that is another, and then the viewer.
    fn ends_of(&self, view: usize) -> Option<(LinkId, LinkId)> {
        let (owner, viewer) =
            (self.entities.tracks()[self.views.get(view).entity.into()].owner?, self.views.viewer(view));
        (owner != viewer).then_some((owner, viewer))
    }

    fn spare(&mut self, owner: LinkId, spared: bool) {
        if core::mem::replace(&mut self.owner(owner).spared, spared) != spared {
            self.pacer.on_status_changed(owner);
        }
    }

    /// A viewer has acknowledged a view, and so joins the owner's viewer group if both have room.
    pub fn watch(&mut self, view: usize) {
        let Some((owner, viewer)) = self.ends_of(view) else { return };
        let willing = self.owner(owner).mixes && self.owner(viewer).mixes;
        let Some(at) = willing.then(|| self.contacts.connect(owner, viewer, self.pacer)).flatten() else {
            return self.spare(owner, false);
        };
        self.contacts.edit(at).watches = Some((view - self.views.rows(viewer).start) as u16);
        self.views.set_service(view, Service::Asked);
        self.pacer.on_row_changed(owner);
    }

    pub fn unwatch(&mut self, view: usize) {
        if self.views.set_service(view, Service::None) != Service::None
            && let Some((owner, viewer)) = self.ends_of(view)
            && let Some(at) = self.contacts.find(owner, viewer)
        {
            (self.contacts.edit(at).watches, self.owner(owner).lost_viewer) = (None, true);
            self.contacts.disconnect_if_idle(owner, viewer, self.pacer);
        }
    }

    /// Sets what an owner does for the contact in row `at`; false if that is no viewer of its character.
    fn set_service(&mut self, at: usize, service: Service) -> bool {
        let contact = self.contacts.get(at);
        let Some(view) = contact.watches.map(|slot| self.views.rows(contact.other).start + usize::from(slot))
        else {
            return false;
        };
        if self.views.set_service(view, service) == Service::Given && service != Service::Given {
            self.views.raise(view, SendPriority::REPAIR, self.entities, self.pacer);
        }
        true
    }

    /// An owner is about to lose a contact, which the server must then carry.
    pub fn carry(&mut self, owner: LinkId, viewer: LinkId) {
        if self.contacts.find(owner, viewer).is_some_and(|at| self.set_service(at, Service::None)) {
            self.spare(owner, false);
        }
    }

    /// Takes an owner's word, with a bit for each contact, on whom it serves.
    pub fn on_serving(&mut self, owner: LinkId, number: u64, served: u64) {
        if self.owner(owner).serving_packet.take(number) {
            for (slot, at) in self.contacts.rows(owner).enumerate() {
                self.set_service(at, if served >> slot & 1 != 0 { Service::Given } else { Service::Asked });
            }
        }
    }

    /// Finds room for viewers that had none, and tells the owner whether any is left without.
    pub fn review(&mut self, owner: LinkId) {
        if core::mem::take(&mut self.owner(owner).lost_viewer) {
            self.pacer.on_row_changed(owner);
        }
        let Some(row) = self.entities.character(owner).filter(|_| self.owner(owner).mixes) else { return };
        let (mut next, mut spared) = (self.views.by_entity().first(row), true);
        while let Some(view) = next {
            let (it, viewer) = (self.views.get(view), self.views.viewer(view));
            if it.service == Service::None && it.delivery == Delivery::Acked && viewer != owner {
                if self.contacts.has_room(owner) && self.contacts.has_room(viewer) {
                    self.watch(view);
                }
                spared &= self.views.get(view).service != Service::None;
            }
            next = self.views.by_entity().after(view);
        }
        self.spare(owner, spared);
    }
}
