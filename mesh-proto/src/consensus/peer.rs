//! What consensus knows about the peer on one link.

use super::append::LogSender;
use super::snapshot::{Need, SnapshotRequest};
use super::voter::VoterState;
use crate::base::{PeerId, Slot, Stamp};
use crate::link::{Delivery, LatestPacket};
use crate::wire::Level;

/// How a peer's voter state fits our roster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Relation {
    /// It is in no session, in another branch, or in a seating that has ended.
    #[default]
    Stranger,
    /// It is in our branch, and was admitted by an entry that we have not applied.
    Newcomer,
    /// It holds the seat that our roster gives it.
    Member,
}

/// How far a peer's word is taken. Without identities, all are believed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(not(feature = "identity"), expect(dead_code))]
pub(crate) enum Credit {
    #[default]
    Believed,
    /// Nothing shows that it has been seated, so its word on that is not taken.
    Doubted,
    /// Nor is any other.
    Banned,
}

/// Other layers only ever see this by shared reference.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Peer {
    pub id: Option<PeerId>,
    /// Its seat in our roster, whatever it says of itself.
    pub slot: Option<Slot>,
    pub relation: Relation,
    pub(super) responsive: bool,
    #[cfg(feature = "identity")]
    credit: Credit,
    /// It outlasts a connection, so that a crash does not bring back the rules of level 1.
    pub(super) level: Level,
    pub state: Option<VoterState>,
    pub(super) state_packet: LatestPacket,
    /// The packet in which it first named its present seating. Earlier frames belong to another.
    pub(super) seated_in: LatestPacket,
    /// Whether it has our voter state, and when that was last sent. During an election it is repeated.
    pub(super) our_state: Delivery,
    pub(super) told_at: Stamp,
    pub(super) sender: LogSender,
    pub(super) snapshot: SnapshotRequest,
}

impl Peer {
    pub(super) fn of(id: Option<PeerId>) -> Peer {
        Peer { id, ..Peer::default() }
    }

    /// Forgets all that was said on a connection.
    pub(super) fn restart(&mut self, our_state: Delivery) {
        let Peer { id, slot, level, .. } = *self;
        *self = Peer {
            id,
            slot,
            level,
            our_state,
            #[cfg(feature = "identity")]
            credit: self.credit,
            ..Peer::default()
        };
    }

    #[cfg(feature = "identity")]
    pub(super) fn set_credit(&mut self, credit: Credit) {
        self.credit = credit;
    }

    pub fn is_same_branch(&self) -> bool {
        self.relation != Relation::Stranger
    }

    fn credit(&self) -> Credit {
        #[cfg(feature = "identity")]
        return self.credit;
        #[cfg(not(feature = "identity"))]
        Credit::Believed
    }

    pub fn is_doubted(&self) -> bool {
        matches!(self.credit(), Credit::Doubted | Credit::Banned)
    }

    pub fn is_banned(&self) -> bool {
        self.credit() == Credit::Banned
    }

    pub fn level(&self) -> Level {
        self.level
    }

    /// Its voter state, if it is in our branch.
    pub fn voter(&self) -> Option<&VoterState> {
        self.state.as_ref().filter(|_| self.is_same_branch())
    }

    /// Its seat, if it sent packet `number` as a member of our branch.
    pub fn sender_of(&self, number: u64) -> Option<Slot> {
        self.slot.filter(|_| self.is_same_branch() && !self.seated_in.supersedes(number))
    }

    /// Whether it is fetching the state as the holder of a seat.
    pub fn is_taking_seat(&self) -> bool {
        self.snapshot.need() == Need::Seated
    }

    /// Whether, besides, we have more of it to send.
    pub fn is_being_seated(&self) -> bool {
        self.is_taking_seat() && self.wants_snapshot()
    }

    pub(super) fn wants_snapshot(&self) -> bool {
        self.snapshot.is_wanted()
    }
}
