//! Samples as bits. An update describes its own layout, so it can be read without its tuning.

use super::EntityState;
use super::bits::{BitReader, BitWriter, width, zigzag};
use super::sample::{ACCELERATION, Rate, Rotation, SPIN, Sample, Scale, VELOCITY};
use crate::base::SessionTime;

/// A batch's time travels as this many bits of milliseconds: 2.3 hours either way.
const TIME_BITS: u32 = 24;
/// Times are kept within this many milliseconds of the sender's, so that the step between any two fits.
/// It is six days, which no horizon can notice.
const REACH: u64 = (1 << 29) - 1;
const ROTATION_BITS: u32 = 10;

fn millis(time: SessionTime) -> u64 {
    time.as_micros() / 1000
}

/// Writes updates into one frame.
pub(crate) struct Batch<'a> {
    bits: BitWriter<'a>,
    /// The bits that name an entity.
    name_bits: u32,
    /// The sender's time and that of the previous update, in milliseconds.
    now: u64,
    time: u64,
    empty: bool,
}

#[cfg_attr(not(target_os = "none"), inline(always))]
fn put_parts(bits: &mut BitWriter<'_>, parts: [u32; 3], digits: u32) {
    let raised = bits.flag(parts[2] != 0);
    bits.put(parts[0], digits);
    bits.put(parts[1], digits);
    if raised {
        bits.put(parts[2], digits);
    }
}

#[cfg_attr(not(target_os = "none"), inline(always))]
fn put_rate(bits: &mut BitWriter<'_>, rate: Rate, scale: Scale) {
    let parts = rate.parts.map(|part| zigzag(part.into()));
    let digits = if rate.exponent > 0 { scale.digits } else { width(parts[0] | parts[1] | parts[2]) };
    bits.put(digits + u32::from(rate.exponent), scale.size_bits);
    if digits > 0 {
        put_parts(bits, parts, digits);
    }
}

/// All of an update that follows its name and its time, which is the same in every frame.
#[inline(always)]
fn put_sample(bits: &mut BitWriter<'_>, sample: &Sample) {
    bits.put(sample.teleports.into(), 2);
    let position = sample.position.map(zigzag);
    let digits = width(position[0] | position[1] | position[2]);
    bits.put(digits, 5);
    put_parts(bits, position, digits);
    put_rate(bits, sample.velocity, VELOCITY);
    if bits.flag(!sample.acceleration.is_zero()) {
        put_rate(bits, sample.acceleration, ACCELERATION);
    }
    let Rotation { parts, largest } = sample.rotation;
    let tilted = bits.flag(parts[..2] != [0, 0] || largest < 2);
    if tilted || bits.flag(sample.rotation != Rotation::default()) {
        bits.put(largest.into(), 2);
        parts[if tilted { 0 } else { 2 }..]
            .iter()
            .for_each(|&part| bits.put(zigzag(part.into()), ROTATION_BITS));
    }
    put_rate(bits, sample.spin, SPIN);
    if bits.flag(!sample.state.is_empty()) {
        bits.put(sample.state.len() as u32 - 1, 3);
        sample.state.iter().for_each(|&byte| bits.put(byte.into(), 8));
    }
}

/// A sample that is encoded once, for the frames of all its viewers.
#[cfg(feature = "world")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Encoded {
    time: SessionTime,
    /// Room for the longest.
    bytes: [u8; 38],
    bits: core::num::NonZeroU16,
}

#[cfg(feature = "world")]
impl Encoded {
    pub fn new(sample: &Sample) -> Option<Encoded> {
        let mut bytes = [0; 38];
        let mut writer = BitWriter::new(&mut bytes);
        put_sample(&mut writer, sample);
        let bits = core::num::NonZeroU16::new(writer.bits() as u16)?;
        writer.finish().map(|_| Encoded { time: sample.time, bytes, bits })
    }
}

impl<'a> Batch<'a> {
    /// No update takes more bytes.
    pub const LONGEST_UPDATE: usize = 48;

    /// Entities are named by numbers below `names`.
    pub fn new(out: &'a mut [u8], names: usize, now: SessionTime) -> Self {
        Batch {
            bits: BitWriter::new(out),
            name_bits: width(names.saturating_sub(1) as u32),
            now: millis(now),
            time: millis(now),
            empty: true,
        }
    }

    /// Adds an update; false if there is no room for it.
    pub fn push(&mut self, name: usize, sample: &Sample) -> bool {
        self.push_with(name, sample.time, |bits| put_sample(bits, sample))
    }

    #[cfg(feature = "world")]
    pub fn push_encoded(&mut self, name: usize, sample: &Encoded) -> bool {
        self.push_with(name, sample.time, |bits| bits.put_string(&sample.bytes, sample.bits.get().into()))
    }

