//! The owner's picture of an entity: what the game last said, with the rates that it left out.

use super::math::{Quat, Vec3};
use super::{Motion, Pose};
use crate::base::{SessionTime, Span};

/// Rates are smoothed over about this many seconds.
const MEMORY: f32 = 0.03;
/// Reports closer together than this say nothing about rates.
const MIN_STEP: f32 = 0.001;
/// An entity whose rates are estimated is taken to rest when its game says nothing for this long.
const SILENCE: Span = Span::millis(500);

#[derive(Clone, Copy, Debug)]
pub(super) struct Estimator {
    pub pose: Pose,
    pub at: SessionTime,
    /// The filter's position less the reported one.
    lag: Vec3,
    /// Whether the game gave the velocity, so that the entity coasts when the game is silent.
    coasts: bool,
    /// Reports since the filter started, up to three.
    reports: u8,
}

impl Estimator {
    /// Starts afresh, at rest unless the game says otherwise.
    pub fn new(motion: &Motion, at: SessionTime) -> Self {
        let pose = Pose {
            position: motion.position,
            rotation: Quat::from_array(motion.rotation).normalized().to_array(),
            velocity: motion.velocity.unwrap_or_default(),
            acceleration: motion.acceleration.unwrap_or_default(),
            angular_velocity: motion.angular_velocity.unwrap_or_default(),
            state: motion.state,
        };
        Estimator { pose, at, lag: Vec3::ZERO, coasts: motion.velocity.is_some(), reports: 1 }
    }

    /// Takes over an entity that others have seen moving.
    pub fn resume(pose: Pose, at: SessionTime) -> Self {
        Estimator { pose, at, lag: Vec3::ZERO, coasts: true, reports: 3 }
    }

    /// A fading-memory polynomial filter: critically damped, and exact on a parabola.
    pub fn update(&mut self, motion: &Motion, at: SessionTime) {
        let (old, mut new) = (*self, Estimator::new(motion, at));
        let step = at.since(old.at).as_secs_f32();
        let (mut velocity, mut acceleration) = (Vec3(old.pose.velocity), Vec3(old.pose.acceleration));
        let mut spin = Vec3(old.pose.angular_velocity);
        new.reports = old.reports;
        if step >= MIN_STEP {
            new.reports = (old.reports + 1).min(3);
            let keep = if old.reports < 3 { 0.0 } else { MEMORY / (MEMORY + step) };
            let (fade, curve) = (1.0 - keep, if old.reports < 2 { 0.0 } else { 1.0 });
            let moved = Vec3::between(&old.pose.position, &motion.position);
            if let Some(given) = motion.velocity {
                let measured = (Vec3(given) - velocity) * (curve / step);
                let halted = Vec3(given) == Vec3::ZERO && (moved == Vec3::ZERO || velocity == Vec3::ZERO);
                acceleration = if halted { Vec3::ZERO } else { acceleration * keep + measured * fade };
            } else if moved == Vec3::ZERO {
                (velocity, acceleration, new.reports) = (Vec3::ZERO, Vec3::ZERO, 1);
            } else {
                let surprise = moved - old.lag - (velocity + acceleration * (0.5 * step)) * step;
                let gain = fade * fade * (1.0 + keep) * (1.0 + 0.5 * curve) / step;
                velocity = velocity + acceleration * step + surprise * gain;
                acceleration = acceleration + surprise * (curve * fade * fade * fade / (step * step));
                new.lag = surprise * -(keep * keep * keep);
            }
            let turn = old.pose.turn_to(&new.pose);
            spin = if turn == Vec3::ZERO { turn } else { spin * keep + turn * (fade / step) };
        }
        new.pose.velocity = motion.velocity.unwrap_or(velocity.0);
        new.pose.acceleration = motion.acceleration.unwrap_or(acceleration.0);
        new.pose.angular_velocity = motion.angular_velocity.unwrap_or(spin.0);
        *self = new;
    }

    /// When the entity will be taken to have stopped, if its game says no more.
    pub fn halts_at(&self) -> Option<SessionTime> {
        (!self.coasts && self.pose != self.pose.halted()).then(|| self.at + SILENCE)
    }

    /// The entity at `at`, for which the game has given no report.
    pub fn coast(&mut self, at: SessionTime) {
        if self.coasts {
            (self.pose, self.at) = (self.pose.advanced(at.since(self.at).as_secs_f32()), at.max(self.at));
        } else if self.halts_at().is_none_or(|halts_at| at >= halts_at) {
            (self.pose, self.lag, self.reports) = (self.pose.halted(), Vec3::ZERO, 1);
        }
    }
}
