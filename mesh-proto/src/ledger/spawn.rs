//! What a game says about a new entity.

use super::Tenure;
use crate::base::{Error, Limits};
use crate::motion::{Motion, Tuning};

/// A new entity.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "record", derive(serde::Serialize, serde::Deserialize))]
pub struct Spawn<'a> {
    pub(crate) motion: Motion,
    pub(crate) data: &'a [u8],
    pub(crate) tuning: Tuning,
    pub(crate) tenure: Tenure,
    pub(crate) locked: bool,
}

impl<'a> Spawn<'a> {
    /// An entity that starts like this, has the default tuning, and leaves with its owner.
    pub const fn new(motion: Motion) -> Self {
        Spawn { motion, data: &[], tuning: Tuning::DEFAULT, tenure: Tenure::Owner, locked: false }
    }

    /// Says what it is, in bytes that every member gets with its `EntitySpawned` event.
    pub const fn data(self, data: &'a [u8]) -> Self {
        Spawn { data, ..self }
    }

    /// Sets how closely it is followed.
    pub const fn tuning(self, tuning: Tuning) -> Self {
        Spawn { tuning, ..self }
    }

    /// Sets what becomes of it when its owner goes.
    pub const fn tenure(self, tenure: Tenure) -> Self {
        Spawn { tenure, ..self }
    }

    /// Has it locked from the start, so that nobody can claim it: see [`set_locked`](crate::Session::set_locked).
    /// In a world, only the server ever moves an entity between owners.
    pub const fn locked(self) -> Self {
        Spawn { locked: true, ..self }
    }

    pub(crate) fn check(&self, limits: &Limits) -> Result<(), Error> {
        Error::check_len(self.data.len(), limits.spawn_bytes.into())?;
        self.tuning.check()?;
        self.motion.check(&self.tuning)
    }
}
