//! What a world client tells its game.

use mesh_proto::JoinFailure;
use mesh_proto::world::ClientEvent;

use super::optional;
use crate::{
    MeshBytes, MeshChannel, MeshClientId, MeshEntityId, MeshJoinFailure, MeshLeaveReason, MeshLimit,
};

/// What a world client's event says. Each kind names the fields of `MeshClientEvent` that it sets.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshClientEventKind {
    /// Nothing that this header has a name for.
    None = 0,
    /// The server has accepted this client, with `welcome`.
    Joined = 1,
    /// The join ended in `join_failure`, with the server's `data` if it was rejected. The client is idle.
    JoinFailed = 2,
    /// This client is out of the world, for `leave_reason`, with the server's `data` if it was kicked. It
    /// is idle, and all its entities and groups are gone.
    Left = 3,
    /// `entity` has come into view, with `owner` and `data`, and has a pose. It may be this client's own.
    Appeared = 4,
    /// `entity`, last of `owner`, has gone out of view, or no longer exists.
    Disappeared = 5,
    /// `entity` has passed from `previous` to `owner`.
    OwnerChanged = 6,
    /// The server has given this client the character `entity`, or put it somewhere. Move it on from
    /// its pose.
    Placed = 7,
    /// This client has entered or left `group`, or the group's other members have changed.
    GroupChanged = 8,
    /// `bytes` have come `from` a client or from the server, on `channel` and `channel_number`.
    Message = 9,
    /// The link to `client` was made afresh, so reliable messages either way may have been lost.
    LinkReset = 10,
    /// Another has set `component` of `entity` to `value`.
    ComponentChanged = 11,
    /// The transient `entity` exists, with `owner` and `data`, and has a pose.
    TransientSpawned = 12,
    /// The transient `entity` is over.
    TransientEnded = 13,
    /// In a world with several servers: this client has lost a server, and goes on. Reliable messages may have been lost.
    Resumed = 14,
}

/// What a world client tells its game. Fields that its kind does not name are zero. A game that reads slowly
/// may never hear of an entity that came and went.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshClientEvent {
    /// `sizeof(MeshClientEvent)`.
    pub size: u32,
    /// What it says.
    pub kind: MeshClientEventKind,
    /// Which entity.
    pub entity: MeshEntityId,
    /// With `has_owner`: whose character it is.
    pub owner: MeshClientId,
    /// With `has_previous`: whose character it was.
    pub previous: MeshClientId,
    /// With `has_from`: which client sent the message.
    pub from: MeshClientId,
    /// The client that it is about.
    pub client: MeshClientId,
    /// The message.
    pub bytes: MeshBytes,
    /// What the server's game accepted this client with.
    pub welcome: MeshBytes,
    /// What this client was rejected or kicked with, or what an entity is.
    pub data: MeshBytes,
    /// Which group.
    pub group: u32,
    /// How the message travelled.
    pub channel: MeshChannel,
    /// On which channel of that kind.
    pub channel_number: u32,
    /// Why this client left.
    pub leave_reason: MeshLeaveReason,
    /// Why the join failed.
    pub join_failure: MeshJoinFailure,
    /// With `MESH_JOIN_FAILURE_TOO_SMALL`: which limit.
    pub limit: MeshLimit,
    /// Whether the entity is a client's character, and not one of the server's own.
    pub has_owner: bool,
    /// Whether it was a client's character.
    pub has_previous: bool,
    /// Whether the message is from a client, and not from the server.
    pub has_from: bool,
    /// Which component.
    pub component: u64,
    /// The component's value.
    pub value: MeshBytes,
}

record!(MeshClientEvent(first_size = core::mem::offset_of!(MeshClientEvent, component)));

impl From<ClientEvent<'_>> for MeshClientEvent {
    fn from(event: ClientEvent<'_>) -> Self {
        use MeshClientEventKind as Kind;
        let mut it = MeshClientEvent::default();
        it.kind = match event {
            ClientEvent::Joined { welcome } => {
                it.welcome = welcome.into();
                Kind::Joined
            }
            ClientEvent::JoinFailed { reason, data } => {
                (it.join_failure, it.data) = (reason.into(), data.into());
                if let JoinFailure::TooSmall(limit) = reason {
                    it.limit = limit.into();
                }
                Kind::JoinFailed
            }
            ClientEvent::Left { reason, data } => {
                (it.leave_reason, it.data) = (reason.into(), data.into());
                Kind::Left
            }
            ClientEvent::Appeared { entity, owner, data } => {
                (it.entity, (it.has_owner, it.owner), it.data) =
                    (entity.to_bits(), optional(owner), data.into());
                Kind::Appeared
            }
            ClientEvent::Disappeared { entity, owner } => {
                (it.entity, (it.has_owner, it.owner)) = (entity.to_bits(), optional(owner));
                Kind::Disappeared
            }
            ClientEvent::OwnerChanged { entity, owner, previous } => {
                (it.has_previous, it.previous) = optional(previous);
                (it.entity, (it.has_owner, it.owner)) = (entity.to_bits(), optional(owner));
                Kind::OwnerChanged
            }
            ClientEvent::Placed { entity } => {
                it.entity = entity.to_bits();
                Kind::Placed
            }
            ClientEvent::GroupChanged { group } => {
                it.group = group;
                Kind::GroupChanged
            }
            ClientEvent::Message { from, channel, bytes } => {
                ((it.has_from, it.from), it.bytes) = (optional(from), bytes.into());
                (it.channel, it.channel_number) = MeshChannel::split(channel);
                Kind::Message
            }
            ClientEvent::LinkReset { client } => {
                it.client = client.0;
                Kind::LinkReset
            }
            ClientEvent::ComponentChanged { entity, component, value } => {
                (it.entity, it.component, it.value) = (entity.to_bits(), component.into(), value.into());
                Kind::ComponentChanged
            }
            ClientEvent::TransientSpawned { entity, owner, data } => {
                (it.entity, (it.has_owner, it.owner), it.data) =
                    (entity.to_bits(), optional(owner), data.into());
                Kind::TransientSpawned
            }
            ClientEvent::TransientEnded { entity } => {
                it.entity = entity.to_bits();
                Kind::TransientEnded
            }
            ClientEvent::Resumed => Kind::Resumed,
            _ => Kind::None,
        };
        it
    }
}
