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
    pub fn about(mut turn: Vec3) -> Quat {
        // Halve the angle until a short series is exact, then square back up.
        let mut halvings = 0;
        while turn.dot(turn) > 0.25 && halvings < 24 {
            (turn, halvings) = (turn * 0.5, halvings + 1);
        }
        let squared = turn.dot(turn) * 0.25;
        let tangent = 1.0 + squared * (1.0 / 3.0 + squared * (2.0 / 15.0));
        let part = Quat { v: turn * (0.5 * tangent), w: 1.0 }.normalized();
        (0..halvings).fold(part, |part, _| (part * part).normalized())
    }

    /// The shortest turn that takes this rotation to `to`: the inverse of [`Quat::about`].
    pub fn turn_to(self, to: Quat) -> Vec3 {
        if self == to {
            return Vec3::ZERO;
        }
        let mut step = to * Quat { v: self.v * -1.0, w: self.w };
        if step.w < 0.0 {
            step = Quat { v: step.v * -1.0, w: -step.w };
        }
        // An eighth of the angle is small enough for a short series.
        for _ in 0..3 {
            step = Quat { v: step.v, w: step.w + 1.0 }.normalized();
        }
        step.v * (16.0 * (1.0 + step.v.dot(step.v) / 6.0))
    }

    pub fn turned(self, turn: Vec3) -> Quat {
        if turn == Vec3::ZERO { self } else { Quat::about(turn) * self }
    }
}

impl Mul for Quat {
    type Output = Quat;
    fn mul(self, other: Quat) -> Quat {
        Quat {
            v: other.v * self.w + self.v * other.w + self.v.cross(other.v),
            w: self.w * other.w - self.v.dot(other.v),
        }
    }
}

/// Rounds half away from zero, and saturates.
pub(super) fn round(value: f32) -> i32 {
    (value + if value < 0.0 { -0.5 } else { 0.5 }) as i32
}
