//! Components, attachments and transient entities at the server: it has them all, and passes each on to those who
//! see its entity.

use core::ops::Range;

use super::entities::Entities;
use super::pacing::Pacer;
use super::views::Views;
use crate::base::{Arena, Limits, Lists, PeerId, SessionTime, Table};
use crate::ledger::EntityId;
use crate::link::{AckReport, Delivery, LinkId};
use crate::replication::{
    ATTACHMENT, Announcement, Carried, Components, Debts, Details, Fields, Record, Transients,
};
use crate::wire::{Packet, decode_prefix};
use crate::world::ClientId;

/// How many links, entities and transient entities the server has.
#[derive(Clone, Copy)]
pub(super) struct Counts {
    pub links: usize,
    pub entities: usize,
    pub transients: usize,
}

/// What other servers may have to be told: a field of the entity in a row, or a transient entity and its source's row.
#[cfg(feature = "cluster")]
#[derive(Clone, Copy)]
pub(super) enum Outgoing {
    Field(usize, usize),
    Transient(usize, usize),
}

/// Who sees what, and so is to be told.
pub(super) type Audience<'a, 'm> = (&'a Views<'m>, &'a mut Pacer<'m>);

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Extras<'m> {
    pub details: Details<'m>,
    pub transients: Transients<'m>,
    /// For each transient entity, the entity whose viewers see it, and its row.
    sources: Table<'m, Option<(u16, EntityId)>>,
    /// Numbered as the views are.
    owed_fields: Debts<'m>,
    /// `outbox_each` for every link: the transient entities that it is owed or has yet to acknowledge, with their rows.
    outbox: Table<'m, Option<(u16, EntityId)>>,
    owed_transients: Debts<'m>,
    outbox_each: usize,
    /// One list: the rows with a component that the game has not been told of.
    changed: Lists<'m>,
    /// Whether the game may have to be told of a transient entity.
    pub has_transient_news: bool,
    #[cfg(feature = "cluster")]
    outgoing: Option<alloc::vec::Vec<Outgoing>>,
}

impl<'m> Extras<'m> {
    pub const fn memory(limits: &Limits, counts: Counts) -> usize {
        let outbox = counts.links * limits.transients as usize;
        Table::<Extras<'m>>::memory(1)
            + Details::memory(limits, counts.entities, Entities::samples(limits))
            + Transients::memory(limits, 1, counts.transients)
            + Table::<Option<(u16, EntityId)>>::memory(counts.transients)
            + Debts::memory(counts.links * limits.entities as usize, Components::fields(limits))
            + Table::<Option<(u16, EntityId)>>::memory(outbox)
            + Debts::memory(outbox, 1)
            + Lists::memory(1, counts.entities)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits, counts: Counts, is_alone: bool) -> Self {
        let outbox_each = usize::from(limits.transients);
        Extras {
            details: Details::new(arena, limits, (counts.entities, Entities::samples(limits)), is_alone),
            transients: Transients::new(arena, limits, 1, counts.transients),
            sources: arena.table(counts.transients),
            owed_fields: Debts::new(
                arena,
                counts.links * usize::from(limits.entities),
                Components::fields(limits),
            ),
            outbox: arena.table(counts.links * outbox_each),
            owed_transients: Debts::new(arena, counts.links * outbox_each, 1),
            outbox_each,
            changed: Lists::new(arena, 1, counts.entities),
            has_transient_news: false,
            #[cfg(feature = "cluster")]
            outgoing: (!is_alone).then(Default::default),
        }
    }

    #[cfg(feature = "cluster")]
    pub fn take_outgoing(&mut self) -> alloc::vec::Vec<Outgoing> {
        self.outgoing.as_mut().map(core::mem::take).unwrap_or_default()
    }

    /// A link's client is owed no transient entity any more.
    pub fn forgive(&mut self, link: LinkId) {
        self.owed_transients.clear(self.outbox_of(link));
    }

    fn outbox_of(&self, link: LinkId) -> Range<usize> {
        link.index() * self.outbox_each..(link.index() + 1) * self.outbox_each
    }

    /// An entity has been spawned, granted or removed. A client moves its character on from where it is put, so that
    /// gets off whatever it is on. Its viewers are sent everything again with its view.
    pub fn follow(&mut self, entities: &Entities<'_>, row: usize) {
        let body = &entities.tracks()[row];
        self.details.assign(row, body.id, body.epoch.0, body.owner.is_none());
        if body.owner.is_some() && self.details.get_off(row, true) {
            self.details.components.give_way(row, ATTACHMENT);
        }
    }

    pub fn on_client_gone(&mut self, link: LinkId, client: PeerId) {
        self.forgive(link);
        self.transients.remove(|_, owner| owner == Some(client));
        self.has_transient_news = true;
    }

    /// Owes one field of an entity to its viewers, `except` the one that wrote it.
    pub fn spread(
        &mut self,
        (row, field): (usize, usize),
        except: Option<LinkId>,
        (views, pacer): Audience<'_, '_>,
    ) {
        #[cfg(feature = "cluster")]
        self.outgoing.iter_mut().for_each(|it| it.push(Outgoing::Field(row, field)));
        for view in views.by_entity().iter(row).filter(|&view| Some(views.viewer(view)) != except) {
            self.owed_fields.owe(view, Fields::only(field));
            pacer.on_extras(views.viewer(view));
        }
    }

