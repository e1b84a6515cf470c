//! The fields beside each entity's motion, and their frames.
//!
//! Every value has a version, and the higher wins wherever two meet. So any peer may pass on what it has, and a new
//! owner that hears from everyone ends up with the latest of all.

use serde::{Deserialize, Serialize};

use super::debts::{Debts, Fields};
use crate::base::{Arena, ByteColumn, Error, Limit, Limits, Table};
use crate::wire::{Kind, Packet, decode_prefix, encode};

/// The field that says what an entity is attached to. The game's own follow it.
pub(crate) const ATTACHMENT: usize = 0;
/// The longest value of that field.
pub(super) const ATTACHMENT_BYTES: usize = 64;

/// The default stands for a field that was never written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Version {
    /// The ownership under which it was written, and a count of writes in that.
    pub epoch: u64,
    serial: u64,
}

/// One field on the wire.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Record<'a> {
    /// The entity's row at the receiver.
    pub name: u16,
    pub field: u8,
    pub version: Version,
    pub value: &'a [u8],
}

impl<'a> Record<'a> {
    /// The records of a frame, up to the first that is cut short.
    pub fn all(mut body: &'a [u8]) -> impl Iterator<Item = Record<'a>> {
        core::iter::from_fn(move || {
            let record;
            (record, body) = decode_prefix(body)?;
            Some(record)
        })
    }

    pub fn fits(&self, limits: &Limits) -> bool {
        match usize::from(self.field) {
            ATTACHMENT => limits.attachments > 0 && self.value.len() <= ATTACHMENT_BYTES,
            field => field <= limits.components.into() && self.value.len() <= limits.component_bytes.into(),
        }
    }
}

/// The field that holds one of the game's components, if a value of `len` bytes may go there.
pub(crate) fn field_of(limits: &Limits, component: u8, len: usize) -> Result<usize, Error> {
    limits.require(Limit::Components)?;
    Error::check_len(len, limits.component_bytes.into())?;
    if component < limits.components { Ok(usize::from(component) + 1) } else { Err(Error::UnknownComponent) }
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Components<'m> {
    /// `fields` of each for every row.
    versions: Table<'m, Version>,
    values: ByteColumn<'m>,
    /// By row: the game's fields that have changed without its knowing.
    unreported: Table<'m, Fields>,
    fields: usize,
}

const fn width(limits: &Limits) -> usize {
    let least = if limits.attachments > 0 { ATTACHMENT_BYTES } else { 0 };
    if limits.component_bytes as usize > least { limits.component_bytes as usize } else { least }
}

impl<'m> Components<'m> {
    pub const fn fields(limits: &Limits) -> usize {
        if limits.components > 0 || limits.attachments > 0 { limits.components as usize + 1 } else { 0 }
    }

    pub const fn memory(limits: &Limits, rows: usize) -> usize {
        let all = rows * Self::fields(limits);
        Table::<Version>::memory(all) + ByteColumn::memory(all, width(limits)) + Table::<Fields>::memory(rows)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits, rows: usize) -> Self {
        let fields = Self::fields(limits);
        let (versions, values) =
            (arena.table(rows * fields), ByteColumn::new(arena, rows * fields, width(limits)));
        Components { versions, values, unreported: arena.table(rows), fields }
    }

    pub fn version(&self, row: usize, field: usize) -> Version {
        if field < self.fields { self.versions[row * self.fields + field] } else { Version::default() }
    }

    pub fn get(&self, row: usize, field: usize) -> Option<&[u8]> {
        (self.version(row, field) != Version::default()).then(|| self.values.get(row * self.fields + field))
    }

    pub fn written(&self, row: usize) -> Fields {
        (0..self.fields).filter(|&field| self.version(row, field) != Version::default()).collect()
    }

    /// Writes a field as the owner under `epoch`; true if that changes anything.
    pub fn set(&mut self, row: usize, field: usize, epoch: u64, value: &[u8]) -> bool {
        let (at, old) = (row * self.fields + field, self.version(row, field));
        // A new owner's first write counts even if it repeats what is here, for an earlier owner's may be on its way.
        if self.get(row, field) == Some(value) && old.epoch >= epoch {
            return false;
        }
        self.versions[at] =
            Version { epoch, serial: 1 }.max(Version { serial: old.serial.saturating_add(1), ..old });
        self.values.set(at, value);
        true
    }

