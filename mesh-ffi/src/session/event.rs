//! What a session tells its game.

use mesh_proto::{Event, JoinFailure, Listing};

use super::transactions::command_number;
use super::write_number;
use crate::{
    MeshAddress, MeshBlobId, MeshBlobOutcome, MeshBytes, MeshChannel, MeshCommandId, MeshEntityId,
    MeshJoinFailure, MeshLeaveReason, MeshLimit, MeshOutcome, MeshPeerId, MeshPresence, MeshPublicRoom,
    MeshRoomFailure, MeshSessionId, MeshSessionTime, MeshTicket, MeshWriteId, peer_number,
};

/// What an event says. Each kind names the fields of `MeshEvent` that it sets.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshEventKind {
    /// Nothing that this header has a name for.
    None = 0,
    /// This peer is now a member, in `slot`, with the host's `welcome`. The other members, the host,
    /// the table and the entities follow.
    Joined = 1,
    /// The join ended in `join_failure`, with the host's `data` if it was rejected. The session is idle.
    JoinFailed = 2,
    /// This peer is no longer a member, for `leave_reason`. The session is idle.
    Left = 3,
    /// The session is dialling `peer` at `address`. A platform that must open a path should do so now.
    PathWanted = 4,
    /// As host: `peer` asks to join, with its `profile` and `data`. Accept or reject it.
    JoinRequested = 5,
    /// As host: `peer`, with its `profile` and `data`, has reached every member. Accept or reject it.
    JoinVerified = 6,
    /// Another `member` is in the roster, in `slot`, with `profile`. No message from it comes earlier.
    MemberJoined = 7,
    /// Another `member` is out of the roster, for `leave_reason`. No message from it comes later.
    MemberLeft = 8,
    /// Another `member` has a new `profile`.
    ProfileChanged = 9,
    /// Another `member` has a new `presence`.
    PresenceChanged = 10,
    /// `host`, which may be this peer, has taken over from `previous`, which is 0 the first time.
    HostChanged = 11,
    /// Too few members are responsive to agree on anything. Writes wait; messages and motion go on.
    MajorityLost = 12,
    /// Writes are being confirmed again.
    MajorityRegained = 13,
    /// This side of a split has gone on without the rest.
    Branched = 14,
    /// This peer has been admitted again, or into a better branch, and the differences follow. Its slot
    /// may have changed, session time may have jumped, and reliable messages may have been lost.
    StateReplaced = 15,
    /// A better branch was met, and joining it ended in `join_failure`. It is tried again.
    MergeFailed = 16,
    /// `bytes` have come `from` a member, on `channel` and `channel_number`.
    Message = 17,
    /// The link to `member` was made afresh, so reliable messages either way may have been lost.
    LinkReset = 18,
    /// `key` in the shared table was set to `value` or, without `has_value`, removed.
    ValueChanged = 19,
    /// This peer's `write` has ended in `outcome`. The change that it made has already been reported.
    WriteResolved = 20,
    /// A member has become ready at `barrier`, or ceased to be.
    ReadyChanged = 21,
    /// Every member is ready at `barrier`. All get the same time `at`, from which to count down.
    AllReady = 22,
    /// `group` was created or deleted, or its members changed.
    GroupChanged = 23,
    /// `entity` exists, with `owner` and `data`. Its first update may follow a moment later.
    EntitySpawned = 24,
    /// `entity`, last of `owner`, no longer exists.
    EntityDespawned = 25,
    /// `entity` has passed from `previous` to `owner`, which may be this peer.
    OwnerChanged = 26,
    /// `entity`, which this peer spawned, will not exist.
    SpawnFailed = 27,
    /// Under token pacing: this peer has had its turn in `round`.
    Turn = 28,
    /// `session` answered a search from `address`, with its `members`, `capacity`, `closed`, `locked`
    /// and `name`. Each answers again twice a second.
    SessionFound = 29,
    /// As host: the rendezvous holds the session's room, so its code can be shared.
    RoomOpened = 30,
    /// As host: the rendezvous does not hold the room, for `room_failure`. The session keeps trying.
    RoomFailed = 31,
    /// For a second, more has been offered than this device's uplink carries. Reliable messages wait, and unreliable
    /// ones may be dropped.
    UplinkFull = 32,
    /// What is offered fits the uplink again.
    UplinkCleared = 33,
    /// Another member has set `component` of `entity` to `value`. After `MESH_EVENT_KIND_STATE_REPLACED`, it lacks
    /// `has_value` until the owner's arrives.
    ComponentChanged = 34,
    /// The transient `entity` exists, with `owner` and `data`, and has a pose.
    TransientSpawned = 35,
    /// The transient `entity` is over.
    TransientEnded = 36,
    /// As host: `bytes` are the next command `from` a member, which may be this peer. Resolve its `ticket`. It comes again
    /// if that conflicts or is not done within a second, so change nothing for it but through the resolution.
    CommandReceived = 37,
    /// This peer's `command` has taken effect once, with the answer in `bytes`.
    CommandAnswered = 38,
    /// This peer lost its seat before it learnt whether `command` took effect.
    CommandLost = 39,
    /// `member` asks for this peer's locked `entity`. Give it, or decline.
    EntityRequested = 40,
    /// This peer will not get the `entity` that it requested.
    RequestDeclined = 41,
    /// A `blob` of `len` bytes is offered `from` a member, which says what it is in `data`. Accept or cancel it.
    BlobOffered = 42,
    /// There is room for `len` more bytes of `blob`, from `offset`. Supply them.
    BlobWanted = 43,
    /// `bytes` are the next of `blob`, at `offset`.
    BlobData = 44,
    /// The transfer of `blob` to or from `member` has ended in `blob_outcome`.
    BlobEnded = 45,
    /// `room` is on the page that `mesh_session_list_rooms` asked for.
    RoomListed = 46,
    /// That page is complete. With `has_next_page`, ask for `next_page` to go on.
    PageEnded = 47,
    /// The rendezvous did not give that page, for `room_failure`.
    PageFailed = 48,
    /// The session's list has no room for a ban that this member has brought through a merge. It keeps the ban, enforces it
    /// while it is host, and adds it once there is room.
    ListFull = 49,
}

