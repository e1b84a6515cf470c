//! The true path: a cubic spline through a recording, at the rate of a game's frames.

use std::array::from_fn;

pub const FRAMES_PER_SECOND: f64 = 60.0;

pub type Point = [f64; 3];
/// `[x, y, z, w]`.
pub type Quaternion = [f64; 4];

/// One row of a recording, in seconds from its start and in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Keyframe {
    pub time: f64,
    pub position: Point,
    pub rotation: Option<Quaternion>,
}

pub struct Frame {
    pub position: Point,
    pub velocity: Point,
    pub rotation: Option<Quaternion>,
}

pub struct Path {
    pub frames: Vec<Frame>,
}

pub fn distance(a: Point, b: Point) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

pub fn dot(a: Quaternion, b: Quaternion) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn normalized(rotation: Quaternion) -> Quaternion {
    rotation.map(|part| part / dot(rotation, rotation).sqrt())
}

impl Path {
    /// Takes two or more keyframes, at increasing times from zero.
    pub fn resample(keyframes: &[Keyframe]) -> Path {
        let times: Vec<f64> = keyframes.iter().map(|keyframe| keyframe.time).collect();
        let positions = Spline::new(&times, keyframes.iter().map(|keyframe| keyframe.position).collect());
        let rotations = keyframes.iter().map(|keyframe| keyframe.rotation).collect::<Option<_>>();
        let rotations = rotations.map(|rotations| Spline::new(&times, by_shortest_turns(rotations)));
        let frame = |number| {
            let time = f64::from(number) / FRAMES_PER_SECOND;
            let (position, velocity) = positions.at(time);
            Frame { position, velocity, rotation: rotations.as_ref().map(|it| normalized(it.at(time).0)) }
        };
        let last = (times[times.len() - 1] * FRAMES_PER_SECOND) as u32;
        Path { frames: (0..=last).map(frame).collect() }
    }

    pub fn seconds(&self) -> f64 {
        self.frames.len() as f64 / FRAMES_PER_SECOND
    }

    pub fn is_flat(&self) -> bool {
        self.frames.iter().all(|frame| frame.position[2] == 0.0)
    }
}

/// A quaternion and its negative are one rotation, but only one of them is near the row before.
fn by_shortest_turns(mut rotations: Vec<Quaternion>) -> Vec<Quaternion> {
    for at in 1..rotations.len() {
        if dot(rotations[at - 1], rotations[at]) < 0.0 {
            rotations[at] = rotations[at].map(|part| -part);
        }
    }
    rotations
}

/// A natural cubic spline.
struct Spline<'a, const N: usize> {
    times: &'a [f64],
    values: Vec<[f64; N]>,
    /// The second derivative at each knot.
    second_derivatives: Vec<[f64; N]>,
}

impl<'a, const N: usize> Spline<'a, N> {
    /// Solves for the second derivatives with the tridiagonal algorithm: eliminate forwards, substitute back.
    fn new(times: &'a [f64], values: Vec<[f64; N]>) -> Self {
        let (mut second_derivatives, mut upper) = (vec![[0.0; N]; times.len()], vec![0.0; times.len()]);
        let inner = 1..times.len() - 1;
        for at in inner.clone() {
            let (before, after) = (times[at] - times[at - 1], times[at + 1] - times[at]);
            let pivot = 2.0 * (before + after) - before * upper[at - 1];
            upper[at] = after / pivot;
            second_derivatives[at] = from_fn(|axis| {
                let [previous, this, next] = [at - 1, at, at + 1].map(|knot| values[knot][axis]);
                (6.0 * ((next - this) / after - (this - previous) / before)
                    - before * second_derivatives[at - 1][axis])
                    / pivot
            });
        }
        for at in inner.rev() {
            second_derivatives[at] =
                from_fn(|axis| second_derivatives[at][axis] - upper[at] * second_derivatives[at + 1][axis]);
        }
        Spline { times, values, second_derivatives }
    }

    /// The value and its rate of change.
    fn at(&self, time: f64) -> ([f64; N], [f64; N]) {
        let next = self.times.partition_point(|&knot| knot <= time).clamp(1, self.times.len() - 1);
        let (span, t) = (self.times[next] - self.times[next - 1], time - self.times[next - 1]);
        let both: [_; N] = from_fn(|axis| {
            let (start, end) = (self.values[next - 1][axis], self.values[next][axis]);
            let (bend, end_bend) =
                (self.second_derivatives[next - 1][axis], self.second_derivatives[next][axis]);
            let slope = (end - start) / span - span * (2.0 * bend + end_bend) / 6.0;
            let jerk = (end_bend - bend) / span;
            (start + t * (slope + t * (bend / 2.0 + t * jerk / 6.0)), slope + t * (bend + t * jerk / 2.0))
        });
        (both.map(|(value, _)| value), both.map(|(_, rate)| rate))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uneven_keyframes_give_back_the_curve_that_they_came_from() {
        let curve = |t: f64| [t.sin(), 2.0 * t, 0.0];
        let times = (0..=40).map(|row| f64::from(row) / 4.0 + f64::from(row % 2) / 10.0);
        let keyframes: Vec<_> =
            times.map(|time| Keyframe { time, position: curve(time), rotation: None }).collect();

        let path = Path::resample(&keyframes);

        assert_eq!(path.frames.len(), 601);
        for (number, frame) in path.frames.iter().enumerate().take(500) {
            let t = number as f64 / 60.0;
            assert!(distance(frame.position, curve(t)) < 2e-4);
            assert!(distance(frame.velocity, [t.cos(), 2.0, 0.0]) < 2e-3);
        }
    }

    #[test]
    fn a_quaternion_that_flips_its_sign_does_not_turn() {
        let keyframe =
            |time, w: f64| Keyframe { time, position: [0.0; 3], rotation: Some([0.0, 0.0, 0.0, w]) };

        let path = Path::resample(&[keyframe(0.0, 1.0), keyframe(1.0, -1.0)]);

        assert!(path.frames.iter().all(|frame| frame.rotation == Some([0.0, 0.0, 0.0, 1.0])));
    }
}
