//! Who is in the session, and how it stands.

use core::mem::MaybeUninit;

use mesh_proto::{Member, Presence};

use super::propose;
use crate::boundary::{enum_value, get_list, get_record, get_value};
use crate::{
    MeshBytes, MeshDuration, MeshHostPreference, MeshLimits, MeshPeerId, MeshPeerStats, MeshRules,
    MeshSession, MeshSessionTime, MeshStats, MeshStatus, MeshUplinkStats, MeshWriteId, micros, peer_id,
    peer_number,
};

/// Tells one session from another.
pub type MeshSessionId = u32;

/// Whether a member can be counted on right now.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshPresence {
    /// We hear it and it hears us, directly or through a relay.
    Responsive = 0,
    /// It has fallen silent. It keeps its seat for a while, and nobody waits for it.
    Unresponsive = 1,
    /// It has said that it will be away, and keeps its seat until it is due back.
    Away = 2,
}

from_core!(MeshPresence = Presence { Responsive, Away } else Unresponsive);

/// One member of the session.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshMember {
    /// `sizeof(MeshMember)`.
    pub size: u32,
    /// Its seat: a number below `MeshLimits.members`, for indexing the game's own tables.
    pub slot: u32,
    /// Its id.
    pub id: MeshPeerId,
    /// What it says about itself: a name, a colour.
    pub profile: MeshBytes,
    /// Whether it can be counted on right now.
    pub presence: MeshPresence,
    /// Its place in the line of succession.
    pub host_preference: MeshHostPreference,
}

record!(MeshMember);

impl From<Member<'_>> for MeshMember {
    fn from(member: Member<'_>) -> Self {
        MeshMember {
            slot: member.slot.index() as u32,
            id: peer_number(member.id),
            profile: member.profile.into(),
            presence: member.presence.into(),
            host_preference: member.host_preference.into(),
            ..Self::default()
        }
    }
}

/// This peer's id. That of the session is `mesh_session_session_id`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_id(session: *const MeshSession, id: *mut MeshPeerId) -> MeshStatus {
    arguments!(session, id);
    get_value(&session, id, |it| Ok(peer_number(it.id())))
}

/// This peer's seat; `MESH_STATUS_NOT_IN_SESSION` unless it is a member.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_slot(session: *const MeshSession, slot: *mut u32) -> MeshStatus {
    arguments!(session, slot);
    get_value(&session, slot, |it| Ok(it.slot().ok_or(MeshStatus::NotInSession)?.index() as u32))
}

/// The session's id; `MESH_STATUS_NOT_IN_SESSION` unless this peer is a member.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_session_id(
    session: *const MeshSession,
    id: *mut MeshSessionId,
) -> MeshStatus {
    arguments!(session, id);
    get_value(&session, id, |it| {
        Ok(u32::from_be_bytes(it.session_id().ok_or(MeshStatus::NotInSession)?.to_bytes()))
    })
}

/// The host; `MESH_STATUS_NO_HOST` before a join, and while one is being elected.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_host(session: *const MeshSession, host: *mut MeshPeerId) -> MeshStatus {
    arguments!(session, host);
    get_value(&session, host, |it| it.host().map(peer_number).ok_or(MeshStatus::NoHost))
}

/// Whether this peer is host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_is_host(session: *const MeshSession, is_host: *mut bool) -> MeshStatus {
    arguments!(session, is_host);
    get_value(&session, is_host, |it| Ok(it.is_host()))
}

/// Whether enough members are responsive for writes to be confirmed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_has_majority(
    session: *const MeshSession,
    has_majority: *mut bool,
) -> MeshStatus {
    arguments!(session, has_majority);
    get_value(&session, has_majority, |it| Ok(it.has_majority()))
}

/// Whether the session is closed to newcomers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_is_closed(
    session: *const MeshSession,
    is_closed: *mut bool,
) -> MeshStatus {
    arguments!(session, is_closed);
    get_value(&session, is_closed, |it| Ok(it.is_closed()))
}

