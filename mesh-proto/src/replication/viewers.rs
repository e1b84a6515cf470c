//! Which of our updates each other member of a session has yet to be sent.

use super::priority::SendPriority;
use crate::base::{Arena, Limits, Slot, SlotSet, Table};

/// The member in one seat, as a viewer.
#[derive(Clone, Copy, Debug, Default)]
struct Viewer {
    /// The row of the entity from which it looks at the world.
    eye: Option<u16>,
    /// The rows among which are all that are pending for it. A member's entities tend to lie together.
    first: u16,
    end: u16,
}

#[derive(Default)]
#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Viewers<'m> {
    viewers: Table<'m, Viewer>,
    /// For each seat, one for each of `rows` entities.
    priorities: Table<'m, SendPriority>,
    rows: usize,
    /// The members for which an update may be pending, and those whose links have yet to be woken for it.
    pub pending: SlotSet,
    pub to_wake: SlotSet,
}

impl<'m> Viewers<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        let members = limits.members as usize;
        Table::<Viewer>::memory(members) + Table::<SendPriority>::memory(members * limits.entities as usize)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        let (members, rows) = (usize::from(limits.members), usize::from(limits.entities));
        Viewers {
            viewers: arena.table(members),
            priorities: arena.table(members * rows),
            rows,
            ..Viewers::default()
        }
    }

    pub fn eye(&mut self, viewer: Slot) -> &mut Option<u16> {
        &mut self.viewers[viewer.index()].eye
    }

    pub fn priority(&self, viewer: Slot, row: usize) -> SendPriority {
        self.priorities[viewer.index() * self.rows + row]
    }

    /// The first row that may be pending for a viewer, and the priorities from there to the last.
    pub fn span(&mut self, viewer: Slot) -> (usize, &mut [SendPriority]) {
        let Viewer { first, end, .. } = self.viewers[viewer.index()];
        (first.into(), &mut self.priorities[viewer.index() * self.rows..][first.into()..end.into()])
    }

    pub fn clear(&mut self, row: usize) {
        self.priorities[row..].iter_mut().step_by(self.rows).for_each(SendPriority::clear);
    }

    /// Makes an entity's latest sample pending for `viewers`, the more urgently the nearer they are.
    pub fn raise(
        &mut self,
        row: usize,
        viewers: SlotSet,
        error: f32,
        place: impl Fn(usize) -> Option<[f32; 3]>,
    ) {
        let Some(entity) = place(row) else { return };
        for slot in viewers {
            let (viewer, at) = (&mut self.viewers[slot.index()], row as u16);
            let (first, end) = if self.pending.has(slot) { (viewer.first, viewer.end) } else { (at, at) };
            (viewer.first, viewer.end) = (first.min(at), end.max(at + 1));
            let nearness = SendPriority::nearness(entity, viewer.eye.and_then(|eye| place(eye.into())));
            self.priorities[slot.index() * self.rows + row].raise(error * nearness);
        }
        (self.pending, self.to_wake) = (self.pending.or(viewers), self.to_wake.or(viewers));
    }
}
