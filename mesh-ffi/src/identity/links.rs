//! Who is at the other end of a link.

use mesh_proto::world::ClientId;

use crate::boundary::{get_value, mutate};
use crate::{
    MeshClientId, MeshPeerId, MeshPublicIdentity, MeshSession, MeshStatus, MeshWorldClient, MeshWorldServer,
    peer_id,
};

/// The identity of this peer, of a member, or of a joiner that the game is asked about; or `MESH_STATUS_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_identity_of(
    session: *const MeshSession,
    peer: MeshPeerId,
    identity: *mut MeshPublicIdentity,
) -> MeshStatus {
    arguments!(session, identity);
    with_identities!(get_value(&session, identity, |it| Ok(it
        .identity_of(peer_id(peer))
        .ok_or(MeshStatus::None)?
        .into())))
}

/// Has each later join go only to a host of this identity, or to a successor that it names meanwhile. Null takes
/// any host again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_insist_on(
    session: *mut MeshSession,
    host: *const MeshPublicIdentity,
) -> MeshStatus {
    arguments!(session, host);
    with_identities!(mutate(session, |it| Ok(it.insist_on(MeshPublicIdentity::optional(host)?)?)))
}

/// Has each later join go only to a server of this identity. Null takes any server again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_insist_on(
    client: *mut MeshWorldClient,
    server: *const MeshPublicIdentity,
) -> MeshStatus {
    arguments!(client, server);
    with_identities!(mutate(client, |it| Ok(it.insist_on(MeshPublicIdentity::optional(server)?)?)))
}

/// The identity that the server has proven, or `MESH_STATUS_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_client_server_identity(
    client: *const MeshWorldClient,
    identity: *mut MeshPublicIdentity,
) -> MeshStatus {
    arguments!(client, identity);
    with_identities!(get_value(&client, identity, |it| Ok(it
        .server_identity()
        .ok_or(MeshStatus::None)?
        .into())))
}

/// The identity that a client or a joiner has proven, or `MESH_STATUS_NONE`. Which identity may have which id is
/// for the game to check.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_world_server_identity_of(
    server: *const MeshWorldServer,
    client: MeshClientId,
    identity: *mut MeshPublicIdentity,
) -> MeshStatus {
    arguments!(server, identity);
    with_identities!(get_value(&server, identity, |it| Ok(it
        .identity_of(ClientId(client))
        .ok_or(MeshStatus::None)?
        .into())))
}