    #[inline(always)]
    fn push_with(&mut self, name: usize, time: SessionTime, write: impl FnOnce(&mut BitWriter<'_>)) -> bool {
        let time = millis(time).max(self.now.saturating_sub(REACH)).min(self.now + REACH);
        let (start, bits) = (self.bits.mark, &mut self.bits);
        let mut previous = self.time;
        if self.empty {
            // The first update sets the batch's time, unless it is too old to be told from `now`.
            if time.abs_diff(previous) < 1 << (TIME_BITS - 2) {
                previous = time;
            }
            bits.put(previous as u32, TIME_BITS);
        }
        bits.put(name as u32, self.name_bits);
        let step = time.wrapping_sub(previous) as i32;
        if bits.flag(step != 0) {
            bits.put(width(zigzag(step)), 5);
            bits.put(zigzag(step), width(zigzag(step)));
        }
        write(bits);
        if !bits.fits() {
            bits.mark = start;
            return false;
        }
        (self.time, self.empty) = (time, false);
        true
    }

    /// The frame's length, unless it holds no update.
    pub fn finish(self) -> Option<usize> {
        self.bits.finish().filter(|_| !self.empty)
    }
}

/// Reads the updates of one frame, up to the first that is cut short.
pub(crate) struct Updates<'a> {
    bits: BitReader<'a>,
    name_bits: u32,
    time: u64,
}

impl<'a> Updates<'a> {
    pub fn new(body: &'a [u8], names: usize, now: SessionTime) -> Option<Self> {
        let mut bits = BitReader::new(body);
        let spare = u32::BITS - TIME_BITS;
        let ahead = (bits.take(TIME_BITS).wrapping_sub(millis(now) as u32) << spare) as i32 >> spare;
        let time = millis(now).saturating_add_signed(ahead.into());
        bits.is_sound().then(|| Updates { bits, name_bits: width(names.saturating_sub(1) as u32), time })
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn parts(&mut self, digits: u32) -> [i32; 3] {
        let raised = self.bits.flag();
        [
            self.bits.signed(digits),
            self.bits.signed(digits),
            if raised { self.bits.signed(digits) } else { 0 },
        ]
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn rate(&mut self, scale: Scale) -> Rate {
        let size = self.bits.take(scale.size_bits);
        let parts = if size == 0 { [0; 3] } else { self.parts(size.min(scale.digits)) };
        Rate { parts: parts.map(|part| part as i16), exponent: size.saturating_sub(scale.digits) as u8 }
    }

    fn rotation(&mut self) -> Rotation {
        let mut rotation = Rotation::default();
        let tilted = self.bits.flag();
        if tilted || self.bits.flag() {
            rotation.largest = self.bits.take(2) as u8;
            for part in &mut rotation.parts[if tilted { 0 } else { 2 }..] {
                *part = self.bits.signed(ROTATION_BITS) as i16;
            }
        }
        rotation
    }

    fn state(&mut self) -> Option<EntityState> {
        if !self.bits.flag() {
            return Some(EntityState::default());
        }
        let (mut bytes, len) = ([0; EntityState::MAX], self.bits.take(3) as usize + 1);
        for byte in &mut bytes[..len] {
            *byte = self.bits.take(8) as u8;
        }
        EntityState::new(&bytes[..len]).ok()
    }
}

impl Iterator for Updates<'_> {
    type Item = (usize, Sample);

    fn next(&mut self) -> Option<(usize, Sample)> {
        if self.bits.is_spent() { None } else { self.read() }
    }
}

impl Updates<'_> {
    #[inline(never)]
    fn read(&mut self) -> Option<(usize, Sample)> {
        let name = self.bits.take(self.name_bits) as usize;
        if self.bits.flag() {
            let digits = self.bits.take(5);
            self.time = self.time.saturating_add_signed(self.bits.signed(digits).into());
        }
        let teleports = self.bits.take(2) as u8;
        let digits = self.bits.take(5);
        let sample = Sample {
            time: SessionTime::from_millis(self.time),
            teleports,
            position: self.parts(digits),
            velocity: self.rate(VELOCITY),
            acceleration: if self.bits.flag() { self.rate(ACCELERATION) } else { Rate::default() },
            rotation: self.rotation(),
            spin: self.rate(SPIN),
            state: self.state()?,
        };
        self.bits.is_sound().then_some((name, sample))
    }
}

/// Writes one update with no name, and returns its length if it fits.
pub(crate) fn write_sample(sample: &Sample, now: SessionTime, out: &mut [u8]) -> Option<usize> {
    let mut batch = Batch::new(out, 1, now);
    batch.push(0, sample);
    batch.finish()
}

pub(crate) fn read_sample(bytes: &[u8], now: SessionTime) -> Option<Sample> {
    Some(Updates::new(bytes, 1, now)?.next()?.1)
}
