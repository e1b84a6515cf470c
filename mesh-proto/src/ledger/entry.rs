//! What the log carries.

use serde::{Deserialize, Serialize};

use super::{Booking, EntityId, HostPreference, LeaveReason, Rank, Tenure};
use crate::base::{Address, DeviceId, PeerId, SessionTime, Slot, SlotSet, fingerprint};
use crate::log::Index;
use crate::motion::Tuning;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Entry<'a> {
    /// A new host's first entry. It confirms nothing from earlier terms except through this.
    Hosting(Slot),
    Admit(#[serde(borrow)] Admission<'a>),
    Remove {
        slot: Slot,
        reason: LeaveReason,
        at: SessionTime,
    },
    /// These members go on as a branch, without the others.
    Fork {
        rank: Rank,
        kept: SlotSet,
        at: SessionTime,
    },
    /// A member's proposal, which is an encoded [`Op`].
    Write {
        slot: Slot,
        admitted: Index,
        number: u64,
        at: SessionTime,
        op: &'a [u8],
    },
}

/// Seats a peer. If the seat is taken, by the same peer or the same device, all that it holds stays.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Admission<'a> {
    pub slot: Slot,
    pub id: PeerId,
    pub attempt: u32,
    pub address: Option<Address>,
    pub device: Option<DeviceId>,
    pub preference: HostPreference,
    pub profile: &'a [u8],
    pub welcome: &'a [u8],
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Op<'a> {
    Set {
        key: &'a str,
        value: Option<&'a [u8]>,
        condition: Condition,
    },
    Profile(&'a [u8]),
    Prefer(HostPreference),
    Close(bool),
    Ready {
        barrier: u32,
        ready: bool,
    },
    Group {
        group: u32,
        change: GroupChange,
    },
    Spawn {
        entity: EntityId,
        tenure: Tenure,
        tuning: Tuning,
        data: &'a [u8],
    },
    Despawn(EntityId),
    Give {
        entity: EntityId,
        to: PeerId,
    },
    /// Takes an entity, unless it has changed hands since the entry `granted`.
    Claim {
        entity: EntityId,
        granted: Index,
    },
    Book(Option<Booking>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Condition {
    Always,
    Absent,
    /// The value has this fingerprint, so that a conditional write is no longer than a plain one.
    Holds([u8; 8]),
}

impl Condition {
    pub fn expecting(value: Option<&[u8]>) -> Condition {
        value.map_or(Condition::Absent, |value| Condition::Holds(fingerprint(value)))
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum GroupChange {
    Create,
    Delete,
    Add(PeerId),
    Remove(PeerId),
}
