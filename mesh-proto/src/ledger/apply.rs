//! What each entry does. One that makes no sense does nothing, on every member alike.

use super::{Admission, EntityId, EntityRow, Entry, GroupChange, LeaveReason, Ledger, Op, SetName, Tenure};
use super::{Index, Outcome, StandingRow, Steps, Touched};
use crate::base::{SessionTime, Slot, SlotSet};
use crate::wire::{Level, decode};

impl Ledger<'_> {
    pub fn apply(&mut self, index: Index, entry: &Entry<'_>) -> Touched {
        let touched = self.change(index, entry);
        if let Some(dealings) = self.dealings.as_ref().filter(|_| touched != Touched::Nothing) {
            let seated = if let Entry::Admit(admission) = entry { Some(admission.slot) } else { None };
            (dealings.linked.review)(self, index, seated);
        }
        touched
    }

    fn change(&mut self, index: Index, entry: &Entry<'_>) -> Touched {
        match *entry {
            Entry::NewHost(slot) => self.install_host(index, slot),
            Entry::Admit(ref admission) => self.admit(index, admission),
            Entry::Remove { slot, reason, at } => self.remove(index, SlotSet::only(slot), reason, at),
            Entry::Fork { rank, kept, at } => {
                let missing = self.roster.taken.minus(kept).without(self.roster.host);
                self.roster.held = if self.level() >= Level::TWO { missing } else { SlotSet::EMPTY };
                self.remove(index, missing.minus(self.roster.held), LeaveReason::Dropped, at);
                self.config.rank = rank;
            }
            Entry::Write { slot, admitted, number, at, op } => {
                let seat = self.roster.seat(slot);
                if !seat.is_some_and(|seat| {
                    seat.admitted == admitted && Some(seat.proposals) == number.checked_sub(1)
                }) {
                    return Touched::Nothing;
                }
                let mut touched = Touched::Nothing;
                let outcome = decode(op).and_then(|op| self.write(index, slot, at, op, &mut touched));
                self.roster.seats[slot.index()].record(outcome.unwrap_or(Outcome::Conflict));
                return touched;
            }
        }
        Touched::Roster
    }

    /// Whether an entry would end the seating in `slot`.
    pub fn unseats(entry: &Entry<'_>, slot: Slot) -> Option<LeaveReason> {
        match *entry {
            Entry::Remove { slot: removed, reason, .. } if removed == slot => Some(reason),
            Entry::Fork { kept, .. } if !kept.has(slot) => Some(LeaveReason::Dropped),
            Entry::Admit(admission) if admission.slot == slot => Some(LeaveReason::Dropped),
            _ => None,
        }
    }

    fn install_host(&mut self, index: Index, slot: Slot) {
        let deposed = self.roster.host;
        if self.roster.seat(slot).is_none() || deposed == slot {
            return;
        }
        if self.roster.taken.has(deposed) {
            self.roster.seats[deposed.index()].seniority = index;
        }
        self.roster.host = slot;
        self.entities.pass_on(index, &|row| (row.tenure == Tenure::Host).then_some(Some(slot)));
    }

    fn admit(&mut self, index: Index, admission: &Admission<'_>) {
        let welcome = admission.welcome.len().wrapping_sub(self.capacity.identity_len());
        let (slot, longest) = (admission.slot, admission.profile.len().max(welcome));
        let elsewhere = self.roster.slot(admission.id).is_some_and(|seated| seated != slot);
        if slot.0 >= self.limits.members || longest > self.limits.profile_bytes.into() || elsewhere {
            return;
        }
        if self.roster.id(slot).is_some_and(|earlier| earlier != admission.id) {
            self.depart(index, slot, LeaveReason::Rebooted);
        }
        self.roster.admit(index, admission);
        // Whatever becomes of this seating, the identity cannot come back as an earlier one.
        if let Some((identity, register)) = self.identity(slot).zip(self.register_mut()) {
            register.dropped.iter_mut().for_each(|it| _ = it.take_if(|it| *it == identity));
        }
        self.entities.pass_on(index, &|row| (row.owner == slot).then_some(Some(slot)));
        self.config.rank.peak = self.config.rank.peak.max(self.roster.voters().len() as u8);
        self.config.roster_at = index;
    }

    fn depart(&mut self, index: Index, slot: Slot, reason: LeaveReason) {
        let row = self.roster.depart(self.roster.seats[slot.index()].id, reason, index, self.limits.members);
        let identity = self.identity(slot).filter(|_| reason == LeaveReason::Dropped);
        if let Some((row, register)) = row.zip(self.register_mut()) {
            register.dropped[row] = identity;
        }
    }

    fn remove(&mut self, index: Index, slots: SlotSet, reason: LeaveReason, at: SessionTime) {
        // A host's own entries follow its first, so the host is never among those that it removes.
        let (host, slots) = (self.roster.host, slots.and(self.roster.taken).without(self.roster.host));
        for slot in slots {
            self.depart(index, slot, reason);
            self.roster.vacate(index, slot);
        }
        self.entities.pass_on(index, &|row| {
            slots.has(row.owner).then(|| (row.tenure != Tenure::Owner).then_some(host))
        });
        self.sets.review(index, self.roster.taken, at);
        self.config.roster_at = index;
    }

    /// Applies a member's proposal; `None` stands for a conflict.
    pub(super) fn write(
        &mut self,
        index: Index,
        by: Slot,
        at: SessionTime,
        op: Op<'_>,
        touched: &mut Touched,
    ) -> Option<Outcome> {
        match op {
            Op::Set { key, value, condition } => {
                return Some(self.values.set(index, &self.limits, key, value, condition));
            }
            Op::Profile(profile) if profile.len() > self.limits.profile_bytes.into() => return None,
            Op::Profile(profile) => {
                self.roster.profiles.set(by.index(), profile);
                self.roster.seats[by.index()].changed = index;
            }
            Op::Prefer(preference) => self.roster.seats[by.index()].preference = preference,
            Op::Book(booking) => {
                self.config.booking = booking;
                self.register_mut().into_iter().for_each(|it| it.listing.set(0, &[]));
            }
            Op::Publish(_, listing) if listing.len().max(1) > self.limits.listing_bytes.into() => {
                return None;
            }
            Op::Publish(booking, listing) => {
                self.register_mut()?.listing.set(0, listing);
                self.config.booking = Some(booking);
            }
            Op::List(..) | Op::InviteOnly(_) if !self.limits.has_identities() => return None,
            Op::List(identity, standing) => {
                let row = StandingRow { identity, standing, branch: self.config.rank.branch, changed: index };
                let capacity = self.limits.identities;
                return Some(self.register_mut()?.set(row, capacity));
            }
            Op::InviteOnly(is_on) => self.register_mut()?.is_invite_only = is_on,
            Op::Close(closed) => self.config.closed = closed,
            Op::Ready { barrier, ready } => {
                return Some(self.ready(index, by, at, SetName::Barrier(barrier), ready));
            }
            Op::Group { group, change } => return self.change_group(index, SetName::Group(group), change),
            Op::Spawn { entity, tenure, tuning, data } => {
                let sound = data.len() <= self.limits.spawn_bytes.into() && tuning.check().is_ok();
                if !sound || self.entities.find(entity).is_some() {
                    return None;
                }
                let rows = &mut self.entities.rows;
                let Some(row) =
                    entity.search(self.limits.entities.into()).find(|&row| rows[row].id.is_none())
                else {
                    return Some(Outcome::Full);
                };
                let owner = if tenure == Tenure::Host { self.roster.host } else { by };
                rows[row] = EntityRow { id: Some(entity), owner, tenure, tuning, granted: index };
                self.entities.data.set(row, data);
                *touched = Touched::Entity(row);
            }
            Op::Despawn(entity) => {
                let host = self.roster.host;
                let row = self.entity(entity, touched).filter(|row| row.owner == by || host == by)?;
                *row = EntityRow { granted: index, ..EntityRow::default() };
            }
            Op::Give { entity, to } => {
                let to = self.roster.slot(to)?;
                let row = self
                    .entity(entity, touched)
                    .filter(|row| row.owner == by && row.tenure != Tenure::Host)?;
                (row.owner, row.granted) = (to, index);
            }
            Op::Transact { steps, .. } => {
                let fits = steps.len().max(1) <= self.limits.transaction_bytes.into();
                let dealings = self.dealings.as_ref().filter(|_| fits)?;
                return (dealings.linked.transact)(self, index, by, Steps(steps), touched);
            }
            Op::Claim { entity, .. } if self.is_locked(entity) => return None,
            Op::Claim { entity, granted } => {
                let row = self
                    .entity(entity, touched)
                    .filter(|row| row.granted == granted && row.tenure != Tenure::Host)?;
                (row.owner, row.granted) = (by, index);
            }
        }
        Some(Outcome::Confirmed)
    }

    pub(super) fn entity(&mut self, id: EntityId, touched: &mut Touched) -> Option<&mut EntityRow> {
        let row = self.entities.find(id)?;
        *touched = Touched::Entity(row);
        Some(&mut self.entities.rows[row])
    }

    fn ready(&mut self, index: Index, by: Slot, at: SessionTime, name: SetName, ready: bool) -> Outcome {
        if self.sets.get(name).is_none() {
            let created =
                if ready { self.sets.create(index, &self.limits, name) } else { Outcome::Confirmed };
            if !ready || created != Outcome::Confirmed {
                return created;
            }
        }
        let outcome = self.sets.include(index, name, by, ready);
        self.sets.review(index, self.roster.taken, at);
        outcome
    }

    fn change_group(&mut self, index: Index, name: SetName, change: GroupChange) -> Option<Outcome> {
        match change {
            GroupChange::Create => {
                self.sets.get(name).is_none().then(|| self.sets.create(index, &self.limits, name))
            }
            GroupChange::Delete => self.sets.get_mut(name).map(|row| {
                (row.name, row.members, row.changed) = (None, SlotSet::EMPTY, index);
                Outcome::Confirmed
            }),
            GroupChange::Add(id) => Some(self.sets.include(index, name, self.roster.slot(id)?, true)),
            GroupChange::Remove(id) => Some(self.sets.include(index, name, self.roster.slot(id)?, false)),
        }
    }
}
