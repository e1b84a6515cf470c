//! What one search may do, and what it must come across.

use super::world::Action;
use crate::wire::Level;

/// A budget that is never used up.
pub const ANY: u8 = u8::MAX;

/// How often each thing may happen on one path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Budget {
    pub claims: u8,
    pub handovers: u8,
    pub writes: u8,
    pub removals: u8,
    pub admissions: u8,
    pub reboots: u8,
    pub goodbyes: u8,
    /// Packets that get no reply, or have room for only one entry.
    pub losses: u8,
    /// Packets that arrive at any later time: at most one.
    pub delays: u8,
    /// Links that fall silent one way or reconnect, apart from those that a claim or a reboot needs.
    pub suspicions: u8,
}

pub const NONE: Budget = Budget {
    claims: 0,
    handovers: 0,
    writes: 0,
    removals: 0,
    admissions: 0,
    reboots: 0,
    goodbyes: 0,
    losses: 0,
    delays: 0,
    suspicions: 0,
};

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// Peers from 0, which is host, start in as many seats. The `joiners` follow them.
    pub seats: u8,
    pub joiners: u8,
    pub level: Level,
    pub log_bytes: usize,
    /// What happens before the search begins, at no cost.
    pub opening: &'static [Action],
    pub budget: Budget,
    /// Who may claim or be handed the role, and who may be removed, seated anew, reboot or leave.
    pub claimants: &'static [u8],
    pub victims: &'static [u8],
    /// A host of any later term does nothing, and is only checked to hold what others commit.
    pub last_active_term: u32,
    pub sights: &'static [Sight],
    pub flaw: Option<Flaw>,
}

impl Bounds {
    pub fn of(seats: u8, budget: Budget, sights: &'static [Sight]) -> Bounds {
        let all = &[0, 1, 2, 3, 4, 5, 6];
        Bounds {
            seats,
            joiners: 0,
            level: Level::TWO,
            log_bytes: 384,
            opening: &[],
            budget,
            claimants: all,
            victims: all,
            last_active_term: u32::MAX,
            sights,
            flaw: None,
        }
    }
}

/// What some path must show, or the search proves nothing about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    SuccessorCommitted,
    /// A majority was no quorum, because one of its seats is being given to another.
    SeatHadNoVote,
    /// Two of four committed a removal.
    RestDecided,
    /// One of two committed an entry.
    DecidedAlone,
    /// One of two could not, although the other is gone.
    NotExcused,
    /// A host committed an entry before it had room for its own first.
    FullLogCommitted,
    /// A term was won whose first host had been found gone by a member that never heard of it.
    TermUsedAgain,
    Rejoined,
    CaughtUp,
}

/// A rule that the harness takes away, to show that the search would notice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// A seat that is being given to another still votes, as in release 0.1.
    ReplacedSeatVotes,
    /// A removal does not wait for a majority to apply the change before it.
    RemovesAtOnce,
    /// A candidate does not learn what its voters have committed.
    ClaimsUnderOldRoster,
    /// One of two decides alone although an earlier host may have admitted a third.
    ExcusesAfterAdmission,
}
