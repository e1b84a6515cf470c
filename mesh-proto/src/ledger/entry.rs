//! What the log carries.

use serde::{Deserialize, Serialize};

use super::Index;
use super::{Admission, Booking, Condition, EntityId, HostPreference, LeaveReason, Rank, Standing, Tenure};
use crate::base::{PeerId, PublicIdentity, SessionTime, Slot, SlotSet};
use crate::motion::Tuning;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Entry<'a> {
    /// A new host's first entry. Entries of earlier terms are only ever committed together with it.
    NewHost(Slot),
    Admit(#[serde(borrow)] Admission<'a>),
    Remove {
        slot: Slot,
        reason: LeaveReason,
        at: SessionTime,
    },
    /// These members go on as a branch. The others are removed, or at level 2 their seats are held.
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
    /// Encoded steps, at level 2. With `quiet`, the writer's game was given no `WriteId`.
    Transact {
        quiet: bool,
        steps: &'a [u8],
    },
    /// Books a room that is listed under this code and these tags. This and the rest are of level 2.
    Publish(Booking, &'a [u8]),
    List(PublicIdentity, Option<Standing>),
    InviteOnly(bool),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum GroupChange {
    Create,
    Delete,
    Add(PeerId),
    Remove(PeerId),
}
