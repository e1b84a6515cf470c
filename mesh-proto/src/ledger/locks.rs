//! The entities that cannot be claimed, and who has asked for each.

use serde::{Deserialize, Serialize};

use super::{Entities, EntityId, Index};
use crate::base::{Arena, Limits, SlotSet, Table};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct LockRow {
    /// `None` in a free row.
    pub entity: Option<EntityId>,
    pub wanted_by: SlotSet,
    pub changed: Index,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Locks<'m> {
    pub rows: Table<'m, LockRow>,
}

impl<'m> Locks<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        Table::<LockRow>::memory(limits.locks as usize)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        Locks { rows: arena.table(limits.locks.into()) }
    }

    pub fn get(&self, entity: EntityId) -> Option<&LockRow> {
        self.rows.iter().find(|row| row.entity == Some(entity))
    }

    pub(super) fn free(&self, limits: &Limits) -> usize {
        self.rows.iter().take(limits.locks.into()).filter(|row| row.entity.is_none()).count()
    }

    /// Changes the row that holds `entity`, or with `None` the first that is free.
    pub(super) fn edit(&mut self, index: Index, entity: Option<EntityId>, change: impl FnOnce(&mut LockRow)) {
        if let Some(row) = self.rows.iter_mut().find(|row| row.entity == entity) {
            change(row);
            row.changed = index;
        }
    }

    /// Frees the rows of entities that are gone, and ends the requests of owners and of all but the `seated`.
    pub(super) fn review(&mut self, index: Index, entities: &Entities<'_>, seated: SlotSet) {
        for row in self.rows.iter_mut() {
            let Some(entity) = row.entity else { continue };
            match entities.find(entity).map(|at| row.wanted_by.and(seated).without(entities.rows[at].owner)) {
                None => *row = LockRow { changed: index, ..LockRow::default() },
                Some(wanted_by) if wanted_by != row.wanted_by => {
                    (row.wanted_by, row.changed) = (wanted_by, index)
                }
                Some(_) => {}
            }
        }
    }
}