    /// Takes a record that [fits](Record::fits); true if it is newer than what we have.
    pub fn merge(&mut self, row: usize, record: &Record<'_>) -> bool {
        let field = usize::from(record.field);
        let is_newer = record.version > self.version(row, field);
        if is_newer {
            if field != ATTACHMENT && self.get(row, field) != Some(record.value) {
                self.unreported[row].add(Fields::only(field));
            }
            self.versions[row * self.fields + field] = record.version;
            self.values.set(row * self.fields + field, record.value);
        }
        is_newer
    }

    /// Has all of a row's values count as first writes under `epoch`.
    pub fn restamp(&mut self, row: usize, epoch: u64) {
        self.written(row)
            .for_each(|field| self.versions[row * self.fields + field] = Version { epoch, serial: 1 });
    }

    /// Has the first write of an epoch count as made just before it, so that the owner's own first write wins.
    #[cfg(feature = "world")]
    pub fn give_way(&mut self, row: usize, field: usize) {
        let version = &mut self.versions[row * self.fields + field];
        version.serial -= u64::from(version.serial == 1);
    }

    /// Forgets those of a row's values that were written under `epoch`.
    #[cfg(feature = "world")]
    pub fn forget_epoch(&mut self, row: usize, epoch: u64) {
        let versions = self.versions[row * self.fields..][..self.fields].iter_mut();
        versions.filter(|it| it.epoch == epoch).for_each(|it| *it = Version::default());
    }

    /// Forgets a row's values. The game is told of that only if the entity `stays`.
    pub fn clear(&mut self, row: usize, stays: bool) {
        let mut gone = self.written(row);
        gone.remove(ATTACHMENT);
        gone.add(self.unreported[row]);
        self.unreported[row] = if stays { gone } else { Fields::NONE };
        self.versions[row * self.fields..][..self.fields].fill(Version::default());
    }

    pub fn swap(&mut self, a: usize, b: usize) {
        self.unreported.swap(a, b);
        for field in 0..self.fields {
            self.versions.swap(a * self.fields + field, b * self.fields + field);
            self.values.swap(a * self.fields + field, b * self.fields + field);
        }
    }

    /// The first of the game's components in a row that has changed without its knowing.
    pub fn unreported(&self, row: usize) -> Option<(u8, Option<&[u8]>)> {
        { self.unreported[row] }.next().map(|field| (field as u8 - 1, self.get(row, field)))
    }

    pub fn mark_reported(&mut self, row: usize) {
        self.unreported[row].next();
    }

    /// Writes one frame: `head`, and what is owed in `views`. Each view that `place` gives a row for is named by its
    /// place in that range, and any other goes on waiting. True if all that could go has gone.
    pub fn write<T: Serialize>(
        &self,
        (debts, views): (&mut Debts<'_>, core::ops::Range<usize>),
        head: &T,
        place: impl Fn(usize) -> Option<usize>,
        packet: &mut Packet<'_>,
    ) -> bool {
        let (first, number) = (views.start, packet.number);
        let Some(start) = encode(head, packet.body()) else {
            packet.overflowed = true;
            return false;
        };
        let mut len = start;
        let all_sent = debts.pay(views, packet, |debts, view, packet| {
            let Some(row) = place(view - first) else { return true };
            debts.pending(view).all(|field| {
                let Some(value) = self.get(row, field) else {
                    debts.forgive(view, field);
                    return true;
                };
                let record = Record {
                    name: (view - first) as u16,
                    field: field as u8,
                    version: self.version(row, field),
                    value,
                };
                let Some(added) = encode(&record, &mut packet.body()[len..]) else { return false };
                len += added;
                debts.on_sent(view, field, number);
                true
            })
        });
        if len > start {
            packet.commit(Kind::COMPONENTS, len);
            packet.tracked = true;
        }
        packet.overflowed |= !all_sent;
        all_sent
    }
}
