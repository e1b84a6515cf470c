//! What the game says about an entity, and what it is told.

use mesh_proto::{EntityId, EntityState, Motion, Pose, Update};

use crate::boundary::{Arg, Out, OutRecord, Result, read, status};
use crate::{MeshDuration, MeshEntityId, MeshStatus, micros};

/// Where an entity truly is, as its owner's game reports it. Only the position is needed: rates that are
/// left out are estimated from earlier reports.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshMotion {
    /// `sizeof(MeshMotion)`.
    pub size: u32,
    /// Whether `rotation` is given. If not, the entity is unrotated.
    pub has_rotation: bool,
    /// Whether `velocity` is given.
    pub has_velocity: bool,
    /// Whether `acceleration` is given.
    pub has_acceleration: bool,
    /// Whether `angular_velocity` is given.
    pub has_angular_velocity: bool,
    /// Where it is. An axis that stays zero costs no bytes.
    pub position: [f64; 3],
    /// A quaternion x, y, z, w, of any length but zero.
    pub rotation: [f32; 4],
    /// In units a second.
    pub velocity: [f32; 3],
    /// In units a second squared.
    pub acceleration: [f32; 3],
    /// About the world's axes, in radians a second.
    pub angular_velocity: [f32; 3],
    /// How many bytes of `state` are in use.
    pub state_len: u32,
    /// The game's own bytes, which travel with every update. A change is sent at once.
    pub state: [u8; 8],
    /// Whether the entity keeps the state that it has, in place of `state`.
    pub keep_state: bool,
    /// Zero.
    pub reserved: [u8; 7],
}

record!(MeshMotion (first_size = 96) {
    has_rotation,
    has_velocity,
    has_acceleration,
    has_angular_velocity,
    position,
    rotation,
    velocity,
    acceleration,
    angular_velocity,
    state_len,
    state,
    keep_state,
    reserved,
});

impl MeshMotion {
    pub(crate) fn at(place: Arg<*const MeshMotion>) -> Result<Motion> {
        let given = read(place)?;
        let state = given.state.get(..given.state_len as usize).ok_or(MeshStatus::TooLarge)?;
        let mut motion = Motion::at::<f64>(given.position).state(EntityState::new(state)?);
        if given.reserved != [0; 7] {
            return Err(MeshStatus::Unsupported);
        } else if given.keep_state {
            motion = motion.keep_state();
        }
        if given.has_rotation {
            motion = motion.rotation(given.rotation);
        }
        if given.has_velocity {
            motion = motion.velocity(given.velocity);
        }
        if given.has_acceleration {
            motion = motion.acceleration(given.acceleration);
        }
        if given.has_angular_velocity {
            motion = motion.angular_velocity(given.angular_velocity);
        }
        Ok(motion)
    }
}

/// An entity at one moment.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshPose {
    /// `sizeof(MeshPose)`.
    pub size: u32,
    /// Where it is.
    pub position: [f64; 3],
    /// A unit quaternion x, y, z, w.
    pub rotation: [f32; 4],
    /// In units a second.
    pub velocity: [f32; 3],
    /// In units a second squared.
    pub acceleration: [f32; 3],
    /// About the world's axes, in radians a second.
    pub angular_velocity: [f32; 3],
    /// How many bytes of `state` are in use.
    pub state_len: u32,
    /// The game's own bytes.
    pub state: [u8; 8],
}

record!(MeshPose { position, rotation, velocity, acceleration, angular_velocity, state_len, state });

impl From<Pose> for MeshPose {
    fn from(pose: Pose) -> Self {
        let Pose { position, rotation, velocity, acceleration, angular_velocity, .. } = pose;
        let (mut state, state_len) = ([0; EntityState::MAX], pose.state.len() as u32);
        state.iter_mut().zip(pose.state.iter()).for_each(|(place, byte)| *place = *byte);
        MeshPose {
            position,
            rotation,
            velocity,
            acceleration,
            angular_velocity,
            state_len,
            state,
            ..Self::default()
        }
    }
}

