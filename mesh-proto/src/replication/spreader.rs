//! A session's components, attachments and transient entities: which member is owed what, and whose word is taken.
//!
//! Components travel as motion does: a frame names rows, under the latest entry that granted any of them. When an
//! entity changes hands, everyone sends the new owner what they have, and it passes on whatever is news to it.

use core::ops::Range;

use super::components::{ATTACHMENT, Components, Record};
use super::debts::{Debts, Fields};
use super::details::{Carried, Details};
use super::replicator::Replicator;
use super::transients::{Announcement, Transients};
use super::updates::Refresh;
use crate::base::{Arena, Limits, SessionTime, Slot, SlotSet};
use crate::consensus::Consensus;
use crate::ledger::Index;
use crate::link::AckReport;
use crate::wire::{Packet, decode_prefix};

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Spreader<'m> {
    pub details: Details<'m>,
    /// A part for each seat.
    pub transients: Transients<'m>,
    /// For each seat: a view of each of `rows` entities, and of each of `names` transient entities of ours.
    owed_fields: Debts<'m>,
    owed_transients: Debts<'m>,
    rows: usize,
    names: usize,
    /// The members that may be owed anything, and those whose links have yet to be woken for it.
    pending: SlotSet,
    to_wake: SlotSet,
    /// See [`Self::goes_first`].
    first: SlotSet,
}

const fn rows(limits: &Limits) -> usize {
    if Components::fields(limits) > 0 { limits.entities as usize } else { 0 }
}

