//! What a session tells its game.

use crate::base::{Address, PeerId, SessionTime, Slot};
use crate::consensus::WriteId;
use crate::discovery::Listing;
use crate::ledger::Outcome;
use crate::ledger::{EntityId, LeaveReason};
use crate::link::Channel;
use crate::membership::{JoinFailure, Presence};

/// What a session tells its game. Slices borrow the buffer given to
/// [`poll_event`](crate::Session::poll_event), so the game may call the session while it holds one.
///
/// Events about state are the difference from what the game was last told, in the order in which
/// the session agreed on them. A game that reads slowly sees changes merged, and never misses the last.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Event<'a> {
    /// This peer is now a member. The other members, the host, the table and the entities follow.
    Joined {
        /// Its seat.
        slot: Slot,
        /// What the host's game accepted it with.
        welcome: &'a [u8],
    },
    /// The join failed, every link is closed, and the session is idle.
    JoinFailed {
        /// Why.
        reason: JoinFailure,
        /// What the host's game rejected it with.
        data: &'a [u8],
    },
    /// This peer is no longer a member, every link is closed, and the session is idle.
    Left {
        /// Why.
        reason: LeaveReason,
    },
    /// The session is dialling this peer. A platform that must open a path first should do so now.
    PathWanted {
        /// Who.
        peer: PeerId,
        /// Where.
        address: Address,
    },
    /// As host: a peer asks to join. Answer with `accept` or `reject`.
    JoinRequested {
        /// Who.
        peer: PeerId,
        /// Its profile.
        profile: &'a [u8],
        /// What it passed to `join`.
        data: &'a [u8],
    },
    /// As host: a joiner has reached every member. Answer with `accept` or `reject`.
    JoinVerified {
        /// Who.
        peer: PeerId,
        /// Its profile.
        profile: &'a [u8],
        /// What it passed to `join`.
        data: &'a [u8],
    },
    /// Another member is in the roster. No message from it comes before this.
    MemberJoined {
        /// Who.
        member: PeerId,
        /// Its seat.
        slot: Slot,
        /// Its profile.
        profile: &'a [u8],
    },
    /// Another member is no longer in the roster. No message from it comes after this.
    MemberLeft {
        /// Who.
        member: PeerId,
        /// Why.
        reason: LeaveReason,
    },
    /// Another member has a new profile.
    ProfileChanged {
        /// Who.
        member: PeerId,
        /// The new profile.
        profile: &'a [u8],
    },
    /// Another member has fallen silent, gone away or come back.
    PresenceChanged {
        /// Who.
        member: PeerId,
        /// How it now stands.
        presence: Presence,
    },
    /// The host is known for the first time, or has changed.
    HostChanged {
        /// The new host, which may be this peer.
        host: PeerId,
        /// The host that was last reported.
        previous: Option<PeerId>,
    },
    /// Too few members are responsive to agree on anything. Writes wait; messages and motion go on.
    MajorityLost,
    /// Writes are being confirmed again.
    MajorityRegained,
    /// This side of a split has gone on without the rest.
    Branched,
    /// This peer has been admitted again after an outage, or into a better branch, and now holds
    /// that one's state. The differences follow. Its slot may have changed, session time may have
    /// jumped, and reliable messages to or from anyone may have been lost. A game that has read no events
    /// while many members came and went gets this too.
    StateReplaced,
    /// A better branch or session was met and could not be joined. Both go on, and it is tried again.
    MergeFailed {
        /// Why.
        reason: JoinFailure,
    },
    /// A message from another member.
    Message {
        /// Who sent it.
        from: PeerId,
        /// How.
        channel: Channel,
        /// What. [`decode`](crate::decode) reads one that was sent as a value.
        bytes: &'a [u8],
    },
    /// The link to a member was made afresh, so reliable messages either way may have been lost.
    LinkReset {
        /// Who.
        member: PeerId,
    },
    /// A key in the shared table was set or removed.
    ValueChanged {
        /// Which key.
        key: &'a str,
        /// Its value, unless it was removed.
        value: Option<&'a [u8]>,
    },
    /// One of this peer's writes has ended. The change that it made has already been reported.
    WriteResolved {
        /// Which write.
        write: WriteId,
        /// How it ended.
        outcome: Outcome,
    },
    /// A member has become ready at a barrier, or ceased to be.
    ReadyChanged {
        /// Which barrier.
        barrier: u32,
    },
    /// Every member is ready. All get the same time, from which to count down together.
    AllReady {
        /// Which barrier.
        barrier: u32,
        /// When the host learnt of the last member.
        at: SessionTime,
    },
    /// A group was created or deleted, or its members changed.
    GroupChanged {
        /// Which group.
        group: u32,
    },
    /// An entity exists, this peer's own included. Its first update may follow a moment later.
    EntitySpawned {
        /// Which entity.
        entity: EntityId,
        /// Its owner.
        owner: PeerId,
        /// What it is.
        data: &'a [u8],
    },
    /// An entity no longer exists.
    EntityDespawned {
        /// Which entity.
        entity: EntityId,
        /// Its last owner.
        owner: PeerId,
    },
    /// An entity has a new owner.
    OwnerChanged {
        /// Which entity.
        entity: EntityId,
        /// The new owner, which may be this peer.
        owner: PeerId,
        /// The owner that was last reported.
        previous: PeerId,
    },
    /// An entity that this peer spawned will not exist: the session is full of them, or this peer's
    /// state was replaced first.
    SpawnFailed {
        /// Which entity.
        entity: EntityId,
    },
    /// Under token pacing: this peer has had its turn.
    Turn {
        /// In which round. It rises with every turn.
        round: u64,
    },
    /// A session answered a search. Each answers again twice a second.
    SessionFound(Listing),
    /// As host: the rendezvous holds the session's room, so its code can be shared.
    #[cfg(feature = "rendezvous")]
    RoomOpened,
    /// As host: the rendezvous does not hold the session's room. The session goes on, and keeps trying.
    #[cfg(feature = "rendezvous")]
    RoomFailed {
        /// Why.
        reason: crate::discovery::RoomFailure,
    },
    /// For a second, this peer has offered more than its uplink carries. Reliable messages wait, motion gets coarser,
    /// and unreliable messages may be dropped. [`Session::uplink_stats`](crate::Session::uplink_stats) has the rate.
    UplinkFull,
    /// All that this peer offers fits its uplink again.
    UplinkCleared,
}
