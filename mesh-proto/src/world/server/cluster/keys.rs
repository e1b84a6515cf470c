//! Where things are in the store. All else about a checkpoint's format is in `record`.

use alloc::format;
use alloc::string::String;

use serde::{Deserialize, Serialize};

use super::store::{LeaseId, Request};
use crate::base::PeerId;
use crate::ledger::EntityId;
use crate::world::ClientId;

pub(super) const CHARTER: &str = "charter";
/// The servers and the zones, which are read together.
pub(super) const MAP: &str = "map/";
pub(super) const SERVERS: &str = "map/server/";
const ZONES: &str = "map/zone/";
pub(super) const CHECKPOINTS: &str = "checkpoint/";

/// One server, for as long as one lease lasts. It is also that lease's number, and is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct ServerId([u8; 8]);

impl ServerId {
    pub fn from_random(bytes: [u8; 8]) -> ServerId {
        ServerId((u64::from_be_bytes(bytes) >> 1 | 1).to_be_bytes())
    }

    pub fn to_bits(self) -> u64 {
        u64::from_be_bytes(self.0)
    }

    fn parse(hex: &str) -> Option<ServerId> {
        u64::from_str_radix(hex, 16).ok().map(|bits| ServerId(bits.to_be_bytes()))
    }

    pub fn lease(self) -> LeaseId {
        LeaseId(i64::from_be_bytes(self.0))
    }

    pub fn peer(self) -> PeerId {
        PeerId::from_bytes(self.0)
    }

    pub fn key(self) -> String {
        format!("{SERVERS}{:016x}", self.to_bits())
    }

    pub fn of_key(key: &str) -> Option<ServerId> {
        key.strip_prefix(SERVERS).and_then(ServerId::parse)
    }

    /// Holds the number of its last write, under its lease.
    pub fn fence(self) -> String {
        format!("fence/{:016x}", self.to_bits())
    }

    pub fn checkpoints(self) -> String {
        format!("{CHECKPOINTS}{:016x}/", self.to_bits())
    }
}

/// What one server keeps, and hands to another whole. A client's character goes with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(in crate::world::server) enum Traveller {
    Client(ClientId),
    Entity(EntityId),
}

impl Traveller {
    pub(super) fn key(self, keeper: ServerId) -> String {
        match self {
            Traveller::Client(client) => format!("{}c{:016x}", keeper.checkpoints(), client.0),
            Traveller::Entity(entity) => format!("{}e{entity}", keeper.checkpoints()),
        }
    }

    pub(super) fn of_key(key: &str) -> Option<(ServerId, Traveller)> {
        let (keeper, name) = key.strip_prefix(CHECKPOINTS)?.split_once('/')?;
        let (kind, hex) = name.split_at_checked(1)?;
        let traveller = match (kind, u64::from_str_radix(hex, 16).ok()?) {
            ("c", bits) => Traveller::Client(ClientId(bits)),
            ("e", bits) => Traveller::Entity(EntityId::from_bits(bits)),
            _ => return None,
        };
        Some((ServerId::parse(keeper)?, traveller))
    }
}

/// A cube of the world. One has the origin at its centre, so a flat world lies in one layer whichever axis is up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Zone(pub [i32; 3]);

impl Zone {
    pub fn key(self) -> String {
        let Zone([x, y, z]) = self;
        format!("{ZONES}{x},{y},{z}")
    }

    pub fn of_key(key: &str) -> Option<Zone> {
        let mut axes = key.strip_prefix(ZONES)?.split(',').map(|axis| axis.parse().ok());
        Some(Zone([axes.next()??, axes.next()??, axes.next()??]))
    }
}

/// Sorts after every key of ours that starts with `prefix`.
pub(super) fn end_of(prefix: &str) -> String {
    format!("{prefix}~")
}

pub(super) fn read_all(prefix: &str) -> Request {
    Request::Read { from: prefix.into(), to: end_of(prefix), limit: 1 << 19 }
}
