//! What each member keeps every other told about itself.

use serde::{Deserialize, Serialize};

use super::log::{Epoch, LogPosition};
use crate::base::{Slot, SlotSet};
use crate::ledger::{BranchId, Index, Term};
use crate::wire::decode_prefix;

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
    /// On the wire it trails the state.
    #[serde(skip)]
    pub uplink: UplinkClass,
}

/// How much a member's uplink carried when it was last full: from 2 to the power of this many bytes a second, up to
/// twice that. A member of level 1 says nothing, which counts as the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct UplinkClass(u8);

impl UplinkClass {
    pub const NEVER_FULL: UplinkClass = UplinkClass(32);

    pub fn of(bytes_per_second: u32) -> UplinkClass {
        UplinkClass(bytes_per_second.max(1).ilog2() as u8)
    }

    /// Whether it is sure to be at least twice as fast.
    pub fn is_twice(self, other: UplinkClass) -> bool {
        self.0.saturating_sub(other.0) >= 2
    }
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
    pub fn has_forked(self) -> bool {
        matches!(self, Role::Host(Some(_)))
    }

    pub fn has_no_host(self) -> bool {
        matches!(self, Role::Hostless | Role::HandingOver(_))
    }
}

impl VoterState {
    /// Reads a frame, which has no state if its sender has no seat; `None` if it is malformed. A fork that names
    /// another seating than ours, the one `admitted`, is read as keeping nobody.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn parse(body: &[u8], admitted: Index) -> Option<Option<VoterState>> {
        let (mut state, rest) = decode_prefix::<Option<VoterState>>(body)?;
        if let (Some(state), [uplink, seating @ ..]) = (state.as_mut(), rest) {
            state.uplink = UplinkClass(*uplink);
            if let Role::Host(Some(fork)) = &mut state.role
                && seating.first_chunk().is_some_and(|&it| u64::from_le_bytes(it) != admitted.0)
            {
                fork.kept = SlotSet::EMPTY;
            }
        }
        Some(state)
    }

    /// Whom a frame names as its term's host or candidate, in a session with identities.
    #[cfg(feature = "identity")]
    pub fn leader_in(body: &[u8]) -> Option<crate::base::PeerId> {
        let (state, _, leader) = crate::wire::decode::<Option<(VoterState, UplinkClass, _)>>(body)??;
        (!state.role.has_forked()).then_some(leader)
    }

    pub fn is_candidate_in(&self, epoch: Epoch) -> bool {
        self.role == Role::Candidate && (self.branch, self.term) == (epoch.branch, epoch.term)
    }

    pub fn is_willing(&self) -> bool {
        self.intent == Intent::Stay && self.away_secs == 0
    }
}