/// What a session tells its game. Fields that its kind does not name are zero.
///
/// Events about state are the difference from what the game was last told, in the order in which the session
/// agreed on them. A game that reads slowly sees changes merged, and never misses the last.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshEvent {
    /// `sizeof(MeshEvent)`.
    pub size: u32,
    /// What it says.
    pub kind: MeshEventKind,
    /// A peer that may not be a member yet.
    pub peer: MeshPeerId,
    /// The member that it is about, or that a join could not reach.
    pub member: MeshPeerId,
    /// Who sent the message.
    pub from: MeshPeerId,
    /// The new host.
    pub host: MeshPeerId,
    /// The entity's owner.
    pub owner: MeshPeerId,
    /// The host or the owner that was last reported.
    pub previous: MeshPeerId,
    /// Which entity.
    pub entity: MeshEntityId,
    /// Which write.
    pub write: MeshWriteId,
    /// When the host learnt that the last member was ready.
    pub at: MeshSessionTime,
    /// The token's round. It rises with every turn.
    pub round: u64,
    /// The message.
    pub bytes: MeshBytes,
    /// What the peer says about itself.
    pub profile: MeshBytes,
    /// What the host's game accepted this peer with.
    pub welcome: MeshBytes,
    /// What a joiner asked with, what it was rejected with, or what an entity is.
    pub data: MeshBytes,
    /// The key, as text.
    pub key: MeshBytes,
    /// The key's or the component's value.
    pub value: MeshBytes,
    /// Where the peer is, or a member of the session that was found.
    pub address: MeshAddress,
    /// A seat: a number below `MeshLimits.members`, for indexing the game's own tables.
    pub slot: u32,
    /// Which barrier.
    pub barrier: u32,
    /// Which group.
    pub group: u32,
    /// How the message travelled.
    pub channel: MeshChannel,
    /// On which channel of that kind.
    pub channel_number: u32,
    /// How the member now stands.
    pub presence: MeshPresence,
    /// How the write ended.
    pub outcome: MeshOutcome,
    /// Why the member left.
    pub leave_reason: MeshLeaveReason,
    /// Why the join failed.
    pub join_failure: MeshJoinFailure,
    /// With `MESH_JOIN_FAILURE_TOO_SMALL`: which limit.
    pub limit: MeshLimit,
    /// Why the room is not held.
    pub room_failure: MeshRoomFailure,
    /// Tells one session that was found from another.
    pub session: MeshSessionId,
    /// How many members it has.
    pub members: u32,
    /// How many it may have.
    pub capacity: u32,
    /// How many bytes of `name` are in use.
    pub name_len: u32,
    /// The start of its host's profile.
    pub name: [u8; 32],
    /// Whether it is closed to newcomers.
    pub closed: bool,
    /// Whether it takes a key.
    pub locked: bool,
    /// Whether the key has a value, which may be empty.
    pub has_value: bool,
    /// Which of this peer's commands.
    pub command: MeshCommandId,
    /// What to resolve a command with.
    pub ticket: MeshTicket,
    /// Which blob.
    pub blob: MeshBlobId,
    /// Where in the blob.
    pub offset: usize,
    /// The blob's length, or how much of it is wanted.
    pub len: usize,
    /// How its transfer ended.
    pub blob_outcome: MeshBlobOutcome,
    /// Which component.
    pub component: u32,
    /// A public room.
    pub room: MeshPublicRoom,
    /// The page that follows.
    pub next_page: u32,
    /// Whether one does.
    pub has_next_page: bool,
    /// Zero.
    pub reserved: [u8; 3],
}

