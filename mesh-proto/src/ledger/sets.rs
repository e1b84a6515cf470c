//! Named sets of members: groups, and the members that are ready at a barrier.

use serde::{Deserialize, Serialize};

use super::{Index, Outcome};
use crate::base::{Arena, Limits, SessionTime, Slot, SlotSet, Table};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum SetName {
    Group(u32),
    Barrier(u32),
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SetRow {
    /// `None` in a free row.
    pub name: Option<SetName>,
    pub members: SlotSet,
    /// When everyone was ready. A barrier that has passed never changes again.
    pub passed: Option<SessionTime>,
    pub changed: Index,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Sets<'m> {
    pub rows: Table<'m, SetRow>,
}

impl<'m> Sets<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        Table::<SetRow>::memory(limits.groups as usize)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        Sets { rows: arena.table(limits.groups.into()) }
    }

    pub fn get(&self, name: SetName) -> Option<&SetRow> {
        self.rows.iter().find(|row| row.name == Some(name))
    }

    pub(super) fn get_mut(&mut self, name: SetName) -> Option<&mut SetRow> {
        self.rows.iter_mut().find(|row| row.name == Some(name))
    }

    /// Takes a free row, or else that of the barrier that passed longest ago.
    pub(super) fn create(&mut self, index: Index, limits: &Limits, name: SetName) -> Outcome {
        let spare = self
            .rows
            .iter_mut()
            .take(limits.groups.into())
            .filter(|row| row.name.is_none() || row.passed.is_some());
        match spare.min_by_key(|row| (row.name.is_some(), row.changed)) {
            Some(row) => *row = SetRow { name: Some(name), changed: index, ..SetRow::default() },
            None => return Outcome::Full,
        }
        Outcome::Confirmed
    }

    /// Puts a member into a set or takes it out.
    pub(super) fn include(&mut self, index: Index, name: SetName, slot: Slot, included: bool) -> Outcome {
        match self.get_mut(name) {
            Some(row) if row.members.has(slot) == included => Outcome::Confirmed,
            Some(row) if row.passed.is_none() => {
                row.members.set(slot, included);
                row.changed = index;
                Outcome::Confirmed
            }
            Some(_) if included => Outcome::Confirmed,
            Some(_) | None => Outcome::Conflict,
        }
    }

    /// Drops those who have left from every set, and passes each barrier that all who remain are at.
    pub(super) fn review(&mut self, index: Index, roster: SlotSet, at: SessionTime) {
        for row in self.rows.iter_mut().filter(|row| row.name.is_some()) {
            let (members, open) = (row.members.and(roster), row.passed.is_none());
            if members != row.members && open {
                row.changed = index;
            }
            row.members = members;
            match row.name {
                Some(SetName::Barrier(_)) if open && members == roster => {
                    (row.passed, row.changed) = (Some(at), index)
                }
                Some(SetName::Barrier(_)) if open && members.is_empty() => row.name = None,
                _ => {}
            }
        }
    }
}
