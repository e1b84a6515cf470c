//! What the host appends to the log, and in which order.
//!
//! At most one change of roster is unapplied at a time, and each member's proposals are appended in
//! the order of their numbers, once each. However many a member sends, it leaves room for the others'.

use super::log::Log;
use super::proposals::ENTRY_HEAD;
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
    /// By seat.
    shares: Table<'m, Share>,
}

/// The proposals of one member that we have appended and not applied.
#[derive(Clone, Copy, Default)]
struct Share {
    count: u16,
    bytes: u16,
}

impl<'m> Leader<'m> {
    pub const fn memory(members: usize) -> usize {
        Table::<Share>::memory(members)
    }

    pub fn new(arena: &mut Arena<'m>, members: usize) -> Self {
        Leader { shares: arena.table(members), ..Leader::default() }
    }

    /// Starts a term whose first entry is at `first_entry`, which is `Index::MAX` if it is yet to be appended.
    pub fn begin(&mut self, term: Term, log_bytes: u16, first_entry: Index) {
        (self.term, self.log_bytes, self.first_entry, self.roster_entry) =
            (term, log_bytes, first_entry, first_entry);
        self.shares.fill(Share::default());
    }

    pub fn first_entry(&self) -> Index {
        self.first_entry
    }

    pub fn has_first_entry(&self) -> bool {
        self.first_entry != Index::MAX
    }

    /// Appends the term's first entry, if it has none and there is room.
    pub fn append_first(&mut self, log: &mut Log<'_>, me: Slot) {
        if !self.has_first_entry() {
            let index = self.append(log, &Entry::NewHost(me), Room::NewHost).unwrap_or(Index::MAX);
            (self.first_entry, self.roster_entry) = (index, index);
        }
    }

    /// A new seating numbers its proposals from one.
    pub fn on_admitted(&mut self, slot: Slot) {
        self.shares.get_mut(slot.index()).into_iter().for_each(|share| *share = Share::default());
    }

    /// A proposal of the member that is now in `slot` has been applied.
    pub fn on_applied(&mut self, slot: Slot, op: &[u8]) {
        if let Some(Share { count, bytes }) = self.shares.get_mut(slot.index()) {
            (*count, *bytes) =
                (count.saturating_sub(1), bytes.saturating_sub((op.len() + ENTRY_HEAD) as u16));
        }
    }

    pub fn append(&self, log: &mut Log<'_>, entry: &Entry<'_>, room: Room) -> Option<Index> {
        log.append(self.term, entry, self.budget(room))
    }

    fn budget(&self, room: Room) -> usize {
        usize::from(self.log_bytes) * room as usize / 4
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

    pub fn unapplied(&self, slot: Slot) -> usize {
        self.shares[slot.index()].count.into()
    }

    /// The number of the proposal to take next from a member.
    pub fn expected(&self, slot: Slot, seat: &Seat) -> u64 {
        seat.proposals.saturating_add(self.unapplied(slot) as u64 + 1)
    }

    /// Appends the [`Self::expected`] proposal; false if there is no room.
    ///
    /// A member takes at most twice the room that it leaves free. So those that flood the log end up with
    /// equal shares, and there is always room for the first write of another.
    pub fn accept(&mut self, log: &mut Log<'_>, slot: Slot, seat: &Seat, at: SessionTime, op: &[u8]) -> bool {
        let (share, cost) = (self.shares[slot.index()], op.len() + ENTRY_HEAD);
        let (bytes, free) = (
            usize::from(share.bytes) + cost,
            self.budget(Room::Write).saturating_sub(log.unapplied_bytes(cost)),
        );
        let entry = Entry::Write { slot, admitted: seat.admitted, number: self.expected(slot, seat), at, op };
        let accepted =
            (share.count == 0 || bytes <= 2 * free) && self.append(log, &entry, Room::Write).is_some();
        if accepted {
            self.shares[slot.index()] = Share { count: share.count + 1, bytes: bytes as u16 };
        }
        accepted
    }
}
