//! What a session tells its game.

use crate::base::{Address, PeerId, SessionTime, Slot};
use crate::blob::{BlobId, BlobOutcome};
use crate::consensus::WriteId;
use crate::dealing::CommandId;
use crate::discovery::Listing;
use crate::ledger::Outcome;
use crate::ledger::{EntityId, LeaveReason, Ticket};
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
    /// Another member has written one of an entity's components. The first values follow its `EntitySpawned`.
    ComponentChanged {
        /// Which entity.
        entity: EntityId,
        /// Which component.
        component: u8,
        /// Its value. After `StateReplaced` it is `None` until the owner's arrives.
        value: Option<&'a [u8]>,
    },
    /// A transient entity exists and has a pose, this peer's own included.
    TransientSpawned {
        /// Which entity.
        entity: EntityId,
        /// Its owner.
        owner: PeerId,
        /// What it is.
        data: &'a [u8],
    },
    /// A transient entity's time is up, or its owner has ended it or left.
    TransientEnded {
        /// Which entity.
        entity: EntityId,
    },
    /// As host: a member's next command, which may be this peer's own. Answer it with
    /// [`Transaction::resolve`](crate::Transaction::resolve).
    ///
    /// It comes again if the resolution conflicts or is not made within a second, and a new host gets it if that was
    /// not confirmed. So change nothing for it but through the transaction, or once that is confirmed.
    CommandReceived {
        /// What to resolve it with.
        ticket: Ticket,
        /// Who sent it.
        from: PeerId,
        /// What.
        bytes: &'a [u8],
    },
    /// One of this peer's commands has taken effect, once. The changes that it made have already been reported.
    CommandAnswered {
        /// Which command.
        command: CommandId,
        /// What the host's game answered.
        answer: &'a [u8],
    },
    /// This member left, or its state was replaced, before it learnt whether a command took effect. If the new state
    /// lacks the effect, it never will have it.
    CommandLost {
        /// Which command.
        command: CommandId,
    },
    /// A member asks for a locked entity that this peer owns. Answer with `give` or `decline_request`. It is told
    /// again if another member's request comes or goes meanwhile.
    EntityRequested {
        /// Which entity.
        entity: EntityId,
        /// Who wants it.
        member: PeerId,
    },
    /// This peer will not get an entity that it requested: the owner has declined or unlocked it, or it is gone.
    RequestDeclined {
        /// Which entity.
        entity: EntityId,
    },
    /// A member offers a blob. Answer with `accept_blob` or `cancel_blob`.
    BlobOffered {
        /// Which blob.
        blob: BlobId,
        /// Who sends it.
        from: PeerId,
        /// Its length.
        len: usize,
        /// What the sender says that it is.
        about: &'a [u8],
    },
    /// There is room for more of a blob that this peer sends. Pass it to `supply_blob`, now or when it has been read.
    BlobWanted {
        /// Which blob.
        blob: BlobId,
        /// Where in the blob the bytes start.
        offset: usize,
        /// How many there is room for.
        len: usize,
    },
    /// The next bytes of a blob that this peer has accepted. They come once, and in order.
    BlobData {
        /// Which blob.
        blob: BlobId,
        /// Where in the blob they start.
        offset: usize,
        /// At most `message_bytes` of them.
        bytes: &'a [u8],
    },
    /// A blob's transfer to or from one member is over.
    BlobEnded {
        /// Which blob.
        blob: BlobId,
        /// The member at the other end.
        member: PeerId,
        /// How it ended.
        outcome: BlobOutcome,
    },
    /// One room of the page that [`list_rooms`](crate::Session::list_rooms) asked for.
    #[cfg(feature = "rendezvous")]
    RoomListed(crate::discovery::PublicRoom<'a>),
    /// That page is complete.
    #[cfg(feature = "rendezvous")]
    PageEnded {
        /// The next page, unless this was the last.
        next: Option<crate::discovery::Page>,
    },
    /// The rendezvous did not give that page.
    #[cfg(feature = "rendezvous")]
    PageFailed {
        /// Why.
        reason: crate::discovery::RoomFailure,
    },
    /// The session's list has no room for a ban that this member has brought through a merge. It keeps the ban, enforces it
    /// while it is host, and adds it once there is room.
    #[cfg(feature = "identity")]
    ListFull,
}
