//! Components, attachments and transient entities at a client. All of them travel through the server.

use super::views::Views;
use crate::base::{Arena, Limits, SessionTime, Table};
use crate::link::AckReport;
use crate::replication::{ATTACHMENT, Announcement, Components, Debts, Details, Fields, Record, Transients};
use crate::wire::{Packet, decode_prefix};
use crate::world::ClientId;

/// The two parts of the table of transient entities.
pub(super) const OURS: usize = 0;
const SEEN: usize = 1;

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Extras<'m> {
    /// Row for row with the views.
    pub details: Details<'m>,
    pub transients: Transients<'m>,
    /// What the server is owed: of our character, and of each transient entity of ours.
    owed_fields: Debts<'m>,
    owed_transients: Debts<'m>,
    is_pending: bool,
}

impl<'m> Extras<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        Table::<Extras<'m>>::memory(1)
            + Details::memory(limits, limits.entities as usize, limits.samples())
            + Transients::memory(limits, 2, limits.transients as usize)
            + Debts::memory(1, Components::fields(limits))
            + Debts::memory(limits.transients as usize, 1)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        Extras {
            details: Details::new(arena, limits, (limits.entities.into(), limits.samples()), false),
            transients: Transients::new(arena, limits, 2, limits.transients.into()),
            owed_fields: Debts::new(arena, 1, Components::fields(limits)),
            owed_transients: Debts::new(arena, limits.transients.into(), 1),
            is_pending: false,
        }
    }

    pub fn is_pending(&self) -> bool {
        self.is_pending
    }

    pub fn owe_field(&mut self, field: usize) {
        self.owed_fields.owe(0, Fields::only(field));
        self.is_pending = true;
    }

    pub fn owe_transient(&mut self, row: usize) {
        self.owed_transients.owe(row, Fields::WHOLE);
        self.is_pending = true;
    }

    pub fn get_off(&mut self, slot: usize, snaps: bool) {
        self.details.get_off(slot, snaps).then(|| self.owe_field(ATTACHMENT));
    }

    /// The server has set a row of views, which may be our `character`. That starts afresh where it is put.
    pub fn follow(&mut self, views: &Views<'_>, slot: usize, character: Option<usize>) {
        let (view, is_ours) = (&views.tracks()[slot], character == Some(slot));
        // Our last writes may not have reached the server, which sends what it has once we acknowledge the row.
        (!is_ours).then(|| self.details.disown(slot));
        if self.details.assign(slot, view.id, view.epoch.0, is_ours) && is_ours {
            self.get_off(slot, true);
            // The server drops what comes while the entity is another's, and we may not have heard of that time.
            self.details.components.written(slot).for_each(|it| self.owe_field(it));
        }
    }

    /// Our last server may not have passed on all that we have written.
    pub fn on_new_server(&mut self, character: Option<usize>) {
        self.owed_fields.clear(0..1);
        self.owed_transients.clear(self.transients.rows(OURS));
        character
            .map_or(Fields::NONE, |slot| self.details.components.written(slot))
            .for_each(|it| self.owe_field(it));
        self.transients.rows(OURS).for_each(|row| self.owe_transient(row));
    }

    pub fn clear(&mut self, views: &Views<'_>) {
        (0..views.tracks().len()).for_each(|slot| self.follow(views, slot, None));
        self.owed_transients.clear(self.transients.rows(OURS));
        self.transients.forget();
    }

    pub fn on_components(
        &mut self,
        (views, limits): (&Views<'_>, &Limits),
        now: SessionTime,
        number: u64,
        body: &[u8],
    ) -> Option<()> {
        for record in Record::all(body) {
            let slot = Some(usize::from(record.name)).filter(|_| record.fits(limits))?;
            if views.tracks().row(slot)?.is_meant_by(number) {
                self.details.merge(views.tracks(), slot, &record, now);
            }
        }
        Some(())
    }

    pub fn on_transient(
        &mut self,
        (views, limits): (&Views<'_>, &Limits),
        now: SessionTime,
        body: &[u8],
    ) -> Option<()> {
        let (owner, body) = decode_prefix::<Option<ClientId>>(body)?;
        let told = Announcement::parse(body, limits, now)?;
        self.transients.take(SEEN, owner.map(ClientId::peer), &told, &views.tracks().viewpoint(now));
        Some(())
    }

    pub fn on_acks(&mut self, acks: &AckReport) {
        self.is_pending |= self.owed_fields.on_acks(0..1, acks)
            | self.owed_transients.on_acks(self.transients.rows(OURS), acks);
    }

    pub fn write(&mut self, character: Option<usize>, now: SessionTime, packet: &mut Packet<'_>) {
        let write = |row, packet: &mut Packet<'_>| self.transients.write(row, &(), now, packet);
        let mut all_sent = self.owed_transients.pay_whole(self.transients.rows(OURS), packet, write);
        if let Some(entity) = character.and_then(|slot| self.details.id(slot)) {
            all_sent &=
                self.details.components.write((&mut self.owed_fields, 0..1), &entity, |_| character, packet);
        }
        self.is_pending = !all_sent;
    }
}
