//! Spawning, moving and viewing entities.

use mesh_proto::{Entity, EntityId, Session, Spawn, Tenure};

use super::propose;
use crate::boundary::{
    Arg, Out, Result, get_list, get_record, get_value, machine, mutate, read, read_with_pointers, status,
};
use crate::{
    MeshBytes, MeshDuration, MeshEntityId, MeshEntityPose, MeshMotion, MeshPeerId, MeshPose, MeshSession,
    MeshStatus, MeshTuning, MeshViewing, MeshWriteId, micros, peer_id, peer_number, put_update,
};

/// What becomes of an entity when its owner goes.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshTenure {
    /// It leaves with its owner: a player's character.
    Owner = 0,
    /// It passes to the host when its owner loses its seat: a ball.
    Session = 1,
    /// It belongs to whoever is host, and moves on at failover: a computer's car.
    Host = 2,
}

c_enum!(MeshTenure = Tenure { Owner, Session, Host });

/// A new entity. Set `motion`; elsewhere zero or null is the default.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshSpawn {
    /// `sizeof(MeshSpawn)`.
    pub size: u32,
    /// What becomes of it when its owner goes.
    pub tenure: MeshTenure,
    /// How it starts.
    pub motion: *const MeshMotion,
    /// How closely it is followed.
    pub tuning: *const MeshTuning,
    /// What it is, in up to `spawn_bytes` that every member gets.
    pub data: MeshBytes,
    /// Whether it is locked from the start. This needs `locks`.
    pub locked: bool,
    /// Zero.
    pub reserved: [u8; 7],
}

record!(MeshSpawn (first_size = core::mem::offset_of!(MeshSpawn, locked)) { tenure, motion, tuning, data, locked, reserved });

impl MeshSpawn {
    /// Lends the spawn that an argument points to.
    pub(crate) fn with<T>(
        place: Arg<*const MeshSpawn>,
        call: impl FnOnce(Spawn<'_>) -> Result<T>,
    ) -> Result<T> {
        let given = read_with_pointers(place)?;
        let (data, MeshSpawn { tenure, locked, reserved, .. }) = (field!(given.data), *given.raw());
        let spawn = Spawn::new(MeshMotion::at(field!(given.motion))?)
            .data(data.get()?)
            .tuning(MeshTuning::at(field!(given.tuning))?)
            .tenure(tenure.into());
        if reserved == [0; 7] {
            call(if locked { spawn.locked() } else { spawn })
        } else {
            Err(MeshStatus::Unsupported)
        }
    }
}

/// What an entity is, and whose.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshEntity {
    /// `sizeof(MeshEntity)`.
    pub size: u32,
    /// Its id.
    pub id: MeshEntityId,
    /// Its owner.
    pub owner: MeshPeerId,
    /// What it is.
    pub data: MeshBytes,
}

record!(MeshEntity);

fn find<'a>(session: &'a Session<'_>, entity: MeshEntityId) -> Result<Entity<'a>> {
    session.entity(EntityId::from_bits(entity)).ok_or(MeshStatus::UnknownEntity)
}

/// Spawns an entity. Its id can be moved and sampled at once; the other members see it when the spawn is
/// confirmed, or else this one gets `MESH_EVENT_KIND_SPAWN_FAILED`. `entity` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_spawn(
    session: *mut MeshSession,
    spawn: *const MeshSpawn,
    entity: *mut MeshEntityId,
) -> MeshStatus {
    arguments!(session, spawn, entity);
    mutate(session, |it| {
        MeshSpawn::with(spawn, |spawn| Out::optional(entity)?.put(it.spawn(spawn)?.to_bits()))
    })
}

/// Reports where an entity that this member owns is now. Call it in every frame: an update is sent only when
/// the viewers' guess has gone wrong.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_move_entity(
    session: *mut MeshSession,
    entity: MeshEntityId,
    motion: *const MeshMotion,
) -> MeshStatus {
    arguments!(session, motion);
    mutate(session, |it| Ok(it.move_entity(EntityId::from_bits(entity), MeshMotion::at(motion)?)?))
}

