//! A session's list of who is banned and who is invited.

use core::mem::MaybeUninit;

use mesh_proto::Standing;

use crate::boundary::{enum_value, get_list, get_value};
use crate::{
    MeshBytes, MeshPeerId, MeshPublicIdentity, MeshSession, MeshStatus, MeshWriteId, peer_id, propose,
};

/// What a session's list says of an identity.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshStanding {
    /// It is not listed.
    None = 0,
    /// It may join although the session is for the invited only. It is still screened.
    Invited = 1,
    /// It loses its seat, and gets no other.
    Banned = 2,
}

c_enum!(MeshStanding { None, Invited, Banned });
from_core!(MeshStanding = Standing { Invited, Banned } else None);

impl MeshStanding {
    fn get(self) -> Option<Standing> {
        match self {
            MeshStanding::None => None,
            MeshStanding::Invited => Some(Standing::Invited),
            MeshStanding::Banned => Some(Standing::Banned),
        }
    }
}

/// One row of that list. It keeps its size.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshListedIdentity {
    /// Who.
    pub identity: MeshPublicIdentity,
    /// What it says.
    pub standing: MeshStanding,
    /// Zero.
    pub reserved: [u8; 12],
}

/// As host: bans a member's identity, and removes the member, which gets `reason` as from `mesh_session_kick_with`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_ban(
    session: *mut MeshSession,
    member: MeshPeerId,
    reason: MeshBytes,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, reason, write);
    with_identities!(propose(session, write, |it| Ok(it.ban(peer_id(member), reason.get()?)?)))
}

/// As host: bans or invites an identity, whether it is here or not, or takes it off the list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_set_standing(
    session: *mut MeshSession,
    identity: *const MeshPublicIdentity,
    standing: MaybeUninit<MeshStanding>,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, identity, standing, write);
    with_identities!(propose(session, write, |it| {
        Ok(it.set_standing(MeshPublicIdentity::at(identity)?, enum_value(standing)?.get())?)
    }))
}

/// What the list says of an identity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_standing(
    session: *const MeshSession,
    identity: *const MeshPublicIdentity,
    standing: *mut MeshStanding,
) -> MeshStatus {
    arguments!(session, identity, standing);
    with_identities!(get_value(&session, standing, |it| {
        Ok(it.standing(MeshPublicIdentity::at(identity)?).map_or(MeshStanding::None, Into::into))
    }))
}

/// The whole list. A game that wants its bans to outlast the session stores it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_standings(
    session: *const MeshSession,
    rows: *mut MeshListedIdentity,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(session, rows[capacity], count);
    with_identities!(get_list(&session, rows, count, |it| {
        Ok(it.standings().map(|(who, what)| MeshListedIdentity {
            identity: who.into(),
            standing: what.into(),
            reserved: [0; 12],
        }))
    }))
}

/// As host: lets in only the invited, or anyone again. Members stay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_set_invite_only(
    session: *mut MeshSession,
    is_on: bool,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, write);
    with_identities!(propose(session, write, |it| Ok(it.set_invite_only(is_on)?)))
}

/// Whether only the invited may join.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_is_invite_only(
    session: *const MeshSession,
    is_on: *mut bool,
) -> MeshStatus {
    arguments!(session, is_on);
    with_identities!(get_value(&session, is_on, |it| Ok(it.is_invite_only())))
}
