//! Outgoing messages, each stored once however many members it goes to.

use serde::Serialize;

use crate::base::{Arena, Error, Table};

pub(super) const BLOCK: usize = 32;

#[derive(Clone, Copy, Default)]
#[cfg_attr(target_os = "none", repr(Rust, packed(2)))]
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
    (len + BLOCK - 1) >> BLOCK.ilog2()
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

    #[cfg(feature = "testing")]
    pub fn in_use(&self) -> usize {
        self.blocks.len() - self.free
    }

    /// The block in which the next message will start.
    pub fn next_block(&self) -> u32 {
        self.first_free
    }

    /// Stores a message that `holders` queues will each take whole.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn store(&mut self, payload: Payload<'_>, len: usize, holders: u16) -> Result<u32, Error> {
        if blocks_for(len) > self.free {
            return Err(Error::Full);
        }
        // The free list is already a chain, so it is filled first and cut off afterwards.
        let (first, blocks) = (self.first_free, &mut *self.blocks);
        let bytes = match payload {
            Payload::Bytes(bytes) => bytes,
            Payload::Value(value) => {
                let mut writer = Writer { blocks, block: first, at: 0, left: len };
                if !value.write(&mut writer) || writer.left != 0 {
                    return Err(Error::Encoding);
                }
                &[]
            }
        };
        let (mut next, (whole, rest)) = (first, bytes.as_chunks());
        for part in whole {
            let block = &mut blocks[next as usize];
            (block.bytes, block.holders, next) = (*part, holders, block.next);
        }
        for _ in whole.len()..blocks_for(len) {
            let block = &mut blocks[next as usize];
            (block.holders, next) = (holders, block.next);
            block.bytes[..rest.len()].copy_from_slice(rest);
        }
        (self.first_free, self.free) = (next, self.free - blocks_for(len));
        Ok(first)
    }

    /// The block that follows `len` bytes from `first`.
    pub fn skip(&self, first: u32, len: usize) -> u32 {
        (0..blocks_for(len)).fold(first, |block, _| self.blocks[block as usize].next)
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn read(&self, mut first: u32, out: &mut [u8]) {
        let (whole, rest) = out.as_chunks_mut();
        for part in whole {
            let block = &self.blocks[first as usize];
            (*part, first) = (block.bytes, block.next);
        }
        if !rest.is_empty() {
            rest.copy_from_slice(&self.blocks[first as usize].bytes[..rest.len()]);
        }
    }

    #[inline]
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

/// A message, which is not copied on its way into the pool.
#[derive(Clone, Copy)]
pub(crate) enum Payload<'a> {
    Bytes(&'a [u8]),
    Value(&'a dyn Encode),
}

impl Payload<'_> {
    #[inline(always)]
    pub fn len(self) -> Result<usize, Error> {
        match self {
            Payload::Bytes(bytes) => Ok(bytes.len()),
            Payload::Value(value) => value.measure(),
        }
    }
}

pub(crate) trait Encode {
    fn measure(&self) -> Result<usize, Error>;
    fn write(&self, writer: &mut Writer<'_>) -> bool;
}

/// A value that is sent in postcard's encoding.
pub(crate) struct Serialized<'a, T: ?Sized>(pub &'a T);

impl<T: Serialize + ?Sized> Encode for Serialized<'_, T> {
    fn measure(&self) -> Result<usize, Error> {
        Some(crate::wire::encoded_len(self.0)).filter(|&len| len != usize::MAX).ok_or(Error::Encoding)
    }

    fn write(&self, writer: &mut Writer<'_>) -> bool {
        postcard::serialize_with_flavor(self.0, writer).is_ok()
    }
}
