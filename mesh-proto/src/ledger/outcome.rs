//! What applying a write can lead to.

/// How a write ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "record", derive(serde::Serialize, serde::Deserialize))]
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

/// What the layers above may have to catch up with after an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Touched {
    Nothing,
    Entity(usize),
    /// Several entities.
    Entities,
    /// The roster or the host, and with them any entity.
    Roster,
}

impl Touched {
    /// What two steps of one transaction touch together.
    pub(super) fn and(self, other: Touched) -> Touched {
        match (self, other) {
            (Touched::Nothing, touched) | (touched, Touched::Nothing) => touched,
            _ => Touched::Entities,
        }
    }
}