    pub fn carry(
        &mut self,
        entities: &mut Entities<'_>,
        carried: &Carried,
        now: SessionTime,
        audience: Audience<'_, '_>,
    ) {
        entities.drive(carried.row, &carried.motion, false, now);
        carried.is_news.then(|| self.spread((carried.row, ATTACHMENT), None, audience));
    }

    /// Owes a transient entity to the viewers of the entity in row `source`, or of the source that it had, `except` its owner. One
    /// whose outbox is full does without.
    pub fn spread_transient(
        &mut self,
        (row, source): (usize, Option<usize>),
        except: Option<LinkId>,
        (views, pacer): Audience<'_, '_>,
    ) {
        let source = source.and_then(|at| Some((at as u16, self.details.id(at)?)));
        (self.sources[row], self.has_transient_news) = (source.or(self.sources[row]), true);
        let (entry, source) = (self.transients.id(row).map(|id| (row as u16, id)), self.sources[row]);
        let source =
            source.filter(|&(at, id)| self.details.id(at.into()) == Some(id)).map(|(at, _)| usize::from(at));
        #[cfg(feature = "cluster")]
        self.outgoing
            .iter_mut()
            .for_each(|it| it.extend(source.map(|source| Outgoing::Transient(row, source))));
        let seen_in = source.into_iter().flat_map(|it| views.by_entity().iter(it));
        for link in seen_in.map(|view| views.viewer(view)).filter(|&link| Some(link) != except) {
            let place = self.outbox_of(link).find(|&at| self.outbox[at] == entry);
            if let Some(at) =
                place.or_else(|| self.outbox_of(link).find(|&at| self.owed_transients.is_settled(at)))
            {
                self.outbox[at] = entry;
                self.owed_transients.owe(at, Fields::WHOLE);
                pacer.on_extras(link);
            }
        }
    }

    /// A client has acknowledged a view, so components can name it.
    pub fn on_appeared(&mut self, view: usize, (views, pacer): Audience<'_, '_>) {
        let written = self.details.components.written(views.get(view).entity.into());
        self.owed_fields.clear(view..view + 1);
        self.owed_fields.owe(view, written);
        pacer.pending(views.viewer(view)).extras |= !written.is_empty();
    }

    pub fn on_acks(&mut self, link: LinkId, acks: &AckReport, (views, pacer): Audience<'_, '_>) {
        pacer.pending(link).extras |= self.owed_fields.on_acks(views.rows(link), acks)
            | self.owed_transients.on_acks(self.outbox_of(link), acks);
    }

    /// Takes a client's components, which can only be those of its own character.
    pub fn on_components(
        &mut self,
        link: LinkId,
        (entities, limits): (&Entities<'_>, &Limits),
        (views, pacer): Audience<'_, '_>,
        (now, body): (SessionTime, &[u8]),
    ) -> Option<()> {
        let ((entity, body), tracks) = (decode_prefix::<EntityId>(body)?, entities.tracks());
        let Some(row) = entities.character(link).filter(|&row| tracks[row].id == Some(entity)) else {
            return Some(());
        };
        for record in Record::all(body) {
            record.fits(limits).then_some(())?;
            // A client that repeats a lost frame may by then hold the server's own value.
            if record.version.epoch <= tracks[row].epoch.0 && self.details.merge(tracks, row, &record, now) {
                self.changed.push(0, row);
                // Since an earlier ownership the client may have lost the entity, and forgotten what it wrote.
                let has_it = (record.version.epoch == tracks[row].epoch.0).then_some(link);
                self.spread((row, record.field.into()), has_it, (views, pacer));
            }
        }
        Some(())
    }

    /// Takes one of a client's transient entities, which those who see its character are to see.
    pub fn on_transient(
        &mut self,
        (link, client): (LinkId, PeerId),
        (entities, limits): (&Entities<'_>, &Limits),
        audience: Audience<'_, '_>,
        (now, body): (SessionTime, &[u8]),
    ) -> Option<()> {
        let told = Announcement::parse(body, limits, now).filter(|it| it.name < limits.transients)?;
        if let Some(row) = self.transients.take(0, Some(client), &told, &entities.tracks().viewpoint(now)) {
            self.sources[row] = None;
            self.spread_transient((row, entities.character(link)), Some(link), audience);
        }
        Some(())
    }

    /// Writes what a client is owed; true if any is left.
    pub fn write(
        &mut self,
        link: LinkId,
        views: &Views<'_>,
        now: SessionTime,
        packet: &mut Packet<'_>,
    ) -> bool {
        let (outbox, rows) = (self.outbox_of(link), views.rows(link));
        let all_sent = self.owed_transients.pay_whole(outbox, packet, |at, packet| {
            let (row, _) = self.outbox[at].filter(|&(row, id)| self.transients.id(row.into()) == Some(id))?;
            self.transients.write(
                row.into(),
                &self.transients.owner(row.into()).map(ClientId::of),
                now,
                packet,
            )
        });
        let place = |slot: usize| {
            let view = views.get(rows.start + slot);
            (view.shown && view.delivery == Delivery::Acked).then_some(usize::from(view.entity))
        };
        !(all_sent & self.details.components.write((&mut self.owed_fields, rows.clone()), &(), place, packet))
    }

    /// A row with a component that the game has not been told of.
    pub fn next_changed(&mut self) -> Option<usize> {
        while let Some(row) = self.changed.first(0) {
            if self.details.components.unreported(row).is_some() {
                return Some(row);
            }
            self.changed.remove(row);
        }
        None
    }
}
