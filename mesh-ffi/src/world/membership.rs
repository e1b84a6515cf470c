//! Getting into a world and out of it, and how the client stands.

use mesh_proto::world::{ClientId, WorldClient};

use crate::boundary::{get_record, get_value, mutate, mutate_infallibly};
use crate::{
    MeshAddress, MeshBytes, MeshClientId, MeshLimits, MeshPeerStats, MeshSessionTime, MeshStats, MeshStatus,
    MeshUplinkStats, MeshWorldClient,
};

/// Joins the world whose server is at `address`. The server's game sees `data`, of up to `profile_bytes`.
/// This ends in `MESH_CLIENT_EVENT_KIND_JOINED` or `MESH_CLIENT_EVENT_KIND_JOIN_FAILED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_join(
    client: *mut MeshWorldClient,
    address: *const MeshAddress,
    data: MeshBytes,
) -> MeshStatus {
    arguments!(client, address, data);
    mutate(client, |it| Ok(it.join(MeshAddress::at(address)?, data.get()?)?))
}

/// Leaves the world, or gives up joining it. Reliable messages first get up to 3 s to arrive. Keep driving
/// the client until it is idle and sleeps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_leave(client: *mut MeshWorldClient) -> MeshStatus {
    arguments!(client);
    mutate_infallibly(client, WorldClient::leave)
}

/// This client's id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_id(
    client: *const MeshWorldClient,
    id: *mut MeshClientId,
) -> MeshStatus {
    arguments!(client, id);
    get_value(&client, id, |it| Ok(it.id().0))
}

/// Whether this client is neither in a world nor on its way into or out of one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_is_idle(
    client: *const MeshWorldClient,
    is_idle: *mut bool,
) -> MeshStatus {
    arguments!(client, is_idle);
    get_value(&client, is_idle, |it| Ok(it.is_idle()))
}

/// Whether this client is in a world, and it and the server hear each other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_is_connected(
    client: *const MeshWorldClient,
    is_connected: *mut bool,
) -> MeshStatus {
    arguments!(client, is_connected);
    get_value(&client, is_connected, |it| Ok(it.is_connected()))
}

/// The limits in force: those that the server has granted, and otherwise this client's own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_limits(
    client: *const MeshWorldClient,
    limits: *mut MeshLimits,
) -> MeshStatus {
    arguments!(client, limits);
    get_record(&client, limits, |it| Ok((*it.limits()).into()))
}

/// The time that the server and its clients share; zero while this client is not in a world.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_time(
    client: *const MeshWorldClient,
    time: *mut MeshSessionTime,
) -> MeshStatus {
    arguments!(client, time);
    get_value(&client, time, |it| Ok(it.time().as_micros()))
}

/// How the link to the server is doing, or `MESH_STATUS_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_server_stats(
    client: *const MeshWorldClient,
    stats: *mut MeshPeerStats,
) -> MeshStatus {
    arguments!(client, stats);
    get_record(&client, stats, |it| Ok(it.server_stats().ok_or(MeshStatus::None)?.into()))
}

/// How the link to another client is doing; `MESH_STATUS_UNKNOWN_PEER` unless there is to be one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_peer_stats(
    client: *const MeshWorldClient,
    other: MeshClientId,
    stats: *mut MeshPeerStats,
) -> MeshStatus {
    arguments!(client, stats);
    get_record(&client, stats, |it| Ok(it.peer_stats(ClientId(other)).ok_or(MeshStatus::UnknownPeer)?.into()))
}

/// How this device's way out to the network is doing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_uplink_stats(
    client: *const MeshWorldClient,
    stats: *mut MeshUplinkStats,
) -> MeshStatus {
    arguments!(client, stats);
    get_record(&client, stats, |it| Ok(it.uplink_stats().into()))
}

/// Totals over this client's life, with the counts of bad datagrams.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_stats(
    client: *const MeshWorldClient,
    stats: *mut MeshStats,
) -> MeshStatus {
    arguments!(client, stats);
    get_record(&client, stats, |it| Ok(it.stats().into()))
}
