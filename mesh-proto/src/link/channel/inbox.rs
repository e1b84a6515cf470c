//! Received chunks, kept in a ring until they are read.
//!
//! A chunk is a two-byte head and its bytes, padded to whole words of four. Free space is zero, so
//! a chunk that arrives early is simply written at its place and found there later.

pub(super) const WORD: usize = 4;

const PRESENT: u16 = 0x8000;
const LEN_BITS: u16 = 11;

/// The words that a chunk of `len` bytes takes.
pub(super) const fn words_for(len: usize) -> u16 {
    (len + 2).div_ceil(WORD) as u16
}

/// The state of one ring. The bytes are passed in, because all of a machine's rings share a table.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Inbox {
    /// Where the first unread chunk is, in words from the start of the ring.
    head: u16,
    /// Words from `head` up to the first gap.
    pub(super) filled: u16,
}

impl Inbox {
    /// The bytes of a ring that holds one chunk of `len` bytes.
    pub const fn ring_for(len: usize) -> usize {
        words_for(len) as usize * WORD
    }

    pub fn is_empty(&self) -> bool {
        self.filled == 0
    }

    fn offset(&self, ring: &[u8], words: u16) -> usize {
        let offset = (usize::from(self.head) + usize::from(words)) * WORD;
        if offset >= ring.len() { offset - ring.len() } else { offset }
    }

    /// The four-bit tag and the length of the chunk `words` from the head, if a whole one is there.
    pub(super) fn chunk(&self, ring: &[u8], words: u16) -> Option<(u8, usize)> {
        let &head = ring.get(self.offset(ring, words)..)?.first_chunk()?;
        let head = u16::from_le_bytes(head);
        let len = usize::from(head) % (1 << LEN_BITS);
        (head & PRESENT != 0 && Self::fits(ring, words, len)).then_some(((head >> LEN_BITS) as u8 & 15, len))
    }

    fn fits(ring: &[u8], words: u16, len: usize) -> bool {
        (usize::from(words) + usize::from(words_for(len))) * WORD <= ring.len()
    }

    /// Writes a chunk `words` from the head; false if the ring does not reach that far.
    pub(super) fn place(&self, ring: &mut [u8], words: u16, tag: u8, bytes: &[u8]) -> bool {
        if !Self::fits(ring, words, bytes.len()) {
            return false;
        }
        let at = self.offset(ring, words);
        let head = PRESENT | u16::from(tag) << LEN_BITS | bytes.len() as u16;
        ring[at..at + 2].copy_from_slice(&head.to_le_bytes());
        let (first, wrapped) = bytes.split_at(bytes.len().min(ring.len() - at - 2));
        ring[at + 2..][..first.len()].copy_from_slice(first);
        if !wrapped.is_empty() {
            ring[..wrapped.len()].copy_from_slice(wrapped);
        }
        true
    }

    /// The bytes of the ring that are free.
    pub fn room(&self, ring: &[u8]) -> usize {
        ring.len() - usize::from(self.filled) * WORD
    }

    /// Appends a chunk; false if there is no room.
    pub fn push(&mut self, ring: &mut [u8], tag: u8, bytes: &[u8]) -> bool {
        let placed = self.place(ring, self.filled, tag, bytes);
        if placed {
            self.filled += words_for(bytes.len());
        }
        placed
    }

    /// The tag and length of the first unread chunk.
    pub fn front(&self, ring: &[u8]) -> Option<(u8, usize)> {
        self.chunk(ring, 0).filter(|_| !self.is_empty())
    }

    /// Removes the first chunk, which is `len` long, and copies as much of it as `out` holds.
    pub fn pop(&mut self, ring: &mut [u8], len: usize, out: &mut [u8]) {
        let (at, words) = (self.offset(ring, 0), words_for(len));
        let wanted = len.min(out.len());
        let (first, wrapped) = out[..wanted].split_at_mut(wanted.min(ring.len() - at - 2));
        first.copy_from_slice(&ring[at + 2..][..first.len()]);
        let end = at + usize::from(words) * WORD;
        if let Some(over) = end.checked_sub(ring.len()) {
            wrapped.copy_from_slice(&ring[..wrapped.len()]);
            ring[..over].fill(0);
            ring[at..].fill(0);
        } else {
            ring[at..end].fill(0);
        }
        self.head = (self.offset(ring, words) / WORD) as u16;
        self.filled -= words;
    }
}
