//! The usual alternative: a snapshot 20 times a second, sent over the same kind of session.

use std::array::from_fn;
use std::collections::BTreeSet;

use mesh_sim::{Game, Node};
use mesh_std::{Channel, Event, Session, To};
use serde::Serialize;

use super::path::{FRAMES_PER_SECOND, Path, Point};
use super::replay::{Conditions, Outcome, Pair};

const FRAMES_APART: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Positions, shown two snapshots behind the network's delay.
    Interpolated,
    /// Positions with their true velocities, shown at once and with no blending.
    Extrapolated,
}

/// The frames whose snapshots have reached the viewer.
///
/// A snapshot is as long as a game would make it, but says only its frame: the viewer looks the
/// rest up in the path, which spares this method any rounding.
#[derive(Default)]
struct Arrivals(BTreeSet<usize>);

impl Game for Arrivals {
    fn on_event(&mut self, _: Node, _: &mut Session<'static>, event: &Event<'_>) {
        if let Event::Message { bytes, .. } = event
            && let Some(&frame) = bytes.first_chunk()
        {
            self.0.insert(u32::from_le_bytes(frame) as usize);
        }
    }
}

impl Arrivals {
    fn latest(&self, frame: usize) -> usize {
        self.0.range(..=frame).next_back().copied().unwrap_or(0)
    }

    fn extrapolate(&self, path: &Path, now: usize) -> Point {
        let latest = self.latest(now);
        let (frame, age) = (&path.frames[latest], (now - latest) as f64 / FRAMES_PER_SECOND);
        from_fn(|axis| frame.position[axis] + frame.velocity[axis] * age)
    }

    fn interpolate(&self, path: &Path, shown: f64) -> Point {
        let before = self.latest(shown as usize);
        let from = path.frames[before].position;
        let Some(&after) = self.0.range(before + 1..).next() else { return from };
        let (to, share) = (path.frames[after].position, (shown - before as f64) / (after - before) as f64);
        from_fn(|axis| from[axis] + (to[axis] - from[axis]) * share)
    }
}

/// Four bytes for the time, for each coordinate of each vector, and for a packed rotation.
fn snapshot_bytes(path: &Path, kind: Kind) -> usize {
    let axes = if path.is_flat() { 2 } else { 3 };
    let vectors = if kind == Kind::Extrapolated { 2 } else { 1 };
    4 * (1 + axes * vectors + usize::from(path.frames[0].rotation.is_some()))
}

pub fn replay(path: &Path, kind: Kind, conditions: &Conditions) -> Outcome {
    let behind = conditions.weather.delay.as_secs_f64() * FRAMES_PER_SECOND + 2.0 * FRAMES_APART as f64;
    let (mut outcome, mut snapshot) = (Outcome::default(), vec![0; snapshot_bytes(path, kind)]);
    outcome.bytes = Pair::new(Arrivals::default(), conditions).play(path, |pair, number, _| {
        if number % FRAMES_APART == 0 {
            snapshot[..4].copy_from_slice(&(number as u32).to_le_bytes());
            if pair.sim.session_mut(pair.owner).send(To::All, Channel::Unreliable, &snapshot).is_ok() {
                outcome.updates.push(number);
            }
        }
        outcome.positions.push(match kind {
            Kind::Interpolated => pair.sim.game().interpolate(path, (number as f64 - behind).max(0.0)),
            Kind::Extrapolated => pair.sim.game().extrapolate(path, number),
        });
    });
    outcome
}
