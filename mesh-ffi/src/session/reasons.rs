//! Why a join, a membership or a write ended.

use core::ffi::c_char;
use core::mem::MaybeUninit;

use mesh_proto::{JoinFailure, LeaveReason, Outcome};

use crate::boundary::enum_value;

/// Why a join or a merge failed.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshJoinFailure {
    /// The event has none, or one for which there is no other value.
    None = 0,
    /// Nothing answered at the address, or everyone that did has gone silent.
    NoAnswer = 1,
    /// The session speaks another version of the protocol.
    WrongVersion = 2,
    /// The session belongs to another application.
    WrongApplication = 3,
    /// The session has another key, or another security mode.
    WrongKey = 4,
    /// There are not enough free seats.
    Full = 5,
    /// The session is closed to newcomers.
    Closed = 6,
    /// The host's game said no.
    Rejected = 7,
    /// The event's `member` could not be reached.
    Unreachable = 8,
    /// The session needs more of the event's `limit` than the joiner has.
    TooSmall = 9,
    /// The profile or the request's data is longer than the session allows.
    TooLarge = 10,
    /// A responsive member has the same device id.
    DeviceInUse = 11,
    /// The session has no host, or no majority, and did not find one in time.
    NoHost = 12,
    /// The session was too busy, or the host's game did not decide in time.
    TimedOut = 13,
    /// The joiner was kicked from this session.
    Kicked = 14,
    /// The joiner's own game chose to leave.
    Cancelled = 15,
    /// The rendezvous has no room with this code, for this application.
    UnknownRoom = 16,
    /// The rendezvous did not answer.
    NoRendezvous = 17,
    /// The session has identities, and the joiner has none.
    NoIdentity = 18,
    /// The host or the server has another identity than the one that the joiner insists on.
    WrongIdentity = 19,
    /// The session has banned the joiner's identity; or, in a merge, this side has banned a member of the other.
    Banned = 20,
    /// The session is for the invited only.
    NotInvited = 21,
}

from_core!(MeshJoinFailure = JoinFailure {
    NoAnswer, WrongVersion, WrongApplication, WrongKey, Full, Closed, Rejected, Unreachable, TooSmall,
    TooLarge, DeviceInUse, NoHost, TimedOut, Kicked, Cancelled, UnknownRoom, NoRendezvous,
    NoIdentity, WrongIdentity, Banned, NotInvited,
} else None);

texts!(MeshJoinFailure {
    None => c"no reason is known",
    NoAnswer => c"nobody answered",
    WrongVersion => c"the other side speaks another protocol version",
    WrongApplication => c"the other side runs another application",
    WrongKey => c"the other side has another key or security mode",
    Full => c"there is no free seat",
    Closed => c"it is closed to newcomers",
    Rejected => c"the request was rejected",
    Unreachable => c"a member is unreachable",
    TooSmall => c"the other side needs a larger limit",
    TooLarge => c"the profile or request is too long",
    DeviceInUse => c"a member has the same device id",
    NoHost => c"the session has no host",
    TimedOut => c"nothing was decided in time",
    Kicked => c"this peer was kicked from the session",
    Cancelled => c"the join was cancelled",
    UnknownRoom => c"there is no room with this code",
    NoRendezvous => c"the rendezvous did not answer",
    NoIdentity => c"the other side needs an identity",
    WrongIdentity => c"the other side has another identity than the one expected",
    Banned => c"an identity is banned",
    NotInvited => c"only the invited may join",
});

/// Why a join failed, in words. The text is never null, ends in a zero and lasts for ever.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_join_failure_message(failure: MaybeUninit<MeshJoinFailure>) -> *const c_char {
    arguments!(failure);
    enum_value(failure).unwrap_or(MeshJoinFailure::None).text().as_ptr()
}

/// Why a member is one no longer.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshLeaveReason {
    /// The event has none, or one for which there is no other value.
    None = 0,
    /// It chose to leave.
    Left = 1,
    /// The host's game removed it.
    Kicked = 2,
    /// It was unresponsive for too long, or is in another branch. In a session, it comes back by itself
    /// if it can.
    Dropped = 3,
    /// Its device came back under a new id, and took over its seat, profile and entities.
    Rebooted = 4,
    /// The world's server has closed.
    Closed = 5,
}

from_core!(MeshLeaveReason = LeaveReason { Left, Kicked, Dropped, Rebooted, Closed } else None);

texts!(MeshLeaveReason {
    None => c"no reason is known",
    Left => c"left",
    Kicked => c"kicked",
    Dropped => c"dropped",
    Rebooted => c"rebooted",
    Closed => c"closed",
});

/// Why a member left, in a word. The text is never null, ends in a zero and lasts for ever.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_leave_reason_message(reason: MaybeUninit<MeshLeaveReason>) -> *const c_char {
    arguments!(reason);
    enum_value(reason).unwrap_or(MeshLeaveReason::None).text().as_ptr()
}

/// How a write ended.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshOutcome {
    /// The event has none, or one for which there is no other value.
    None = 0,
    /// It took effect, and a majority of the members holds it.
    Confirmed = 1,
    /// Its condition did not hold when its turn came, so it had no effect.
    Conflict = 2,
    /// The table that it adds to was full, so it had no effect.
    Full = 3,
    /// This member left, or its state was replaced, before the result was known. The new state
    /// shows whether the write is in it; if it is not, it never will be.
    Lost = 4,
}

from_core!(MeshOutcome = Outcome { Confirmed, Conflict, Full, Lost } else None);