impl<'m> Spreader<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        let (members, names) = (limits.members as usize, limits.transients as usize);
        Details::memory(limits, limits.entities as usize, limits.samples())
            + Transients::memory(limits, members, names)
            + Debts::memory(members * rows(limits), Components::fields(limits))
            + Debts::memory(members * names, 1)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        let (members, rows, names) =
            (usize::from(limits.members), rows(limits), usize::from(limits.transients));
        Spreader {
            details: Details::new(arena, limits, (limits.entities.into(), limits.samples()), false),
            transients: Transients::new(arena, limits, members, names),
            owed_fields: Debts::new(arena, members * rows, Components::fields(limits)),
            owed_transients: Debts::new(arena, members * names, 1),
            rows,
            names,
            pending: SlotSet::EMPTY,
            to_wake: SlotSet::EMPTY,
            first: SlotSet::EMPTY,
        }
    }

    pub fn is_pending_for(&self, viewer: Slot) -> bool {
        self.pending.has(viewer)
    }

    /// Whether this is written before motion in a member's next packet.
    pub fn goes_first(&self, viewer: Slot) -> bool {
        self.first.has(viewer)
    }

    /// The side that went first stays first only if it found no room at all. Changing sides with every packet instead would starve one of them on a
    /// link where only every other packet has room.
    pub fn on_first_side(&mut self, viewer: Slot, has_written: bool, has_more: bool) {
        if has_written || !has_more {
            self.first.set(viewer, !self.first.has(viewer));
        }
    }

    pub fn take_wakeups(&mut self) -> SlotSet {
        core::mem::take(&mut self.to_wake)
    }

    fn raise(&mut self, viewers: SlotSet) {
        (self.pending, self.to_wake) = (self.pending.or(viewers), self.to_wake.or(viewers));
    }

    fn field_views(&self, viewer: Slot) -> Range<usize> {
        viewer.index() * self.rows..(viewer.index() + 1) * self.rows
    }

    fn transient_views(&self, viewer: Slot) -> Range<usize> {
        viewer.index() * self.names..(viewer.index() + 1) * self.names
    }

    /// Owes fields of a row to `viewers`. Those of a spawn that is not confirmed wait for that.
    pub fn send(&mut self, row: usize, fields: Fields, viewers: SlotSet) {
        if !fields.is_empty() {
            viewers.for_each(|viewer| self.owed_fields.owe(viewer.index() * self.rows + row, fields));
            self.raise(viewers);
        }
    }

    /// Owes the transient entity of ours in `row` to `viewers`.
    pub fn send_transient(&mut self, row: usize, viewers: SlotSet) {
        viewers.for_each(|it| {
            self.owed_transients.owe(it.index() * self.names + row % self.names, Fields::WHOLE)
        });
        self.raise(viewers);
    }

    /// Brings the rows into line with those of `entities`, which may have moved or changed hands.
    pub fn follow(&mut self, entities: &Replicator<'_>, consensus: &Consensus<'_>) {
        let tracks = entities.tracks();
        for row in 0..tracks.len() {
            let moved = tracks[row].id.filter(|&id| self.details.id(row) != Some(id));
            moved
                .and_then(|id| self.details.find(id))
                .into_iter()
                .for_each(|found| self.details.swap(row, found));
        }
        for (row, it) in tracks.iter().enumerate() {
            let epoch = if it.unconfirmed || it.id.is_none() { 0 } else { it.changed.0 };
            if self.details.assign(row, it.id, epoch, it.ours) && self.rows > 0 {
                for viewer in 0..consensus.ledger().capacity.members.into() {
                    self.owed_fields.clear(viewer * self.rows + row..viewer * self.rows + row + 1);
                }
                let owner = SlotSet::only(consensus.ledger().entities.rows[row].owner);
                self.send(
                    row,
                    self.details.components.written(row),
                    if it.ours { consensus.others() } else { owner },
                );
            }
        }
    }

    /// The ledger has been replaced, and with it the clock.
    pub fn restart(&mut self, time: SessionTime) {
        self.details.restart(time);
        self.transients.remove(|_, _| true);
    }

    /// Reports the motion of a rider of ours, and sends what has changed.
    pub fn carry(
        &mut self,
        entities: &mut Replicator<'_>,
        carried: &Carried,
        time: SessionTime,
        viewers: SlotSet,
    ) {
        entities.drive(carried.row, &carried.motion, false, time, viewers);
        carried.is_news.then(|| self.send(carried.row, Fields::only(ATTACHMENT), viewers));
    }

    /// Sends a member all that is ours, and what we have of its own entities.
    pub fn resend_all(&mut self, entities: &Replicator<'_>, consensus: &Consensus<'_>, viewer: Slot) {
        self.owed_fields.clear(self.field_views(viewer));
        for (row, agreed) in consensus.ledger().entities.rows.iter().enumerate() {
            if entities.tracks()[row].ours || agreed.owner == viewer {
                self.send(row, self.details.components.written(row), SlotSet::only(viewer));
            }
        }
        self.transients
            .rows(consensus.slot().index())
            .for_each(|row| self.send_transient(row, SlotSet::only(viewer)));
    }

    /// Sends a member again what went in packet `since` or later.
    pub fn resend_since(&mut self, viewer: Slot, since: u32) {
        self.owed_fields.resend_since(self.field_views(viewer), since);
        self.owed_transients.resend_since(self.transient_views(viewer), since);
        self.raise(SlotSet::only(viewer));
    }

    pub fn on_acks(&mut self, viewer: Slot, acks: &AckReport) {
        let any_lost = self.owed_fields.on_acks(self.field_views(viewer), acks)
            | self.owed_transients.on_acks(self.transient_views(viewer), acks);
        any_lost.then(|| self.raise(SlotSet::only(viewer)));
    }

    /// Writes what a member is owed: transient entities first, since they are the most pressing.
    pub fn write(
        &mut self,
        entities: &Replicator<'_>,
        (me, to): (Slot, Slot),
        time: SessionTime,
        packet: &mut Packet<'_>,
    ) {
        let (views, transients, first) =
            (self.transient_views(to), &self.transients, me.index() * self.names);
        let write =
            |view, packet: &mut Packet<'_>| transients.write(first + view - views.start, &(), time, packet);
        let mut all_sent = self.owed_transients.pay_whole(views.clone(), packet, write);
        let (views, tracks) = (self.field_views(to), entities.tracks());
        let place = |row: usize| Some(row).filter(|&row| !tracks[row].unconfirmed);
        let owed = (0..self.rows).filter(|row| !self.owed_fields.pending(views.start + row).is_empty());
        if let Some(granted) = owed.filter_map(place).map(|row| tracks[row].changed).max() {
            all_sent &=
                self.details.components.write((&mut self.owed_fields, views), &granted, place, packet);
        }
        self.pending.set(to, !all_sent);
    }

    /// Takes a Components frame in packet `number`, `from` a member's seat.
    pub fn on_components(
        &mut self,
        (entities, consensus): (&Replicator<'_>, &Consensus<'_>),
        (from, number, refresh): (Option<Slot>, u64, &mut Refresh),
        time: SessionTime,
        body: &[u8],
    ) -> Option<()> {
        let ((granted, body), ledger) = (decode_prefix::<Index>(body)?, consensus.ledger());
        let Some(from) = refresh.admit(from, number, granted, consensus.applied()) else { return Some(()) };
        for record in Record::all(body) {
            let row = usize::from(record.name);
            let agreed = ledger.entities.rows.get(row).filter(|_| record.fits(&ledger.limits))?;
            let is_meant =
                agreed.id.is_some() && agreed.granted <= granted && record.version.epoch <= granted.0;
            let ours = entities.tracks()[row].ours;
            let is_news = is_meant
                && (ours || agreed.owner == from)
                && self.details.merge(entities.tracks(), row, &record, time);
            if is_news && ours {
                self.send(row, Fields::only(record.field.into()), consensus.others().without(from));
            }
        }
        Some(())
    }

    /// Takes a Transient frame `from` a member's seat.
    pub fn on_transient(
        &mut self,
        (entities, consensus): (&Replicator<'_>, &Consensus<'_>),
        (from, number, refresh): (Option<Slot>, u64, &mut Refresh),
        time: SessionTime,
        body: &[u8],
    ) -> Option<()> {
        let ledger = consensus.ledger();
        let Some(from) = refresh.admit(from, number, Index::ZERO, consensus.applied()) else {
            return Some(());
        };
        let told = Announcement::parse(body, &ledger.limits, time)
            .filter(|it| it.name < ledger.limits.transients)?;
        self.transients.take(from.index(), ledger.roster.id(from), &told, &entities.tracks().viewpoint(time));
        Some(())
    }
}
