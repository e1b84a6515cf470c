//! Which sets of members may decide for the roster: elect a host, or commit an entry.
//!
//! Any two such sets must share a member, also when they are counted under neighbouring rosters. The rule
//! is a majority of the voters in the applied roster, and these are all of its exceptions:
//!
//! | when | then | why it is safe |
//! | --- | --- | --- |
//! | our log gives a seat to another | that seat has no vote | the rest are a majority before and after |
//! | our log removes one of four or more | a majority of the rest will do | a majority had applied the change before it |
//! | one of two has left or rebooted | the other decides alone | it holds all that was ever committed |
//!
//! `present` is within `responsive`, and both hold our own seat once the members have been counted.

use crate::base::{Instant, Slot, SlotSet};
use crate::ledger::{Entry, Roster};
use crate::liveness::Timeouts;

/// What the entries that we hold and have not applied would do to the voters. There is at most one such.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum PendingChange {
    #[default]
    None,
    /// `inherited` if an earlier host appended it, and so may have committed it without our knowing.
    Add {
        inherited: bool,
    },
    Replace(Slot),
    Remove(Slot),
}

impl PendingChange {
    pub fn of(entry: &Entry<'_>, voters: SlotSet, inherited: bool) -> Option<PendingChange> {
        match *entry {
            Entry::Admit(it) if voters.has(it.slot) => Some(PendingChange::Replace(it.slot)),
            Entry::Admit(_) => Some(PendingChange::Add { inherited }),
            Entry::Remove { slot, .. } if voters.has(slot) => Some(PendingChange::Remove(slot)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Quorum {
    /// The members that are responsive and say that they hold their seat. Only these vote.
    pub present: SlotSet,
    /// Those, and the members that are still fetching the snapshot that seats them.
    pub responsive: SlotSet,
    /// A member of two whose vote is not needed.
    excused: Option<Slot>,
    pending: PendingChange,
    /// Whether any voter is of level 1, or may be.
    pub has_level_one: bool,
    /// Since when the responsive members have been no majority.
    pub lost_at: Option<Instant>,
    /// Nobody is dropped before then.
    pub grace_until: Instant,
}

impl Quorum {
    /// Takes a new count. `gone` have said goodbye, or their device has rebooted.
    pub fn count(
        &mut self,
        roster: &Roster<'_>,
        [present, responsive, gone]: [SlotSet; 3],
        pending: PendingChange,
        has_level_one: bool,
    ) {
        debug_assert!(present.minus(responsive).is_empty() && !present.is_empty());
        let (voters, may_have_grown) = (roster.voters(), pending == PendingChange::Add { inherited: true });
        self.excused = gone.and(voters).first().filter(|_| voters.len() == 2 && !may_have_grown);
        (self.present, self.responsive) = (present, responsive);
        (self.pending, self.has_level_one) = (pending, has_level_one);
    }

    pub fn has_pending_change(&self) -> bool {
        self.pending != PendingChange::None
    }

    pub fn is_met_by(&self, roster: &Roster<'_>, members: SlotSet) -> bool {
        let (mut voters, mut votes) = (roster.voters(), members);
        match self.pending {
            PendingChange::Replace(slot) => votes.set(slot, false),
            // A host of level 1 does not wait before such a removal, and its candidates keep an old roster.
            PendingChange::Remove(slot) if Self::shrinks(voters) && !self.has_level_one => {
                voters.set(slot, false)
            }
            _ => {}
        }
        self.excused.into_iter().for_each(|slot| votes.set(slot, true));
        votes.is_majority_of(voters)
    }

    /// Whether fewer votes decide once one of these voters is being removed.
    pub fn shrinks(voters: SlotSet) -> bool {
        voters.len() >= 4 && voters.len().is_multiple_of(2)
    }

    /// Whether an entry that these members hold is committed.
    ///
    /// A member of level 1 cannot catch up while the log moves on. So with one seated, an entry also
    /// waits for every responsive member.
    pub fn commits(&self, roster: &Roster<'_>, holders: SlotSet) -> bool {
        self.is_met_by(roster, holders) && (!self.has_level_one || self.responsive.minus(holders).is_empty())
    }

    /// Notes whether there is a majority now, and returns since when there has been none.
    pub fn track(&mut self, now: Instant, has_majority: bool, timing: &Timeouts) -> Option<Instant> {
        if has_majority && self.lost_at.take().is_some() {
            debug!("majority regained");
            // The rest of the other side may be a moment behind those that have made a majority.
            self.grace_until = now + (timing.suspect_after * 4).min(timing.drop_after);
        } else if !has_majority && self.lost_at.is_none() {
            debug!("majority lost: the responsive seats are {:?}", { self.responsive.0 });
            self.lost_at = Some(now);
        }
        self.lost_at
    }
}
