//! What a peer tells those that are not of its branch, so that both can tell who joins whom.

use serde::{Deserialize, Serialize};

use crate::base::fingerprint;
use crate::ledger::{Index, LeaveReason, Rank, SessionId};
use crate::wire::Level;

/// Sessions that gather in the same lobby merge when they meet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Lobby([u8; 4]);

impl Lobby {
    /// The lobby of all that meet through a matchmaking list.
    pub const PARTICIPANTS: Lobby = Lobby([0; 4]);

    pub fn named(name: &str) -> Lobby {
        let [a, b, c, d, e, f, g, h] = fingerprint(name.as_bytes());
        Lobby([a ^ e, b ^ f, c ^ g, d ^ h])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum BranchStatus {
    /// It is in no session yet, and will found one unless it meets one or a better seeker. This is
    /// the best seeker that it knows of.
    Seeking(Rank),
    /// It is a member, and can be joined.
    Settled,
    /// It has lost its seat, or is between branches.
    Adrift,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct BranchInfo {
    pub status: BranchStatus,
    pub rank: Rank,
    pub session: SessionId,
    /// The session that it merged in from, whose other members are to follow it.
    pub former: Option<SessionId>,
    pub lobby: Option<Lobby>,
    /// Says that the receiver's seating, made by this entry, has ended, and why.
    pub removal: Option<(Index, LeaveReason)>,
    /// The session's level, which trails the frame. Sessions of different levels never merge.
    #[serde(skip)]
    pub level: Level,
}

impl BranchInfo {
    /// Whether the two belong in one session.
    pub fn is_related(&self, other: &BranchInfo) -> bool {
        let seeking = |it: &BranchInfo| matches!(it.status, BranchStatus::Seeking(_));
        seeking(self)
            || seeking(other)
            || (self.lobby.is_some() && self.lobby == other.lobby && self.level == other.level)
            || self.shares_history(other)
    }

    /// Whether the two are of one session, or one has come from the other's.
    pub fn shares_history(&self, other: &BranchInfo) -> bool {
        self.session == other.session
            || self.former == Some(other.session)
            || other.former == Some(self.session)
    }

    /// Whether we should join the other.
    pub fn yields_to(&self, other: &BranchInfo) -> bool {
        other.status == BranchStatus::Settled && other.rank > self.rank && self.is_related(other)
    }
}
