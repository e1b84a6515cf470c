//! What each member keeps every other told about itself.

use serde::{Deserialize, Serialize};

use super::log::{Epoch, LogPosition};
use crate::base::{Slot, SlotSet};
use crate::ledger::{BranchId, Index, Term};

/// A member's whole part in elections. It is state, not a message: the latest is all that counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct VoterState {
    pub branch: BranchId,
    pub slot: Slot,
    /// The entry that seated the member.
    pub admitted: Index,
    /// The highest term that it has heard of. It refuses entries from all lower ones.
    pub term: Term,
    pub role: Role,
    pub intent: Intent,
    /// It will be away for up to this many seconds, or zero.
    pub away_secs: u16,
    /// A member to which it has had no path for `drop_after`.
    pub cut_off: Option<Slot>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    /// The term's host is responsive to it.
    Follower,
    /// The term has no host or candidate that is responsive to it.
    #[default]
    Hostless,
    /// It answers the term's claim: this is how its log ends, and how far it is committed.
    Promised(LogPosition, Index),
    Candidate,
    Host(Option<Fork>),
    /// It was the term's host or candidate, and hands over to this member.
    HandingOver(Slot),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Intent {
    #[default]
    Stay,
    /// It asks to be removed.
    Leave,
    /// It will ask once its last messages have arrived, and is not to be handed the role meanwhile.
    LeaveSoon,
}

/// Tells the members that are `kept` to follow their host into the branch that it has made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fork {
    pub parent: BranchId,
    pub kept: SlotSet,
}

impl Role {
    pub fn has_no_host(self) -> bool {
        matches!(self, Role::Hostless | Role::HandingOver(_))
    }
}

impl VoterState {
    pub fn is_candidate_in(&self, epoch: Epoch) -> bool {
        self.role == Role::Candidate && (self.branch, self.term) == (epoch.branch, epoch.term)
    }

    pub fn is_willing(&self) -> bool {
        self.intent == Intent::Stay && self.away_secs == 0
    }
}
