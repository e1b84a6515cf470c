//! Components, transient entities, attachment, rewind and locks.

use core::time::Duration;

use mesh_proto::{EntityId, SessionTime};

use super::propose;
use crate::boundary::{Out, get_list, get_record, get_value, mutate};
use crate::{
    MeshBytes, MeshDuration, MeshEntityId, MeshMotion, MeshPeerId, MeshPose, MeshSession, MeshSessionTime,
    MeshSpawn, MeshStatus, MeshWriteId, component_number, peer_id,
};

/// Writes one component of an entity that this member owns. It is sent when it differs from the last, reaches late joiners,
/// and stays through any change of owner or host. This needs `components`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_set_component(
    session: *mut MeshSession,
    entity: MeshEntityId,
    component: u32,
    bytes: MeshBytes,
) -> MeshStatus {
    arguments!(session, bytes);
    mutate(session, |it| {
        Ok(it.set_component(EntityId::from_bits(entity), component_number(component), bytes.get()?)?)
    })
}

/// An entity's component; `MESH_STATUS_NONE` unless it has been written and has arrived.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_component(
    session: *const MeshSession,
    entity: MeshEntityId,
    component: u32,
    bytes: *mut MeshBytes,
) -> MeshStatus {
    arguments!(session, bytes);
    get_value(&session, bytes, |it| {
        Ok(it
            .component(EntityId::from_bits(entity), component_number(component))
            .ok_or(MeshStatus::None)?
            .into())
    })
}

/// Spawns an entity that needs no agreement, such as a shot, for a `lifetime` of up to 60 s. Viewers extrapolate it throughout.
/// The calls that move, describe and sample an entity take its id too. `entity` may be null. This needs `transients`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_spawn_transient(
    session: *mut MeshSession,
    spawn: *const MeshSpawn,
    lifetime: MeshDuration,
    entity: *mut MeshEntityId,
) -> MeshStatus {
    arguments!(session, spawn, entity);
    mutate(session, |it| {
        MeshSpawn::with(spawn, |spawn| {
            Out::optional(entity)?.put(it.spawn_transient(spawn, Duration::from_micros(lifetime))?.to_bits())
        })
    })
}

/// Ends a transient entity of this member's before its time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_end_transient(
    session: *mut MeshSession,
    entity: MeshEntityId,
) -> MeshStatus {
    arguments!(session);
    mutate(session, |it| Ok(it.end_transient(EntityId::from_bits(entity))?))
}

/// Lists every transient entity that is to be drawn now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_transients(
    session: *const MeshSession,
    entities: *mut MeshEntityId,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(session, entities[capacity], count);
    get_list(&session, entities, count, |it| Ok(it.transients().map(|entity| entity.id.to_bits())))
}

/// Reports where an entity that this member owns is on `parent`, in that one's frame. It is carried along until it is
/// moved in another way, or the parent ends. See `mesh_pose_relative_to`. This needs `attachments`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_move_on(
    session: *mut MeshSession,
    entity: MeshEntityId,
    parent: MeshEntityId,
    motion: *const MeshMotion,
) -> MeshStatus {
    arguments!(session, motion);
    mutate(session, |it| {
        Ok(it.move_on(EntityId::from_bits(entity), EntityId::from_bits(parent), MeshMotion::at(motion)?)?)
    })
}

/// The entity that this one is on, or `MESH_STATUS_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_parent(
    session: *const MeshSession,
    entity: MeshEntityId,
    parent: *mut MeshEntityId,
) -> MeshStatus {
    arguments!(session, parent);
    get_value(&session, parent, |it| {
        Ok(it.parent(EntityId::from_bits(entity)).ok_or(MeshStatus::None)?.to_bits())
    })
}

/// Where an entity was at a moment, such as another member's view time; `MESH_STATUS_FORGOTTEN` beyond the updates that
/// are kept. This needs `rewind`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_pose_at(
    session: *const MeshSession,
    entity: MeshEntityId,
    time: MeshSessionTime,
    pose: *mut MeshPose,
) -> MeshStatus {
    arguments!(session, pose);
    get_record(&session, pose, |it| {
        Ok(it.pose_at(EntityId::from_bits(entity), SessionTime::from_micros(time))?.into())
    })
}

/// The moment at which other members' entities are shown now. Send it with a shot.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_view_time(
    session: *const MeshSession,
    time: *mut MeshSessionTime,
) -> MeshStatus {
    arguments!(session, time);
    get_value(&session, time, |it| Ok(it.view_time().as_micros()))
}

/// Locks an entity or unlocks it, as its owner or as host. Nobody can claim a locked entity, but its owner can give it.
/// This needs `locks`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_set_locked(
    session: *mut MeshSession,
    entity: MeshEntityId,
    locked: bool,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, write);
    propose(session, write, |it| Ok(it.set_locked(EntityId::from_bits(entity), locked)?))
}

/// Whether an entity's lock has been confirmed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_is_locked(
    session: *const MeshSession,
    entity: MeshEntityId,
    locked: *mut bool,
) -> MeshStatus {
    arguments!(session, locked);
    get_value(&session, locked, |it| Ok(it.is_locked(EntityId::from_bits(entity))))
}

/// Asks the owner for a locked entity, or takes one that is not. This ends in `MESH_EVENT_KIND_OWNER_CHANGED` or
/// `MESH_EVENT_KIND_REQUEST_DECLINED`, and needs `locks`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_request_entity(
    session: *mut MeshSession,
    entity: MeshEntityId,
) -> MeshStatus {
    arguments!(session);
    mutate(session, |it| Ok(it.request_entity(EntityId::from_bits(entity))?))
}

/// Turns down a member's request for an entity, as its owner or as host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_decline_request(
    session: *mut MeshSession,
    entity: MeshEntityId,
    member: MeshPeerId,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, write);
    propose(session, write, |it| Ok(it.decline_request(EntityId::from_bits(entity), peer_id(member))?))
}
