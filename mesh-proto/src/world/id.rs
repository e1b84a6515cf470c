//! Clients and entities, as both ends of a world name them.

use core::fmt;

use serde::{Deserialize, Serialize};

use crate::base::{Key, PeerId, Secret};
use crate::ledger::EntityId;
use crate::motion::Pose;
use crate::replication::Transient;

/// A client's lasting name, which the game's login service chooses: an account number, say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct ClientId(pub u64);

impl ClientId {
    /// This client's own key, given the server's. It is good for this id alone, and tells nothing
    /// about the server's key or another client's.
    pub fn key(self, server: &Key) -> Key {
        Key(Secret(server.0.derive(&[b"client", &self.peer().to_bytes()])))
    }

    pub(super) fn peer(self) -> PeerId {
        PeerId::from_bytes(self.0.to_le_bytes())
    }

    pub(super) fn of(peer: PeerId) -> ClientId {
        ClientId(u64::from_le_bytes(peer.to_bytes()))
    }
}

impl fmt::Display for ClientId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One entity of a world, as the server or a client has it now.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct WorldEntity<'a> {
    /// Its id.
    pub id: EntityId,
    /// The client whose character it is; `None` for one of the server's own.
    pub owner: Option<ClientId>,
    /// What it is.
    pub data: &'a [u8],
    /// Where it is.
    pub pose: Pose,
}

impl<'a> WorldEntity<'a> {
    pub(super) fn of_transient(Transient { id, owner, data, pose }: Transient<'a>) -> Self {
        WorldEntity { id, owner: owner.map(ClientId::of), data, pose }
    }
}
