//! One sequence of opaque entries, ordered by the host and copied to every member.
//!
//! An entry is *confirmed* when every responsive member has it and those are a majority, and is
//! applied only then. Only a tail is kept: a member that is behind it gets a snapshot.

mod feed;
mod outbox;
mod snapshot;

use serde::{Deserialize, Serialize};

pub(crate) use feed::{Appended, Feed, Learner, Source};
pub(crate) use outbox::{Outbox, Proposals, WINDOW};
pub use outbox::{Outcome, WriteId};
pub(crate) use snapshot::{Piece, Serving, Snapshot, SnapshotId};

use crate::base::{Arena, Records, Slot};
use crate::wire::{decode_prefix, encode, encoded_len};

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

/// How a log ends. The greatest tip marks the best log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Tip {
    pub term: Term,
    pub index: Index,
}

/// Names a part of a session that goes on by itself. Indexes and terms mean nothing across branches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct BranchId(pub [u8; 4]);

/// A term within its branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Reign {
    pub branch: BranchId,
    pub term: Term,
}

/// Each record is the entry's term and then its body.
#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Log<'m> {
    records: Records<'m>,
    /// The last entry that is no longer kept.
    base: Tip,
    pub confirmed: Index,
    pub applied: Index,
}

impl<'m> Log<'m> {
    pub const fn memory(bytes: usize) -> usize {
        Records::memory(bytes)
    }

    pub fn new(arena: &mut Arena<'m>, bytes: usize) -> Self {
        Log {
            records: Records::new(arena, bytes),
            base: Tip::default(),
            confirmed: Index::ZERO,
            applied: Index::ZERO,
        }
    }

    /// Forgets everything, and goes on from a snapshot.
    pub fn restart(&mut self, at: Tip) {
        self.records.truncate(0);
        (self.base, self.confirmed, self.applied) = (at, at.index, at.index);
    }

    /// How many kept entries there are up to `index`.
    fn kept_until(&self, index: Index) -> usize {
        index.0.saturating_sub(self.base.index.0).min(self.records.len() as u64) as usize
    }

    fn record(&self, index: Index) -> Option<&[u8]> {
        let kept = index > self.base.index && index <= self.end();
        self.records.get(self.kept_until(index).checked_sub(1).filter(|_| kept)?)
    }

    pub fn end(&self) -> Index {
        Index(self.base.index.0.saturating_add(self.records.len() as u64))
    }

    pub fn term_at(&self, index: Index) -> Option<Term> {
        if index == self.base.index {
            Some(self.base.term)
        } else {
            Some(decode_prefix(self.record(index)?)?.0)
        }
    }

    pub fn tip_at(&self, index: Index) -> Tip {
        Tip { term: self.term_at(index).unwrap_or(self.base.term), index }
    }

    pub fn tip(&self) -> Tip {
        self.tip_at(self.end())
    }

    pub fn body(&self, index: Index) -> Option<&[u8]> {
        Some(decode_prefix::<Term>(self.record(index)?)?.1)
    }

    pub fn truncate(&mut self, last: Index) {
        self.records.truncate(self.kept_until(last.max(self.applied)));
        self.confirmed = self.confirmed.min(self.end());
    }

    /// Adds a record, for which applied entries make way.
    fn push(&mut self, len: usize) -> Option<&mut [u8]> {
        while !self.records.has_room(len) && self.base.index < self.applied {
            // Several at a time, so that the records are not moved for every entry.
            let count = self.kept_until(self.applied).div_ceil(4).max(1);
            self.base = self.tip_at(Index(self.base.index.0 + count as u64));
            self.records.drop_front(count);
        }
        self.records.push(len)
    }

    /// Appends an entry as host, unless unapplied entries would then take more than `budget` bytes.
    pub fn append<T: Serialize>(&mut self, term: Term, entry: &T, budget: usize) -> Option<Index> {
        let len = encoded_len(&(term, entry));
        if self.records.cost_from(self.kept_until(self.applied), len) > budget {
            return None;
        }
        encode(&(term, entry), self.push(len)?)?;
        Some(self.end())
    }
}

#[cfg(test)]
mod tests;
