//! Where things truly are, as functions of seconds.

use mesh_proto::Motion;

pub type Point = [f64; 3];

pub const ORIGIN: Point = [0.0; 3];

pub fn distance(a: Point, b: Point) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

pub fn at(point: Point) -> Motion {
    Motion::at::<f64>(point)
}

/// Along the x axis at 10 m/s.
pub fn line(t: f64) -> Point {
    [10.0 * t, 0.0, 0.0]
}

/// Round a circle of 20 m at 20 m/s.
pub fn circle(t: f64) -> Point {
    [20.0 * t.cos(), 20.0 * t.sin(), 0.0]
}

/// A hilly circuit with sweepers and chicanes, at up to 80 m/s and 3 g.
pub fn circuit(t: f64) -> Point {
    [
        300.0 * (0.15 * t).cos() + 40.0 * (0.55 * t).sin() + 2.0 * (1.7 * t).sin(),
        5.0 * (0.3 * t).sin(),
        200.0 * (0.15 * t).sin() + 30.0 * (0.65 * t).cos() + 1.5 * (2.1 * t).cos(),
    ]
}

/// A stroll at about 1.3 m/s.
pub fn stroll(t: f64) -> Point {
    [1.2 * t + 0.5 * (0.4 * t).sin(), 3.0 * (0.2 * t).sin(), 0.0]
}

/// A point as a tracker with this resolution gives it.
pub fn rounded(point: Point, resolution: f64) -> Point {
    point.map(|axis| (axis / resolution).round() * resolution)
}

/// A rotation by `angle` about an axis that is none of the world's.
pub fn tumbled(angle: f64) -> [f32; 4] {
    let (sin, cos) = (angle / 2.0).sin_cos();
    [sin * 2.0 / 7.0, sin * 3.0 / 7.0, sin * 6.0 / 7.0, cos].map(|part| part as f32)
}

/// The angle between two rotations, in radians.
pub fn angle(a: [f32; 4], b: [f32; 4]) -> f64 {
    let dot: f64 = a.iter().zip(b).map(|(&a, b)| f64::from(a * b)).sum();
    2.0 * dot.abs().min(1.0).acos()
}
