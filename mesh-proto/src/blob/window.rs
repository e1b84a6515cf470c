//! The part of a blob that one end holds: a ring of bytes, with a mark for each block.

use core::ops::Range;

use super::message::BLOCK;

/// A window is a multiple of this, so that its marks fill whole words.
pub(super) const GRAIN: usize = 32 * BLOCK as usize;

/// Places count from the start of the transfer.
pub(super) struct Window<'a> {
    pub bytes: &'a mut [u8],
    /// At the sender, the blocks that are owed. At the receiver, those that have come early.
    pub marks: &'a mut [u32],
}

impl Window<'_> {
    pub fn blocks(&self) -> u32 {
        self.bytes.len() as u32 / BLOCK
    }

    /// The ring from `at` to its end, and then from its start, for `len` bytes in all.
    fn parts(&mut self, at: u32, len: usize) -> (&mut [u8], &mut [u8]) {
        let (wrapped, first) = self.bytes.split_at_mut(at as usize % self.bytes.len());
        let cut = len.min(first.len());
        (&mut first[..cut], &mut wrapped[..len - cut])
    }

    pub fn put(&mut self, at: u32, bytes: &[u8]) {
        let (first, wrapped) = self.parts(at, bytes.len());
        let (head, tail) = bytes.split_at(first.len());
        first.copy_from_slice(head);
        wrapped.copy_from_slice(tail);
    }

    pub fn get(&mut self, at: u32, out: &mut [u8]) {
        let (first, wrapped) = self.parts(at, out.len());
        let (head, tail) = out.split_at_mut(first.len());
        head.copy_from_slice(first);
        tail.copy_from_slice(wrapped);
    }

    pub fn is_marked(&self, block: u32) -> bool {
        self.marks[(block % self.blocks() / 32) as usize] >> (block % 32) & 1 == 1
    }

    pub fn mark(&mut self, blocks: Range<u32>, on: bool) {
        for block in blocks {
            let word = &mut self.marks[(block % self.blocks() / 32) as usize];
            *word = *word & !(1 << (block % 32)) | u32::from(on) << (block % 32);
        }
    }

    /// The first of `blocks` that is marked.
    pub fn first_marked(&self, Range { mut start, end }: Range<u32>) -> Option<u32> {
        while start < end {
            match self.marks[(start % self.blocks() / 32) as usize] >> (start % 32) {
                0 => start = (start | 31) + 1,
                word => return Some(start + word.trailing_zeros()).filter(|&block| block < end),
            }
        }
        None
    }
}
