//! What the game says about an entity, and what it is told.

use core::ops::Deref;
use core::time::Duration;

use super::math::{Quat, Spinning, Vec3};
use crate::base::Error;

/// A few bytes of the game's own that travel with every update: an animation, a health bar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct EntityState {
    len: u8,
    bytes: [u8; EntityState::MAX],
}

impl EntityState {
    /// The most bytes that a state holds.
    pub const MAX: usize = 8;

    /// A state with these bytes.
    ///
    /// # Errors
    /// [`Error::TooLarge`] beyond [`Self::MAX`].
    pub fn new(bytes: &[u8]) -> Result<Self, Error> {
        Error::check_len(bytes.len(), Self::MAX)?;
        let mut state = EntityState { len: bytes.len() as u8, ..Self::default() };
        state.bytes[..bytes.len()].copy_from_slice(bytes);
        Ok(state)
    }
}

impl Deref for EntityState {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[..usize::from(self.len)]
    }
}

/// Where an entity truly is, as its owner's game reports it.
///
/// Only the position is needed: rates that are left out are estimated from earlier reports.
/// Vectors are plain arrays, or anything else that converts to one, such as mint's types.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "record", derive(serde::Serialize, serde::Deserialize))]
pub struct Motion {
    pub(super) position: [f64; 3],
    pub(super) rotation: [f32; 4],
    pub(super) velocity: Option<[f32; 3]>,
    pub(super) acceleration: Option<[f32; 3]>,
    pub(super) angular_velocity: Option<[f32; 3]>,
    /// `None` keeps the entity's present state.
    pub(super) state: Option<EntityState>,
}

impl Motion {
    /// At a position in `f32` or `f64`. Beyond 10 km from the origin, `f32` is coarser than 1 mm.
    pub fn at<T: Into<f64>>(position: impl Into<[T; 3]>) -> Motion {
        Motion {
            position: position.into().map(Into::into),
            rotation: Quat::IDENTITY.to_array(),
            velocity: None,
            acceleration: None,
            angular_velocity: None,
            state: Some(EntityState::default()),
        }
    }

    /// At a position in the plane. An axis that stays zero costs no bytes.
    pub fn at_2d<T: Into<f64>>(position: impl Into<[T; 2]>) -> Motion {
        let [x, y] = position.into().map(Into::into);
        Motion::at::<f64>([x, y, 0.0])
    }

    /// With this rotation, as a quaternion `[x, y, z, w]` of any length but zero.
    pub fn rotation(self, rotation: impl Into<[f32; 4]>) -> Motion {
        Motion { rotation: rotation.into(), ..self }
    }

    /// With this rotation in the plane: radians from the x axis towards the y axis.
    pub fn heading(self, radians: f32) -> Motion {
        self.rotation(Quat::about(Vec3([0.0, 0.0, radians])).to_array().map(|part| part + radians * 0.0))
    }

    /// With this velocity, in units a second.
    pub fn velocity(self, velocity: impl Into<[f32; 3]>) -> Motion {
        Motion { velocity: Some(velocity.into()), ..self }
    }

    /// With this velocity in the plane.
    pub fn velocity_2d(self, velocity: impl Into<[f32; 2]>) -> Motion {
        let [x, y] = velocity.into();
        self.velocity([x, y, 0.0])
    }

    /// With this acceleration, in units a second squared.
    pub fn acceleration(self, acceleration: impl Into<[f32; 3]>) -> Motion {
        Motion { acceleration: Some(acceleration.into()), ..self }
    }

    /// With this angular velocity about the world's axes, in radians a second.
    pub fn angular_velocity(self, angular_velocity: impl Into<[f32; 3]>) -> Motion {
        Motion { angular_velocity: Some(angular_velocity.into()), ..self }
    }

    /// With this state. A change of state is sent at once. Without this or [`Self::keep_state`], the state is empty.
    pub fn state(self, state: EntityState) -> Motion {
        Motion { state: Some(state), ..self }
    }

    /// With the state that the entity already has.
    pub fn keep_state(self) -> Motion {
        Motion { state: None, ..self }
    }

    pub(crate) fn with_state_of(self, other: &Motion) -> Motion {
        Motion { state: other.state, ..self }
    }
}

/// An entity at one moment.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Pose {
    /// Where it is.
    pub position: [f64; 3],
    /// Its rotation, as a unit quaternion `[x, y, z, w]`.
    pub rotation: [f32; 4],
    /// In units a second.
    pub velocity: [f32; 3],
    /// In units a second squared.
    pub acceleration: [f32; 3],
    /// About the world's axes, in radians a second.
    pub angular_velocity: [f32; 3],
    /// The game's own bytes.
    pub state: EntityState,
}

impl Pose {
    /// At the origin, unrotated and at rest. Start from it to make a pose of your own.
    pub const ORIGIN: Pose = Pose {
        position: [0.0; 3],
        rotation: [0.0, 0.0, 0.0, 1.0],
        velocity: [0.0; 3],
        acceleration: [0.0; 3],
        angular_velocity: [0.0; 3],
        state: EntityState { len: 0, bytes: [0; EntityState::MAX] },
    };

    /// The position as any `f32` vector that converts from mint's.
    pub fn position_f32<T: From<mint::Vector3<f32>>>(&self) -> T {
        mint::Vector3::from(self.position.map(|axis| axis as f32)).into()
    }

    /// The rotation about the z axis, in radians from -π to π: see [`Motion::heading`].
    pub fn heading(&self) -> f32 {
        let [x, y, z, w] = self.rotation;
        libm::atan2f(2.0 * (w * z + x * y), 1.0 - 2.0 * (y * y + z * z))
    }

    /// The pose `seconds` later, if its rates hold.
    pub(super) fn advanced(&self, seconds: f32) -> Pose {
        let rotation = Spinning::new(self.rotation, Vec3(self.angular_velocity)).after(seconds);
        Pose { rotation, ..self.travelled(seconds) }
    }

    /// The same, without turning.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(super) fn travelled(&self, seconds: f32) -> Pose {
        let (velocity, acceleration) = (Vec3(self.velocity), Vec3(self.acceleration));
        Pose {
            position: ((velocity + acceleration * (0.5 * seconds)) * seconds).added_to(&self.position),
            velocity: (velocity + acceleration * seconds).0,
            ..*self
        }
    }

    pub(crate) fn halted(&self) -> Pose {
        Pose { velocity: [0.0; 3], acceleration: [0.0; 3], angular_velocity: [0.0; 3], ..*self }
    }

    /// The turn that takes this pose's rotation to the other's.
    pub(super) fn turn_to(&self, other: &Pose) -> Vec3 {
        Quat::from_array(self.rotation).turn_to(Quat::from_array(other.rotation))
    }
}

/// Carries on from a pose, as a new owner does.
impl From<Pose> for Motion {
    fn from(pose: Pose) -> Motion {
        Motion {
            position: pose.position,
            rotation: pose.rotation,
            velocity: Some(pose.velocity),
            acceleration: Some(pose.acceleration),
            angular_velocity: Some(pose.angular_velocity),
            state: Some(pose.state),
        }
    }
}

/// The last update of an entity as it was sent, for a physics engine to extrapolate its own way.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Update {
    /// The entity when the update was made.
    pub pose: Pose,
    /// How long ago that was, in session time.
    pub age: Duration,
}
