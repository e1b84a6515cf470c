//! Puts the bit string of a Motion frame into words. Its numbers are in steps of each entity's precision.

use super::grammar::hex;

struct Bits<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Bits<'_> {
    fn unsigned(&mut self, count: u64) -> Option<u64> {
        (0..count).try_fold(0, |value, place| {
            let bit = self.bytes.get(self.at / 8)? >> (self.at % 8) & 1;
            self.at += 1;
            Some(value | u64::from(bit) << place)
        })
    }

    fn signed(&mut self, count: u64) -> Option<i64> {
        self.unsigned(count).map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    fn flag(&mut self) -> Option<bool> {
        Some(self.unsigned(1)? == 1)
    }

    fn vector(&mut self, digits: u64) -> Option<[i64; 3]> {
        let z_digits = if self.flag()? { digits } else { 0 };
        Some([self.signed(digits)?, self.signed(digits)?, self.signed(z_digits)?])
    }

    fn rate(&mut self, size_bits: u64, digits: u64) -> Option<[i64; 3]> {
        match self.unsigned(size_bits)? {
            0 => Some([0; 3]),
            size => Some(self.vector(size.min(digits))?.map(|part| part << size.saturating_sub(digits))),
        }
    }

    /// Which part of the quaternion is left out, and the other three.
    fn rotation(&mut self) -> Option<Option<(u64, [i64; 3])>> {
        let digits = if self.flag()? { 10 } else { 0 };
        if digits == 0 && !self.flag()? {
            return Some(None);
        }
        Some(Some((self.unsigned(2)?, [self.signed(digits)?, self.signed(digits)?, self.signed(10)?])))
    }

    fn update(&mut self, row_bits: u32, time: &mut i64) -> Option<String> {
        let row = self.unsigned(row_bits.into())?;
        let digits = if self.flag()? { self.unsigned(5)? } else { 0 };
        *time += self.signed(digits)?;
        let (teleports, digits) = (self.unsigned(2)?, self.unsigned(5)?);
        let mut text =
            format!("(row={row} ms={time} teleports={teleports} position={:?}", self.vector(digits)?);
        let velocity = self.rate(5, 11)?;
        let acceleration = if self.flag()? { self.rate(5, 9)? } else { [0; 3] };
        let (rotation, spin) = (self.rotation()?, self.rate(4, 7)?);
        for (name, rate) in [("velocity", velocity), ("acceleration", acceleration), ("spin", spin)] {
            text.extend((rate != [0; 3]).then(|| format!(" {name}={rate:?}")));
        }
        text.extend(rotation.map(|rotation| format!(" rotation={rotation:?}")));
        let len = if self.flag()? { self.unsigned(3)? + 1 } else { 0 };
        let state: Vec<u8> = (0..len).map(|_| Some(self.unsigned(8)? as u8)).collect::<Option<_>>()?;
        text.extend((len > 0).then(|| format!(" state={}", hex(&state))));
        Some(text + ")")
    }
}

/// `None` unless the bytes are updates of a session that allows this many `entities`.
pub fn describe(bytes: &[u8], entities: u16) -> Option<String> {
    let (mut bits, row_bits) = (Bits { bytes, at: 0 }, u16::BITS - entities.checked_sub(1)?.leading_zeros());
    let (mut time, mut updates) = (bits.unsigned(24)? as i64, Vec::new());
    while bytes.len() * 8 - bits.at >= 8 {
        updates.push(bits.update(row_bits, &mut time)?);
    }
    Some(format!("[{}]", updates.join(" ")))
}
