//! Seeded random numbers.

use fastrand::Rng;

/// A generator for one purpose, whose stream no other purpose shares.
pub(crate) fn rng_for(seed: u64, purpose: u64) -> Rng {
    Rng::with_seed(Rng::with_seed(seed).u64(..) ^ Rng::with_seed(!purpose).u64(..))
}
