//! The bit string of a Motion frame, read as `docs/protocol.md` describes it.

use crate::grammar::{Value, hex};

struct Bits<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Bits<'_> {
    fn u(&mut self, count: u64) -> u64 {
        (0..count).fold(0, |value, place| {
            let bit = self.bytes[self.at / 8] >> (self.at % 8) & 1;
            self.at += 1;
            value | u64::from(bit) << place
        })
    }

    fn s(&mut self, count: u64) -> i64 {
        let zigzag = self.u(count) as i64;
        if zigzag % 2 == 0 { zigzag / 2 } else { -(zigzag + 1) / 2 }
    }

    fn flag(&mut self) -> bool {
        self.u(1) == 1
    }

    fn vector(&mut self, digits: u64) -> [i64; 3] {
        let has_z = self.flag();
        [self.s(digits), self.s(digits), if has_z { self.s(digits) } else { 0 }]
    }

    fn rate(&mut self, size_bits: u64, digits: u64) -> [i64; 3] {
        match self.u(size_bits) {
            0 => [0; 3],
            size => self.vector(size.min(digits)).map(|part| part << size.saturating_sub(digits)),
        }
    }

    /// Which part is left out, and the other three.
    fn rotation(&mut self) -> (u64, [i64; 3]) {
        if self.flag() {
            (self.u(2), [self.s(10), self.s(10), self.s(10)])
        } else if self.flag() {
            (self.u(2), [0, 0, self.s(10)])
        } else {
            (3, [0; 3])
        }
    }

    fn state(&mut self) -> Vec<u8> {
        let len = if self.flag() { self.u(3) + 1 } else { 0 };
        (0..len).map(|_| self.u(8) as u8).collect()
    }
}

/// The updates in a frame of a session that allows this many `entities`.
pub fn read(bytes: &[u8], entities: u64) -> Vec<Value> {
    let mut bits = Bits { bytes, at: 0 };
    let (mut time, mut updates) = (bits.u(24) as i64, Vec::new());
    while bytes.len() * 8 - bits.at >= 8 {
        let row = bits.u((u64::BITS - (entities - 1).leading_zeros()).into());
        if bits.flag() {
            let digits = bits.u(5);
            time += bits.s(digits);
        }
        let (teleports, digits) = (bits.u(2), bits.u(5));
        let (position, velocity) = (bits.vector(digits), bits.rate(5, 11));
        let acceleration = if bits.flag() { bits.rate(5, 9) } else { [0; 3] };
        let (rotation, spin, state) = (bits.rotation(), bits.rate(4, 7), hex(&bits.state()));
        updates.push(Value::Shown(format!(
            "Update(row={row} ms={time} teleports={teleports} position={position:?} velocity={velocity:?} \
             acceleration={acceleration:?} rotation={rotation:?} spin={spin:?} state=<{state}>)"
        )));
    }
    assert_eq!(bits.u((bytes.len() * 8 - bits.at) as u64), 0, "padding is zero");
    updates
}
