//! An entity's quantised state at one moment: exactly what owner and viewers both predict from.

use super::bits::{width, zigzag};
use super::math::{Quat, Spinning, Vec3, round};
use super::{EntityState, Model, Motion, Pose, Tuning};
use crate::base::{Error, SessionTime, Span};

/// Coordinates reach this many quanta from the origin.
const MAX_POSITION: f64 = 1e9;
/// Velocities and accelerations reach this many quanta a second.
const MAX_RATE: f32 = 1e9;
/// Angular velocities reach this many radians a second, in steps of one over it.
pub(super) const SPIN_RANGE: f32 = 128.0;
/// The three lesser parts of a unit quaternion lie within ±√½, which this maps to ten bits.
const ROTATION_SCALE: f32 = 511.0 * core::f32::consts::SQRT_2;

/// How finely one kind of rate travels.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    /// The most bits in one component.
    pub digits: u32,
    /// The bits that give the size, which is the width up to `digits` and an exponent beyond.
    pub size_bits: u32,
}

pub(super) const VELOCITY: Scale = Scale { digits: 11, size_bits: 5 };
pub(super) const ACCELERATION: Scale = Scale { digits: 9, size_bits: 5 };
pub(super) const SPIN: Scale = Scale { digits: 7, size_bits: 4 };

/// A vector with one exponent, so that its relative precision is the same at any size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Rate {
    pub parts: [i16; 3],
    pub exponent: u8,
}

impl Rate {
    fn new(value: Vec3, quantum: f32, scale: Scale) -> Rate {
        let limit = (1 << (scale.digits - 1)) - 1;
        let quanta = value.0.map(|part| part / quantum);
        let widest = quanta.iter().fold(0, |bits, &part| bits | zigzag(round(part)));
        let exponent = width(widest).min((1 << scale.size_bits) - 1).saturating_sub(scale.digits);
        let step = (1u32 << exponent) as f32;
        Rate {
            parts: quanta.map(|part| round(part / step).clamp(-limit, limit) as i16),
            exponent: exponent as u8,
        }
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn value(self, quantum: f32) -> [f32; 3] {
        // Two to the power of the exponent.
        let step = quantum * f32::from_bits((u32::from(self.exponent) + 127) << 23);
        self.parts.map(|part| f32::from(part) * step)
    }

    pub fn is_zero(self) -> bool {
        self.parts == [0; 3]
    }
}

/// A unit quaternion without its largest part, which is made positive and follows from the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Rotation {
    pub parts: [i16; 3],
    pub largest: u8,
}

impl Default for Rotation {
    fn default() -> Self {
        Rotation { parts: [0; 3], largest: 3 }
    }
}