/// Lists all members, this one included, in host order: the host, and then who would succeed it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_members(
    session: *const MeshSession,
    members: *mut MeshPeerId,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(session, members[capacity], count);
    get_list(&session, members, count, |it| Ok(it.members().map(|member| peer_number(member.id))))
}

/// One member, which may be this one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_member(
    session: *const MeshSession,
    id: MeshPeerId,
    member: *mut MeshMember,
) -> MeshStatus {
    arguments!(session, member);
    get_record(&session, member, |it| Ok(it.member(peer_id(id)).ok_or(MeshStatus::UnknownPeer)?.into()))
}

/// The member that last took a turn under token pacing, or `MESH_STATUS_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_token_holder(
    session: *const MeshSession,
    holder: *mut MeshPeerId,
) -> MeshStatus {
    arguments!(session, holder);
    get_value(&session, holder, |it| it.token_holder().map(peer_number).ok_or(MeshStatus::None))
}

/// Sets what others see of this peer. Before a join it travels with the request, and the write is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_set_profile(
    session: *mut MeshSession,
    profile: MeshBytes,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, profile, write);
    propose(session, write, |it| Ok(it.set_profile(profile.get()?)?))
}

/// Sets this peer's place in the line of succession. Before a join the write is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_set_host_preference(
    session: *mut MeshSession,
    preference: MaybeUninit<MeshHostPreference>,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, preference, write);
    propose(session, write, |it| Ok(it.set_host_preference(enum_value(preference)?.into())?))
}

/// The limits in force: the session's while this peer is a member, and otherwise its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_limits(
    session: *const MeshSession,
    limits: *mut MeshLimits,
) -> MeshStatus {
    arguments!(session, limits);
    get_record(&session, limits, |it| Ok((*it.limits()).into()))
}

/// The rules in force: the session's while this peer is a member, and otherwise its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_rules(
    session: *const MeshSession,
    rules: *mut MeshRules,
) -> MeshStatus {
    arguments!(session, rules);
    get_record(&session, rules, |it| Ok((*it.rules()).into()))
}

/// The time that all members share, as of the last input or poll; zero while this peer is not one. It is
/// continuous across a change of host, and only a merge can make it jump back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_time(
    session: *const MeshSession,
    time: *mut MeshSessionTime,
) -> MeshStatus {
    arguments!(session, time);
    get_value(&session, time, |it| Ok(it.time().as_micros()))
}

/// How far session time may be from the host's. The true error is usually far smaller.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_time_uncertainty(
    session: *const MeshSession,
    uncertainty: *mut MeshDuration,
) -> MeshStatus {
    arguments!(session, uncertainty);
    get_value(&session, uncertainty, |it| Ok(micros(it.time_uncertainty())))
}

/// How the link to another member is doing; `MESH_STATUS_NONE` while there is no link.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_peer_stats(
    session: *const MeshSession,
    member: MeshPeerId,
    stats: *mut MeshPeerStats,
) -> MeshStatus {
    arguments!(session, stats);
    let member = peer_id(member);
    get_record(&session, stats, |it| {
        it.member(member).filter(|_| member != it.id()).ok_or(MeshStatus::UnknownPeer)?;
        Ok(it.peer_stats(member).ok_or(MeshStatus::None)?.into())
    })
}

/// How this device's way out to the network is doing. `MESH_EVENT_KIND_UPLINK_FULL` says when to send less.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_uplink_stats(
    session: *const MeshSession,
    stats: *mut MeshUplinkStats,
) -> MeshStatus {
    arguments!(session, stats);
    get_record(&session, stats, |it| Ok(it.uplink_stats().into()))
}

/// Totals over this peer's life, with the counts of bad datagrams.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_stats(
    session: *const MeshSession,
    stats: *mut MeshStats,
) -> MeshStatus {
    arguments!(session, stats);
    get_record(&session, stats, |it| Ok(it.stats().into()))
}
