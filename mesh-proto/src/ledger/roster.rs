//! Who is a member, in which seat, and who succeeds whom as host.

use core::fmt;

use serde::{Deserialize, Serialize};

use super::{Index, Outcome};
use crate::base::{Address, Arena, ByteColumn, DeviceId, Limits, PeerId, Slot, SlotSet, Table};

/// A member's place in the line of succession. Within one preference, the longest-serving is first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum HostPreference {
    /// Succeeds before all others. It does not unseat a host that is working.
    Prefer,
    /// Succeeds in order of admission.
    #[default]
    Normal,
    /// Hosts only while no other member can, and hands over as soon as one can.
    Never,
}

/// Why a member is no longer one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum LeaveReason {
    /// It chose to leave.
    Left,
    /// The host's game removed it.
    Kicked,
    /// It was unresponsive for too long, or is in another branch. In a session, it comes back by itself
    /// if it can.
    #[default]
    Dropped,
    /// Its device came back under a new id, and took over its seat, profile and entities.
    Rebooted,
    /// The world's server has closed.
    Closed,
}

impl LeaveReason {
    /// A word for it that never changes, for logs and scripts.
    pub const fn name(&self) -> &'static str {
        match self {
            LeaveReason::Left => "left",
            LeaveReason::Kicked => "kicked",
            LeaveReason::Dropped => "dropped",
            LeaveReason::Rebooted => "rebooted",
            LeaveReason::Closed => "closed",
        }
    }
}

impl fmt::Display for LeaveReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Seats a peer. If the seat is taken, by the same peer or the same device, all that it holds stays.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Admission<'a> {
    pub slot: Slot,
    pub id: PeerId,
    pub attempt: u32,
    pub address: Option<Address>,
    pub device: Option<DeviceId>,
    pub preference: HostPreference,
    pub profile: &'a [u8],
    /// In a session with identities, the peer's leads it.
    pub welcome: &'a [u8],
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Seat {
    pub id: PeerId,
    /// The entry that seated this member, which names the seating. Zero in an empty seat.
    pub admitted: Index,
    /// The entry that last changed the profile, or emptied the seat.
    pub changed: Index,
    /// Orders the succession: the admission, or the loss of the host role.
    pub seniority: Index,
    /// Which of its attempts to join the member was admitted on.
    pub attempt: u32,
    /// Where the host saw it when it was admitted.
    pub address: Option<Address>,
    pub device: Option<DeviceId>,
    pub preference: HostPreference,
    /// How many of its proposals have been applied, and two bits of outcome for the latest.
    pub proposals: u64,
    outcomes: u64,
}

impl Seat {
    pub fn record(&mut self, outcome: Outcome) {
        self.proposals = self.proposals.saturating_add(1);
        self.outcomes = self.outcomes << 2 | outcome as u64;
    }

    /// The outcome of one of the last 32 proposals.
    pub fn outcome(&self, number: u64) -> Outcome {
        match self.proposals.checked_sub(number) {
            Some(ago @ ..32) => Outcome::from_bits((self.outcomes >> (2 * ago)) as u8),
            _ => Outcome::Lost,
        }
    }
}

/// A recent departure, kept for members that catch up by snapshot and to keep the kicked out.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Departure {
    pub id: PeerId,
    pub reason: LeaveReason,
    pub at: Index,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Roster<'m> {
    pub taken: SlotSet,
    /// The taken seats of members that were missing when this branch began. They have no vote.
    pub held: SlotSet,
    /// The seat of the last host to have had an entry applied.
    pub host: Slot,
    pub(super) seats: Table<'m, Seat>,
    pub(super) departures: Table<'m, Departure>,
    pub(super) profiles: ByteColumn<'m>,
    /// Each member's identity, in a session that has those, and then the data with which it was accepted.
    pub(super) welcomes: ByteColumn<'m>,
}

