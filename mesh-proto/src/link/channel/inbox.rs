//! Received chunks, kept in a ring until they are read.
//!
//! A chunk is a two-byte head and its bytes, padded to whole words of four. One that arrives early is
//! written at its place, with the gap before it zeroed, and is found there when the gap is filled.

pub(super) const WORD: usize = 4;

const PRESENT: u16 = 0x8000;
const LEN_BITS: u16 = 11;

/// The words that a chunk of `len` bytes takes.
pub(super) const fn words_for(len: usize) -> u16 {
    ((len + 2 + 3) >> 2) as u16
}

/// The state of one ring. The bytes are passed in, because all of a machine's rings share a table.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Inbox {
    /// Where the first unread chunk is, in words from the start of the ring.
    head: u16,
    /// Words from `head` up to the first gap.
    pub(super) filled: u16,
    /// Words from `head` up to the end of the furthest chunk. What lies beyond is stale.
    reach: u16,
}

/// The free room of a ring, as far as its end.
pub(super) struct Tail<'r>(&'r mut [u8]);

impl Tail<'_> {
    /// Writes a chunk with tag 0; false if there is no room.
    #[inline(always)]
    pub fn push(&mut self, bytes: &[u8]) -> bool {
        let Some(place) = self.0.split_off_mut(..Inbox::ring_for(bytes.len())) else { return false };
        place[..2].copy_from_slice(&(PRESENT | bytes.len() as u16).to_le_bytes());
        place[2..][..bytes.len()].copy_from_slice(bytes);
        true
    }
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

    /// The four-bit tag and the length of the chunk `words` from the head, if one is there.
    #[inline]
    pub(super) fn chunk(&self, ring: &[u8], words: u16) -> Option<(u8, usize)> {
        let head = u16::from_le_bytes(*ring.get(self.offset(ring, words)..)?.first_chunk()?);
        (head & PRESENT != 0).then_some(((head >> LEN_BITS) as u8 & 15, usize::from(head) % (1 << LEN_BITS)))
    }

    /// Writes a chunk `words` from the head, beyond what is filled; false if the ring does not reach that far.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(super) fn place(&mut self, ring: &mut [u8], words: u16, tag: u8, bytes: &[u8]) -> bool {
        let end = usize::from(words) + usize::from(words_for(bytes.len()));
        if end * WORD > ring.len() {
            return false;
        }
        // An early chunk's padding is zeroed too, or a chunk that overlaps it could read what was there.
        for gap in self.reach..if words > self.filled { end as u16 } else { words } {
            let at = self.offset(ring, gap);
            ring[at..at + WORD].fill(0);
        }
        self.reach = self.reach.max(end as u16);
        let (start, place) = ring.split_at_mut(self.offset(ring, words));
        let Some((head, body)) = place.split_first_chunk_mut() else { return false };
        *head = (PRESENT | u16::from(tag) << LEN_BITS | bytes.len() as u16).to_le_bytes();
        if let Some(body) = body.get_mut(..bytes.len()) {
            body.copy_from_slice(bytes);
        } else {
            let (first, wrapped) = bytes.split_at(body.len());
            body.copy_from_slice(first);
            start[..wrapped.len()].copy_from_slice(wrapped);
        }
        true
    }

    /// Appends a chunk; false if there is no room.
    #[inline]
    pub fn push(&mut self, ring: &mut [u8], tag: u8, bytes: &[u8]) -> bool {
        let placed = self.place(ring, self.filled, tag, bytes);
        if placed {
            self.filled += words_for(bytes.len());
        }
        placed
    }

    /// Where the next chunks go, unless one has come early. [`Self::fill_to`] must follow.
    #[inline(always)]
    pub(super) fn tail<'r>(&self, ring: &'r mut [u8]) -> Option<Tail<'r>> {
        let start = self.offset(ring, self.filled);
        let end = ring.len().min(start + self.room(ring));
        ring.get_mut(start..end).filter(|_| self.reach == self.filled).map(Tail)
    }

    pub(super) fn fill_to(&mut self, words: u16) {
        (self.filled, self.reach) = (words, words);
    }

    /// The bytes of the first chunk, which there must be, if its tag is 0 and it does not go round the ring's end.
    #[inline(always)]
    pub(super) fn front_bytes<'r>(&self, ring: &'r [u8]) -> Option<&'r [u8]> {
        let (&head, body) = ring.get(usize::from(self.head) * WORD..)?.split_first_chunk()?;
        body.get(..usize::from(u16::from_le_bytes(head) ^ PRESENT)).filter(|body| body.len() < 1 << LEN_BITS)
    }

    /// Counts as filled a chunk that came early and is now next, and returns its tag.
    #[inline]
    pub(super) fn absorb(&mut self, ring: &[u8]) -> Option<u8> {
        let room = Some(self.reach - self.filled).filter(|&room| room > 0)?;
        let (tag, len) = self.chunk(ring, self.filled).filter(|&(_, len)| words_for(len) <= room)?;
        self.filled += words_for(len);
        Some(tag)
    }

    /// The bytes of the ring that are free.
    pub fn room(&self, ring: &[u8]) -> usize {
        ring.len() - usize::from(self.filled) * WORD
    }

    /// The tag and length of the first unread chunk.
    #[inline]
    pub fn front(&self, ring: &[u8]) -> Option<(u8, usize)> {
        if self.is_empty() { None } else { self.chunk(ring, 0) }
    }

    /// Removes the first chunk, which is `len` long, and copies as much of it as `out` holds.
    #[inline]
    pub fn pop(&mut self, ring: &[u8], len: usize, out: &mut [u8]) {
        let (body, wanted) = (&ring[usize::from(self.head) * WORD + 2..], len.min(out.len()));
        if let Some(body) = body.get(..wanted) {
            out[..wanted].copy_from_slice(body);
        } else {
            let (first, wrapped) = out[..wanted].split_at_mut(body.len());
            first.copy_from_slice(body);
            wrapped.copy_from_slice(&ring[..wrapped.len()]);
        }
        self.skip(ring, len);
    }

    /// Removes the first chunk, which is `len` long.
    #[inline(always)]
    pub(super) fn skip(&mut self, ring: &[u8], len: usize) {
        let words = words_for(len);
        self.head = (self.offset(ring, words) / WORD) as u16;
        (self.filled, self.reach) = (self.filled - words, self.reach - words);
    }
}