/// An entity and its pose, as an item of a list. It keeps its size.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MeshEntityPose {
    /// Which entity.
    pub entity: MeshEntityId,
    /// With `has_owner`: a `MeshPeerId` in a session, and a `MeshClientId` in a world.
    pub owner: u64,
    /// Where it is.
    pub position: [f64; 3],
    /// A unit quaternion x, y, z, w.
    pub rotation: [f32; 4],
    /// In units a second.
    pub velocity: [f32; 3],
    /// In units a second squared.
    pub acceleration: [f32; 3],
    /// About the world's axes, in radians a second.
    pub angular_velocity: [f32; 3],
    /// The game's own bytes.
    pub state: [u8; 8],
    /// How many bytes of `state` are in use.
    pub state_len: u32,
    /// False for one of a world server's own.
    pub has_owner: bool,
    /// Whether it is a transient entity.
    pub is_transient: bool,
    /// Zero.
    pub reserved: [u8; 14],
}

impl MeshEntityPose {
    pub(crate) fn new(entity: EntityId, owner: Option<u64>, pose: Pose, is_transient: bool) -> Self {
        let MeshPose {
            position, rotation, velocity, acceleration, angular_velocity, state_len, state, ..
        } = pose.into();
        MeshEntityPose {
            entity: entity.to_bits(),
            owner: owner.unwrap_or(0),
            position,
            rotation,
            velocity,
            acceleration,
            angular_velocity,
            state,
            state_len,
            has_owner: owner.is_some(),
            is_transient,
            reserved: [0; 14],
        }
    }
}

/// The pose that an argument points to.
fn pose_at(place: Arg<*const MeshPose>) -> Result<Pose> {
    let MeshPose { position, rotation, velocity, acceleration, angular_velocity, state_len, state, .. } =
        read(place)?;
    let mut pose = Pose::ORIGIN;
    (pose.position, pose.rotation, pose.velocity) = (position, rotation, velocity);
    (pose.acceleration, pose.angular_velocity) = (acceleration, angular_velocity);
    pose.state = EntityState::new(state.get(..state_len as usize).ok_or(MeshStatus::TooLarge)?)?;
    Ok(pose)
}

/// A pose as it is seen from `parent`: where to put an entity on that parent, so that it gets on with no jump.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_pose_relative_to(
    pose: *const MeshPose,
    parent: *const MeshPose,
    relative: *mut MeshPose,
) -> MeshStatus {
    arguments!(pose, parent, relative);
    status(|| OutRecord::new(relative)?.put(pose_at(pose)?.relative_to(&pose_at(parent)?).into()))
}

/// Where a pose is, if it is `relative` to `parent`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_pose_on(
    relative: *const MeshPose,
    parent: *const MeshPose,
    pose: *mut MeshPose,
) -> MeshStatus {
    arguments!(relative, parent, pose);
    status(|| OutRecord::new(pose)?.put(pose_at(relative)?.on(&pose_at(parent)?).into()))
}

/// Gives an update as its two parts, since one struct that grows cannot hold another.
pub(crate) fn put_update(
    update: Result<Update>,
    pose: Arg<*mut MeshPose>,
    age: Arg<*mut MeshDuration>,
) -> Result {
    let (pose, age, update) = (OutRecord::new(pose)?, Out::optional(age)?, update?);
    pose.put(update.pose.into())?;
    age.put(micros(update.age))
}

/// Makes the motion that carries on from a pose, as an entity's new owner does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_motion_from_pose(pose: *const MeshPose, motion: *mut MeshMotion) -> MeshStatus {
    arguments!(pose, motion);
    status(|| {
        let pose = read(pose)?;
        OutRecord::new(motion)?.put(MeshMotion {
            has_rotation: true,
            has_velocity: true,
            has_acceleration: true,
            has_angular_velocity: true,
            position: pose.position,
            rotation: pose.rotation,
            velocity: pose.velocity,
            acceleration: pose.acceleration,
            angular_velocity: pose.angular_velocity,
            state_len: pose.state_len,
            state: pose.state,
            ..MeshMotion::default()
        })
    })
}
