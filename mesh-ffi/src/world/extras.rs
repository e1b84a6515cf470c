//! Components, transient entities, attachment and rewind.

use core::time::Duration;

use mesh_proto::{EntityId, SessionTime};

use crate::boundary::{Out, get_list, get_record, get_value, mutate};
use crate::{
    MeshBytes, MeshDuration, MeshEntityId, MeshMotion, MeshPose, MeshSessionTime, MeshSpawn, MeshStatus,
    MeshWorldClient, component_number,
};

/// Writes one component of this client's character; `MESH_STATUS_NOT_OWNER` if the server has written it. This needs
/// `components`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_set_component(
    client: *mut MeshWorldClient,
    component: u32,
    bytes: MeshBytes,
) -> MeshStatus {
    arguments!(client, bytes);
    mutate(client, |it| Ok(it.set_component(component_number(component), bytes.get()?)?))
}

/// A component of an entity in view; `MESH_STATUS_NONE` unless it has been written and has arrived.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_component(
    client: *const MeshWorldClient,
    entity: MeshEntityId,
    component: u32,
    bytes: *mut MeshBytes,
) -> MeshStatus {
    arguments!(client, bytes);
    get_value(&client, bytes, |it| {
        Ok(it
            .component(EntityId::from_bits(entity), component_number(component))
            .ok_or(MeshStatus::None)?
            .into())
    })
}

/// Spawns a transient entity, for the server and for the clients that see this one's character. `entity` may be null. This
/// needs `transients`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_spawn_transient(
    client: *mut MeshWorldClient,
    spawn: *const MeshSpawn,
    lifetime: MeshDuration,
    entity: *mut MeshEntityId,
) -> MeshStatus {
    arguments!(client, spawn, entity);
    mutate(client, |it| {
        MeshSpawn::with(spawn, |spawn| {
            Out::optional(entity)?.put(it.spawn_transient(spawn, Duration::from_micros(lifetime))?.to_bits())
        })
    })
}

/// Reports where a transient entity of this client's is now, if it does not keep its velocity or acceleration.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_move_transient(
    client: *mut MeshWorldClient,
    entity: MeshEntityId,
    motion: *const MeshMotion,
) -> MeshStatus {
    arguments!(client, motion);
    mutate(client, |it| Ok(it.move_transient(EntityId::from_bits(entity), MeshMotion::at(motion)?)?))
}

/// Ends a transient entity of this client's before its time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_end_transient(
    client: *mut MeshWorldClient,
    entity: MeshEntityId,
) -> MeshStatus {
    arguments!(client);
    mutate(client, |it| Ok(it.end_transient(EntityId::from_bits(entity))?))
}

/// Lists every transient entity that is to be drawn now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_transients(
    client: *const MeshWorldClient,
    entities: *mut MeshEntityId,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(client, entities[capacity], count);
    get_list(&client, entities, count, |it| Ok(it.transients().map(|entity| entity.id.to_bits())))
}

/// Reports where this client's character is on `parent`, in that one's frame. This needs `attachments`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_move_character_on(
    client: *mut MeshWorldClient,
    parent: MeshEntityId,
    motion: *const MeshMotion,
) -> MeshStatus {
    arguments!(client, motion);
    mutate(client, |it| Ok(it.move_character_on(EntityId::from_bits(parent), MeshMotion::at(motion)?)?))
}

/// The entity that this one is on, or `MESH_STATUS_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_parent(
    client: *const MeshWorldClient,
    entity: MeshEntityId,
    parent: *mut MeshEntityId,
) -> MeshStatus {
    arguments!(client, parent);
    get_value(&client, parent, |it| {
        Ok(it.parent(EntityId::from_bits(entity)).ok_or(MeshStatus::None)?.to_bits())
    })
}

/// Where an entity in view was at a moment. This needs `rewind`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_pose_at(
    client: *const MeshWorldClient,
    entity: MeshEntityId,
    time: MeshSessionTime,
    pose: *mut MeshPose,
) -> MeshStatus {
    arguments!(client, pose);
    get_record(&client, pose, |it| {
        Ok(it.pose_at(EntityId::from_bits(entity), SessionTime::from_micros(time))?.into())
    })
}

/// The moment at which other entities are shown now. Send it with a shot.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_view_time(
    client: *const MeshWorldClient,
    time: *mut MeshSessionTime,
) -> MeshStatus {
    arguments!(client, time);
    get_value(&client, time, |it| Ok(it.view_time().as_micros()))
}
