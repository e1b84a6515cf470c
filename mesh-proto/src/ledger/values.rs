//! The shared key-value table.

use serde::{Deserialize, Serialize};

use super::{Index, Outcome};
use crate::base::{Arena, ByteColumn, Limits, Table, fingerprint};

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

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ValueRow {
    pub changed: Index,
}

/// A row with an empty key is free. It keeps the stamp of the entry that freed it.
#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Values<'m> {
    pub rows: Table<'m, ValueRow>,
    pub(super) keys: ByteColumn<'m>,
    pub(super) values: ByteColumn<'m>,
}

impl<'m> Values<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        let keys = limits.keys as usize;
        Table::<ValueRow>::memory(keys)
            + ByteColumn::memory(keys, limits.key_bytes as usize)
            + ByteColumn::memory(keys, limits.value_bytes as usize)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        let keys = limits.keys.into();
        Values {
            rows: arena.table(keys),
            keys: ByteColumn::new(arena, keys, limits.key_bytes.into()),
            values: ByteColumn::new(arena, keys, limits.value_bytes.into()),
        }
    }

    /// A row's key; empty if the row is free.
    pub fn key(&self, row: usize) -> &[u8] {
        if self.rows[row].changed == Index::ZERO { &[] } else { self.keys.get(row) }
    }

    pub fn value(&self, row: usize) -> &[u8] {
        self.values.get(row)
    }

    fn find(&self, key: &[u8]) -> Option<usize> {
        (0..self.rows.len()).find(|&row| self.key(row) == key)
    }

    pub fn get(&self, key: &[u8]) -> Option<&[u8]> {
        self.find(key).filter(|_| !key.is_empty()).map(|row| self.value(row))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let live = (0..self.rows.len()).filter(|&row| !self.key(row).is_empty());
        live.filter_map(|row| Some((str::from_utf8(self.key(row)).ok()?, self.value(row))))
    }

    pub(super) fn put(&mut self, index: Index, row: usize, key: &str, value: &[u8]) {
        self.rows[row].changed = index;
        self.keys.set(row, key.as_bytes());
        self.values.set(row, value);
    }

    /// Whether a write is within the limits, and its condition holds.
    pub(super) fn allows(
        &self,
        limits: &Limits,
        key: &str,
        value: Option<&[u8]>,
        condition: Condition,
    ) -> bool {
        (1..=limits.key_bytes.into()).contains(&key.len())
            && value.is_none_or(|value| value.len() <= limits.value_bytes.into())
            && (condition == Condition::Always || condition == Condition::expecting(self.get(key.as_bytes())))
    }

    pub(super) fn set(
        &mut self,
        index: Index,
        limits: &Limits,
        key: &str,
        value: Option<&[u8]>,
        condition: Condition,
    ) -> Outcome {
        if !self.allows(limits, key, value, condition) {
            return Outcome::Conflict;
        }
        let free = || self.find(&[]).filter(|&row| row < limits.keys.into());
        match (self.find(key.as_bytes()), value) {
            (Some(row), None) => self.put(index, row, "", &[]),
            (None, None) => {}
            (found, Some(value)) => match found.or_else(free) {
                Some(row) => self.put(index, row, key, value),
                None => return Outcome::Full,
            },
        }
        Outcome::Confirmed
    }
}
