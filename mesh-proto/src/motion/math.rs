//! The little vector arithmetic that motion needs.
//!
//! It uses only operations that IEEE 754 rounds exactly, so owners and viewers on any platform
//! compute the same bits, and no trigonometry is linked into firmware.

use core::ops::{Add, Mul, Sub};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Vec3(pub [f32; 3]);

impl Vec3 {
    pub const ZERO: Vec3 = Vec3([0.0; 3]);

    /// `to - from`, which keeps its precision however far both are from the origin.
    pub fn between(from: &[f64; 3], to: &[f64; 3]) -> Vec3 {
        Vec3(core::array::from_fn(|axis| (to[axis] - from[axis]) as f32))
    }

    pub fn added_to(self, point: &[f64; 3]) -> [f64; 3] {
        core::array::from_fn(|axis| point[axis] + f64::from(self.0[axis]))
    }

    pub fn dot(self, other: Vec3) -> f32 {
        self.0[0] * other.0[0] + self.0[1] * other.0[1] + self.0[2] * other.0[2]
    }

    pub fn cross(self, other: Vec3) -> Vec3 {
        let ([a, b, c], [x, y, z]) = (self.0, other.0);
        Vec3([b * z - c * y, c * x - a * z, a * y - b * x])
    }

    pub fn length(self) -> f32 {
        libm::sqrtf(self.dot(self))
    }

    /// The unit vector along this one; zero for zero.
    pub fn direction(self) -> Vec3 {
        self * (1.0 / self.length().max(1e-12))
    }
}

impl Add for Vec3 {
    type Output = Vec3;
    fn add(self, other: Vec3) -> Vec3 {
        Vec3([self.0[0] + other.0[0], self.0[1] + other.0[1], self.0[2] + other.0[2]])
    }
}

impl Sub for Vec3 {
    type Output = Vec3;
    fn sub(self, other: Vec3) -> Vec3 {
        self + other * -1.0
    }
}

impl Mul<f32> for Vec3 {
    type Output = Vec3;
    fn mul(self, factor: f32) -> Vec3 {
        Vec3([self.0[0] * factor, self.0[1] * factor, self.0[2] * factor])
    }
}

/// A rotation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Quat {
    pub v: Vec3,
    pub w: f32,
}

impl Quat {
    pub const IDENTITY: Quat = Quat { v: Vec3::ZERO, w: 1.0 };

    pub fn from_array([x, y, z, w]: [f32; 4]) -> Quat {
        Quat { v: Vec3([x, y, z]), w }
    }

    pub fn to_array(self) -> [f32; 4] {
        [self.v.0[0], self.v.0[1], self.v.0[2], self.w]
    }

    pub fn norm(self) -> f32 {
        libm::sqrtf(self.v.dot(self.v) + self.w * self.w)
    }

    pub fn normalized(self) -> Quat {
        let norm = self.norm();
        if norm > 1e-6 { Quat { v: self.v * (1.0 / norm), w: self.w / norm } } else { Quat::IDENTITY }
    }

    /// The rotation about `turn` by its length, in radians.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn about(turn: Vec3) -> Quat {
        let (sine, w) = half_angle(turn.dot(turn));
        Quat { v: turn * sine, w }
    }

    /// A quick test for a turn to `to` that is shorter than `angle`. It misses some that are.
    pub fn is_surely_within(self, angle: f32, to: Quat) -> bool {
        // The chord between two unit quaternions is a little less than half of the angle between their rotations.
        let sign = 1f32.copysign(self.v.dot(to.v) + self.w * to.w);
        let (v, w, chord) = (self.v - to.v * sign, self.w - to.w * sign, 0.49 * angle.min(1.0));
        v.dot(v) + w * w <= chord * chord
    }

    /// The shortest turn that takes this rotation to `to`: the inverse of [`Quat::about`].
    pub fn turn_to(self, to: Quat) -> Vec3 {
        if self == to {
            return Vec3::ZERO;
        }
        let step = to * Quat { v: self.v * -1.0, w: self.w };
        let (squared, mut w, mut factor) = (step.v.dot(step.v), step.w.abs(), 2f32.copysign(step.w));
        // Halve the angle, at most to an eighth, until a short series gives it from its tangent.
        for _ in 0..3 {
            if squared <= 0.04 * w * w {
                break;
            }
            (w, factor) = (w + libm::sqrtf(squared + w * w), factor * 2.0);
        }
        let inverse = 1.0 / w.max(1e-12);
        let tangent = squared * inverse * inverse;
        step.v
            * (factor
                * inverse
                * (1.0 - tangent * (1.0 / 3.0 - tangent * (1.0 / 5.0 - tangent * (1.0 / 7.0)))))
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn turned(self, turn: Vec3) -> Quat {
        if turn.dot(turn) > 0.0 { Quat::about(turn) * self } else { self }
    }
}

impl Mul for Quat {
    type Output = Quat;

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn mul(self, other: Quat) -> Quat {
        Quat {
            v: other.v * self.w + self.v * other.w + self.v.cross(other.v),
            w: self.w * other.w - self.v.dot(other.v),
        }
    }
}

/// A rotation that goes on at a steady rate. At any time it is a weighted sum of two fixed quaternions.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Spinning {
    start: [f32; 4],
    /// The angular velocity times `start`.
    across: [f32; 4],
    rate_squared: f32,
}

impl Spinning {
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn new(start: [f32; 4], spin: Vec3) -> Spinning {
        let across = (Quat { v: spin, w: 0.0 } * Quat::from_array(start)).to_array();
        Spinning { start, across, rate_squared: spin.dot(spin) }
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn after(&self, seconds: f32) -> [f32; 4] {
        let (sine, cosine) = half_angle(self.rate_squared * seconds * seconds);
        core::array::from_fn(|part| self.start[part] * cosine + self.across[part] * (sine * seconds))
    }
}

/// For an angle that is given by its square: the sine of its half divided by the angle, and the cosine of its half.
#[cfg_attr(not(target_os = "none"), inline(always))]
fn half_angle(squared: f32) -> (f32, f32) {
    /// Up to one radian, this much of Taylor's series is as exact as an `f32`.
    #[inline(always)]
    fn near(squared: f32) -> (f32, f32) {
        let series = |[a, b, c, d]: [f32; 4]| a + squared * (b + squared * (c + squared * d));
        (
            series([0.5, -1.0 / 48.0, 1.0 / 3840.0, -1.0 / 645_120.0]),
            series([1.0, -1.0 / 8.0, 1.0 / 384.0, -1.0 / 46_080.0]),
        )
    }

    /// Halves the angle until the series reaches, and then doubles back up.
    #[cold]
    fn far(mut squared: f32) -> (f32, f32) {
        let mut halvings = 0;
        while squared > 1.0 && halvings < 64 {
            (squared, halvings) = (squared * 0.25, halvings + 1);
        }
        let (mut sine, mut cosine) = near(squared);
        for _ in 0..halvings {
            let (along, across) = (cosine * cosine, sine * sine * squared);
            let scale = 1.0 / (along + across);
            (sine, cosine, squared) = (sine * cosine * scale, (along - across) * scale, squared * 4.0);
        }
        (sine, cosine)
    }

    if squared > 1.0 { far(squared) } else { near(squared) }
}

/// Rounds half away from zero, and saturates.
pub(super) fn round(value: f32) -> i32 {
    (value + if value < 0.0 { -0.5 } else { 0.5 }) as i32
}
