//! Which entities exist and who owns them. Where they are is not agreed state.

use core::fmt;

use serde::{Deserialize, Serialize};

use super::Index;
use crate::base::{Arena, ByteColumn, Limits, Slot, Table};
use crate::motion::Tuning;

/// Names an entity, on every member alike, from the moment it is spawned.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct EntityId([u8; 8]);

impl EntityId {
    /// The id that [`Self::to_bits`] gave this number for.
    pub const fn from_bits(bits: u64) -> Self {
        EntityId(bits.to_le_bytes())
    }

    /// The id as a number.
    pub const fn to_bits(self) -> u64 {
        u64::from_le_bytes(self.0)
    }

    /// The spawner picks a row that it believes free, and puts it in the id. The entity takes the
    /// first free row from there on, so a search from there is short.
    pub(crate) fn new(row: usize, unique: u64) -> Self {
        Self::from_bits(unique << 16 | row as u64)
    }

    /// The first `rows` rows, in the order in which to look for this entity.
    pub(crate) fn search(self, rows: usize) -> impl Iterator<Item = usize> {
        let start = usize::from(self.to_bits() as u16).min(rows);
        (start..rows).chain(0..start)
    }
}

impl fmt::Display for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.to_bits())
    }
}

impl fmt::Debug for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What becomes of an entity when its owner goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Tenure {
    /// It leaves with its owner: a player's character. It follows its owner through a merge.
    #[default]
    Owner,
    /// It passes to the host when its owner loses its seat: a ball.
    Session,
    /// It belongs to whoever is host, and moves on at failover: a computer's car.
    Host,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct EntityRow {
    /// `None` in a free row.
    pub id: Option<EntityId>,
    pub owner: Slot,
    pub tenure: Tenure,
    pub tuning: Tuning,
    /// The entry that gave the entity to its owner, which is its ownership epoch; or that freed the row.
    pub granted: Index,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Entities<'m> {
    pub rows: Table<'m, EntityRow>,
    pub data: ByteColumn<'m>,
}

impl<'m> Entities<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        let rows = limits.entities as usize;
        Table::<EntityRow>::memory(rows) + ByteColumn::memory(rows, limits.spawn_bytes as usize)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        let rows = limits.entities.into();
        Entities { rows: arena.table(rows), data: ByteColumn::new(arena, rows, limits.spawn_bytes.into()) }
    }

    pub fn find(&self, id: EntityId) -> Option<usize> {
        id.search(self.rows.len()).find(|&row| self.rows[row].id == Some(id))
    }

    /// Gives each entity to the owner that `heir` names, if any, or removes it for `Some(None)`.
    pub(super) fn pass_on(&mut self, index: Index, heir: &dyn Fn(&EntityRow) -> Option<Option<Slot>>) {
        for row in self.rows.iter_mut().filter(|row| row.id.is_some()) {
            match heir(row) {
                Some(Some(owner)) => (row.owner, row.granted) = (owner, index),
                Some(None) => *row = EntityRow { granted: index, ..EntityRow::default() },
                None => {}
            }
        }
    }
}
