//! The owner's picture of an entity: what the game last said, with the rates that it left out.

use core::f32::consts::PI;

use super::math::{Quat, Vec3};
use super::trust::AccelerationTrust;
use super::{EntityState, Motion, Pose};
use crate::base::{SessionTime, Span};

/// Angular velocity is smoothed over about this many seconds.
const SPIN_MEMORY: f32 = 0.03;
/// Reports fewer seconds apart than this are too close to start the filter from.
const MIN_STEP: f32 = 0.001;
/// A game that draws faster than it simulates repeats itself for up to this many seconds.
const REPEATS: f32 = 0.025;
/// An entity whose rates are estimated is taken to rest when its game says nothing for this long.
const SILENCE: Span = Span::millis(500);
/// A change of velocity says nothing about the acceleration this many seconds away from it.
const STALE: f32 = 0.25;

/// The highest derivative that the game reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Given {
    Position,
    Velocity,
    Acceleration,
}

#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(4))]
pub(super) struct Estimator {
    pub at: SessionTime,
    position: [f64; 3],
    rotation: Quat,
    velocity: Vec3,
    acceleration: Vec3,
    spin: Vec3,
    /// The filter's position less the reported one.
    lag: Vec3,
    trust: AccelerationTrust,
    /// With a velocity, the entity coasts when the game is silent.
    given: Given,
    /// Reports since the entity last rested, up to three.
    reports: u8,
    unmoved_millis: u8,
    /// Whether it rests a little way from where viewers have it.
    is_nudged: bool,
}

impl Estimator {
    /// Starts at rest, or with the rates that viewers have `seen`, unless the game says otherwise.
    pub fn new(motion: &Motion, seen: Option<&Pose>, at: SessionTime) -> Self {
        let [velocity, acceleration, spin] =
            seen.map_or([[0.0; 3]; 3], |seen| [seen.velocity, seen.acceleration, seen.angular_velocity]);
        let mut estimator = Estimator {
            at,
            position: motion.position,
            rotation: Quat::IDENTITY,
            velocity: Vec3(velocity),
            acceleration: Vec3(acceleration),
            spin: Vec3(spin),
            lag: Vec3::ZERO,
            trust: AccelerationTrust::FULL,
            given: Given::Position,
            reports: if velocity == [0.0; 3] { 1 } else { 3 },
            unmoved_millis: 0,
            is_nudged: false,
        };
        estimator.believe(motion, Quat::from_array(motion.rotation).normalized(), at);
        estimator
    }

    /// Takes all that the game says in place of any estimate. `rotation` is its own, normalised.
    fn believe(&mut self, motion: &Motion, rotation: Quat, at: SessionTime) {
        (self.at, self.position) = (at, motion.position);
        self.given = match (motion.velocity, motion.acceleration) {
            (None, _) => Given::Position,
            (Some(_), None) => Given::Velocity,
            (Some(_), Some(_)) => Given::Acceleration,
        };
        self.rotation = rotation;
        self.velocity = motion.velocity.map_or(self.velocity, Vec3);
        self.spin = motion.angular_velocity.map_or(self.spin, Vec3);
        if let Some(given) = motion.acceleration {
            (self.acceleration, self.trust) = (Vec3(given), AccelerationTrust::FULL);
        }
    }

    pub fn update(&mut self, motion: &Motion, at: SessionTime) {
        let step = at.since(self.at).as_secs_f32();
        let moved = Vec3::between(&{ self.position }, &motion.position);
        let rotation = Quat::from_array(motion.rotation).normalized();
        let turn = self.rotation.turn_to(rotation);
        let stands = motion.velocity.map_or(moved, Vec3) == Vec3::ZERO;
        let may_be_repeat = stands && turn == Vec3::ZERO && motion.velocity.is_none();
        if may_be_repeat && self.halts_at().is_some() && step < REPEATS + self.trust.memory() {
            return;
        }
        let unmoved_millis = self.unmoved_millis.saturating_add((step * 1000.0 + 0.5) as u8);
        self.unmoved_millis = if moved == Vec3::ZERO { unmoved_millis } else { 0 };
        if stands {
            self.stop();
        } else {
            self.filter(moved, motion.velocity.map(Vec3), step);
        }
        self.spin = self.spin_after(turn, step);
        self.believe(motion, rotation, at);
    }

    fn spin_after(&self, turn: Vec3, step: f32) -> Vec3 {
        if turn == Vec3::ZERO {
            turn
        } else {
            (self.spin * SPIN_MEMORY + turn) * (1.0 / (SPIN_MEMORY + step))
        }
    }

