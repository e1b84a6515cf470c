//! What each client is shown: a table of views, kept in step with the client's copy (G8).
//!
//! Updates name a view by its row, so they are only sent once the row is acknowledged, and a row is
//! only used again once its emptying is.

use core::ops::Range;

use super::clients::Clients;
use super::entities::Entities;
use super::pacing::Pacer;
use crate::base::{Arena, Lists, SessionTime, Table};
use crate::interest::Point;
use crate::link::{AckReport, Delivery, LinkId};
use crate::motion::{Batch, Tuning};
use crate::replication::{SendPriority, UPDATE_BYTES, choose_updates};
use crate::wire::{Kind, Packet};
use crate::world::frames::{Shown, put_with_sample};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct View {
    /// The entity's row. It stays until the client knows that the entity is no longer shown.
    pub entity: u16,
    pub shown: bool,
    pub delivery: Delivery,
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
        !self.shown && self.delivery == Delivery::Acked
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Viewer {
    /// How many rows it may have. Those from `used` on are free, so that nothing need look at them.
    room: u16,
    used: u16,
    /// Where it looks from, if not from its character.
    eye: Option<Point>,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Views<'m> {
    viewers: Table<'m, Viewer>,
    /// `each` for every link, with a priority for each, and listed by entity.
    views: Table<'m, View>,
    priorities: Table<'m, SendPriority>,
    by_entity: Lists<'m>,
    each: u16,
}

impl<'m> Views<'m> {
    pub const fn memory(links: usize, each: u16, entities: usize) -> usize {
        let views = links * each as usize;
        Table::<Viewer>::memory(links)
            + Table::<View>::memory(views)
            + Table::<SendPriority>::memory(views)
            + Lists::memory(entities, views)
    }

    pub fn new(arena: &mut Arena<'m>, links: usize, each: u16, entities: usize) -> Self {
        let (rows, viewers) = (links * usize::from(each), arena.table(links));
        let by_entity = Lists::new(arena, entities, rows);
        Views { viewers, views: arena.table(rows), priorities: arena.table(rows), by_entity, each }
    }

    /// Gives a link to a new client, which may have `room` views. None of the last client's is shown.
    pub fn reset(&mut self, link: LinkId, room: u16) {
        let rows = self.rows(link);
        debug_assert!(self.views[rows.clone()].iter().all(|view| !view.shown));
        self.views[rows].fill(View::default());
        self.viewers[link.index()] = Viewer { room, ..Viewer::default() };
    }

    pub fn get(&self, view: usize) -> &View {
        &self.views[view]
    }

    fn first_rows(&self, link: LinkId, count: u16) -> Range<usize> {
        let start = link.index() * usize::from(self.each);
        start..start + usize::from(count)
    }

    /// A client's rows that may be in use.
    pub fn rows(&self, link: LinkId) -> Range<usize> {
        self.first_rows(link, self.viewers[link.index()].used)
    }

    pub fn room(&self, link: LinkId) -> Range<usize> {
        self.first_rows(link, self.viewers[link.index()].room)
    }

    /// The views that show each entity, listed by its row.
    pub fn by_entity(&self) -> &Lists<'m> {
        &self.by_entity
    }

    /// The client that has this row.
    pub fn viewer(&self, view: usize) -> LinkId {
        LinkId((view as u32 / u32::from(self.each)) as u16)
    }

    pub fn eye(&self, link: LinkId, entities: &Entities<'_>) -> Option<Point> {
        self.viewers[link.index()].eye.or(entities.character(link).map(|row| entities.grid().point(row)))
    }

    #[cfg(feature = "cluster")]
    pub fn fixed_eye(&self, link: LinkId) -> Option<Point> {
        self.viewers[link.index()].eye
    }

    pub fn look_from(&mut self, link: LinkId, eye: Option<Point>) {
        self.viewers[link.index()].eye = eye;
    }

    /// Shows a client an entity in its free row `view`.
    pub fn show(&mut self, view: usize, row: usize, pacer: &mut Pacer<'_>) {
        debug_assert!(self.views[view].is_free());
        let link = self.viewer(view);
        self.views[view] =
            View { entity: row as u16, shown: true, delivery: Delivery::Pending, ..View::default() };
        self.by_entity.push(row, view);
        let (slot, viewer) = (view - self.rows(link).start, &mut self.viewers[link.index()]);
        viewer.used = viewer.used.max(slot as u16 + 1);
        pacer.on_row_changed(link);
    }

    /// Shows a client its new character without waiting for its turn.
    pub fn show_own(&mut self, link: LinkId, row: usize, pacer: &mut Pacer<'_>) {
        let known =
            self.views[self.rows(link)].iter().any(|it| !it.is_free() && usize::from(it.entity) == row);
        if let Some(view) = self.room(link).find(|&view| !known && self.views[view].is_free()) {
            self.show(view, row, pacer);
        }
    }

    /// Has a row sent again: as it is if it stays `shown`, and otherwise as empty.
    pub fn resend(&mut self, view: usize, shown: bool, pacer: &mut Pacer<'_>) {
        (self.views[view].delivery, self.views[view].shown) = (Delivery::Pending, shown);
        self.priorities[view].clear();
        pacer.on_row_changed(self.viewer(view));
        if !shown {
            self.by_entity.remove(view);
        }
    }

    /// Forgets the free rows at the end of a client's table.
    pub fn trim(&mut self, link: LinkId) {
        let last = self.views[self.rows(link)].iter().rposition(|view| !view.is_free());
        self.viewers[link.index()].used = last.map_or(0, |slot| slot as u16 + 1);
    }

    #[cfg(feature = "mixed-phase")]
    pub fn set_service(&mut self, view: usize, service: Service) -> Service {
        core::mem::replace(&mut self.views[view].service, service)
    }

    /// Makes the entity's latest sample pending for a viewer, the more urgently the nearer it is.
    pub fn raise(&mut self, view: usize, error: f32, entities: &Entities<'_>, pacer: &mut Pacer<'_>) {
        let (link, row) = (self.viewer(view), usize::from(self.views[view].entity));
        if self.views[view].shown && entities.tracks()[row].owner != Some(link) {
            let nearness = SendPriority::nearness(entities.grid().point(row), self.eye(link, entities));
            self.priorities[view].raise(error * nearness);
            if !core::mem::replace(&mut pacer.pending(link).updates, true) {
                pacer.wake(link);
            }
        }
    }

    /// Makes an entity's new sample pending for all the viewers that the server carries.
    pub fn fan_out(&mut self, row: usize, need: f32, entities: &Entities<'_>, pacer: &mut Pacer<'_>) {
        let mut next = self.by_entity.first(row);
        while let Some(view) = next {
            // A view that has yet to be written will carry the sample itself.
            if self.views[view].service != Service::Given && self.views[view].delivery != Delivery::Pending {
                self.raise(view, need, entities, pacer);
            }
            next = self.by_entity.after(view);
        }
    }

    /// Sends again the updates that lost packets carried.
    pub fn on_losses(
        &mut self,
        link: LinkId,
        acks: &AckReport,
        entities: &Entities<'_>,
        pacer: &mut Pacer<'_>,
    ) {
        for view in self.rows(link) {
            if self.priorities[view].was_lost(acks) {
                self.raise(view, SendPriority::REPAIR, entities, pacer);
            }
        }
    }

    /// True if the client has now acknowledged that this row shows its entity.
    pub fn on_acks(&mut self, view: usize, acks: &AckReport, pacer: &mut Pacer<'_>) -> bool {
        let it = &mut self.views[view];
        let in_flight = matches!(it.delivery, Delivery::InFlight(_));
        it.delivery.on_acks(acks);
        let appeared = in_flight && it.delivery == Delivery::Acked && it.shown;
        if appeared && self.priorities[view].is_pending() {
            pacer.pending(self.viewer(view)).updates = true;
        }
        appeared
    }

    /// Writes views until the packet is `share` long; true if any is still unacknowledged.
    pub fn write_rows(
        &mut self,
        link: LinkId,
        share: usize,
        (entities, clients, now): (&Entities<'_>, &Clients<'_>, SessionTime),
        packet: &mut Packet<'_>,
    ) -> bool {
        let (tracks, mut unacked) = (entities.tracks(), false);
        for (slot, view) in (0u16..).zip(self.rows(link)) {
            let View { entity, shown, delivery, .. } = self.views[view];
            unacked |= delivery != Delivery::Acked;
            if delivery != Delivery::Pending {
                continue;
            }
            packet.overflowed |= packet.len() > share;
            let (row, body) = (usize::from(entity), &tracks[entity.into()]);
            let written = match body.id.filter(|_| shown).zip(tracks.latest(row)) {
                _ if packet.len() > share => false,
                None => packet.put(Kind::VIEW, &(slot, None::<Shown<'_>>)),
                Some((entity, sample)) => {
                    // Another server may still have the character of this client's last stay.
                    let owner =
                        body.owner_id(clients).filter(|&it| body.is_kept() || it != clients.get(link).id);
                    let tuning = Some(tracks.tuning(row)).filter(|&tuning| tuning != Tuning::DEFAULT);
                    let shown = Shown { entity, epoch: body.epoch, owner, tuning, data: entities.data(row) };
                    put_with_sample(packet, Kind::VIEW, &(slot, Some(shown)), sample, now)
                }
            };
            if written {
                self.views[view].delivery.sent(packet);
                self.priorities[view].clear();
            }
        }
        unacked
    }

    /// Writes about `most` bytes of the updates that matter most; true if any is left.
    pub fn write_updates(
        &mut self,
        link: LinkId,
        most: usize,
        entities: &Entities<'_>,
        now: SessionTime,
        packet: &mut Packet<'_>,
    ) -> bool {
        let (number, rows, names) = (packet.number, self.rows(link), self.room(link).len());
        let (views, body) = (&self.views[rows.clone()], packet.body());
        let len = body.len().min(most);
        let (room, mut batch) = (len / UPDATE_BYTES, Batch::new(&mut body[..len], names, now));
        let ready = |slot: usize| views[slot].delivery == Delivery::Acked;
        let write = |slot: usize| {
            entities.tracks().latest(views[slot].entity.into()).is_none_or(|it| batch.push(slot, it))
        };
        let all_sent = choose_updates(&mut self.priorities[rows], number, room, ready, write);
        if let Some(len) = batch.finish() {
            packet.commit(Kind::UPDATES, len);
            packet.tracked = true;
        }
        packet.overflowed |= !all_sent;
        !all_sent
    }
}
