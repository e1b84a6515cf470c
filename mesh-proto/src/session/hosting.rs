//! What only the host does: order entries, confirm them, and change the roster.

use super::state::State;
use crate::base::{Instant, Slot, SlotSet, Span};
use crate::election::Intent;
use crate::ledger::{Entry, LeaveReason, Rank};
use crate::log::{BranchId, Index, Proposals, WINDOW};
use crate::route::{Over, Router};

/// A report that two members have no path is believed once both have been heard for this long.
const CUT_OFF_DOUBT: Span = Span::millis(2000);

impl State<'_> {
    /// Writes may fill half of the log while unconfirmed and roster changes three quarters, which
    /// leaves room for new hosts' first entries.
    fn budget(&self, quarters: usize) -> usize {
        usize::from(self.ledger.limits.log_bytes) * quarters / 4
    }

    fn append(&mut self, entry: &Entry<'_>, quarters: usize) -> Option<Index> {
        self.log.append(self.election.term, entry, self.budget(quarters))
    }

    pub(super) fn take_office(&mut self, now: Instant, router: &mut Router<'_>) {
        debug!("hosting {:?}", self.election.term);
        self.election.take_office(self.me);
        self.mates.iter_mut().for_each(|mate| mate.accepted = 0);
        match self.append(&Entry::Hosting(self.seating.slot), 4) {
            Some(index) => (self.seating.first_entry, self.seating.roster_entry) = (index, index),
            // So many hosts in a row have confirmed nothing that the log is full. A fork needs no room.
            None => self.fork(now, router, false),
        }
    }

    /// Goes on as a new branch with the members that are present, and with everything in our log:
    /// some of it may have been confirmed without our knowing.
    ///
    /// A side that forks because it was `abandoned` ranks below those that went on without it.
    pub(super) fn fork(&mut self, now: Instant, router: &mut Router<'_>, abandoned: bool) {
        let (me, roster) = (self.seating.slot, &self.ledger.roster);
        let host = self.election.is_hosting().then_some(me);
        let seniors =
            roster.taken.filter(|&slot| roster.precedence(host, slot) < roster.precedence(host, me)).count();
        let seniority = if abandoned || self.seating.out {
            0
        } else {
            u32::MAX - u32::from(roster.host != me) - seniors as u32
        };
        if self.seating.out {
            self.log.truncate(self.log.applied);
            self.seating.out = false;
        }
        self.log.confirmed = self.log.end();
        let branch = BranchId(router.random.bytes());
        self.election.take_office(self.me);
        self.election.fork(branch, self.seating.present);
        self.apply_confirmed(now, router);
        if !self.is_seated() {
            return;
        }
        debug!("forking");
        let kept = self.seating.present.and(self.ledger.roster.taken);
        let rank = Rank { peak: kept.len() as u8, seniority, branch };
        for entry in [Entry::Hosting(me), Entry::Fork { rank, kept, at: self.session_time() }] {
            self.log.confirmed = self.append(&entry, 4).unwrap_or(self.log.confirmed);
            self.apply_confirmed(now, router);
        }
        self.mates.iter_mut().for_each(|mate| mate.accepted = 0);
        (self.seating.first_entry, self.seating.roster_entry) = (self.log.end(), self.log.end());
        self.seating.stranded_since = Some(now);
        self.due.settle_now();
    }

    pub(super) fn host(&mut self, now: Instant, router: &mut Router<'_>) {
        if self.due.settle <= now {
            // The roster has changed since the members were counted.
            return;
        }
        if self.is_established() && self.has_quorum(self.seating.responsive) {
            self.propose_own();
        }
        self.change_roster(now);
        self.confirm(now, router);
    }

    fn confirm(&mut self, now: Instant, router: &mut Router<'_>) {
        let reign = self.election.reign();
        let matched =
            |slot: Slot| self.peers[self.mates[slot.index()].link?.index()].line.feed.matched(reign);
        let others = self.seating.responsive.without(self.seating.slot);
        let held_by_all =
            others.map(|slot| matched(slot).unwrap_or(Index::ZERO)).fold(self.log.end(), Index::min);
        if held_by_all < self.seating.first_entry || !self.has_quorum(self.seating.responsive) {
            return;
        }
        // Each entry is confirmed under the roster that the entries before it leave.
        while self.log.confirmed < held_by_all && self.election.is_hosting() {
            self.log.confirmed = self.log.confirmed.next();
            self.due.settle_now();
            if self.apply_confirmed(now, router) {
                break;
            }
        }
    }

    /// When an unresponsive member is to lose its seat.
    pub(super) fn drop_at(&self, slot: Slot) -> Instant {
        let mate = &self.mates[slot.index()];
        (mate.since + self.timing.drop_after).max(mate.away_until).max(self.seating.amnesty_until)
    }

    /// A member that should go now, and why.
    fn next_to_remove(&mut self, now: Instant) -> Option<(Slot, LeaveReason)> {
        let (me, responsive, roster) = (self.seating.slot, self.seating.responsive, &self.ledger.roster);
        for slot in roster.taken.without(me) {
            let stance = self.stance_of(slot).copied();
            if stance.is_some_and(|stance| stance.intent == Intent::Leave) {
                return Some((slot, LeaveReason::Left));
            }
            if let Some(fate @ (LeaveReason::Left | LeaveReason::Kicked)) = self.mates[slot.index()].fate {
                return Some((slot, fate));
            }
            let cut_off =
                stance.and_then(|it| it.cut_off).filter(|&other| other != me && responsive.has(other));
            let (who, at) = match cut_off {
                _ if !responsive.has(slot) => (slot, self.drop_at(slot)),
                Some(other) => {
                    let junior =
                        if roster.first(None, SlotSet::only(slot).or(SlotSet::only(other))) == Some(slot) {
                            other
                        } else {
                            slot
                        };
                    (
                        junior,
                        self.mates[slot.index()].since.max(self.mates[other.index()].since) + CUT_OFF_DOUBT,
                    )
                }
                None => continue,
            };
            if now >= at {
                return Some((who, LeaveReason::Dropped));
            }
            self.due.settle_by(at);
        }
        None
    }

    /// Appends at most one change to the roster, and only when the last is confirmed.
    fn change_roster(&mut self, now: Instant) {
        let mut may_change =
            self.log.applied >= self.seating.roster_entry && self.has_quorum(self.seating.responsive);
        let (at, rank) = (self.session_time(), self.ledger.charter.rank);
        let entry = if !may_change {
            None
        } else if rank.branch != self.election.branch {
            // The host that forked this branch died before any of us had the entry that says so.
            Some(Entry::Fork {
                rank: Rank { branch: self.election.branch, seniority: 0, ..rank },
                kept: self.ledger.roster.taken,
                at,
            })
        } else {
            self.next_to_remove(now).map(|(slot, reason)| Entry::Remove { slot, reason, at })
        };
        let mut appended = entry.and_then(|entry| self.append(&entry, 3));
        may_change &= entry.is_none();
        let (term, budget) = (self.election.term, self.budget(3));
        let (desk, door, _, log) = self.desk(now);
        let deadline = door.step(&desk, &mut |admission| {
            let may = may_change && appended.is_none();
            may && {
                appended = log.append(term, &Entry::Admit(*admission), budget);
                appended.is_some()
            }
        });
        #[cfg(feature = "testing")]
        if let Some(Entry::Admit(admission)) = appended.and_then(|at| crate::wire::decode(self.log.body(at)?))
        {
            self.trace.on_admitting(admission.id);
        }
        self.due.settle_by(deadline);
        self.seating.roster_entry = appended.unwrap_or(self.seating.roster_entry);
    }

    /// Appends a member's proposal if it is the next of theirs; false if there is no room for it.
    fn accept(&mut self, slot: Slot, number: u64, op: Option<&[u8]>) -> bool {
        let Some(&seat) = self.ledger.roster.seat(slot) else { return false };
        let (at, budget) = (self.session_time(), self.budget(2));
        let mate = &mut self.mates[slot.index()];
        if number - 1 != mate.accepted.max(seat.proposals) {
            return true;
        }
        let Some(op) = op.or(self.outbox.pending((number - 1 - seat.proposals) as usize)) else {
            return false;
        };
        let entry = Entry::Write { slot, admitted: seat.admitted, number, at, op };
        let appended = self.log.append(self.election.term, &entry, budget).is_some();
        if appended {
            mate.accepted = number;
        }
        appended
    }

    fn propose_own(&mut self) {
        let (me, applied) = (self.seating.slot, self.outbox.applied);
        for number in (self.mates[me.index()].accepted.max(applied) + 1)..=applied + WINDOW as u64 {
            if !self.accept(me, number, None) {
                break;
            }
        }
    }

    pub(super) fn on_proposals(&mut self, over: &Over<'_>, body: &[u8]) -> Option<()> {
        let (head, mut proposals) = Proposals::parse(body)?;
        let seated =
            |&slot: &Slot| self.ledger.roster.seat(slot).is_some_and(|seat| seat.admitted == head.admitted);
        if let Some(slot) = self.peers[over.link.index()].slot.filter(seated)
            && self.is_established()
            && head.reign == self.election.reign()
        {
            // One that is too long takes its turn as an empty one, and so conflicts.
            let longest = self.ledger.limits.longest_proposal();
            proposals.all(|(number, op)| {
                self.accept(slot, number, Some(if op.len() <= longest { op } else { &[] }))
            });
        }
        Some(())
    }
}
