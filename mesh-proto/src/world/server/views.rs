//! What each client is shown: a table of views, kept in step with the client's copy (G8).
//!
//! Updates name a view by its row, so they are only sent once the row is acknowledged, and a row is
//! only used again once its emptying is.

use core::ops::Range;

use super::clients::Clients;
use super::entities::Entities;
use super::pacing::{Pacer, Slots};
use crate::base::{Arena, Lists, SessionTime, Table, warm};
use crate::interest::Point;
use crate::link::{AckReport, Delivery, LinkId};
use crate::motion::{Batch, Tuning};
use crate::replication::{SendPriority, choose_updates, pending_places};
use crate::wire::{Kind, Packet};
use crate::world::frames::{Shown, put_with_sample};

/// How many entities' samples fan out at once.
const ABREAST: usize = 32;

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

/// That an entity has a sample which viewers need.
struct News {
    owner: Option<LinkId>,
    place: Point,
    error: f32,
}

impl News {
    fn of(row: usize, error: f32, entities: &Entities<'_>) -> News {
        News { owner: entities.tracks()[row].owner, place: entities.grid().point(row), error }
    }
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Views<'m> {
    viewers: Table<'m, Viewer>,
    /// `each` for every link, with a priority for each, and listed by entity.
    views: Table<'m, View>,
    priorities: Table<'m, SendPriority>,
    by_entity: Lists<'m>,
    each: u16,
    /// How many views are [`Service::Given`]. With none, news need not read the views.
    given: u32,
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
        Views { viewers, views: arena.table(rows), priorities: arena.table(rows), by_entity, each, given: 0 }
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

    pub fn warm(&self, link: LinkId) {
        warm(&self.views[self.rows(link)]);
    }

    pub fn warm_viewer(&self, link: LinkId) {
        warm(&self.viewers[link.index()]);
    }

    pub fn warm_priorities(&self, link: LinkId) {
        warm(&self.priorities[self.rows(link)]);
    }

    /// Warms the updates that are pending for a client.
    pub fn warm_updates(&self, link: LinkId, entities: &Entities<'_>) {
        let (views, priorities) = (&self.views[self.rows(link)], &self.priorities[self.rows(link)]);
        for (views, priorities) in views.chunks(64).zip(priorities.chunks(64)) {
            pending_places(priorities).for_each(|at| entities.encodings().warm(views[at].entity.into()));
        }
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
        pacer.on_view_changed(link, slot as u16);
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
        pacer.on_view_changed(self.viewer(view), (view % usize::from(self.each)) as u16);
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
        let before = core::mem::replace(&mut self.views[view].service, service);
        self.given = self.given + u32::from(service == Service::Given) - u32::from(before == Service::Given);
        before
    }

    /// Makes the entity's latest sample pending for a viewer.
    pub fn raise(&mut self, view: usize, error: f32, entities: &Entities<'_>, pacer: &mut Pacer<'_>) {
        let View { entity, shown, .. } = self.views[view];
        shown.then(|| self.tell(view, &News::of(entity.into(), error, entities), entities, pacer));
    }

    /// The nearer the viewer is, the more urgent the news.
    #[inline(always)]
    fn tell(&mut self, view: usize, news: &News, entities: &Entities<'_>, pacer: &mut Pacer<'_>) {
        let link = self.viewer(view);
        if news.owner != Some(link) {
            let nearness = SendPriority::nearness(news.place, self.eye(link, entities));
            self.priorities[view].raise(news.error * nearness);
            if !core::mem::replace(&mut pacer.pending(link).updates, true) {
                pacer.wake(link);
            }
        }
    }

    /// Makes every new sample pending for all the viewers that the server carries. A view that has yet to be written
    /// will carry the sample itself, and clears its priority then.
    pub fn fan_out(&mut self, entities: &mut Entities<'_>, pacer: &mut Pacer<'_>) {
        // Each step along an entity's list of views waits for memory, so many lists are walked abreast.
        let mut walks = heapless::Vec::<(usize, News), ABREAST>::new();
        loop {
            while !walks.is_full()
                && let Some((row, need)) = entities.take_moved()
            {
                let first = self.by_entity.first(row).inspect(|&view| self.warm_step(view, pacer));
                walks.extend(first.map(|view| (view, News::of(row, need, entities))));
            }
            if walks.is_empty() {
                return;
            }
            walks.retain_mut(|(view, news)| {
                if self.given == 0 || self.views[*view].service != Service::Given {
                    self.tell(*view, news, entities, pacer);
                }
                let next = self.by_entity.after(*view).inspect(|&next| self.warm_step(next, pacer));
                next.map(|next| *view = next).is_some()
            });
        }
    }

    #[inline(always)]
    fn warm_step(&self, view: usize, pacer: &Pacer<'_>) {
        self.warm_viewer(self.viewer(view));
        pacer.warm(self.viewer(view));
        self.by_entity.warm(view);
        warm(&self.priorities[view]);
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

    /// Writes views from `slots` until the packet is `share` long, and narrows those to what is still unacknowledged.
    /// True if there is any.
    pub fn write_rows(
        &mut self,
        link: LinkId,
        (slots, share): (&mut Slots, usize),
        (entities, clients, now): (&Entities<'_>, &Clients<'_>, SessionTime),
        packet: &mut Packet<'_>,
    ) -> bool {
        let (tracks, rows) = (entities.tracks(), self.rows(link));
        let doubtful = core::mem::take(slots).among(rows.clone());
        debug_assert!(
            rows.clone().all(|it| doubtful.contains(&it) || self.views[it].delivery == Delivery::Acked)
        );
        for view in doubtful {
            let (slot, View { entity, shown, delivery, .. }) = ((view - rows.start) as u16, self.views[view]);
            (delivery != Delivery::Acked).then(|| slots.include(slot));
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
        !slots.is_empty()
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
        let mut batch = Batch::new(&mut body[..len], names, now);
        let ready = |slot: usize| views[slot].delivery == Delivery::Acked;
        let write = |slot: usize| {
            let row = views[slot].entity.into();
            entities.encodings().push(row, || entities.tracks().latest(row), slot, &mut batch)
        };
        let all_sent = choose_updates(&mut self.priorities[rows], number, len, ready, write);
        if let Some(len) = batch.finish() {
            packet.commit(Kind::UPDATES, len);
            packet.tracked = true;
        }
        packet.overflowed |= !all_sent;
        !all_sent
    }
}