impl<'m> Roster<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        let members = limits.members as usize;
        Table::<Seat>::memory(members)
            + Table::<Departure>::memory(members)
            + ByteColumn::memory(members, limits.profile_bytes as usize)
            + ByteColumn::memory(members, limits.profile_bytes as usize + limits.identity_len())
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        let members = limits.members.into();
        Roster {
            taken: SlotSet::EMPTY,
            held: SlotSet::EMPTY,
            host: Slot(0),
            seats: arena.table(members),
            departures: arena.table(members),
            profiles: ByteColumn::new(arena, members, limits.profile_bytes.into()),
            welcomes: ByteColumn::new(
                arena,
                members,
                usize::from(limits.profile_bytes) + limits.identity_len(),
            ),
        }
    }

    pub(super) fn clear(&mut self) {
        (self.taken, self.held, self.host) = (SlotSet::EMPTY, SlotSet::EMPTY, Slot(0));
        self.seats.fill(Seat::default());
        self.departures.fill(Departure::default());
    }

    #[cfg_attr(target_os = "none", inline(never))]
    pub fn seat(&self, slot: Slot) -> Option<&Seat> {
        self.seats.get(slot.index()).filter(|_| self.taken.has(slot))
    }

    pub fn id(&self, slot: Slot) -> Option<PeerId> {
        self.seat(slot).map(|seat| seat.id)
    }

    pub fn slot(&self, id: PeerId) -> Option<Slot> {
        { self.taken }.find(|slot| self.seats[slot.index()].id == id)
    }

    pub fn seat_of(&self, id: PeerId) -> Option<&Seat> {
        self.seat(self.slot(id)?)
    }

    /// The attempt to join that a peer is seated for. A seat that is only held for it needs a new admission.
    pub fn attempt_of(&self, id: PeerId) -> Option<u32> {
        Some(self.seat(self.slot(id).filter(|&slot| !self.held.has(slot))?)?.attempt)
    }

    pub fn slot_of_device(&self, device: Option<DeviceId>) -> Option<Slot> {
        { self.taken }.find(|slot| device.is_some() && self.seats[slot.index()].device == device)
    }

    pub fn profile(&self, slot: Slot) -> &[u8] {
        self.profiles.get(slot.index())
    }

    /// A peer's most recent departure, if it is still remembered.
    pub fn departure(&self, id: PeerId) -> Option<&Departure> {
        self.departures.iter().find(|departure| departure.id == id && departure.at != Index::ZERO)
    }

    /// The seat that has been empty longest, among the first `members`.
    pub fn free_seat(&self, members: u8) -> Option<Slot> {
        let empty = (0..members).map(Slot).filter(|&slot| !self.taken.has(slot));
        empty.min_by_key(|slot| self.seats[slot.index()].changed)
    }

    /// The seats that have a vote.
    pub fn voters(&self) -> SlotSet {
        self.taken.minus(self.held)
    }

    pub fn is_majority(&self, some: SlotSet) -> bool {
        some.is_majority_of(self.voters())
    }

    /// Whether a peer that says that it was in this session may have been kicked, and forgotten since.
    pub fn may_have_kicked(&self, id: PeerId, members: u8) -> bool {
        let kicks = self.departures.iter().filter(|it| it.reason == LeaveReason::Kicked).count();
        self.departure(id).is_none() && self.slot(id).is_none() && kicks + 1 >= members.into()
    }

    /// The departures that are still remembered.
    pub fn departures(&self) -> &[Departure] {
        &self.departures
    }

    /// The seat that entry `at` emptied or gave to another, unless that has happened again since.
    pub fn left_at(&self, at: Index) -> Option<Slot> {
        self.seats
            .iter()
            .position(|seat| seat.changed == at || seat.admitted == at)
            .map(|row| Slot(row as u8))
    }

    /// Sorts members into host order, given that `host` has the role.
    ///
    /// A host that has been replaced goes last, even before the entry that says so is applied.
    fn precedence(&self, host: Option<Slot>, slot: Slot) -> (bool, HostPreference, Index) {
        let seat = self.seat(slot).copied().unwrap_or_default();
        (Some(slot) != host, seat.preference, if slot == self.host { Index::MAX } else { seat.seniority })
    }

    /// Whether `slot` comes before `other` in that order.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn precedes(&self, host: Option<Slot>, slot: Slot, other: Slot) -> bool {
        self.precedence(host, slot) < self.precedence(host, other)
    }

    /// The member of `among` that comes first in host order.
    pub fn first(&self, host: Option<Slot>, among: SlotSet) -> Option<Slot> {
        let among = among.and(self.taken);
        among.reduce(|first, slot| if self.precedes(host, slot, first) { slot } else { first })
    }

    /// Records a departure in one of `members` places. A kick makes way only when all are kicks, so every kick
    /// that a member of level 1 would remember is kept. Returns the place.
    pub(super) fn depart(
        &mut self,
        id: PeerId,
        reason: LeaveReason,
        at: Index,
        members: u8,
    ) -> Option<usize> {
        let remembered = self.departures.iter_mut().take(members.into()).enumerate();
        let (row, oldest) =
            remembered.min_by_key(|(_, it)| (it.id != id, it.reason == LeaveReason::Kicked, it.at))?;
        *oldest = Departure { id, reason, at };
        Some(row)
    }

    pub(super) fn admit(&mut self, index: Index, admission: &Admission<'_>) {
        let Admission { slot, id, attempt, address, device, preference, profile, welcome } = *admission;
        let earlier = self.seat(slot).copied();
        if earlier.is_none_or(|earlier| earlier.id == id || !profile.is_empty()) {
            self.profiles.set(slot.index(), profile);
        }
        self.welcomes.set(slot.index(), welcome);
        self.departures.iter_mut().filter(|it| it.id == id).for_each(|it| *it = Departure::default());
        self.taken.set(slot, true);
        self.held.set(slot, false);
        self.seats[slot.index()] = Seat {
            id,
            admitted: index,
            changed: index,
            seniority: index,
            attempt,
            address,
            device,
            preference,
            proposals: 0,
            outcomes: 0,
        };
    }

    pub(super) fn vacate(&mut self, index: Index, slot: Slot) {
        self.taken.set(slot, false);
        self.held.set(slot, false);
        self.seats[slot.index()] = Seat { changed: index, ..Seat::default() };
    }
}
