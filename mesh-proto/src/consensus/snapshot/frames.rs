//! The frames of a transfer. The receiver asks for a window of 64 blocks at a time.

use serde::{Deserialize, Serialize};

use crate::base::SessionTime;
use crate::ledger::{BranchId, Index};
use crate::wire::{Kind, decode_prefix};

pub(super) const WINDOW: usize = 64;

/// The state after one entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SnapshotId {
    pub branch: BranchId,
    pub index: Index,
}

/// How a copy is cut. A Stream frame starts with this, and a Snapshot frame of level 1 has the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Cut {
    /// The copy is a delta since this entry, or whole if it is zero.
    pub since: Index,
    /// A block has 128 bytes, doubled this often.
    pub scale: u8,
}

impl Cut {
    pub const MAX_SCALE: u8 = 3;

    pub fn block(self) -> usize {
        128 << self.scale
    }

    /// The blocks of a window that lie beyond a copy of `len` bytes.
    pub fn beyond(self, len: usize, window: u16) -> u64 {
        let blocks = len.div_ceil(self.block()).saturating_sub(usize::from(window) * WINDOW);
        u64::MAX.checked_shl(blocks.min(WINDOW) as u32).unwrap_or(0)
    }
}

/// The head of a Snapshot or Stream frame, which whole blocks follow.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct SnapshotChunk {
    pub id: SnapshotId,
    /// The join attempt under which this state seats the receiver, if it does.
    pub attempt: Option<u32>,
    pub now: SessionTime,
    pub(super) total: u32,
    pub(super) first_block: u32,
    #[serde(skip)]
    pub(super) cut: Cut,
}

impl SnapshotChunk {
    pub fn parse(kind: Kind, body: &[u8]) -> Option<(SnapshotChunk, &[u8])> {
        let (cut, body) = if kind == Kind::STREAM { decode_prefix(body)? } else { (Cut::default(), body) };
        let (chunk, blocks) = decode_prefix(body).filter(|_| cut.scale <= Cut::MAX_SCALE)?;
        Some((SnapshotChunk { cut, ..chunk }, blocks))
    }
}

/// What a receiver has of a copy: all blocks before window `window`, and those of it that `have` marks.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[repr(Rust, packed(4))]
pub(super) struct Fetch {
    pub id: Option<SnapshotId>,
    pub window: u16,
    pub have: u64,
}

/// What trails a Fetch at level 2.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Holding {
    /// How the copy that the Fetch names is cut.
    pub cut: Cut,
    /// The state that the receiver holds already; the index is zero for none.
    pub held: SnapshotId,
    /// How many copies a joiner has gathered.
    pub rounds: u8,
}
