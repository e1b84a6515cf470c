//! What holds for a session as a whole: its name, its rules, its rank and its room.

use core::time::Duration;

use serde::{Deserialize, Serialize};

use super::{BranchId, Index};
use crate::base::{Address, SharedLimits};
use crate::ring::Pacing;

/// What a part of a session does when it has been without a majority for [`Rules::branch_after`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum OnSplit {
    /// It goes on as a branch of its own. When branches meet, the lesser gives up its state.
    #[default]
    Branch,
    /// It waits for a majority for ever, so no confirmed write is ever lost to a merge.
    Wait,
}

/// What the founder decides for everyone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Rules {
    /// Who may send updates, and when.
    pub pacing: Pacing,
    /// What a side without a majority does.
    pub on_split: OnSplit,
    /// Whether a newcomer may join although it reaches some members only through a relay.
    pub join_over_relay: bool,
    /// How long a side without a majority waits before it branches, up to a day. `None` follows
    /// [`Timing::drop_after`](crate::Timing::drop_after).
    ///
    /// Set it for two players: at 1 s, either writes again within 1.7 s of the other's crash. The
    /// missing keep their seats, profiles and entities until `drop_after`. The price is that a longer stall
    /// loses one side's writes, and that peers of release 0.1 cannot join.
    #[serde(skip)]
    pub branch_after: Option<Duration>,
}

impl Rules {
    /// Free pacing, branching on a split, and no joining over a relay.
    pub const DEFAULT: Rules =
        Rules { pacing: Pacing::Free, on_split: OnSplit::Branch, join_over_relay: false, branch_after: None };
}

/// Names a session, through all its hosts and branches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct SessionId(pub(crate) [u8; 4]);

impl SessionId {
    /// The id's bytes.
    pub const fn to_bytes(self) -> [u8; 4] {
        self.0
    }
}

impl core::fmt::Display for SessionId {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "{:08x}", u32::from_be_bytes(self.0))
    }
}

/// Decides which of two branches yields: the lesser.
///
/// Within a branch it can only rise, so two sides that compare their own rank with an old copy of
/// the other's can never both yield, as they could with live sizes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Rank {
    /// The most members that the branch has had.
    pub peak: u8,
    /// For a fork, how near its maker was to the head of the host order. For a founder, its age.
    pub seniority: u32,
    pub branch: BranchId,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SessionConfig {
    pub session: SessionId,
    pub rank: Rank,
    pub rules: Rules,
    pub limits: SharedLimits,
    pub closed: bool,
    /// The entry that last changed the roster.
    pub roster_at: Index,
    pub booking: Option<Booking>,
}

/// A hash of the application and a room code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RoomId(pub [u8; 8]);

/// The session's room at a rendezvous, and the secret with which any host of ours may hold it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Booking {
    pub server: Address,
    pub room: RoomId,
    #[serde(deserialize_with = "crate::base::read_array")]
    pub token: [u8; 16],
}