    /// Whether a report that leaves out its angular velocity would take the estimate of that beyond `most`.
    pub fn would_spin_beyond(&self, most: f32, motion: &Motion, at: SessionTime) -> bool {
        // No turn is longer than π, so most entities are cleared without working it out.
        let (step, is_beyond) =
            (at.since(self.at).as_secs_f32(), |spin: Vec3| spin.0.iter().any(|it| it.abs() > most));
        let turn = || self.rotation.turn_to(Quat::from_array(motion.rotation).normalized());
        motion.angular_velocity.is_none()
            && self.spin.dot(self.spin) > (most - PI / SPIN_MEMORY) * (most - PI / SPIN_MEMORY)
            && is_beyond(self.spin_after(turn(), step))
    }

    /// A fading-memory polynomial filter: critically damped, and exact on a parabola.
    fn filter(&mut self, moved: Vec3, velocity: Option<Vec3>, step: f32) {
        // On a clean path the first step gives the velocity outright, and the second the acceleration.
        let starting = self.reports < 3 && step >= MIN_STEP && self.trust.is_high();
        let curve = if starting && self.reports == 1 { 0.0 } else { 1.0 };
        let rate = 1.0 / (step + if starting { 0.0 } else { self.trust.memory() });
        let (fade, keep) = (step * rate, 1.0 - step * rate);
        self.reports = (self.reports + 1).min(3);
        if let Some(given) = velocity {
            let smoothed = self.acceleration * keep + (given - self.velocity) * (curve * rate);
            (self.acceleration, self.lag) = (if step < STALE { smoothed } else { Vec3::ZERO }, Vec3::ZERO);
            return;
        }
        let surprise = moved - self.lag - (self.velocity + self.acceleration * (0.5 * step)) * step;
        let gain = fade * rate * (1.0 + keep) * (1.0 + 0.5 * curve);
        self.velocity = self.velocity + self.acceleration * step + surprise * gain;
        self.acceleration = self.acceleration + surprise * (curve * fade * rate * rate);
        self.lag = surprise * -(keep * keep * keep);
    }

    fn stop(&mut self) {
        (self.velocity, self.acceleration, self.lag, self.reports) = (Vec3::ZERO, Vec3::ZERO, Vec3::ZERO, 1);
    }

    pub fn is_at_rest(&self) -> bool {
        [self.velocity, self.acceleration, self.spin] == [Vec3::ZERO; 3]
    }

    /// Notes by how much viewers are wrong. True if a game has shifted it a little, saying all along that
    /// it had no speed, and has since had it in one place for a quarter of a second.
    pub fn has_settled_beyond(&mut self, precision: f32, error: Vec3) -> bool {
        self.is_nudged = self.is_at_rest() && error.length() > precision;
        self.is_nudged && self.unmoved_millis == u8::MAX
    }

    /// The entity at [`Self::at`], with as much of its acceleration as can be relied on.
    pub fn pose(&self, state: EntityState) -> Pose {
        Pose {
            position: self.position,
            rotation: self.rotation.to_array(),
            velocity: self.velocity.0,
            acceleration: (self.acceleration * self.trust.weight()).0,
            angular_velocity: self.spin.0,
            state,
        }
    }

    /// An update is about to replace one whose prediction fell short of the truth by `error`.
    pub fn on_publishing(&mut self, error: Vec3) {
        self.is_nudged = false;
        if self.given != Given::Acceleration {
            self.acceleration = self.trust.learn(error, self.acceleration);
        }
    }

    /// When the entity will be taken to have stopped, if its game says no more.
    pub fn halts_at(&self) -> Option<SessionTime> {
        (self.given == Given::Position && !self.is_at_rest()).then(|| self.at + SILENCE)
    }

    /// When viewers are to be told where it has come to rest, if its game says no more.
    pub fn settles_at(&self) -> Option<SessionTime> {
        (self.is_nudged || self.halts_at().is_some()).then(|| self.at + SILENCE)
    }

    /// The entity at `at`, for which the game has given no report.
    pub fn coast(&mut self, at: SessionTime) {
        let silence = at.since(self.at).as_secs_f32();
        if self.given == Given::Velocity && silence >= STALE {
            self.acceleration = Vec3::ZERO;
        }
        if self.given != Given::Position {
            let pose = self.pose(EntityState::default()).advanced(silence);
            (self.position, self.velocity) = (pose.position, Vec3(pose.velocity));
            (self.rotation, self.at) = (Quat::from_array(pose.rotation), at.max(self.at));
        } else if self.halts_at().is_some_and(|halts_at| at >= halts_at) {
            self.stop();
            self.spin = Vec3::ZERO;
        }
    }
}