impl Rotation {
    fn new(all: [f32; 4]) -> Rotation {
        let largest = (0..4).fold(3, |best, at| if all[at].abs() > all[best].abs() { at } else { best });
        let scale = ROTATION_SCALE.copysign(all[largest]);
        let part = |at: usize| round(all[at + usize::from(at >= largest)] * scale).clamp(-511, 511) as i16;
        Rotation { parts: core::array::from_fn(part), largest: largest as u8 }
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn value(self) -> [f32; 4] {
        if self == Rotation::default() {
            return Quat::IDENTITY.to_array();
        }
        let lesser = Vec3(self.parts.map(|part| f32::from(part) / ROTATION_SCALE));
        let (largest, rest) = (usize::from(self.largest), libm::sqrtf((1.0 - lesser.dot(lesser)).max(0.0)));
        let [a, b, c] = lesser.0;
        let all = Quat::from_array(match largest {
            0 => [rest, a, b, c],
            1 => [a, rest, b, c],
            2 => [a, b, rest, c],
            _ => [a, b, c, rest],
        });
        // Only lesser parts that no true rotation has leave it longer than one.
        if rest > 0.0 { all } else { all.normalized() }.to_array()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sample {
    /// Always a whole number of milliseconds.
    pub time: SessionTime,
    pub(super) position: [i32; 3],
    pub(super) velocity: Rate,
    pub(super) acceleration: Rate,
    pub(super) spin: Rate,
    pub(super) rotation: Rotation,
    pub(super) state: EntityState,
    /// Counts teleports, modulo four, so that one is noticed even if its own update is lost.
    pub(super) teleports: u8,
}

impl Motion {
    /// Refuses what a sample could not hold, so that it never reaches a viewer.
    pub(crate) fn check(&self, tuning: &Tuning) -> Result<(), Error> {
        let (rate, reach) = (MAX_RATE * tuning.precision, MAX_POSITION * f64::from(tuning.precision));
        let rates =
            [(&self.velocity, rate), (&self.acceleration, rate), (&self.angular_velocity, SPIN_RANGE)];
        // What is not finite is not in range either.
        if self.position.iter().all(|axis| axis.abs() <= reach)
            && (1e-3..1e6).contains(&Quat::from_array(self.rotation).norm())
            && rates.iter().all(|&(rate, max)| rate.is_none_or(|it| it.iter().all(|part| part.abs() <= max)))
        {
            return Ok(());
        }
        let are_finite = |parts: &[f32]| parts.iter().all(|part| part.is_finite());
        let finite = self.position.iter().all(|axis| axis.is_finite())
            && are_finite(&self.rotation)
            && rates.iter().all(|(rate, _)| rate.is_none_or(|it| are_finite(&it)));
        Err(if finite { Error::OutOfRange } else { Error::NotFinite })
    }
}

/// The parts of a sample that cost most to work out, for a viewer to keep from frame to frame.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Unpacked {
    rotation: Spinning,
    velocity: [f32; 3],
}

impl Sample {
    /// Where it puts the entity, roughly.
    pub fn place(&self, tuning: &Tuning) -> [f32; 3] {
        self.position.map(|axis| axis as f32 * tuning.precision)
    }

    /// Quantises a pose that holds at `at`, moved on to the first whole millisecond from `earliest`.
    pub(super) fn new(pose: &Pose, at: SessionTime, earliest: SessionTime, tuning: &Tuning) -> Sample {
        let time = SessionTime::from_millis(at.max(earliest).as_micros().div_ceil(1000));
        let pose = match tuning.model {
            Model::Static => pose.halted(),
            Model::FirstOrder => Pose { acceleration: [0.0; 3], ..*pose },
            Model::SecondOrder => *pose,
        };
        let pose = pose.advanced(time.since(at).as_secs_f32());
        let quanta = |axis: f64| (axis / f64::from(tuning.precision)).clamp(-MAX_POSITION, MAX_POSITION);
        Sample {
            time,
            position: pose.position.map(|axis| (quanta(axis) + 0.5f64.copysign(axis)) as i32),
            velocity: Rate::new(Vec3(pose.velocity), tuning.precision, VELOCITY),
            acceleration: Rate::new(Vec3(pose.acceleration), tuning.precision, ACCELERATION),
            spin: Rate::new(Vec3(pose.angular_velocity), 1.0 / SPIN_RANGE, SPIN),
            rotation: Rotation::new(pose.rotation),
            state: pose.state,
            teleports: 0,
        }
    }

    pub(super) fn is_at_rest(&self) -> bool {
        self.velocity.is_zero() && self.acceleration.is_zero() && self.spin.is_zero()
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(super) fn unpack(&self, tuning: &Tuning) -> Unpacked {
        Unpacked {
            rotation: Spinning::new(self.rotation.value(), Vec3(self.spin.value(1.0 / SPIN_RANGE))),
            velocity: self.velocity.value(tuning.precision),
        }
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn pose_after(&self, seconds: f32, unpacked: &Unpacked, tuning: &Tuning) -> Pose {
        let pose = Pose {
            position: self.position.map(|axis| f64::from(axis) * f64::from(tuning.precision)),
            rotation: unpacked.rotation.after(seconds),
            velocity: unpacked.velocity,
            acceleration: self.acceleration.value(tuning.precision),
            angular_velocity: self.spin.value(1.0 / SPIN_RANGE),
            state: self.state,
        };
        pose.travelled(seconds)
    }

    pub fn pose(&self, tuning: &Tuning) -> Pose {
        self.predict(self.time, tuning)
    }

    /// Where a viewer that has only this sample takes the entity to be.
    pub(super) fn predict(&self, at: SessionTime, tuning: &Tuning) -> Pose {
        let (age, horizon) = (at.since(self.time), tuning.horizon_span());
        // A viewer's clock may be a little behind the owner's.
        let seconds = if at < self.time {
            -self.time.since(at).min(Span::millis(50)).as_secs_f32()
        } else {
            age.min(horizon).as_secs_f32()
        };
        let pose = self.pose_after(seconds, &self.unpack(tuning), tuning);
        if age > horizon { pose.halted() } else { pose }
    }

    /// The same to the bit, given what [`Self::unpack`] gives; `None` before the sample's time, or beyond its horizon.
    #[inline(always)]
    pub(super) fn predict_quickly(
        &self,
        unpacked: &Unpacked,
        at: SessionTime,
        tuning: &Tuning,
    ) -> Option<Pose> {
        let age = Span::micros(at.as_micros().checked_sub(self.time.as_micros())?);
        if age > tuning.horizon_span() {
            return None;
        }
        Some(self.pose_after(age.as_secs_f32(), unpacked, tuning))
    }
}