/// Moves an entity so that viewers snap to the new place. It is at rest there, unless it is given a velocity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_teleport(
    session: *mut MeshSession,
    entity: MeshEntityId,
    motion: *const MeshMotion,
) -> MeshStatus {
    arguments!(session, motion);
    mutate(session, |it| Ok(it.teleport(EntityId::from_bits(entity), MeshMotion::at(motion)?)?))
}

/// Removes an entity, as its owner or as host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_despawn(
    session: *mut MeshSession,
    entity: MeshEntityId,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, write);
    propose(session, write, |it| Ok(it.despawn(EntityId::from_bits(entity))?))
}

/// Gives an entity to another member. Go on moving it until its owner has changed. It conflicts for an entity
/// that belongs to the host role.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_give(
    session: *mut MeshSession,
    entity: MeshEntityId,
    to: MeshPeerId,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, write);
    propose(session, write, |it| Ok(it.give(EntityId::from_bits(entity), peer_id(to))?))
}

/// Takes an entity from its owner. Of several members that claim it from the same owner, exactly one is
/// confirmed. Carry on from its pose, and viewers see no jump.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_claim(
    session: *mut MeshSession,
    entity: MeshEntityId,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, write);
    propose(session, write, |it| Ok(it.claim(EntityId::from_bits(entity))?))
}

/// Lists every entity but the transient ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_entities(
    session: *const MeshSession,
    entities: *mut MeshEntityId,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(session, entities[capacity], count);
    get_list(&session, entities, count, |it| Ok(it.entities().map(|entity| entity.id.to_bits())))
}

/// What an entity is, and whose.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_entity(
    session: *const MeshSession,
    id: MeshEntityId,
    entity: *mut MeshEntity,
) -> MeshStatus {
    arguments!(session, entity);
    get_record(&session, entity, |it| {
        let Entity { owner, data, .. } = find(it, id)?;
        Ok(MeshEntity { id, owner: peer_number(owner), data: data.into(), ..MeshEntity::default() })
    })
}

/// Where to show an entity now; `MESH_STATUS_NONE` until its first update has arrived.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_pose(
    session: *const MeshSession,
    entity: MeshEntityId,
    pose: *mut MeshPose,
) -> MeshStatus {
    arguments!(session, pose);
    get_record(&session, pose, |it| Ok(find(it, entity)?.pose.ok_or(MeshStatus::None)?.into()))
}

/// Lists every entity that has a pose, transient ones last, with where to show it now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_poses(
    session: *const MeshSession,
    poses: *mut MeshEntityPose,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(session, poses[capacity], count);
    get_list(&session, poses, count, |it| {
        let all =
            it.entities().map(|entity| (entity, false)).chain(it.transients().map(|entity| (entity, true)));
        Ok(all.filter_map(|(Entity { id, owner, pose, .. }, is_transient)| {
            Some(MeshEntityPose::new(id, Some(peer_number(owner)), pose?, is_transient))
        }))
    })
}

/// An entity's last update as it was sent, and its `age`, for a physics engine to extrapolate in its own way;
/// `MESH_STATUS_NONE` until there is one. `age` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_last_update(
    session: *const MeshSession,
    entity: MeshEntityId,
    pose: *mut MeshPose,
    age: *mut MeshDuration,
) -> MeshStatus {
    arguments!(session, pose, age);
    status(|| {
        let it = machine(&session)?;
        put_update(
            find(it, entity).and_then(|found| it.last_update(found.id).ok_or(MeshStatus::None)),
            pose,
            age,
        )
    })
}

/// Changes how other members' entities are shown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_set_viewing(
    session: *mut MeshSession,
    viewing: *const MeshViewing,
) -> MeshStatus {
    arguments!(session, viewing);
    mutate(session, |it| read(viewing).map(|viewing| it.set_viewing(viewing.into())))
}

/// How far behind session time other members' entities are shown; zero when extrapolating.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_view_delay(
    session: *const MeshSession,
    delay: *mut MeshDuration,
) -> MeshStatus {
    arguments!(session, delay);
    get_value(&session, delay, |it| Ok(micros(it.view_delay())))
}
