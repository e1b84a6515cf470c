//! Whether enough members are present to decide for the roster.
//!
//! `present` is within `responsive`, and both hold our own seat once the members have been counted.

use crate::base::{Instant, SlotSet};
use crate::ledger::Roster;
use crate::liveness::Timeouts;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Quorum {
    /// The members that are responsive and say that they hold their seat. Only these vote.
    pub present: SlotSet,
    /// Those, and the members that are still fetching the snapshot that seats them.
    pub responsive: SlotSet,
    /// A seat whose vote is not needed.
    excused: SlotSet,
    /// Since when the responsive members have been no majority.
    pub lost_at: Option<Instant>,
    /// Nobody is dropped before then.
    pub grace_until: Instant,
}

impl Quorum {
    /// Takes a new count. `gone` have said goodbye, or their device has rebooted.
    ///
    /// In a roster of two such a member is excused: the other holds all that was ever committed, and
    /// nobody is left to disagree. That fails if the roster `may_have_grown` without our knowing.
    pub fn count(
        &mut self,
        roster: &Roster<'_>,
        [present, responsive, gone]: [SlotSet; 3],
        may_have_grown: impl FnOnce() -> bool,
    ) {
        debug_assert!(present.minus(responsive).is_empty() && !present.is_empty());
        let excuses = !gone.is_empty() && roster.taken.len() == 2 && !may_have_grown();
        (self.present, self.responsive) = (present, responsive);
        self.excused = if excuses { gone } else { SlotSet::EMPTY };
    }

    pub fn is_met_by(&self, roster: &Roster<'_>, members: SlotSet) -> bool {
        roster.is_majority(members.or(self.excused))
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
