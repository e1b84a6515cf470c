//! Who sees what.

use core::ffi::c_void;

use mesh_proto::EntityId;
use mesh_proto::world::{ClientId, Sight};

use crate::boundary::{Result, borrow, get_list, mutate, mutate_with_callbacks};
use crate::{MeshClientId, MeshEntityId, MeshStatus, MeshWorldServer, optional};

/// An entity that a client may see, for the game's own rule to judge.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshSight {
    /// `sizeof(MeshSight)`, as the library knows it.
    pub size: u32,
    /// Whether the entity is a client's character.
    pub has_owner: bool,
    /// Whether the viewer looks from anywhere.
    pub has_eye: bool,
    /// Whether the viewer sees the entity at present.
    pub seen: bool,
    /// Whether the viewer and the owner share a group.
    pub grouped: bool,
    /// Who is looking.
    pub viewer: MeshClientId,
    /// At what.
    pub entity: MeshEntityId,
    /// With `has_owner`: whose character that is.
    pub owner: MeshClientId,
    /// With `has_eye`: where the viewer looks from.
    pub eye: [f32; 3],
    /// Where the entity is.
    pub position: [f32; 3],
}

record!(MeshSight);

/// Says whether the viewer is to see the entity. Calls on the server from in here are `MESH_STATUS_BUSY`.
pub type MeshSightRule = Option<extern "C" fn(context: *mut c_void, sight: *const MeshSight) -> bool>;

fn rule(sees: MeshSightRule, context: *mut c_void) -> Result<impl FnMut(&Sight) -> bool> {
    let sees = sees.ok_or(MeshStatus::NullPointer)?;
    Ok(move |&Sight { viewer, entity, owner, eye, position, seen, grouped, .. }: &Sight| {
        let ((has_owner, owner), viewer, entity) = (optional(owner), viewer.0, entity.to_bits());
        let (size, has_eye, eye) = (size_of::<MeshSight>() as u32, eye.is_some(), eye.unwrap_or_default());
        sees(
            context,
            &MeshSight { size, has_owner, has_eye, seen, grouped, viewer, entity, owner, eye, position },
        )
    })
}

/// With `custom_rule`, call this every tick. Each client's turn comes five times a second, and `sees` is then asked
/// about every entity within the view radius and every character in its groups, but not about its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_review(
    server: *mut MeshWorldServer,
    sees: MeshSightRule,
    context: *mut c_void,
) -> MeshStatus {
    arguments!(server);
    mutate_with_callbacks(server, |it| rule(sees, context).map(|rule| it.review(rule)))
}

/// Applies that rule now for every client near one entity, so that a broadcast in this tick reaches those who are
/// to see it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_review_near(
    server: *mut MeshWorldServer,
    entity: MeshEntityId,
    sees: MeshSightRule,
    context: *mut c_void,
) -> MeshStatus {
    arguments!(server);
    mutate_with_callbacks(server, |it| Ok(it.review_near(EntityId::from_bits(entity), rule(sees, context)?)?))
}

/// Has a client look from `eye`, which is x, y and z, as a spectator does; or with null from its character again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_look_from(
    server: *mut MeshWorldServer,
    client: MeshClientId,
    eye: *const f32,
) -> MeshStatus {
    let eye = eye.cast::<[f32; 3]>();
    arguments!(server, eye);
    mutate(server, |it| {
        let eye = (!eye.raw().is_null()).then(|| borrow(&eye).copied()).transpose()?;
        Ok(it.look_from(ClientId(client), eye)?)
    })
}

/// Lists the entities that a client is shown, its own character included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_seen_by(
    server: *const MeshWorldServer,
    client: MeshClientId,
    entities: *mut MeshEntityId,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(server, entities[capacity], count);
    get_list(&server, entities, count, |it| Ok(it.seen_by(ClientId(client)).map(EntityId::to_bits)))
}

/// Lists the clients that are shown an entity, its owner included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_viewers(
    server: *const MeshWorldServer,
    entity: MeshEntityId,
    clients: *mut MeshClientId,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(server, clients[capacity], count);
    get_list(&server, clients, count, |it| Ok(it.viewers(EntityId::from_bits(entity)).map(|client| client.0)))
}
