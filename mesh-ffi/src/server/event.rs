//! What a world's server tells its game.

use mesh_proto::world::ServerEvent;

use crate::{MeshBytes, MeshChannel, MeshClientId, MeshEntityId, MeshLeaveReason, optional};

/// What a world server's event says. Each kind names the fields of `MeshServerEvent` that it sets.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshServerEventKind {
    /// Nothing that this header has a name for.
    None = 0,
    /// `client` holds its key and asks to join, with `data`. Accept or reject it within 30 s.
    JoinRequested = 1,
    /// `client` is gone, for `leave_reason`, and out of its groups. No message from it comes after this.
    ClientLeft = 2,
    /// `bytes` have come from `client`, on `channel` and `channel_number`.
    Message = 3,
    /// A client has set `component` of its character `entity` to `value`.
    ComponentChanged = 4,
    /// The transient `entity` exists, with `data`. With `has_client` it is that of `client`, and otherwise the server's.
    TransientSpawned = 5,
    /// The transient `entity` is over.
    TransientEnded = 6,
}

/// What a world's server tells its game. Fields that its kind does not name are zero.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshServerEvent {
    /// `sizeof(MeshServerEvent)`.
    pub size: u32,
    /// What it says.
    pub kind: MeshServerEventKind,
    /// With `has_client`: the client that it is about.
    pub client: MeshClientId,
    /// Which entity.
    pub entity: MeshEntityId,
    /// The message.
    pub bytes: MeshBytes,
    /// The component's value.
    pub value: MeshBytes,
    /// What the client passed to `join`, or what an entity is.
    pub data: MeshBytes,
    /// How the message travelled.
    pub channel: MeshChannel,
    /// On which channel of that kind.
    pub channel_number: u32,
    /// Why the client left.
    pub leave_reason: MeshLeaveReason,
    /// Which component.
    pub component: u32,
    /// Whether `client` is set.
    pub has_client: bool,
    /// Zero.
    pub reserved: [u8; 7],
}

record!(MeshServerEvent);

impl From<ServerEvent<'_>> for MeshServerEvent {
    fn from(event: ServerEvent<'_>) -> Self {
        use MeshServerEventKind as Kind;
        let mut it = MeshServerEvent::default();
        let (kind, client) = match event {
            ServerEvent::JoinRequested { client, data } => {
                it.data = data.into();
                (Kind::JoinRequested, Some(client))
            }
            ServerEvent::ClientLeft { client, reason } => {
                it.leave_reason = reason.into();
                (Kind::ClientLeft, Some(client))
            }
            ServerEvent::Message { from, channel, bytes } => {
                ((it.channel, it.channel_number), it.bytes) = (MeshChannel::split(channel), bytes.into());
                (Kind::Message, Some(from))
            }
            ServerEvent::ComponentChanged { entity, component, value } => {
                (it.entity, it.component, it.value) = (entity.to_bits(), component.into(), value.into());
                (Kind::ComponentChanged, None)
            }
            ServerEvent::TransientSpawned { entity, owner, data } => {
                (it.entity, it.data) = (entity.to_bits(), data.into());
                (Kind::TransientSpawned, owner)
            }
            ServerEvent::TransientEnded { entity } => {
                it.entity = entity.to_bits();
                (Kind::TransientEnded, None)
            }
            _ => (Kind::None, None),
        };
        (it.kind, (it.has_client, it.client)) = (kind, optional(client));
        it
    }
}
