//! What the host appends to the log, and in which order.
//!
//! At most one change of roster is unapplied at a time, and each member's proposals are appended in
//! the order of their numbers, once each.

use super::log::Log;
use crate::base::{Arena, SessionTime, Slot, Table};
use crate::ledger::{Entry, Index, Seat, Term};

/// How many quarters of the log may be unapplied after each kind of entry. What writes and changes of
/// roster leave free is for the first entries of new hosts.
#[derive(Clone, Copy)]
pub(super) enum Room {
    Write = 2,
    RosterChange = 3,
    NewHost = 4,
}

#[derive(Default)]
#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Leader<'m> {
    term: Term,
    log_bytes: u16,
    /// Our first entry in this term, and our last that changes the roster.
    first_entry: Index,
    roster_entry: Index,
    /// By seat: the number of the member's last proposal that we have appended.
    accepted: Table<'m, u64>,
}

impl<'m> Leader<'m> {
    pub const fn memory(members: usize) -> usize {
        Table::<u64>::memory(members)
    }

    pub fn new(arena: &mut Arena<'m>, members: usize) -> Self {
        Leader { accepted: arena.table(members), ..Leader::default() }
    }

    /// Starts a term whose first entry is, or is about to be, at `first_entry`.
    pub fn begin(&mut self, term: Term, log_bytes: u16, first_entry: Index) {
        (self.term, self.log_bytes, self.first_entry, self.roster_entry) =
            (term, log_bytes, first_entry, first_entry);
        self.accepted.fill(0);
    }

    pub fn first_entry(&self) -> Index {
        self.first_entry
    }

    /// A new seating numbers its proposals from one.
    pub fn on_admitted(&mut self, slot: Slot) {
        self.accepted.get_mut(slot.index()).into_iter().for_each(|accepted| *accepted = 0);
    }

    pub fn append(&self, log: &mut Log<'_>, entry: &Entry<'_>, room: Room) -> Option<Index> {
        log.append(self.term, entry, usize::from(self.log_bytes) * room as usize / 4)
    }

    pub fn may_change_roster(&self, log: &Log<'_>) -> bool {
        log.applied >= self.roster_entry
    }

    /// Appends a change of roster; false if the last is unapplied, or there is no room.
    pub fn change_roster(&mut self, log: &mut Log<'_>, entry: &Entry<'_>) -> bool {
        let appended =
            self.may_change_roster(log).then(|| self.append(log, entry, Room::RosterChange)).flatten();
        appended.inspect(|&index| self.roster_entry = index).is_some()
    }

    /// The number of the proposal to take next from a member.
    pub fn expected(&self, slot: Slot, seat: &Seat) -> u64 {
        self.accepted[slot.index()].max(seat.proposals).saturating_add(1)
    }

    /// Appends the [`Self::expected`] proposal; false if there is no room.
    pub fn accept(&mut self, log: &mut Log<'_>, slot: Slot, seat: &Seat, at: SessionTime, op: &[u8]) -> bool {
        let number = self.expected(slot, seat);
        let entry = Entry::Write { slot, admitted: seat.admitted, number, at, op };
        self.append(log, &entry, Room::Write).inspect(|_| self.accepted[slot.index()] = number).is_some()
    }
}
