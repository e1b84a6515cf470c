//! Bit strings, least significant bit first.

pub(super) fn width(value: u32) -> u32 {
    u32::BITS - value.leading_zeros()
}

pub(super) fn zigzag(value: i32) -> u32 {
    (value << 1 ^ value >> 31) as u32
}

/// How far a writer has come. Putting an earlier one back undoes what was written since.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    /// The bytes that have been stored, in whole words, or would have been if there were room.
    stored: usize,
    /// The `held` bits that follow them, which are fewer than a word's.
    word: u64,
    held: u32,
}

/// It counts on past the end of its bytes, and never reads them, since C may pass them uninitialised.
pub(super) struct BitWriter<'a> {
    bytes: &'a mut [u8],
    pub mark: Mark,
}

impl<'a> BitWriter<'a> {
    pub fn new(bytes: &'a mut [u8]) -> Self {
        BitWriter { bytes, mark: Mark::default() }
    }

    fn len(&self) -> usize {
        self.mark.stored + self.mark.held.div_ceil(8) as usize
    }

    #[cfg(feature = "world")]
    pub fn bits(&self) -> usize {
        self.mark.stored * 8 + self.mark.held as usize
    }

    pub fn fits(&self) -> bool {
        self.len() <= self.bytes.len()
    }

    /// Writes the low `bits` of a value, up to 32.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn put(&mut self, value: u32, bits: u32) {
        let Mark { stored, word, held } = &mut self.mark;
        *word |= (u64::from(value) & !(u64::MAX << bits)) << *held;
        *held += bits;
        if *held >= u32::BITS {
            if let Some(place) = self.bytes.get_mut(*stored..).and_then(<[u8]>::first_chunk_mut) {
                *place = (*word as u32).to_le_bytes();
            }
            (*stored, *word, *held) = (*stored + 4, *word >> u32::BITS, *held - u32::BITS);
        }
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn flag(&mut self, flag: bool) -> bool {
        self.put(flag.into(), 1);
        flag
    }

    /// Writes the first `bits` of what another writer has written.
    #[cfg(feature = "world")]
    #[inline(always)]
    pub fn put_string(&mut self, bytes: &[u8], mut bits: u32) {
        let (words, rest) = bytes.as_chunks();
        for &word in words {
            self.put(u32::from_le_bytes(word), bits.min(u32::BITS));
            bits = bits.saturating_sub(u32::BITS);
            if bits == 0 {
                return;
            }
        }
        self.put(rest.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)), bits);
    }

    /// Stores the last bits, and returns how many bytes all take; `None` unless they fit.
    pub fn finish(self) -> Option<usize> {
        let (len, Mark { stored, word, .. }) = (self.len(), self.mark);
        self.bytes
            .get_mut(stored..len)?
            .iter_mut()
            .zip(word.to_le_bytes())
            .for_each(|(place, it)| *place = it);
        Some(len)
    }
}

/// It reads zeros past the end of its bytes, so that a whole value needs only one test.
#[derive(Clone, Copy)]
pub(super) struct BitReader<'a> {
    bytes: &'a [u8],
    at: usize,
    /// The last bytes, which begin at `tail_at`, and within which a whole word may not be read.
    tail: u64,
    tail_at: usize,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let tail_at = bytes.len().saturating_sub(size_of::<u64>());
        let short = || bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        let tail = bytes.last_chunk().map_or_else(short, |&word| u64::from_le_bytes(word));
        BitReader { bytes, at: 0, tail, tail_at: tail_at * 8 }
    }

    /// Whether all that is left is padding.
    pub fn is_spent(&self) -> bool {
        self.at.div_ceil(8) >= self.bytes.len()
    }

    /// Whether all that has been read was there.
    pub fn is_sound(&self) -> bool {
        self.at.div_ceil(8) <= self.bytes.len()
    }

    /// Reads up to 32 bits.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn take(&mut self, bits: u32) -> u32 {
        let word = match self.bytes.get(self.at / 8..self.at / 8 + 8).and_then(<[u8]>::first_chunk) {
            Some(&word) => u64::from_le_bytes(word) >> (self.at % 8),
            None => self.tail.unbounded_shr((self.at - self.tail_at) as u32),
        };
        self.at += bits as usize;
        (word & !(u64::MAX << bits)) as u32
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn flag(&mut self) -> bool {
        self.take(1) == 1
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn signed(&mut self, bits: u32) -> i32 {
        let value = self.take(bits);
        (value >> 1) as i32 ^ -((value & 1) as i32)
    }
}
