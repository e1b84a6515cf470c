//! Where each entity truly is. Whoever owns one reports this, so a viewer can be checked against it.

use std::f32::consts::{PI, TAU};

use crate::Verdict;
use crate::machines::{Id, Pose};
use crate::stage::require;

const RADIUS: f64 = 6.0;
const RADIANS_A_SECOND: f64 = 0.5;

/// Entities go round in circles while the games play, and stand still while they rest.
#[derive(Clone, Copy, Default)]
pub struct Paths {
    pub playing: bool,
    seconds_played: f64,
}

impl Paths {
    pub fn advance(&mut self, by: std::time::Duration) {
        if self.playing {
            self.seconds_played += by.as_secs_f64();
        }
    }

    pub fn pose(&self, entity: Id) -> Pose {
        let name = (entity % 251) as u8;
        let angle = self.seconds_played * RADIANS_A_SECOND + f64::from(name);
        let (sin, cos) = angle.sin_cos();
        let speed = if self.playing { RADIUS * RADIANS_A_SECOND } else { 0.0 };
        Pose {
            position: [RADIUS * cos, RADIUS * sin, f64::from(name % 5)],
            velocity: [(-speed * sin) as f32, (speed * cos) as f32, 0.0],
            heading: sin.atan2(cos) as f32,
            state: name,
        }
    }

    /// At rest a viewer must be within two quanta (G7). In motion it need only be on the entity's heels.
    pub fn check(&self, shown: Pose, truth: Pose) -> Verdict {
        let (distance, speed, angle) = if self.playing { (0.6, 1.2, 0.4) } else { (0.02, 0.1, 0.06) };
        let turned = ((shown.heading - truth.heading + PI).rem_euclid(TAU) - PI).abs();
        let is_near = (0..3).all(|axis| {
            (shown.position[axis] - truth.position[axis]).abs() <= distance
                && (shown.velocity[axis] - truth.velocity[axis]).abs() <= speed
        });
        require(is_near && turned <= angle && shown.state == truth.state, || {
            format!("shows {shown:.2?} for {truth:.2?}")
        })
    }
}
