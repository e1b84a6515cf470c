//! What applying a write can lead to.

/// How a write ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Outcome {
    /// It took effect, and a majority of the members holds it.
    Confirmed,
    /// Its condition did not hold when its turn came, so it had no effect.
    Conflict,
    /// The table that it adds to was full, so it had no effect.
    Full,
    /// This member left, or its state was replaced, before the result was known. The new state
    /// shows whether the write is in it; if it is not, it never will be.
    Lost,
}

impl Outcome {
    pub(crate) fn from_bits(bits: u8) -> Outcome {
        [Outcome::Confirmed, Outcome::Conflict, Outcome::Full, Outcome::Lost][usize::from(bits & 3)]
    }
}
