//! Spawning and moving a world's entities.

use mesh_proto::EntityId;
use mesh_proto::world::ClientId;

use crate::boundary::{Out, get_list, get_record, get_value, machine, mutate, status};
use crate::{
    MeshClientId, MeshDuration, MeshEntityId, MeshEntityPose, MeshMotion, MeshPose, MeshSpawn, MeshStatus,
    MeshWorldEntity, MeshWorldServer, poses_of, put_update,
};

/// Spawns an entity of the server's own. `entity` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_spawn(
    server: *mut MeshWorldServer,
    spawn: *const MeshSpawn,
    entity: *mut MeshEntityId,
) -> MeshStatus {
    arguments!(server, spawn, entity);
    mutate(server, |it| {
        MeshSpawn::with(spawn, |spawn| Out::optional(entity)?.put(it.spawn(None, spawn)?.to_bits()))
    })
}

/// Spawns a client's character. When the client leaves, one with `MESH_TENURE_OWNER` goes too, and one with
/// `MESH_TENURE_SESSION` passes to the server. `entity` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_spawn_character(
    server: *mut MeshWorldServer,
    client: MeshClientId,
    spawn: *const MeshSpawn,
    entity: *mut MeshEntityId,
) -> MeshStatus {
    arguments!(server, spawn, entity);
    mutate(server, |it| {
        MeshSpawn::with(spawn, |spawn| {
            Out::optional(entity)?.put(it.spawn(Some(ClientId(client)), spawn)?.to_bits())
        })
    })
}

/// Removes an entity, whoever owns it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_despawn(
    server: *mut MeshWorldServer,
    entity: MeshEntityId,
) -> MeshStatus {
    arguments!(server);
    mutate(server, |it| Ok(it.despawn(EntityId::from_bits(entity))?))
}

/// Makes an entity the character of a client that has none. From now on, updates from its former owner are ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_give(
    server: *mut MeshWorldServer,
    entity: MeshEntityId,
    client: MeshClientId,
) -> MeshStatus {
    arguments!(server);
    mutate(server, |it| Ok(it.give(EntityId::from_bits(entity), Some(ClientId(client)))?))
}

/// Makes an entity the server's own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_claim(
    server: *mut MeshWorldServer,
    entity: MeshEntityId,
) -> MeshStatus {
    arguments!(server);
    mutate(server, |it| Ok(it.give(EntityId::from_bits(entity), None)?))
}

/// Reports where one of the server's own entities is now. Call it every tick: an update is sent only when the
/// viewers' guess has gone wrong.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_move_entity(
    server: *mut MeshWorldServer,
    entity: MeshEntityId,
    motion: *const MeshMotion,
) -> MeshStatus {
    arguments!(server, motion);
    mutate(server, |it| Ok(it.move_entity(EntityId::from_bits(entity), MeshMotion::at(motion)?)?))
}

/// Puts any entity somewhere, so that viewers snap to it. A client that owns it gets
/// `MESH_CLIENT_EVENT_KIND_PLACED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_teleport(
    server: *mut MeshWorldServer,
    entity: MeshEntityId,
    motion: *const MeshMotion,
) -> MeshStatus {
    arguments!(server, motion);
    mutate(server, |it| Ok(it.teleport(EntityId::from_bits(entity), MeshMotion::at(motion)?)?))
}

/// A client's character, or `MESH_STATUS_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_character(
    server: *const MeshWorldServer,
    client: MeshClientId,
    character: *mut MeshEntityId,
) -> MeshStatus {
    arguments!(server, character);
    get_value(&server, character, |it| Ok(it.character(ClientId(client)).ok_or(MeshStatus::None)?.to_bits()))
}

/// Lists every entity but the transient ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_entities(
    server: *const MeshWorldServer,
    entities: *mut MeshEntityId,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(server, entities[capacity], count);
    get_list(&server, entities, count, |it| Ok(it.entities().map(|entity| entity.id.to_bits())))
}

/// What an entity is, and whose.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_entity(
    server: *const MeshWorldServer,
    id: MeshEntityId,
    entity: *mut MeshWorldEntity,
) -> MeshStatus {
    arguments!(server, entity);
    get_record(&server, entity, |it| {
        Ok(it.entity(EntityId::from_bits(id)).ok_or(MeshStatus::UnknownEntity)?.into())
    })
}

/// Where an entity is now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_pose(
    server: *const MeshWorldServer,
    entity: MeshEntityId,
    pose: *mut MeshPose,
) -> MeshStatus {
    arguments!(server, pose);
    get_record(&server, pose, |it| {
        Ok(it.entity(EntityId::from_bits(entity)).ok_or(MeshStatus::UnknownEntity)?.pose.into())
    })
}

/// Lists every entity, transient ones last, with where it is now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_poses(
    server: *const MeshWorldServer,
    poses: *mut MeshEntityPose,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(server, poses[capacity], count);
    get_list(&server, poses, count, |it| Ok(poses_of(it.entities(), it.transients())))
}

/// An entity's last update as it was sent, and its `age`, which may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_last_update(
    server: *const MeshWorldServer,
    entity: MeshEntityId,
    pose: *mut MeshPose,
    age: *mut MeshDuration,
) -> MeshStatus {
    arguments!(server, pose, age);
    status(|| {
        let update = machine(&server)?.last_update(EntityId::from_bits(entity));
        put_update(update.ok_or(MeshStatus::UnknownEntity), pose, age)
    })
}
