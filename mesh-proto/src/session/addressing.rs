//! Whom a message is for, and what it waits for.

use crate::base::PeerId;
use crate::consensus::WriteId;
use crate::ledger::EntityId;

/// Who gets a message. The sender never does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "record", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum To {
    /// Every other member.
    All,
    /// One other member.
    Member(PeerId),
    /// The host, which must be another member.
    Host,
    /// The other members of a group. The sender need not be in it.
    Group(u32),
}

impl From<PeerId> for To {
    fn from(member: PeerId) -> To {
        To::Member(member)
    }
}

/// What a message waits for: see [`Session::send_after`](crate::Session::send_after).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "record", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum After {
    /// One of this peer's writes.
    Write(WriteId),
    /// The spawn of an entity, whoever made it.
    Spawn(EntityId),
}

impl From<WriteId> for After {
    fn from(write: WriteId) -> After {
        After::Write(write)
    }
}

impl From<EntityId> for After {
    fn from(entity: EntityId) -> After {
        After::Spawn(entity)
    }
}
