//! The true path: a cubic spline through a recording, at the rate of a game's frames.

use std::array::from_fn;

use anyhow::{Result, ensure};
use glam::{DMat3, DQuat, EulerRot};

pub const FRAMES_PER_SECOND: f64 = 60.0;
/// A stretch starts at full speed, which no viewer can know until the first update has reached
/// it. Errors in this many frames, half a second, are left out for every method.
const WARM_UP: u32 = 30;
const SHORTEST_SECONDS: f64 = 1.0;
const LONGEST_SECONDS: f64 = 6.0 * 3600.0;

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

impl Keyframe {
    /// Whether this has the time of the last of `earlier`, and is near enough to be the same entity's:
    /// within a metre, or three times the last step. A coarse clock gives neighbouring rows one time.
    pub fn repeats_the_last_of(&self, earlier: &[Keyframe]) -> bool {
        let Some(last) = earlier.last() else { return false };
        let stride = distance(earlier[earlier.len().saturating_sub(2)].position, last.position);
        self.time >= last.time && distance(self.position, last.position) <= (3.0 * stride).max(1.0)
    }
}

pub struct Frame {
    pub position: Point,
    pub velocity: Point,
    pub rotation: Option<Quaternion>,
    /// Whether the entity is teleported here.
    pub follows_break: bool,
    /// Whether its error counts.
    pub is_measured: bool,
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

/// From a yaw; a yaw about z and then a pitch about y and a roll about x; a quaternion's parts; or the
/// rows of a matrix. It is not normalized.
pub fn quaternion(parts: &[f64]) -> Option<Quaternion> {
    let rotation = match *parts {
        [yaw] => DQuat::from_rotation_z(yaw),
        [yaw, pitch, roll] => DQuat::from_euler(EulerRot::ZYX, yaw, pitch, roll),
        [x, y, z, w] => DQuat::from_xyzw(x, y, z, w),
        _ => DQuat::from_mat3(&DMat3::from_cols_array(parts.first_chunk()?).transpose()),
    };
    Some(rotation.to_array())
}

impl Path {
    /// Takes keyframes at increasing times, and the index of each that follows a break. The stretches
    /// between breaks are played back to back.
    pub fn resample(mut keyframes: Vec<Keyframe>, breaks: &[usize]) -> Result<Path> {
        take_shortest_turns(&mut keyframes);
        let bounds = [&[0], breaks, &[keyframes.len()]].concat();
        let stretches = bounds.windows(2).map(|pair| &keyframes[pair[0]..pair[1]]);
        let seconds: f64 = stretches.clone().map(duration).sum();
        ensure!(seconds >= SHORTEST_SECONDS, "the path lasts {seconds} s, and a replay needs at least 1 s");
        ensure!(
            seconds <= LONGEST_SECONDS,
            "the path lasts {seconds:.0} s, and the limit is six hours: is --time-unit right?"
        );
        let mut frames = Vec::with_capacity((seconds * FRAMES_PER_SECOND) as usize + bounds.len());
        for (index, stretch) in stretches.enumerate() {
            let positions = Spline::new(stretch, |keyframe| keyframe.position);
            let rotations =
                stretch[0].rotation.map(|_| Spline::new(stretch, |it| it.rotation.unwrap_or_default()));
            frames.extend((0..=(duration(stretch) * FRAMES_PER_SECOND) as u32).map(|number| {
                let time = stretch[0].time + f64::from(number) / FRAMES_PER_SECOND;
                let (position, velocity) = positions.at(time);
                let rotation = rotations.as_ref().map(|it| normalized(it.at(time).0));
                let (follows_break, is_measured) = (index > 0 && number == 0, number >= WARM_UP);
                Frame { position, velocity, rotation, follows_break, is_measured }
            }));
        }
        let is_measurable = frames.iter().any(|frame| frame.is_measured);
        ensure!(is_measurable, "the path never goes half a second without a break: give --no-breaks");
        Ok(Path { frames })
    }

    pub fn seconds(&self) -> f64 {
        self.frames.len() as f64 / FRAMES_PER_SECOND
    }

    pub fn is_flat(&self) -> bool {
        self.frames.iter().all(|frame| frame.position[2] == 0.0)
    }
}

fn duration(stretch: &[Keyframe]) -> f64 {
    stretch[stretch.len() - 1].time - stretch[0].time
}

/// A quaternion and its negative are one rotation, but only one of them is near the row before.
fn take_shortest_turns(keyframes: &mut [Keyframe]) {
    let mut before = Quaternion::default();
    for rotation in keyframes.iter_mut().filter_map(|keyframe| keyframe.rotation.as_mut()) {
        if dot(before, *rotation) < 0.0 {
            *rotation = rotation.map(|part| -part);
        }
        before = *rotation;
    }
}

/// A natural cubic spline through one or more knots.
struct Spline<'a, const N: usize> {
    knots: &'a [Keyframe],
    value: fn(&Keyframe) -> [f64; N],
    /// The second derivative at each knot.
    second_derivatives: Vec<[f64; N]>,
}

impl<'a, const N: usize> Spline<'a, N> {
    /// Solves for the second derivatives with the tridiagonal algorithm: eliminate forwards, substitute back.
    fn new(knots: &'a [Keyframe], value: fn(&Keyframe) -> [f64; N]) -> Self {
        let (mut second_derivatives, mut upper) = (vec![[0.0; N]; knots.len()], vec![0.0; knots.len()]);
        let inner = 1..knots.len() - 1;
        for at in inner.clone() {
            let (before, after) = (knots[at].time - knots[at - 1].time, knots[at + 1].time - knots[at].time);
            let pivot = 2.0 * (before + after) - before * upper[at - 1];
            upper[at] = after / pivot;
            second_derivatives[at] = from_fn(|axis| {
                let [previous, this, next] = [at - 1, at, at + 1].map(|knot| value(&knots[knot])[axis]);
                (6.0 * ((next - this) / after - (this - previous) / before)
                    - before * second_derivatives[at - 1][axis])
                    / pivot
            });
        }
        for at in inner.rev() {
            second_derivatives[at] =
                from_fn(|axis| second_derivatives[at][axis] - upper[at] * second_derivatives[at + 1][axis]);
        }
        Spline { knots, value, second_derivatives }
    }

    /// The value and its rate of change.
    fn at(&self, time: f64) -> ([f64; N], [f64; N]) {
        if let [only] = self.knots {
            return ((self.value)(only), [0.0; N]);
        }
        let next = self.knots.partition_point(|knot| knot.time <= time).clamp(1, self.knots.len() - 1);
        let (from, to) = (&self.knots[next - 1], &self.knots[next]);
        let (span, t) = (to.time - from.time, time - from.time);
        let both: [_; N] = from_fn(|axis| {
            let (start, end) = ((self.value)(from)[axis], (self.value)(to)[axis]);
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

        let path = Path::resample(keyframes, &[]).unwrap();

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

        let path = Path::resample(vec![keyframe(0.0, 1.0), keyframe(1.0, -1.0)], &[]).unwrap();

        assert!(path.frames.iter().all(|frame| frame.rotation == Some([0.0, 0.0, 0.0, 1.0])));
    }
}
