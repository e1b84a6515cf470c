//! A column of short byte strings, one for each row of some table.

use super::{Arena, Table};

/// Each row is a two-byte length and up to `width` bytes.
#[derive(Default)]
#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct ByteColumn<'m> {
    bytes: Table<'m, u8>,
    width: usize,
}

fn value_in(strip: &[u8]) -> &[u8] {
    &strip[2..][..usize::from(u16::from_le_bytes([strip[0], strip[1]]))]
}

impl<'m> ByteColumn<'m> {
    pub const fn memory(rows: usize, width: usize) -> usize {
        Table::<u8>::memory(rows * (width + 2))
    }

    pub fn new(arena: &mut Arena<'m>, rows: usize, width: usize) -> Self {
        ByteColumn { bytes: arena.table(rows * (width + 2)), width }
    }

    pub fn get(&self, row: usize) -> &[u8] {
        value_in(&self.bytes[row * (self.width + 2)..])
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes.chunks_exact(self.width + 2).map(value_in)
    }

    pub fn swap(&mut self, a: usize, b: usize) {
        let strip = self.width + 2;
        let (before, after) = self.bytes.split_at_mut(a.max(b) * strip);
        if a != b {
            before[a.min(b) * strip..][..strip].swap_with_slice(&mut after[..strip]);
        }
    }

    /// Callers refuse long values by name first; one that still gets here is cut to fit.
    pub fn set(&mut self, row: usize, value: &[u8]) {
        self.set_from(row, 0, value);
    }

    /// The same, after the row's first `kept` bytes.
    pub fn set_from(&mut self, row: usize, kept: usize, value: &[u8]) {
        let len = value.len().min(self.width - kept);
        let strip = &mut self.bytes[row * (self.width + 2)..];
        strip[..2].copy_from_slice(&((kept + len) as u16).to_le_bytes());
        strip[2 + kept..][..len].copy_from_slice(&value[..len]);
    }
}
