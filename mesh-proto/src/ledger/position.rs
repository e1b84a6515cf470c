//! Where an entry stands in the history of a session.

use serde::{Deserialize, Serialize};

use crate::base::Slot;

/// An entry's position. The first entry is 1, so an index also counts the entries up to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[repr(Rust, packed(4))]
pub(crate) struct Index(pub u64);

impl Index {
    pub const ZERO: Index = Index(0);
    pub const MAX: Index = Index(u64::MAX);

    pub fn next(self) -> Index {
        Index(self.0.saturating_add(1))
    }
}

/// One member's claim to the host role. The higher always wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub(crate) struct Term {
    pub number: u32,
    pub slot: Slot,
}

/// Names a part of a session that goes on by itself. Indexes and terms mean nothing across branches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub(crate) struct BranchId(pub [u8; 4]);
