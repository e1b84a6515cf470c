//! Bit strings, least significant bit first.

pub(super) struct BitWriter<'a> {
    bytes: &'a mut [u8],
    /// May run past the end, which [`Self::fits`] then reports.
    pub len: usize,
}

/// The bits that hold `value` as an unsigned number.
pub(super) fn width(value: u32) -> u32 {
    u32::BITS - value.leading_zeros()
}

/// Maps 0, -1, 1, -2 to 0, 1, 2, 3, so that small values of either sign are short.
pub(super) fn zigzag(value: i32) -> u32 {
    (value << 1 ^ value >> 31) as u32
}

impl<'a> BitWriter<'a> {
    pub fn new(bytes: &'a mut [u8]) -> Self {
        BitWriter { bytes, len: 0 }
    }

    pub fn fits(&self) -> bool {
        self.len <= self.bytes.len() * 8
    }

    /// Writes the low `bits` of `value`, and clears the rest of the last byte.
    pub fn put(&mut self, value: u32, bits: u32) {
        let (at, used) = (self.len / 8, self.len % 8);
        self.len += bits as usize;
        if let Some(place) = self.bytes.get_mut(at..self.len.div_ceil(8)) {
            // A byte that has not been written is not read, since C may pass it uninitialised.
            let first = if used == 0 { 0 } else { place[0] };
            let value = u64::from(value) & ((1 << bits) - 1);
            let mut word = value << used | u64::from(first) & ((1 << used) - 1);
            for byte in place {
                (*byte, word) = (word as u8, word >> 8);
            }
        }
    }

    pub fn flag(&mut self, flag: bool) -> bool {
        self.put(flag.into(), 1);
        flag
    }
}

pub(super) struct BitReader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        BitReader { bytes, at: 0 }
    }

    /// Whether all that is left is the padding of the last byte.
    pub fn is_spent(&self) -> bool {
        self.at.div_ceil(8) >= self.bytes.len()
    }

    pub fn take(&mut self, bits: u32) -> Option<u32> {
        let end = self.at + bits as usize;
        let place = self.bytes.get(self.at / 8..end.div_ceil(8))?;
        let word = place.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        let value = word >> (self.at % 8) & ((1 << bits) - 1);
        self.at = end;
        Some(value as u32)
    }

    pub fn flag(&mut self) -> Option<bool> {
        Some(self.take(1)? == 1)
    }

    pub fn signed(&mut self, bits: u32) -> Option<i32> {
        let value = self.take(bits)?;
        Some((value >> 1) as i32 ^ -((value & 1) as i32))
    }
}
