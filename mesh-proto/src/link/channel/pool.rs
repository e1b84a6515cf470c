//! Outgoing messages, each stored once however many members it goes to.

use serde::Serialize;

use crate::base::{Arena, Error, Table};

pub(super) const BLOCK: usize = 32;

#[derive(Clone, Copy, Default)]
struct Block {
    bytes: [u8; BLOCK],
    next: u32,
    /// The queued chunks that include this block.
    holders: u16,
}

/// Fixed blocks, chained into messages and into one free list.
#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Pool<'m> {
    blocks: Table<'m, Block>,
    first_free: u32,
    pub free: usize,
}

pub(super) fn blocks_for(len: usize) -> usize {
    len.div_ceil(BLOCK)
}

impl<'m> Pool<'m> {
    pub const fn memory(blocks: usize) -> usize {
        Table::<Block>::memory(blocks)
    }

    pub fn new(arena: &mut Arena<'m>, blocks: usize) -> Self {
        let mut blocks: Table<'m, Block> = arena.table(blocks);
        for (next, block) in (1..).zip(blocks.iter_mut()) {
            block.next = next;
        }
        Pool { free: blocks.len(), blocks, first_free: 0 }
    }

    /// Stores a message that `holders` queues will each take whole. There must be room for it.
    pub fn store(&mut self, payload: &dyn Payload, len: usize, holders: u16) -> Result<u32, Error> {
        // The free list is already a chain, so it is filled first and cut off afterwards.
        let first = self.first_free;
        let mut writer = Writer { blocks: &mut self.blocks, block: first, at: 0, left: len };
        if !payload.write(&mut writer) || writer.left != 0 {
            return Err(Error::Encoding);
        }
        for _ in 0..blocks_for(len) {
            let block = &mut self.blocks[self.first_free as usize];
            (block.holders, self.first_free) = (holders, block.next);
            self.free -= 1;
        }
        Ok(first)
    }

    /// The block that follows `len` bytes from `first`.
    pub fn skip(&self, first: u32, len: usize) -> u32 {
        (0..blocks_for(len)).fold(first, |block, _| self.blocks[block as usize].next)
    }

    pub fn read(&self, mut first: u32, out: &mut [u8]) {
        for part in out.chunks_mut(BLOCK) {
            let block = &self.blocks[first as usize];
            part.copy_from_slice(&block.bytes[..part.len()]);
            first = block.next;
        }
    }

    pub fn release(&mut self, mut first: u32, len: usize) {
        for _ in 0..blocks_for(len) {
            let block = &mut self.blocks[first as usize];
            let next = block.next;
            block.holders -= 1;
            if block.holders == 0 {
                (block.next, self.first_free) = (self.first_free, first);
                self.free += 1;
            }
            first = next;
        }
    }
}

/// Fills a chain of blocks with exactly the promised number of bytes.
pub(crate) struct Writer<'a> {
    blocks: &'a mut [Block],
    block: u32,
    at: usize,
    left: usize,
}

impl Writer<'_> {
    fn extend(&mut self, mut bytes: &[u8]) -> bool {
        let Some(left) = self.left.checked_sub(bytes.len()) else { return false };
        self.left = left;
        while !bytes.is_empty() {
            let block = &mut self.blocks[self.block as usize];
            let (part, rest) = bytes.split_at(bytes.len().min(BLOCK - self.at));
            block.bytes[self.at..][..part.len()].copy_from_slice(part);
            (bytes, self.at) = (rest, (self.at + part.len()) % BLOCK);
            if self.at == 0 {
                self.block = block.next;
            }
        }
        true
    }
}

impl postcard::ser_flavors::Flavor for &mut Writer<'_> {
    type Output = ();

    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.extend(bytes).then_some(()).ok_or(postcard::Error::SerializeBufferFull)
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

/// Something that can be sent as a message, with no copy on the way.
pub(crate) trait Payload {
    fn measure(&self) -> Result<usize, Error>;
    fn write(&self, writer: &mut Writer<'_>) -> bool;
}

impl Payload for &[u8] {
    fn measure(&self) -> Result<usize, Error> {
        Ok(self.len())
    }

    fn write(&self, writer: &mut Writer<'_>) -> bool {
        writer.extend(self)
    }
}

/// A value that is sent in postcard's encoding.
pub(crate) struct Serialized<'a, T: ?Sized>(pub &'a T);

impl<T: Serialize + ?Sized> Payload for Serialized<'_, T> {
    fn measure(&self) -> Result<usize, Error> {
        Some(crate::wire::encoded_len(self.0)).filter(|&len| len != usize::MAX).ok_or(Error::Encoding)
    }

    fn write(&self, writer: &mut Writer<'_>) -> bool {
        postcard::serialize_with_flavor(self.0, writer).is_ok()
    }
}