record!(MeshEvent(first_size = core::mem::offset_of!(MeshEvent, command)));

impl MeshEvent {
    fn set_failure(&mut self, failure: JoinFailure) {
        self.join_failure = failure.into();
        match failure {
            JoinFailure::Unreachable(member) => self.member = peer_number(member),
            JoinFailure::TooSmall(limit) => self.limit = limit.into(),
            _ => {}
        }
    }

    fn set_listing(&mut self, listing: &Listing) {
        self.session = u32::from_be_bytes(listing.session.to_bytes());
        self.address = listing.address.into();
        (self.members, self.capacity) = (listing.members.into(), listing.capacity.into());
        (self.closed, self.locked) = (listing.closed, listing.locked);
        for (place, byte) in self.name.iter_mut().zip(listing.name()) {
            *place = *byte;
            self.name_len += 1;
        }
    }
}

impl From<Event<'_>> for MeshEvent {
    fn from(event: Event<'_>) -> Self {
        use MeshEventKind as Kind;
        let mut it = MeshEvent::default();
        it.kind = match event {
            Event::Joined { slot, welcome } => {
                (it.slot, it.welcome) = (slot.index() as u32, welcome.into());
                Kind::Joined
            }
            Event::JoinFailed { reason, data } => {
                it.set_failure(reason);
                it.data = data.into();
                Kind::JoinFailed
            }
            Event::Left { reason } => {
                it.leave_reason = reason.into();
                Kind::Left
            }
            Event::PathWanted { peer, address } => {
                (it.peer, it.address) = (peer_number(peer), address.into());
                Kind::PathWanted
            }
            Event::JoinRequested { peer, profile, data } => {
                (it.peer, it.profile, it.data) = (peer_number(peer), profile.into(), data.into());
                Kind::JoinRequested
            }
            Event::JoinVerified { peer, profile, data } => {
                (it.peer, it.profile, it.data) = (peer_number(peer), profile.into(), data.into());
                Kind::JoinVerified
            }
            Event::MemberJoined { member, slot, profile } => {
                (it.member, it.slot, it.profile) = (peer_number(member), slot.index() as u32, profile.into());
                Kind::MemberJoined
            }
            Event::MemberLeft { member, reason } => {
                (it.member, it.leave_reason) = (peer_number(member), reason.into());
                Kind::MemberLeft
            }
            Event::ProfileChanged { member, profile } => {
                (it.member, it.profile) = (peer_number(member), profile.into());
                Kind::ProfileChanged
            }
            Event::PresenceChanged { member, presence } => {
                (it.member, it.presence) = (peer_number(member), presence.into());
                Kind::PresenceChanged
            }
            Event::HostChanged { host, previous } => {
                (it.host, it.previous) = (peer_number(host), previous.map_or(0, peer_number));
                Kind::HostChanged
            }
            Event::MajorityLost => Kind::MajorityLost,
            Event::MajorityRegained => Kind::MajorityRegained,
            Event::Branched => Kind::Branched,
            Event::StateReplaced => Kind::StateReplaced,
            Event::MergeFailed { reason } => {
                it.set_failure(reason);
                Kind::MergeFailed
            }
            Event::Message { from, channel, bytes } => {
                (it.from, it.bytes) = (peer_number(from), bytes.into());
                (it.channel, it.channel_number) = MeshChannel::split(channel);
                Kind::Message
            }
            Event::LinkReset { member } => {
                it.member = peer_number(member);
                Kind::LinkReset
            }
            Event::ValueChanged { key, value } => {
                (it.key, it.value, it.has_value) = (key.into(), value.unwrap_or(&[]).into(), value.is_some());
                Kind::ValueChanged
            }
            Event::WriteResolved { write, outcome } => {
                (it.write, it.outcome) = (write_number(write), outcome.into());
                Kind::WriteResolved
            }
            Event::ReadyChanged { barrier } => {
                it.barrier = barrier;
                Kind::ReadyChanged
            }
            Event::AllReady { barrier, at } => {
                (it.barrier, it.at) = (barrier, at.as_micros());
                Kind::AllReady
            }
            Event::GroupChanged { group } => {
                it.group = group;
                Kind::GroupChanged
            }
            Event::EntitySpawned { entity, owner, data } => {
                (it.entity, it.owner, it.data) = (entity.to_bits(), peer_number(owner), data.into());
                Kind::EntitySpawned
            }
            Event::EntityDespawned { entity, owner } => {
                (it.entity, it.owner) = (entity.to_bits(), peer_number(owner));
                Kind::EntityDespawned
            }
            Event::OwnerChanged { entity, owner, previous } => {
                (it.entity, it.owner, it.previous) =
                    (entity.to_bits(), peer_number(owner), peer_number(previous));
                Kind::OwnerChanged
            }
            Event::SpawnFailed { entity } => {
                it.entity = entity.to_bits();
                Kind::SpawnFailed
            }
            Event::Turn { round } => {
                it.round = round;
                Kind::Turn
            }
            Event::SessionFound(listing) => {
                it.set_listing(&listing);
                Kind::SessionFound
            }
            Event::RoomOpened => Kind::RoomOpened,
            Event::RoomFailed { reason } => {
                it.room_failure = reason.into();
                Kind::RoomFailed
            }
            Event::UplinkFull => Kind::UplinkFull,
            Event::UplinkCleared => Kind::UplinkCleared,
            Event::ComponentChanged { entity, component, value } => {
                (it.entity, it.component) = (entity.to_bits(), component.into());
                (it.value, it.has_value) = (value.unwrap_or(&[]).into(), value.is_some());
                Kind::ComponentChanged
            }
            Event::TransientSpawned { entity, owner, data } => {
                (it.entity, it.owner, it.data) = (entity.to_bits(), peer_number(owner), data.into());
                Kind::TransientSpawned
            }
            Event::TransientEnded { entity } => {
                it.entity = entity.to_bits();
                Kind::TransientEnded
            }
            Event::CommandReceived { ticket, from, bytes } => {
                (it.ticket.bits, it.from, it.bytes) = (ticket.to_bits(), peer_number(from), bytes.into());
                Kind::CommandReceived
            }
            Event::CommandAnswered { command, answer } => {
                (it.command, it.bytes) = (command_number(command), answer.into());
                Kind::CommandAnswered
            }
            Event::CommandLost { command } => {
                it.command = command_number(command);
                Kind::CommandLost
            }
            Event::EntityRequested { entity, member } => {
                (it.entity, it.member) = (entity.to_bits(), peer_number(member));
                Kind::EntityRequested
            }
            Event::RequestDeclined { entity } => {
                it.entity = entity.to_bits();
                Kind::RequestDeclined
            }
            Event::BlobOffered { blob, from, len, about } => {
                (it.blob, it.from, it.len, it.data) = (blob.to_bits(), peer_number(from), len, about.into());
                Kind::BlobOffered
            }
            Event::BlobWanted { blob, offset, len } => {
                (it.blob, it.offset, it.len) = (blob.to_bits(), offset, len);
                Kind::BlobWanted
            }
            Event::BlobData { blob, offset, bytes } => {
                (it.blob, it.offset, it.bytes) = (blob.to_bits(), offset, bytes.into());
                Kind::BlobData
            }
            Event::BlobEnded { blob, member, outcome } => {
                (it.blob, it.member, it.blob_outcome) = (blob.to_bits(), peer_number(member), outcome.into());
                Kind::BlobEnded
            }
            Event::RoomListed(room) => {
                it.room = room.into();
                Kind::RoomListed
            }
            Event::PageEnded { next } => {
                (it.has_next_page, it.next_page) = (next.is_some(), next.unwrap_or_default().to_bits());
                Kind::PageEnded
            }
            Event::PageFailed { reason } => {
                it.room_failure = reason.into();
                Kind::PageFailed
            }
            #[cfg(feature = "identity")]
            Event::ListFull => Kind::ListFull,
            _ => Kind::None,
        };
        it
    }
}
