//! What a server tells its game.

use crate::ledger::{EntityId, LeaveReason};
use crate::link::Channel;
use crate::world::ClientId;

/// What a server tells its game. Slices borrow the buffer given to [`WorldServer::poll_event`](super::WorldServer::poll_event).
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ServerEvent<'a> {
    /// A client that holds its key asks to join. Answer with `accept` or `reject`.
    JoinRequested {
        /// Who.
        client: ClientId,
        /// What it passed to `join`.
        data: &'a [u8],
    },
    /// A client is gone, and out of its groups. No message from it comes after this.
    ClientLeft {
        /// Who.
        client: ClientId,
        /// Why. [`LeaveReason::Rebooted`] means that the same id is connecting again, and that its unread
        /// messages are lost.
        reason: LeaveReason,
    },
    /// A message from a client.
    Message {
        /// Who sent it.
        from: ClientId,
        /// How.
        channel: Channel,
        /// What.
        bytes: &'a [u8],
    },
    /// A client has written a component of its character. The clients that see it are sent that too.
    ComponentChanged {
        /// The character.
        entity: EntityId,
        /// Which component.
        component: u8,
        /// Its value.
        value: &'a [u8],
    },
    /// A transient entity exists, the server's own included.
    TransientSpawned {
        /// Which entity.
        entity: EntityId,
        /// Whose it is; `None` for one of the server's own.
        owner: Option<ClientId>,
        /// What it is.
        data: &'a [u8],
    },
    /// A transient entity's time is up, or its owner has ended it or left.
    TransientEnded {
        /// Which entity.
        entity: EntityId,
    },
    /// This server, which is one of several, has begun or ceased to serve.
    #[cfg(feature = "cluster")]
    ClusterChanged {
        /// Where it stands now.
        state: crate::world::ClusterState,
    },
    /// The store had no such world until this server came. It is the one to spawn what a new world starts with. No server gets
    /// this again, even if this one dies before that has a checkpoint.
    #[cfg(feature = "cluster")]
    WorldFounded,
    /// A client that is in the world is now this server's, with its character, groups and memo.
    #[cfg(feature = "cluster")]
    ClientArrived {
        /// Who.
        client: ClientId,
        /// Whether it comes from a checkpoint, and so may have lost its last two seconds.
        is_restored: bool,
    },
    /// A client is no longer this server's, nor is its character. No message from it comes after this.
    #[cfg(feature = "cluster")]
    ClientDeparted {
        /// Who.
        client: ClientId,
    },
    /// An entity that is nobody's character is now this server's to move.
    #[cfg(feature = "cluster")]
    EntityArrived {
        /// Which entity.
        entity: EntityId,
        /// Whether it comes from a checkpoint, and so may have lost its last two seconds.
        is_restored: bool,
    },
    /// Such an entity is no longer this server's.
    #[cfg(feature = "cluster")]
    EntityDeparted {
        /// Which entity.
        entity: EntityId,
    },
    /// Reliable messages to or from a client may have been lost: a server has died, the client has had to link afresh, or it
    /// has fallen 256 kB behind with those from other servers.
    #[cfg(feature = "cluster")]
    MessagesLost {
        /// Who.
        client: ClientId,
    },
    /// Some server's game has called [`tell`](super::WorldServer::tell) for an entity of this one's.
    #[cfg(feature = "cluster")]
    Told {
        /// Which entity.
        entity: EntityId,
        /// What.
        bytes: &'a [u8],
    },
}
