//! What the two ends of a transfer say. Any of it may come twice, late or not at all.

use serde::{Deserialize, Serialize};

/// Data is placed in units of this many bytes, counted from where the transfer starts.
pub(super) const BLOCK: u32 = 64;

/// How a blob's transfer ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum BlobOutcome {
    /// The receiver's game has read all of it.
    Complete,
    /// The receiver's game declined the offer.
    Refused,
    /// One end gave it up.
    Cancelled,
    /// The receiver was at its limit of blobs.
    Busy,
    /// One end is no longer in the other's session.
    Left,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Stage {
    /// The receiver's game has yet to answer.
    Deciding,
    /// It takes the blob from this offset on.
    Taking(u32),
    Ended(BlobOutcome),
}

/// Which data datagrams have arrived.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Receipt {
    /// One more than the highest number.
    pub count: u32,
    /// Bit `n` is set if the datagram `n` before that one is missing.
    pub missing: [u64; 4],
}

impl Receipt {
    pub fn add(&mut self, number: u32) {
        let Some(back) = self.count.checked_sub(number.saturating_add(1)) else {
            for _ in 0..(number - self.count).saturating_add(1).min(256) {
                let carries = [1, self.missing[0] >> 63, self.missing[1] >> 63, self.missing[2] >> 63];
                self.missing = core::array::from_fn(|word| self.missing[word] << 1 | carries[word]);
            }
            (self.count, self.missing[0]) = (number.saturating_add(1), self.missing[0] & !1);
            return;
        };
        if let Some(word) = self.missing.get_mut(back as usize / 64) {
            *word &= !(1 << (back % 64));
        }
    }

    pub fn has(&self, number: u32) -> bool {
        let back = self.count.checked_sub(number.saturating_add(1));
        back.is_some_and(|back| {
            self.missing.get(back as usize / 64).is_some_and(|word| word >> (back % 64) & 1 == 0)
        })
    }
}

/// The bytes of datagrams that left right behind another, and how long after it they arrived, in microseconds. The one
/// over the other is the rate of the narrowest hop.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Spacing {
    pub bytes: u32,
    pub micros: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Status {
    /// A receiver that has lost its seat may take a late offer for a new one. This tells its two ends apart.
    pub taking: u8,
    pub stage: Stage,
    /// How many blocks from the start have all arrived, and up to which there is room.
    pub have: u32,
    pub limit: u32,
    pub receipt: Receipt,
    /// How long ago the highest datagram arrived, in microseconds.
    pub delay: u32,
    pub spacing: Spacing,
}

/// A bulk datagram is the sender's serial for the blob, and this.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Message<'a> {
    /// Repeated for as long as nothing else shows that the receiver is there.
    Offer {
        len: u32,
        about: &'a [u8],
    },
    /// Whole blocks follow, or the last bytes.
    Data {
        taking: u8,
        number: u32,
        block: u32,
        follows: bool,
    },
    /// The sender has no such transfer.
    Withdrawn,
    Status(Status),
    /// The receiver has none, and never will.
    Unknown,
}
