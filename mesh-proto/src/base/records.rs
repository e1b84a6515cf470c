//! A queue of variable-length records, each readable as one slice.

use super::{Arena, Table};

/// A record counts as at least this many bytes, which bounds their number.
const MIN_COST: usize = 16;

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Records<'m> {
    bytes: Table<'m, u8>,
    /// `ends[i]` is the offset just past record `i`. Records `head..tail` are live.
    ends: Table<'m, u16>,
    head: usize,
    tail: usize,
}

impl<'m> Records<'m> {
    pub const fn memory(bytes: usize) -> usize {
        Table::<u8>::memory(bytes) + Table::<u16>::memory(bytes / MIN_COST)
    }

    pub fn new(arena: &mut Arena<'m>, bytes: usize) -> Self {
        Records { bytes: arena.table(bytes), ends: arena.table(bytes / MIN_COST), head: 0, tail: 0 }
    }

    pub fn len(&self) -> usize {
        self.tail - self.head
    }

    fn start(&self, at: usize) -> usize {
        at.checked_sub(1).map_or(0, |before| usize::from(self.ends[before]))
    }

    pub fn get(&self, index: usize) -> Option<&[u8]> {
        let at = self.head + index;
        (at < self.tail).then(|| &self.bytes[self.start(at)..self.start(at + 1)])
    }

    pub fn get_mut(&mut self, index: usize) -> Option<&mut [u8]> {
        let at = self.head + index;
        let range = (at < self.tail).then(|| self.start(at)..self.start(at + 1))?;
        Some(&mut self.bytes[range])
    }

    /// The capacity that records from `index` on would take, with one more of `len` bytes.
    pub fn cost_from(&self, index: usize, len: usize) -> usize {
        let at = (self.head + index).min(self.tail);
        let bytes = self.start(self.tail) - self.start(at) + len;
        bytes.max((self.tail - at + 1) * MIN_COST)
    }

    pub fn has_room(&self, len: usize) -> bool {
        self.cost_from(0, len) <= self.bytes.len()
    }

    /// Adds a record and returns it to be filled.
    pub fn push(&mut self, len: usize) -> Option<&mut [u8]> {
        if !self.has_room(len) {
            return None;
        }
        if self.tail == self.ends.len() || self.start(self.tail) + len > self.bytes.len() {
            self.compact();
        }
        let start = self.start(self.tail);
        self.ends[self.tail] = (start + len) as u16;
        self.tail += 1;
        Some(&mut self.bytes[start..start + len])
    }

    fn compact(&mut self) {
        let (from, to) = (self.start(self.head), self.start(self.tail));
        self.bytes.copy_within(from..to, 0);
        for index in 0..self.len() {
            self.ends[index] = self.ends[self.head + index] - from as u16;
        }
        (self.head, self.tail) = (0, self.len());
    }

    pub fn drop_front(&mut self, count: usize) {
        self.head += count.min(self.len());
    }

    pub fn truncate(&mut self, len: usize) {
        self.tail = self.head + len.min(self.len());
    }
}
