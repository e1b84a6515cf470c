//! Admitting and removing clients, and their groups.

use mesh_proto::world::{ClientId, WorldServer};

use crate::boundary::{get_list, get_record, get_value, mutate, mutate_infallibly};
use crate::{MeshBytes, MeshClientId, MeshPeerStats, MeshStatus, MeshWorldServer};

/// Admits a client that has asked. It gets `welcome`, of up to `profile_bytes`, and can at once be given a
/// character, sent to and put in groups.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_accept(
    server: *mut MeshWorldServer,
    client: MeshClientId,
    welcome: MeshBytes,
) -> MeshStatus {
    arguments!(server, welcome);
    mutate(server, |it| Ok(it.accept(ClientId(client), welcome.get()?)?))
}

/// Refuses a client that has asked. It gets `data`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_reject(
    server: *mut MeshWorldServer,
    client: MeshClientId,
    data: MeshBytes,
) -> MeshStatus {
    arguments!(server, data);
    mutate(server, |it| Ok(it.reject(ClientId(client), data.get()?)?))
}

/// Removes a client, which gets `data`. It may ask to join again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_kick(
    server: *mut MeshWorldServer,
    client: MeshClientId,
    data: MeshBytes,
) -> MeshStatus {
    arguments!(server, data);
    mutate(server, |it| Ok(it.kick(ClientId(client), data.get()?)?))
}

/// Closes the world for good. Reliable messages first get up to 3 s to arrive. Keep driving the server until it is
/// idle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_close(server: *mut MeshWorldServer) -> MeshStatus {
    arguments!(server);
    mutate_infallibly(server, WorldServer::close)
}

/// Whether no client has a link, not even one that is being screened or told that it is out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_is_idle(
    server: *const MeshWorldServer,
    is_idle: *mut bool,
) -> MeshStatus {
    arguments!(server, is_idle);
    get_value(&server, is_idle, |it| Ok(it.is_idle()))
}

/// Lists every client that has been accepted and has not left.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_clients(
    server: *const MeshWorldServer,
    clients: *mut MeshClientId,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(server, clients[capacity], count);
    get_list(&server, clients, count, |it| Ok(it.clients().map(|client| client.0)))
}

/// How the link to a client is doing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_peer_stats(
    server: *const MeshWorldServer,
    client: MeshClientId,
    stats: *mut MeshPeerStats,
) -> MeshStatus {
    arguments!(server, stats);
    get_record(&server, stats, |it| {
        Ok(it.peer_stats(ClientId(client)).ok_or(MeshStatus::UnknownPeer)?.into())
    })
}

/// Creates an empty group under a number of the game's choosing, unless it exists.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_create_group(
    server: *mut MeshWorldServer,
    group: u32,
) -> MeshStatus {
    arguments!(server);
    mutate(server, |it| Ok(it.create_group(group)?))
}

/// Deletes a group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_delete_group(
    server: *mut MeshWorldServer,
    group: u32,
) -> MeshStatus {
    arguments!(server);
    mutate(server, |it| Ok(it.delete_group(group)?))
}

/// Adds a client to a group. Members see each other's characters at any distance, and learn each other's addresses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_add_to_group(
    server: *mut MeshWorldServer,
    group: u32,
    client: MeshClientId,
) -> MeshStatus {
    arguments!(server);
    mutate(server, |it| Ok(it.add_to_group(group, ClientId(client))?))
}

/// Takes a client out of a group, if it is in it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_remove_from_group(
    server: *mut MeshWorldServer,
    group: u32,
    client: MeshClientId,
) -> MeshStatus {
    arguments!(server);
    mutate(server, |it| Ok(it.remove_from_group(group, ClientId(client))?))
}

/// Lists the groups that a client is in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_groups_of(
    server: *const MeshWorldServer,
    client: MeshClientId,
    groups: *mut u32,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(server, groups[capacity], count);
    get_list(&server, groups, count, |it| Ok(it.groups_of(ClientId(client))))
}

/// Lists a group's members.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_group(
    server: *const MeshWorldServer,
    group: u32,
    members: *mut MeshClientId,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(server, members[capacity], count);
    get_list(&server, members, count, |it| {
        Ok(it.group(group).ok_or(MeshStatus::UnknownGroup)?.map(|member| member.0))
    })
}
