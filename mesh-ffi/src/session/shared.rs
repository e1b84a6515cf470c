//! The shared table, ready barriers and groups.

use super::propose;
use crate::boundary::{get_list, get_value};
use crate::{
    MeshBytes, MeshPeerId, MeshSession, MeshSessionTime, MeshStatus, MeshWriteId, peer_id, peer_number,
};

/// Sets a key in the shared table. A key is text, and not empty. Like every write, this is
/// `MESH_STATUS_FULL` while too many are unresolved or unread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_set(
    session: *mut MeshSession,
    key: MeshBytes,
    value: MeshBytes,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, key, value, write);
    propose(session, write, |it| Ok(it.set(key.text()?, value.get()?)?))
}

/// Sets a key, or removes it if `value` is null, only if it holds `expected` when its turn comes; null
/// expects it to be absent. Of several members that try the same, exactly one is confirmed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_set_if(
    session: *mut MeshSession,
    key: MeshBytes,
    expected: *const MeshBytes,
    value: *const MeshBytes,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, key, expected, value, write);
    propose(session, write, |it| Ok(it.set_if(key.text()?, expected.optional()?, value.optional()?)?))
}

/// Removes a key from the shared table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_remove(
    session: *mut MeshSession,
    key: MeshBytes,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, key, write);
    propose(session, write, |it| Ok(it.remove(key.text()?)?))
}

/// A key's confirmed value, or `MESH_STATUS_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_get(
    session: *const MeshSession,
    key: MeshBytes,
    value: *mut MeshBytes,
) -> MeshStatus {
    arguments!(session, key, value);
    get_value(&session, value, |it| Ok(it.get(key.text()?).ok_or(MeshStatus::None)?.into()))
}

/// One key of the shared table, with its value. This never grows.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct MeshKeyValue {
    /// The key, as text.
    pub key: MeshBytes,
    /// Its confirmed value.
    pub value: MeshBytes,
}

/// Lists every key with its confirmed value, in an order that is the same on all members.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_values(
    session: *const MeshSession,
    values: *mut MeshKeyValue,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(session, values[capacity], count);
    let pair = |(key, value): (&str, &[u8])| MeshKeyValue { key: key.into(), value: value.into() };
    get_list(&session, values, count, |it| Ok(it.values().map(pair)))
}

/// Says whether this member is ready at a barrier. When all members are, each gets one
/// `MESH_EVENT_KIND_ALL_READY`, and the barrier has passed for good: use a new number for the next. A member
/// that leaves does not block it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_set_ready(
    session: *mut MeshSession,
    barrier: u32,
    ready: bool,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, write);
    propose(session, write, |it| Ok(it.set_ready(barrier, ready)?))
}

/// Lists the members that are ready at a barrier.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_ready_members(
    session: *const MeshSession,
    barrier: u32,
    members: *mut MeshPeerId,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(session, members[capacity], count);
    get_list(&session, members, count, |it| Ok(it.ready_members(barrier).map(peer_number)))
}

/// When a barrier passed, or `MESH_STATUS_NONE`. The oldest is forgotten when its place is needed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_all_ready_at(
    session: *const MeshSession,
    barrier: u32,
    at: *mut MeshSessionTime,
) -> MeshStatus {
    arguments!(session, at);
    get_value(&session, at, |it| Ok(it.all_ready_at(barrier).ok_or(MeshStatus::None)?.as_micros()))
}

/// Creates an empty group under a number of the game's choosing. It conflicts if that exists.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_create_group(
    session: *mut MeshSession,
    group: u32,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, write);
    propose(session, write, |it| Ok(it.create_group(group)?))
}

/// Deletes a group. It conflicts if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_delete_group(
    session: *mut MeshSession,
    group: u32,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, write);
    propose(session, write, |it| Ok(it.delete_group(group)?))
}

/// Adds a member to a group, which it leaves when it leaves the session. This may directly follow the
/// group's creation, and conflicts if either is gone when its turn comes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_add_to_group(
    session: *mut MeshSession,
    group: u32,
    member: MeshPeerId,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, write);
    propose(session, write, |it| Ok(it.add_to_group(group, peer_id(member))?))
}

/// Takes a member out of a group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_remove_from_group(
    session: *mut MeshSession,
    group: u32,
    member: MeshPeerId,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, write);
    propose(session, write, |it| Ok(it.remove_from_group(group, peer_id(member))?))
}

/// Lists a group's members.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_group(
    session: *const MeshSession,
    group: u32,
    members: *mut MeshPeerId,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(session, members[capacity], count);
    get_list(&session, members, count, |it| {
        Ok(it.group(group).ok_or(MeshStatus::UnknownGroup)?.map(peer_number))
    })
}
