//! What a client tells its game.

use crate::ledger::{EntityId, LeaveReason};
use crate::link::Channel;
use crate::membership::JoinFailure;
use crate::world::ClientId;

/// What a client tells its game. Slices borrow the buffer given to [`WorldClient::poll_event`](super::WorldClient::poll_event).
///
/// Events about state are the difference from what the game was last told, so a game that reads slowly
/// may never hear of an entity that came and went.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ClientEvent<'a> {
    /// The server has accepted this client.
    Joined {
        /// What its game accepted it with.
        welcome: &'a [u8],
    },
    /// The join failed, and the client is idle.
    JoinFailed {
        /// Why.
        reason: JoinFailure,
        /// What the server's game rejected it with.
        data: &'a [u8],
    },
    /// This client is out of the world and idle. All its entities and groups are gone with this event.
    Left {
        /// Why.
        reason: LeaveReason,
        /// What the server's game kicked it with.
        data: &'a [u8],
    },
    /// An entity has come into view, and has a pose. It may be this client's own character.
    Appeared {
        /// Which entity.
        entity: EntityId,
        /// Whose character it is; `None` for one of the server's own.
        owner: Option<ClientId>,
        /// What it is.
        data: &'a [u8],
    },
    /// An entity has gone out of view, or no longer exists.
    Disappeared {
        /// Which entity.
        entity: EntityId,
        /// Whose character it was last reported to be.
        owner: Option<ClientId>,
    },
    /// An entity in view has a new owner.
    OwnerChanged {
        /// Which entity.
        entity: EntityId,
        /// Whose character it now is.
        owner: Option<ClientId>,
        /// Whose it was last reported to be.
        previous: Option<ClientId>,
    },
    /// The server has given this client a character, or put its character somewhere. Move it on from its
    /// [`pose`](super::WorldClient::pose).
    Placed {
        /// The character.
        entity: EntityId,
    },
    /// This client has entered or left a group, or the group's other members have changed.
    GroupChanged {
        /// Which group.
        group: u32,
    },
    /// A message from the server, or from a client in one of this client's groups.
    Message {
        /// Which client sent it; `None` for the server.
        from: Option<ClientId>,
        /// How.
        channel: Channel,
        /// What.
        bytes: &'a [u8],
    },
    /// The link to a client in a group was made afresh, so reliable messages either way may have been
    /// lost. They may also be when the two stop sharing any group.
    LinkReset {
        /// Who.
        client: ClientId,
    },
    /// Another has written a component of an entity in view. The first values follow its `Appeared` by a round trip.
    ComponentChanged {
        /// Which entity.
        entity: EntityId,
        /// Which component.
        component: u8,
        /// Its value.
        value: &'a [u8],
    },
    /// A transient entity exists and has a pose, this client's own included.
    TransientSpawned {
        /// Which entity.
        entity: EntityId,
        /// Whose it is; `None` for one of the server's own.
        owner: Option<ClientId>,
        /// What it is.
        data: &'a [u8],
    },
    /// A transient entity's time is up, or its owner has ended it.
    TransientEnded {
        /// Which entity.
        entity: EntityId,
    },
    /// In a world with several servers: this client has lost a server, and goes on. Reliable messages either way may have been
    /// lost. If it was restored from a checkpoint, `Placed` follows.
    Resumed,
}
