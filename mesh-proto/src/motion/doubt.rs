//! How far an entity's estimated acceleration is to be believed, learnt from how it has predicted.
//!
//! A car's acceleration lasts, and is best read from the last few frames. That of a tracked
//! footballer, or of any rounded position, is mostly noise, and extrapolating it makes things
//! worse. The two are told apart by where the entity turns out to be: on the side to which it was
//! accelerating, or on the other.

use super::math::Vec3;

/// The seconds over which rates are smoothed with no doubt, and what full doubt adds.
const LEAST_MEMORY: f32 = 0.006;
const EXTRA_MEMORY: f32 = 0.24;
/// The share of the acceleration that full doubt takes away.
const DISCOUNT: f32 = 0.8;
/// How much one verdict moves the doubt, of 255.
const LEARNING: f32 = 16.0;
/// Added to each verdict, since even a good prediction overshoots a little on a curve.
const BENEFIT: f32 = 0.25;

#[derive(Clone, Copy, Debug)]
pub(super) struct Doubt {
    level: u8,
    /// The direction of the acceleration at the last update, as a vector of length 127.
    claim: [i8; 3],
}

impl Doubt {
    pub const NONE: Doubt = Doubt { level: 0, claim: [0; 3] };

    fn share(self) -> f32 {
        f32::from(self.level) / 255.0
    }

    pub fn is_slight(self) -> bool {
        self.level < 128
    }

    /// The seconds over which to smooth rates.
    pub fn memory(self) -> f32 {
        LEAST_MEMORY + EXTRA_MEMORY * self.share()
    }

    /// The share of the estimated acceleration to predict with.
    pub fn credit(self) -> f32 {
        1.0 - DISCOUNT * self.share()
    }

    /// Judges the last update's acceleration by the `error` that it led to, and returns what is left
    /// of the present one for the next update.
    pub fn judge(&mut self, error: Vec3, acceleration: Vec3) -> Vec3 {
        let agreement = error.direction().dot(Vec3(self.claim.map(f32::from))) / 127.0;
        if self.claim != [0; 3] {
            self.level = (f32::from(self.level) - LEARNING * (agreement + BENEFIT) + 0.5) as u8;
        }
        self.claim = (acceleration.direction() * 127.0).0.map(|part| part as i8);
        // A bounce looks like a vast acceleration. Unless that is dropped as soon as it overshoots,
        // each update raises the doubt, and the longer memory then holds on to it.
        let overshoot = (-agreement).max(0.0);
        acceleration * (1.0 - overshoot * overshoot * overshoot)
    }
}
