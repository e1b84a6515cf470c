//! Moving the client's character, and viewing the rest.

use mesh_proto::EntityId;
use mesh_proto::world::WorldEntity;

use super::optional;
use crate::boundary::{get_list, get_record, get_value, machine, mutate, read, status};
use crate::{
    MeshBytes, MeshClientId, MeshDuration, MeshEntityId, MeshEntityPose, MeshMotion, MeshPose, MeshStatus,
    MeshViewing, MeshWorldClient, put_update,
};

/// What an entity of a world is, and whose.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshWorldEntity {
    /// `sizeof(MeshWorldEntity)`.
    pub size: u32,
    /// Whether it is a client's character, and not one of the server's own.
    pub has_owner: bool,
    /// Its id.
    pub id: MeshEntityId,
    /// With `has_owner`: whose character it is.
    pub owner: MeshClientId,
    /// What it is.
    pub data: MeshBytes,
}

record!(MeshWorldEntity);

impl From<WorldEntity<'_>> for MeshWorldEntity {
    fn from(entity: WorldEntity<'_>) -> Self {
        let ((has_owner, owner), id) = (optional(entity.owner), entity.id.to_bits());
        MeshWorldEntity { has_owner, id, owner, data: entity.data.into(), ..Default::default() }
    }
}

pub(crate) fn poses_of<'a>(
    lasting: impl Iterator<Item = WorldEntity<'a>>,
    transient: impl Iterator<Item = WorldEntity<'a>>,
) -> impl Iterator<Item = MeshEntityPose> {
    let all = lasting.map(|it| (it, false)).chain(transient.map(|it| (it, true)));
    all.map(|(it, is_transient)| {
        MeshEntityPose::new(it.id, it.owner.map(|owner| owner.0), it.pose, is_transient)
    })
}

/// This client's character; `MESH_STATUS_NONE` until the server has given it one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_character(
    client: *const MeshWorldClient,
    character: *mut MeshEntityId,
) -> MeshStatus {
    arguments!(client, character);
    get_value(&client, character, |it| Ok(it.character().ok_or(MeshStatus::None)?.to_bits()))
}

/// Reports where this client's character is now. Call it in every frame: an update is sent only when the
/// viewers' guess has gone wrong. It has no effect while a `MESH_CLIENT_EVENT_KIND_PLACED` waits to be read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_move_character(
    client: *mut MeshWorldClient,
    motion: *const MeshMotion,
) -> MeshStatus {
    arguments!(client, motion);
    mutate(client, |it| Ok(it.move_character(MeshMotion::at(motion)?)?))
}

/// Moves this client's character so that viewers snap to the new place.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_teleport(
    client: *mut MeshWorldClient,
    motion: *const MeshMotion,
) -> MeshStatus {
    arguments!(client, motion);
    mutate(client, |it| Ok(it.teleport(MeshMotion::at(motion)?)?))
}

/// Lists every entity in view, this client's own character included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_entities(
    client: *const MeshWorldClient,
    entities: *mut MeshEntityId,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(client, entities[capacity], count);
    get_list(&client, entities, count, |it| Ok(it.entities().map(|entity| entity.id.to_bits())))
}

/// What an entity in view is, and whose.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_entity(
    client: *const MeshWorldClient,
    id: MeshEntityId,
    entity: *mut MeshWorldEntity,
) -> MeshStatus {
    arguments!(client, entity);
    get_record(&client, entity, |it| {
        Ok(it.entity(EntityId::from_bits(id)).ok_or(MeshStatus::UnknownEntity)?.into())
    })
}

/// Where to show an entity in view now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_pose(
    client: *const MeshWorldClient,
    entity: MeshEntityId,
    pose: *mut MeshPose,
) -> MeshStatus {
    arguments!(client, pose);
    let entity = EntityId::from_bits(entity);
    get_record(&client, pose, |it| Ok(it.pose(entity).ok_or(MeshStatus::UnknownEntity)?.into()))
}

/// Lists every entity in view, transient ones last, with where to show it now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_poses(
    client: *const MeshWorldClient,
    poses: *mut MeshEntityPose,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(client, poses[capacity], count);
    get_list(&client, poses, count, |it| Ok(poses_of(it.entities(), it.transients())))
}

/// An entity's last update as it was sent, and its `age`, which may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_last_update(
    client: *const MeshWorldClient,
    entity: MeshEntityId,
    pose: *mut MeshPose,
    age: *mut MeshDuration,
) -> MeshStatus {
    arguments!(client, pose, age);
    status(|| {
        let update = machine(&client)?.last_update(EntityId::from_bits(entity));
        put_update(update.ok_or(MeshStatus::UnknownEntity), pose, age)
    })
}

/// Changes how other entities are shown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_set_viewing(
    client: *mut MeshWorldClient,
    viewing: *const MeshViewing,
) -> MeshStatus {
    arguments!(client, viewing);
    mutate(client, |it| read(viewing).map(|viewing| it.set_viewing(viewing.into())))
}
