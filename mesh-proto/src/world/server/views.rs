//! What each client is shown: a table of views, kept in step with the client's copy (G8).
//!
//! Updates name a view by its row, so they are only sent once the row is acknowledged, and a row is
//! only used again once its emptying is.

use super::state::State;
use crate::link::{Fates, LinkId, Notice};
use crate::motion::{Batch, Debt, Tuning, UPDATE_BYTES, pay};
use crate::wire::{Kind, Packet};
use crate::world::frames::{Shown, put_with_sample};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct View {
    /// The entity's row. It stays until the client knows that the entity is no longer shown.
    pub entity: u16,
    pub shown: bool,
    pub notice: Notice,
    pub service: Service,
}

/// What an entity's owner does for one viewer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(not(feature = "mixed-phase"), allow(dead_code))]
pub(super) enum Service {
    #[default]
    None,
    /// It has been told of the viewer.
    Asked,
    /// It says that it sends the viewer its updates, so the server does not.
    Given,
}

impl View {
    pub fn is_free(&self) -> bool {
        !self.shown && self.notice == Notice::Known
    }
}

impl State<'_> {
    /// Shows a client an entity in its free row `view`.
    pub(super) fn show(&mut self, view: usize, row: usize) {
        self.views[view] = View { entity: row as u16, shown: true, notice: Notice::Owed, ..View::default() };
        self.viewers.push(row, view);
        let link = self.viewer(view);
        let (slot, client) = (view - self.views_of(link).start, &mut self.clients[link.index()]);
        client.views_used = client.views_used.max(slot as u16 + 1);
        self.tell(link);
    }

    /// Shows a client its new character without waiting for a survey.
    pub(super) fn show_own(&mut self, link: LinkId, row: usize) {
        let known =
            self.views[self.views_of(link)].iter().any(|it| !it.is_free() && usize::from(it.entity) == row);
        if let Some(view) = self.room_for_views(link).find(|&view| !known && self.views[view].is_free()) {
            self.show(view, row);
        }
    }

    fn owe_view(&mut self, view: usize) {
        #[cfg(feature = "mixed-phase")]
        self.unwatch(view);
        self.views[view].notice = Notice::Owed;
        self.debts[view].forgive();
        self.tell(self.viewer(view));
    }

    pub(super) fn hide(&mut self, view: usize) {
        self.owe_view(view);
        self.views[view].shown = false;
        self.viewers.remove(view);
    }

    /// Tells an entity's viewers about it again, because its epoch is about to change.
    pub(super) fn retell(&mut self, row: usize) {
        let mut next = self.viewers.first(row);
        while let Some(view) = next {
            self.owe_view(view);
            next = self.viewers.after(view);
        }
    }

    pub(super) fn forget_views(&mut self, link: LinkId) {
        for view in self.views_of(link) {
            if self.views[view].shown {
                self.hide(view);
            }
            self.views[view] = View::default();
        }
    }

    /// Owes a viewer the entity's latest sample, the more the nearer it is.
    pub(super) fn owe(&mut self, view: usize, error: f32) {
        let (link, row) = (self.viewer(view), usize::from(self.views[view].entity));
        if !self.views[view].shown || self.bodies[row].owner == Some(link) {
            return;
        }
        let weight = Debt::nearness(self.grid.point(row), self.eye(link));
        self.debts[view].add(error * weight);
        if !core::mem::replace(&mut self.clients[link.index()].owing, true) {
            self.waking.push(0, link.index());
        }
    }

    /// Owes an entity's new sample to all the viewers that the server carries.
    pub(super) fn fan_out(&mut self, row: usize) {
        let (need, mut next) = (core::mem::take(&mut self.bodies[row].need), self.viewers.first(row));
        while let Some(view) = next {
            // A view that has yet to be written will carry the sample itself.
            if self.views[view].service != Service::Given && self.views[view].notice != Notice::Owed {
                self.owe(view, need);
            }
            next = self.viewers.after(view);
        }
    }

    pub(super) fn repair_updates(&mut self, link: LinkId, fates: &Fates) {
        for view in self.views_of(link) {
            if self.debts[view].was_lost(fates) {
                self.owe(view, Debt::REPAIR);
            }
        }
    }

    pub(super) fn on_view_fates(&mut self, link: LinkId, fates: &Fates) {
        for view in self.views_of(link) {
            let notice = &mut self.views[view].notice;
            if matches!(notice, Notice::Sent(_)) {
                notice.on_fates(fates);
                if *notice == Notice::Known && self.views[view].shown {
                    self.clients[link.index()].owing |= self.debts[view].is_owed();
                    #[cfg(feature = "mixed-phase")]
                    self.watch(view);
                }
            }
        }
    }

    /// Writes views until the packet is `share` long; true if any is still unacknowledged.
    pub(super) fn write_views(&mut self, link: LinkId, share: usize, packet: &mut Packet<'_>) -> bool {
        let (now, mut unsettled) = (self.time(), false);
        for (slot, view) in (0u16..).zip(self.views_of(link)) {
            let View { entity, shown, notice, .. } = self.views[view];
            unsettled |= notice != Notice::Known;
            if notice != Notice::Owed {
                continue;
            }
            packet.overflowed |= packet.len() > share;
            let body = &self.bodies[usize::from(entity)];
            let written = match body.id.filter(|_| shown) {
                _ if packet.len() > share => false,
                None => packet.put(Kind::VIEW, &(slot, None::<Shown<'_>>)),
                Some(id) => {
                    let shown = Shown {
                        entity: id,
                        epoch: body.epoch,
                        owner: body.owner.map(|owner| self.clients[owner.index()].id),
                        tuning: Some(body.tuning).filter(|&tuning| tuning != Tuning::DEFAULT),
                        data: self.data.get(entity.into()),
                    };
                    put_with_sample(packet, Kind::VIEW, &(slot, Some(shown)), &body.sample[0], now)
                }
            };
            if written {
                self.views[view].notice.sent(packet);
                self.debts[view].forgive();
            }
        }
        unsettled
    }

    /// Writes about `most` bytes of the updates that matter most.
    pub(super) fn write_updates(&mut self, link: LinkId, most: usize, packet: &mut Packet<'_>) {
        if !self.clients[link.index()].owing {
            return;
        }
        let (now, number, rows) = (self.time(), packet.number, self.views_of(link));
        let names = self.room_for_views(link).len();
        let (views, bodies, body) = (&self.views[rows.clone()], &self.bodies, packet.body());
        let len = body.len().min(most);
        let (room, mut batch) = (len / UPDATE_BYTES, Batch::new(&mut body[..len], names, now));
        let ready = |slot: usize| views[slot].notice == Notice::Known;
        let paid = pay(&mut self.debts[rows], number, room, ready, |slot| {
            batch.push(slot, &bodies[usize::from(views[slot].entity)].sample[0])
        });
        if let Some(len) = batch.finish() {
            packet.commit(Kind::UPDATES, len);
            packet.tracked = true;
        }
        packet.overflowed |= !paid;
        self.clients[link.index()].owing = !paid;
    }
}
