//! How far an entity's estimated acceleration is to be believed, learnt from how it has predicted.
//!
//! A car's acceleration lasts, and is best read from the last few frames. That of a tracked
//! footballer, or of any rounded position, is mostly noise, and extrapolating it makes things
//! worse. The two are told apart by where the entity turns out to be: on the side to which it was
//! accelerating, or on the other.

use super::math::Vec3;

/// The seconds over which rates are smoothed under full trust, and what no trust adds.
const LEAST_MEMORY: f32 = 0.006;
const EXTRA_MEMORY: f32 = 0.24;
/// The share of the acceleration that is left out with no trust.
const DISCOUNT: f32 = 0.8;
/// How much one prediction moves `noise`.
const LEARNING: f32 = 16.0;
/// Added to the score of each prediction, since even a good prediction overshoots a little on a curve.
const BENEFIT: f32 = 0.25;

#[derive(Clone, Copy, Debug)]
pub(super) struct AccelerationTrust {
    /// From 0 for full trust to 255 for none.
    noise: u8,
    /// The direction of the acceleration at the last update, as a vector of length 127.
    last_direction: [i8; 3],
}

impl AccelerationTrust {
    pub const FULL: AccelerationTrust = AccelerationTrust { noise: 0, last_direction: [0; 3] };

    fn noise_share(self) -> f32 {
        f32::from(self.noise) / 255.0
    }

    pub fn is_high(self) -> bool {
        self.noise < 128
    }

    /// The seconds over which to smooth rates.
    pub fn memory(self) -> f32 {
        LEAST_MEMORY + EXTRA_MEMORY * self.noise_share()
    }

    /// The share of the estimated acceleration to predict with.
    pub fn weight(self) -> f32 {
        1.0 - DISCOUNT * self.noise_share()
    }

    /// Judges the last update's acceleration by the `error` that it led to, and returns what is left
    /// of the present one for the next update.
    pub fn learn(&mut self, error: Vec3, acceleration: Vec3) -> Vec3 {
        let agreement = error.direction().dot(Vec3(self.last_direction.map(f32::from))) / 127.0;
        if self.last_direction != [0; 3] {
            self.noise = (f32::from(self.noise) - LEARNING * (agreement + BENEFIT) + 0.5) as u8;
        }
        self.last_direction = (acceleration.direction() * 127.0).0.map(|part| part as i8);
        // A bounce looks like a vast acceleration. Unless that is dropped as soon as it overshoots,
        // each update lowers the trust, and the longer memory then holds on to it.
        let overshoot = (-agreement).max(0.0);
        acceleration * (1.0 - overshoot * overshoot * overshoot)
    }
}
