//! How closely an entity is followed.

use core::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::{Error, Span};

/// What viewers assume between updates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Model {
    /// It stays where it is: doors, pickups, cursors.
    Static,
    /// It keeps its velocity and angular velocity: characters, whose acceleration is erratic.
    FirstOrder,
    /// It also keeps its acceleration: vehicles and projectiles.
    SecondOrder,
}

/// How closely an entity is followed. It is fixed at spawn. Lengths are in the game's own unit,
/// which the defaults take to be metres.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Tuning {
    pub(super) model: Model,
    pub(super) threshold: f32,
    pub(super) angle_threshold: f32,
    pub(super) precision: f32,
    heartbeat_millis: u16,
    horizon_millis: u16,
    pub(super) priority: u8,
}

const fn millis(duration: Duration) -> u16 {
    let millis = duration.as_secs().saturating_mul(1000).saturating_add(duration.subsec_millis() as u64);
    if millis > u16::MAX as u64 { u16::MAX } else { millis as u16 }
}

impl Tuning {
    /// Second order, within 0.1 and 3 degrees, to a precision of 0.01, with a heartbeat each second.
    pub const DEFAULT: Tuning = Tuning {
        model: Model::SecondOrder,
        threshold: 0.1,
        angle_threshold: 0.052,
        precision: 0.01,
        heartbeat_millis: 1000,
        horizon_millis: 1500,
        priority: 16,
    };

    /// Sets what viewers assume between updates.
    pub const fn model(self, model: Model) -> Self {
        Tuning { model, ..self }
    }

    /// Sets the error in position at which an update is sent: zero or more.
    pub const fn threshold(self, threshold: f32) -> Self {
        Tuning { threshold, ..self }
    }

    /// Sets the error in rotation at which an update is sent: zero or more radians.
    pub const fn angle_threshold(self, angle_threshold: f32) -> Self {
        Tuning { angle_threshold, ..self }
    }

    /// Sets the quantum of position: from 0.000001 to 1,000. Coordinates may reach a billion quanta.
    pub const fn precision(self, precision: f32) -> Self {
        Tuning { precision, ..self }
    }

    /// Sets the longest time between updates: from 10 ms to 60 s.
    pub const fn heartbeat(self, heartbeat: Duration) -> Self {
        Tuning { heartbeat_millis: millis(heartbeat), ..self }
    }

    /// Sets how long viewers go on extrapolating from one update, after which the entity stands
    /// still: up to 60 s. The owner allows for it, so one below 1.5 heartbeats costs updates.
    pub const fn horizon(self, horizon: Duration) -> Self {
        Tuning { horizon_millis: millis(horizon), ..self }
    }

    /// Sets the weight of this entity's error when a link cannot carry every update: from 1 to
    /// 255, and 16 by default.
    pub const fn priority(self, priority: u8) -> Self {
        Tuning { priority, ..self }
    }

    /// The precision, unless it is the default: all that the viewer of a transient entity needs.
    pub(crate) fn unusual_precision(&self) -> Option<f32> {
        Some(self.precision).filter(|&precision| precision != Tuning::DEFAULT.precision)
    }

    pub(super) fn heartbeat_span(&self) -> Span {
        Span::millis(self.heartbeat_millis.into())
    }

    pub(super) fn horizon_span(&self) -> Span {
        Span::millis(self.horizon_millis.into())
    }

    /// Checks every value against its range.
    ///
    /// # Errors
    /// [`Error::NotFinite`] or [`Error::OutOfRange`].
    pub fn check(&self) -> Result<(), Error> {
        if ![self.threshold, self.angle_threshold, self.precision].iter().all(|value| value.is_finite()) {
            return Err(Error::NotFinite);
        }
        let in_range = self.threshold >= 0.0
            && self.angle_threshold >= 0.0
            && (1e-6..=1e3).contains(&self.precision)
            && (10..=60_000).contains(&self.heartbeat_millis)
            && self.horizon_millis <= 60_000
            && self.priority > 0;
        if in_range { Ok(()) } else { Err(Error::OutOfRange) }
    }
}

impl Default for Tuning {
    fn default() -> Self {
        Tuning::DEFAULT
    }
}
