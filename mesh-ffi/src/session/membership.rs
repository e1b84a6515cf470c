//! Getting into a session and out of it, and letting others in.

use core::time::Duration;

use mesh_proto::Session;

use super::propose;
use crate::boundary::{get_value, mutate, mutate_infallibly};
use crate::{
    MeshAddress, MeshBytes, MeshDuration, MeshPeerId, MeshSession, MeshStatus, MeshWriteId, peer_id,
};

/// Whether this peer is neither in a session nor on its way into one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_is_idle(session: *const MeshSession, is_idle: *mut bool) -> MeshStatus {
    arguments!(session, is_idle);
    get_value(&session, is_idle, |it| Ok(it.is_idle()))
}

/// Founds a session under this peer's limits and rules, with this peer as host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_found(session: *mut MeshSession) -> MeshStatus {
    arguments!(session);
    mutate(session, |it| Ok(it.found()?))
}

/// Joins the session of any member at `address`. The host's game sees `data`, of up to `profile_bytes`, if
/// it screens joiners. This ends in `MESH_EVENT_KIND_JOINED` or `MESH_EVENT_KIND_JOIN_FAILED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_join(
    session: *mut MeshSession,
    address: *const MeshAddress,
    data: MeshBytes,
) -> MeshStatus {
    arguments!(session, address, data);
    mutate(session, |it| Ok(it.join(MeshAddress::at(address)?, data.get()?)?))
}

/// Adds a peer from a matchmaking list, with no host agreed. Call it for each; the list may include this
/// peer. The one that has been running longest founds the session and the others join it. With no answer
/// from anyone in 30 s, the join fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_add_participant(
    session: *mut MeshSession,
    address: *const MeshAddress,
) -> MeshStatus {
    arguments!(session, address);
    mutate(session, |it| Ok(it.add_participant(MeshAddress::at(address)?)?))
}

/// Restarts this peer's age, so that time spent playing alone does not make it host. Call it just before
/// entering a lobby; it is refused once this peer has met another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_reset_host_calculation(session: *mut MeshSession) -> MeshStatus {
    arguments!(session);
    mutate(session, |it| Ok(it.reset_host_calculation()?))
}

/// Finds or founds the session of `lobby` on the local network, by beacons to `local_network`. Devices with the
/// same application, key and lobby end up in one session. All must listen on the port in `local_network`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_gather(
    session: *mut MeshSession,
    lobby: MeshBytes,
    local_network: *const MeshAddress,
) -> MeshStatus {
    arguments!(session, lobby, local_network);
    mutate(session, |it| Ok(it.gather(lobby.text()?, MeshAddress::at(local_network)?)?))
}

/// Asks `local_network` for listed sessions twice a second. Each answer is a `MESH_EVENT_KIND_SESSION_FOUND`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_search(
    session: *mut MeshSession,
    local_network: *const MeshAddress,
) -> MeshStatus {
    arguments!(session, local_network);
    mutate(session, |it| MeshAddress::at(local_network).map(|local_network| it.search(local_network)))
}

/// Ends a search.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_stop_search(session: *mut MeshSession) -> MeshStatus {
    arguments!(session);
    mutate_infallibly(session, Session::stop_search)
}

/// Leaves the session, or gives up joining one. Keep driving it until it is idle and sleeps. A host hands
/// over at once. Reliable messages and writes are first given time to arrive, until none has for 5 s.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_leave(session: *mut MeshSession) -> MeshStatus {
    arguments!(session);
    mutate_infallibly(session, Session::leave)
}

/// Says that this member may be silent for up to `duration`, at most 18 hours, as when it loads a level. It
/// hands over the host role and keeps its seat. Drive the session for a round trip more, so that the others
/// hear of it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_away(session: *mut MeshSession, duration: MeshDuration) -> MeshStatus {
    arguments!(session);
    mutate(session, |it| Ok(it.away(Duration::from_micros(duration))?))
}

/// Ends an absence before its time is up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_back(session: *mut MeshSession) -> MeshStatus {
    arguments!(session);
    mutate_infallibly(session, Session::back)
}

/// As host: lets a joiner go on, with a `welcome` of up to `profile_bytes`. It waits 30 s for an answer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_accept(
    session: *mut MeshSession,
    peer: MeshPeerId,
    welcome: MeshBytes,
) -> MeshStatus {
    arguments!(session, welcome);
    mutate(session, |it| Ok(it.accept(peer_id(peer), welcome.get()?)?))
}

/// As host: refuses a joiner, which gets `data` of up to `profile_bytes`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_reject(
    session: *mut MeshSession,
    peer: MeshPeerId,
    data: MeshBytes,
) -> MeshStatus {
    arguments!(session, data);
    mutate(session, |it| Ok(it.reject(peer_id(peer), data.get()?)?))
}

/// As host: removes a member. If the host changes before it has left, the kick may have to be repeated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_kick(session: *mut MeshSession, member: MeshPeerId) -> MeshStatus {
    arguments!(session);
    mutate(session, |it| Ok(it.kick(peer_id(member))?))
}

/// As `mesh_session_kick`, with a `reason` of up to `profile_bytes`. A member that is out of reach, or whose queue
/// on channel 0 is full, does not get it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_kick_with(
    session: *mut MeshSession,
    member: MeshPeerId,
    reason: MeshBytes,
) -> MeshStatus {
    arguments!(session, reason);
    mutate(session, |it| Ok(it.kick_with(peer_id(member), reason.get()?)?))
}

/// The host's reason, after this peer has left with `MESH_LEAVE_REASON_KICKED`; empty if it gave none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_kick_reason(
    session: *const MeshSession,
    reason: *mut MeshBytes,
) -> MeshStatus {
    arguments!(session, reason);
    get_value(&session, reason, |it| Ok(it.kick_reason().into()))
}

/// As host: hands the role to a responsive member.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_hand_over(session: *mut MeshSession, member: MeshPeerId) -> MeshStatus {
    arguments!(session);
    mutate(session, |it| Ok(it.hand_over(peer_id(member))?))
}

/// As host: closes the session to newcomers, or opens it again. Members that were dropped can come back,
/// and so can a rebooted device for as long as its seat is kept.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_set_closed(
    session: *mut MeshSession,
    closed: bool,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, write);
    propose(session, write, |it| Ok(it.set_closed(closed)?))
}
