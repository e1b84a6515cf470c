//! Components, transient entities, attachment and rewind.

use core::time::Duration;

use mesh_proto::{EntityId, SessionTime};

use crate::boundary::{Out, get_list, get_record, get_value, mutate};
use crate::{
    MeshBytes, MeshDuration, MeshEntityId, MeshMotion, MeshPose, MeshSessionTime, MeshSpawn, MeshStatus,
    MeshWorldServer, component_number,
};

/// Writes one component of any entity. One that the server writes on a client's character is the server's from then
/// on. This needs `components`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_set_component(
    server: *mut MeshWorldServer,
    entity: MeshEntityId,
    component: u32,
    bytes: MeshBytes,
) -> MeshStatus {
    arguments!(server, bytes);
    mutate(server, |it| {
        Ok(it.set_component(EntityId::from_bits(entity), component_number(component), bytes.get()?)?)
    })
}

/// An entity's component; `MESH_STATUS_NONE` unless it has been written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_component(
    server: *const MeshWorldServer,
    entity: MeshEntityId,
    component: u32,
    bytes: *mut MeshBytes,
) -> MeshStatus {
    arguments!(server, bytes);
    get_value(&server, bytes, |it| {
        Ok(it
            .component(EntityId::from_bits(entity), component_number(component))
            .ok_or(MeshStatus::None)?
            .into())
    })
}

/// Spawns a transient entity for the clients that see `source`, such as the gun that fires it. `entity` may be
/// null. This needs `transients`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_spawn_transient(
    server: *mut MeshWorldServer,
    source: MeshEntityId,
    spawn: *const MeshSpawn,
    lifetime: MeshDuration,
    entity: *mut MeshEntityId,
) -> MeshStatus {
    arguments!(server, spawn, entity);
    let (source, lifetime) = (EntityId::from_bits(source), Duration::from_micros(lifetime));
    mutate(server, |it| {
        MeshSpawn::with(spawn, |spawn| {
            Out::optional(entity)?.put(it.spawn_transient(source, spawn, lifetime)?.to_bits())
        })
    })
}

/// Ends a transient entity of the server's own before its time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_end_transient(
    server: *mut MeshWorldServer,
    entity: MeshEntityId,
) -> MeshStatus {
    arguments!(server);
    mutate(server, |it| Ok(it.end_transient(EntityId::from_bits(entity))?))
}

/// Lists every transient entity, the clients' included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_transients(
    server: *const MeshWorldServer,
    entities: *mut MeshEntityId,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(server, entities[capacity], count);
    get_list(&server, entities, count, |it| Ok(it.transients().map(|entity| entity.id.to_bits())))
}

/// Reports where one of the server's own entities is on `parent`, in that one's frame. This needs `attachments`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_move_on(
    server: *mut MeshWorldServer,
    entity: MeshEntityId,
    parent: MeshEntityId,
    motion: *const MeshMotion,
) -> MeshStatus {
    arguments!(server, motion);
    mutate(server, |it| {
        Ok(it.move_on(EntityId::from_bits(entity), EntityId::from_bits(parent), MeshMotion::at(motion)?)?)
    })
}

/// The entity that this one is on, or `MESH_STATUS_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_parent(
    server: *const MeshWorldServer,
    entity: MeshEntityId,
    parent: *mut MeshEntityId,
) -> MeshStatus {
    arguments!(server, parent);
    get_value(&server, parent, |it| {
        Ok(it.parent(EntityId::from_bits(entity)).ok_or(MeshStatus::None)?.to_bits())
    })
}

/// Where an entity was at a moment. Give it a client's view time to judge that client's shot. This needs `rewind`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_pose_at(
    server: *const MeshWorldServer,
    entity: MeshEntityId,
    time: MeshSessionTime,
    pose: *mut MeshPose,
) -> MeshStatus {
    arguments!(server, pose);
    get_record(&server, pose, |it| {
        Ok(it.pose_at(EntityId::from_bits(entity), SessionTime::from_micros(time))?.into())
    })
}
