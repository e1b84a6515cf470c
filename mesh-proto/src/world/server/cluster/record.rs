//! Entities and clients as bytes: for a checkpoint, and for another server.
//!
//! These types are checkpoint format 1. A change to any of them needs a new number, and a reader for this one.

use alloc::vec;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::keys::ServerId;
use crate::base::SessionTime;
use crate::interest::Point;
use crate::ledger::{EntityId, Tenure};
use crate::motion::{Sample, Tuning, write_sample};
use crate::replication::Version;
use crate::wire::{encode, encoded_len};
use crate::world::ClientId;
use crate::world::frames::{ClientLimits, OwnerEpoch};

/// The first byte of a checkpoint, and of the charter.
pub(super) const FORMAT: u8 = 1;

/// A moment in an order that all servers agree on: see `Entities::tick`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Term(pub u64);

/// What a server knows of an entity or a client that a world on one server has no need of.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Papers {
    /// When its present keeper took it.
    pub kept_since: Term,
    /// When it was last restored. What was known of it before then may have been undone.
    pub restored_at: Term,
    /// The game's own.
    pub memo: Vec<u8>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Field {
    pub number: u8,
    pub version: Version,
    pub value: Vec<u8>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct EntityRecord {
    pub id: EntityId,
    pub papers: Papers,
    pub epoch: OwnerEpoch,
    pub owner: Option<ClientId>,
    pub tenure: Tenure,
    /// `None` for the default.
    pub tuning: Option<Tuning>,
    pub data: Vec<u8>,
    /// One update. In a checkpoint its time is zero, so that an entity at rest does not change.
    pub sample: Vec<u8>,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ClientRecord {
    pub id: ClientId,
    pub papers: Papers,
    /// When it was accepted.
    pub stay: Term,
    pub granted: ClientLimits,
    pub identity: Option<[u8; 32]>,
    pub groups: Vec<u32>,
    pub eye: Option<Point>,
}

/// An entity, a client, or a client and its character.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Record {
    pub entity: Option<EntityRecord>,
    pub client: Option<ClientRecord>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    /// The server that it is being handed to, and which may therefore have it already.
    pub partner: Option<ServerId>,
    pub record: Record,
}

/// Appends a value to `bytes`.
pub(super) fn append<T: Serialize>(value: &T, bytes: &mut Vec<u8>) {
    let start = bytes.len();
    bytes.resize(start + encoded_len(value), 0);
    encode(value, &mut bytes[start..]);
}

/// Reads a value, and ignores any bytes after it. The reader of frames knows no lists.
pub(super) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<T> {
    postcard::from_bytes(bytes).ok()
}

/// A value as the store holds it.
pub(super) fn stored<T: Serialize>(value: &T) -> Vec<u8> {
    let mut bytes = vec![FORMAT];
    append(value, &mut bytes);
    bytes
}

/// `None` if it is damaged, or of a later format.
pub(super) fn unstored<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<T> {
    decode(bytes.strip_prefix(&[FORMAT])?)
}

pub(super) fn sample_bytes<'b>(sample: &Sample, now: SessionTime, buffer: &'b mut [u8; 96]) -> &'b [u8] {
    let len = write_sample(sample, now, buffer);
    &buffer[..len.unwrap_or(0)]
}
