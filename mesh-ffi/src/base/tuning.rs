//! How closely an entity is followed, and how it is shown.

use core::time::Duration;

use mesh_proto::{Model, Tuning, Viewing};

use crate::boundary::{Arg, Result, fill, read, read_optional, status};
use crate::{MeshDuration, MeshStatus, micros};

/// What viewers assume between updates.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshModel {
    /// It stays where it is: doors, pickups, cursors.
    Static = 0,
    /// It keeps its velocity and angular velocity: characters, whose acceleration is erratic.
    FirstOrder = 1,
    /// It also keeps its acceleration: vehicles and projectiles.
    SecondOrder = 2,
}

c_enum!(MeshModel = Model { Static, FirstOrder, SecondOrder });

/// How closely an entity is followed. Start from `mesh_tuning_default`. Lengths are in the game's own unit,
/// which the defaults take to be metres.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshTuning {
    /// `sizeof(MeshTuning)`.
    pub size: u32,
    /// What viewers assume between updates.
    pub model: MeshModel,
    /// The error in position at which an update is sent: zero or more.
    pub threshold: f32,
    /// The error in rotation at which an update is sent: zero or more radians.
    pub angle_threshold: f32,
    /// The quantum of position: from 0.000001 to 1,000. Coordinates may reach a billion quanta.
    pub precision: f32,
    /// The weight of this entity's error when a link cannot carry every update: from 1 to 255.
    pub priority: u32,
    /// The longest time between updates: from 10 ms to 60 s.
    pub heartbeat: MeshDuration,
    /// How long viewers go on extrapolating from one update: up to 60 s.
    pub horizon: MeshDuration,
}

record!(MeshTuning { model, threshold, angle_threshold, precision, priority, heartbeat, horizon });

impl MeshTuning {
    /// The core's default, whose fields cannot be read.
    const DEFAULT: MeshTuning = MeshTuning {
        size: size_of::<MeshTuning>() as u32,
        model: MeshModel::SecondOrder,
        threshold: 0.1,
        angle_threshold: 0.052,
        precision: 0.01,
        priority: 16,
        heartbeat: 1_000_000,
        horizon: 1_500_000,
    };

    fn get(self) -> Result<Tuning> {
        Ok(Tuning::DEFAULT
            .model(self.model.into())
            .threshold(self.threshold)
            .angle_threshold(self.angle_threshold)
            .precision(self.precision)
            .priority(self.priority.try_into().map_err(|_| MeshStatus::OutOfRange)?)
            .heartbeat(Duration::from_micros(self.heartbeat))
            .horizon(Duration::from_micros(self.horizon)))
    }

    /// The default tuning for null.
    pub(crate) fn at(place: Arg<*const MeshTuning>) -> Result<Tuning> {
        read_optional(place)?.map_or(Ok(Tuning::DEFAULT), Self::get)
    }
}

/// Second order, within 0.1 and 3 degrees, to a precision of 0.01, with a heartbeat each second.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_tuning_default(tuning: *mut MeshTuning) -> MeshStatus {
    arguments!(tuning);
    fill(tuning, MeshTuning::DEFAULT)
}

/// Checks every value of a tuning against its range.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_tuning_check(tuning: *const MeshTuning) -> MeshStatus {
    arguments!(tuning);
    status(|| Ok(read(tuning)?.get()?.check()?))
}

/// The two ways to show an entity.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshViewingKind {
    /// Where it should be now. An update is blended in over `blend`.
    Extrapolate = 0,
    /// Where it was a moment ago, on a curve through its updates.
    Interpolate = 1,
}

c_enum!(MeshViewingKind { Extrapolate, Interpolate });

/// How other peers' entities are shown.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshViewing {
    /// `sizeof(MeshViewing)`.
    pub size: u32,
    /// Which way.
    pub kind: MeshViewingKind,
    /// When extrapolating: shorter is more accurate, longer is smoother.
    pub blend: MeshDuration,
    /// When interpolating: added to the measured delay.
    pub margin: MeshDuration,
}

record!(MeshViewing { kind, blend, margin });

impl From<MeshViewing> for Viewing {
    fn from(MeshViewing { kind, blend, margin, .. }: MeshViewing) -> Self {
        match kind {
            MeshViewingKind::Extrapolate => Viewing::Extrapolate { blend: Duration::from_micros(blend) },
            MeshViewingKind::Interpolate => Viewing::Interpolate { margin: Duration::from_micros(margin) },
        }
    }
}

impl From<Viewing> for MeshViewing {
    fn from(viewing: Viewing) -> Self {
        let blank = MeshViewing::default();
        match viewing {
            Viewing::Extrapolate { blend } => MeshViewing { blend: micros(blend), ..blank },
            Viewing::Interpolate { margin } => {
                MeshViewing { kind: MeshViewingKind::Interpolate, margin: micros(margin), ..blank }
            }
            _ => blank,
        }
    }
}

/// Extrapolation with a blend of 100 ms.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_viewing_default(viewing: *mut MeshViewing) -> MeshStatus {
    arguments!(viewing);
    fill(viewing, Viewing::DEFAULT.into())
}

/// Interpolation with a margin of 50 ms, which covers one round of the token.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_viewing_interpolate(viewing: *mut MeshViewing) -> MeshStatus {
    arguments!(viewing);
    fill(viewing, Viewing::INTERPOLATE.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_tuning_is_the_cores() {
        assert_eq!(MeshTuning::DEFAULT.get(), Ok(Tuning::DEFAULT));
    }
}
