//! The kept tail of the log: opaque entries, each with the term that appended it.
//!
//! Always `base <= applied <= committed <= end`. An entry is dropped from the front only once it is
//! applied, and from the back only while it is not committed.

use serde::{Deserialize, Serialize};

use crate::base::{Arena, Records};
use crate::ledger::{BranchId, Index, Term};
use crate::wire::{decode_prefix, encode, encoded_len};

/// How a log ends. The log with the greatest is the most up to date.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct LogPosition {
    pub term: Term,
    pub index: Index,
}

/// A term within its branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Epoch {
    pub branch: BranchId,
    pub term: Term,
}

/// Each record is the entry's term and then its body.
#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Log<'m> {
    records: Records<'m>,
    /// The last entry that is no longer kept.
    pub base: LogPosition,
    pub committed: Index,
    pub applied: Index,
}

impl<'m> Log<'m> {
    pub const fn memory(bytes: usize) -> usize {
        Records::memory(bytes)
    }

    pub fn new(arena: &mut Arena<'m>, bytes: usize) -> Self {
        let (records, base) = (Records::new(arena, bytes), LogPosition::default());
        Log { records, base, committed: Index::ZERO, applied: Index::ZERO }
    }

    /// Forgets everything, and goes on from a snapshot.
    pub fn restart(&mut self, at: LogPosition) {
        self.records.truncate(0);
        (self.base, self.committed, self.applied) = (at, at.index, at.index);
    }

    /// How many kept entries there are up to `index`.
    fn kept_until(&self, index: Index) -> usize {
        index.0.saturating_sub(self.base.index.0).min(self.records.len() as u64) as usize
    }

    pub fn record(&self, index: Index) -> Option<&[u8]> {
        let kept = index > self.base.index && index <= self.end();
        self.records.get(self.kept_until(index).checked_sub(1).filter(|_| kept)?)
    }

    #[cfg_attr(target_os = "none", inline(never))]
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

    pub fn position_at(&self, index: Index) -> LogPosition {
        LogPosition { term: self.term_at(index).unwrap_or(self.base.term), index }
    }

    pub fn position(&self) -> LogPosition {
        self.position_at(self.end())
    }

    pub fn body(&self, index: Index) -> Option<&[u8]> {
        Some(decode_prefix::<Term>(self.record(index)?)?.1)
    }

    /// The bodies of the entries that are not yet applied.
    pub fn unapplied(&self) -> impl Iterator<Item = (Index, &[u8])> {
        let indices = (self.applied.0..self.end().0).map(|before| Index(before).next());
        indices.filter_map(|index| Some((index, self.body(index)?)))
    }

    pub fn truncate(&mut self, last: Index) {
        self.records.truncate(self.kept_until(last.max(self.applied)));
        self.committed = self.committed.min(self.end());
    }

    /// Adds a record, for which applied entries make way.
    pub fn push(&mut self, len: usize) -> Option<&mut [u8]> {
        while !self.records.has_room(len) && self.base.index < self.applied {
            // Several at a time, so that the records are not moved for every entry.
            let count = self.kept_until(self.applied).div_ceil(4).max(1);
            self.base = self.position_at(Index(self.base.index.0 + count as u64));
            self.records.drop_front(count);
        }
        debug_assert!(self.base.index <= self.applied && self.applied <= self.committed);
        self.records.push(len)
    }

    /// The room that unapplied entries would take with one more of `len` bytes.
    pub fn unapplied_bytes(&self, len: usize) -> usize {
        self.records.cost_from(self.kept_until(self.applied), len)
    }

    /// Appends an entry as host, unless unapplied entries would then take more than `budget` bytes.
    pub fn append<T: Serialize>(&mut self, term: Term, entry: &T, budget: usize) -> Option<Index> {
        let len = encoded_len(&(term, entry));
        if self.unapplied_bytes(len) > budget {
            return None;
        }
        encode(&(term, entry), self.push(len)?)?;
        Some(self.end())
    }
}
