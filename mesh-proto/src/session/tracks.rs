//! The table of entities as this member follows them, with what each other member is owed.
//!
//! A confirmed entity's track is in the row that the ledger gave it, which is also its name in an
//! update. One that we have spawned and that is not yet confirmed borrows any free row.

use core::ops::Range;

use crate::base::{Arena, Limits, PeerId, SessionTime, Slot, SlotSet, Table};
use crate::ledger::EntityId;
use crate::link::Fates;
use crate::log::Index;
use crate::motion::{Debt, Lateness, Sample, Track, Tuning, Viewing, Viewpoint};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tracked {
    pub id: Option<EntityId>,
    /// The entity and the owner that the game last heard of in this row.
    pub reported: Option<(EntityId, PeerId)>,
    /// The entry that last changed the owner, or emptied the row.
    pub changed: Index,
    pub tuning: Tuning,
    pub track: Track,
    pub unconfirmed: bool,
    pub ours: bool,
    /// Whether the latest sample is from the present owner.
    pub current: bool,
}

/// The member in one seat, as a viewer.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Viewer {
    /// The row of the entity from which it looks at the world.
    pub eye: Option<u16>,
    /// The rows among which are all that it is owed. A member's entities tend to lie together.
    pub first: u16,
    pub end: u16,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Tracks<'m> {
    pub rows: Table<'m, Tracked>,
    pub samples: Table<'m, Sample>,
    /// For each seat, one debt for each row.
    pub debts: Table<'m, Debt>,
    pub viewers: Table<'m, Viewer>,
    pub history: usize,
    /// The members that may be owed an update, and those whose links have yet to be woken for it.
    pub owing: SlotSet,
    pub waking: SlotSet,
    pub viewing: Viewing,
    pub lateness: Lateness,
    /// Makes each spawned entity's id unique.
    pub serial: Option<u64>,
    /// The packet being written, if it already names our turn.
    pub turn_named_in: Option<u64>,
}

impl<'m> Tracks<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        let rows = limits.entities as usize;
        Table::<Tracked>::memory(rows)
            + Table::<Sample>::memory(rows * limits.history as usize)
            + Table::<Debt>::memory(rows * limits.members as usize)
            + Table::<Viewer>::memory(limits.members as usize)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits, viewing: Viewing) -> Self {
        let rows = usize::from(limits.entities);
        Tracks {
            rows: arena.table(rows),
            samples: arena.table(rows * usize::from(limits.history)),
            debts: arena.table(rows * usize::from(limits.members)),
            viewers: arena.table(limits.members.into()),
            history: limits.history.into(),
            owing: SlotSet::EMPTY,
            waking: SlotSet::EMPTY,
            viewing,
            lateness: Lateness::default(),
            serial: None,
            turn_named_in: None,
        }
    }

    fn history(&self, row: usize) -> Range<usize> {
        row * self.history..(row + 1) * self.history
    }

    pub fn samples(&self, row: usize) -> &[Sample] {
        &self.samples[self.history(row)]
    }

    pub fn row_mut(&mut self, row: usize) -> (&mut Tracked, &mut [Sample]) {
        let history = self.history(row);
        (&mut self.rows[row], &mut self.samples[history])
    }

    pub fn viewpoint(&self, now: SessionTime) -> Viewpoint {
        self.lateness.viewpoint(now, self.viewing)
    }

    pub fn find(&self, id: EntityId) -> Option<usize> {
        id.search(self.rows.len()).find(|&row| self.rows[row].id == Some(id))
    }

    /// Gives a row to an entity, or to none. What the game was told about the row stays.
    pub fn reset(&mut self, row: usize, id: Option<EntityId>, tuning: Tuning, changed: Index) {
        self.rows[row] =
            Tracked { id, tuning, changed, reported: self.rows[row].reported, ..Tracked::default() };
        self.forgive(row);
    }

    pub fn forgive(&mut self, row: usize) {
        self.debts[row..].iter_mut().step_by(self.rows.len()).for_each(Debt::forgive);
    }

    pub fn swap(&mut self, a: usize, b: usize) {
        self.rows.swap(a, b);
        self.history(a).zip(self.history(b)).for_each(|(a, b)| self.samples.swap(a, b));
        self.forgive(a);
        self.forgive(b);
    }

    pub fn clear(&mut self) {
        (0..self.rows.len()).for_each(|row| self.reset(row, None, Tuning::DEFAULT, Index::ZERO));
    }

    /// The ledger has been replaced, so its indexes and the clock no longer compare with ours.
    pub fn restart(&mut self, now: SessionTime) {
        self.lateness = Lateness::default();
        for row in 0..self.rows.len() {
            let (tracked, samples) = self.row_mut(row);
            tracked.changed = Index::ZERO;
            tracked.track.restart(samples, now);
        }
    }

    /// A spawn of ours has resolved. If the entity is still unconfirmed, it has failed.
    pub fn on_spawn_resolved(&mut self, id: EntityId) {
        if let Some(row) = self.find(id).filter(|&row| self.rows[row].unconfirmed) {
            self.reset(row, None, Tuning::DEFAULT, Index::ZERO);
        }
    }

    fn place(&self, row: usize) -> Option<[f32; 3]> {
        self.rows[row].track.place(self.samples(row), &self.rows[row].tuning)
    }

    /// Owes these members an entity's latest sample, the more the nearer they are to it.
    pub fn owe(&mut self, row: usize, viewers: SlotSet, error: f32) {
        let Some(place) = self.place(row).filter(|_| !self.rows[row].unconfirmed) else { return };
        for slot in viewers {
            let (viewer, at) = (&mut self.viewers[slot.index()], row as u16);
            (viewer.first, viewer.end) = if self.owing.has(slot) {
                (viewer.first.min(at), viewer.end.max(at + 1))
            } else {
                (at, at + 1)
            };
            let eye = viewer.eye.and_then(|eye| self.place(eye.into()));
            self.debts[slot.index() * self.rows.len() + row].add(error * Debt::nearness(place, eye));
        }
        (self.owing, self.waking) = (self.owing.or(viewers), self.waking.or(viewers));
    }

    /// Owes again whatever lost packets carried.
    pub fn on_losses(&mut self, viewer: Slot, fates: &Fates) {
        for row in 0..self.rows.len() {
            if self.debts[viewer.index() * self.rows.len() + row].was_lost(fates) {
                self.owe(row, SlotSet::only(viewer), Debt::REPAIR);
            }
        }
    }
}
