//! What joiner and host say to each other.

use core::fmt;

use serde::{Deserialize, Serialize};

use crate::base::{Address, DeviceId, Limit, PeerId, SharedLimits, SlotSet};
use crate::ledger::Index;
use crate::ledger::{HostPreference, LeaveReason, Rank, SessionId};
use crate::link::Refusal;

/// Why a join or a merge failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum JoinFailure {
    /// Nothing answered at the address, or everyone that did has gone silent.
    NoAnswer,
    /// The session speaks another version of the protocol.
    WrongVersion,
    /// The session belongs to another application.
    WrongApplication,
    /// The session has another key, or another security mode.
    WrongKey,
    /// There are not enough free seats.
    Full,
    /// The session is closed to newcomers.
    Closed,
    /// The host's game said no.
    Rejected,
    /// This member could not be reached.
    Unreachable(PeerId),
    /// The session needs more of this than the joiner has.
    TooSmall(Limit),
    /// The profile or the request's data is longer than the session allows.
    TooLarge,
    /// A responsive member has the same device id.
    DeviceInUse,
    /// The session has no host, or no majority, and did not find one in time.
    NoHost,
    /// The session was too busy, or the host's game did not decide in time.
    TimedOut,
    /// The joiner was kicked from this session.
    Kicked,
    /// The joiner's own game called `leave`.
    Cancelled,
    /// The rendezvous has no room with this code, for this application.
    UnknownRoom,
    /// The rendezvous did not answer.
    NoRendezvous,
    /// The session has identities, and the joiner has none.
    NoIdentity,
    /// The host or the server has another identity than the one that the joiner insists on.
    WrongIdentity,
    /// The session has banned the joiner's identity; or, in a merge, this side has banned a member of the other.
    Banned,
    /// The session is for the invited only.
    NotInvited,
}

impl JoinFailure {
    /// A short name in snake case, for scripts and logs.
    pub const fn name(&self) -> &'static str {
        match self {
            JoinFailure::NoAnswer => "no_answer",
            JoinFailure::WrongVersion => "wrong_version",
            JoinFailure::WrongApplication => "wrong_application",
            JoinFailure::WrongKey => "wrong_key",
            JoinFailure::Full => "full",
            JoinFailure::Closed => "closed",
            JoinFailure::Rejected => "rejected",
            JoinFailure::Unreachable(_) => "unreachable",
            JoinFailure::TooSmall(_) => "too_small",
            JoinFailure::TooLarge => "too_large",
            JoinFailure::DeviceInUse => "device_in_use",
            JoinFailure::NoHost => "no_host",
            JoinFailure::TimedOut => "timed_out",
            JoinFailure::Kicked => "kicked",
            JoinFailure::Cancelled => "cancelled",
            JoinFailure::UnknownRoom => "unknown_room",
            JoinFailure::NoRendezvous => "no_rendezvous",
            JoinFailure::NoIdentity => "no_identity",
            JoinFailure::WrongIdentity => "wrong_identity",
            JoinFailure::Banned => "banned",
            JoinFailure::NotInvited => "not_invited",
        }
    }
}

impl fmt::Display for JoinFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            JoinFailure::NoAnswer => "nobody answered",
            JoinFailure::WrongVersion => "the other side speaks another protocol version",
            JoinFailure::WrongApplication => "the other side runs another application",
            JoinFailure::WrongKey => "the other side has another key or security mode",
            JoinFailure::Full => "there is no free seat",
            JoinFailure::Closed => "it is closed to newcomers",
            JoinFailure::Rejected => "the request was rejected",
            JoinFailure::Unreachable(member) => return write!(f, "member {member} is unreachable"),
            JoinFailure::TooSmall(limit) => return write!(f, "the other side needs a larger `{limit}`"),
            JoinFailure::TooLarge => "the profile or request is too long",
            JoinFailure::DeviceInUse => "a member has the same device id",
            JoinFailure::NoHost => "the session has no host",
            JoinFailure::TimedOut => "nothing was decided in time",
            JoinFailure::Kicked => "this peer was kicked from the session",
            JoinFailure::Cancelled => "the join was cancelled",
            JoinFailure::UnknownRoom => "there is no room with this code",
            JoinFailure::NoRendezvous => "the rendezvous did not answer",
            JoinFailure::NoIdentity => "the other side needs an identity",
            JoinFailure::WrongIdentity => "the other side has another identity than the one expected",
            JoinFailure::Banned => "an identity is banned",
            JoinFailure::NotInvited => "only the invited may join",
        })
    }
}

impl core::error::Error for JoinFailure {}

/// How a membership ends, or an attempt at one.
pub(crate) type Ending = Result<LeaveReason, JoinFailure>;

impl From<Refusal> for JoinFailure {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Version => JoinFailure::WrongVersion,
            Refusal::Application => JoinFailure::WrongApplication,
            Refusal::Key => JoinFailure::WrongKey,
            Refusal::NoIdentity => JoinFailure::NoIdentity,
            Refusal::Busy => JoinFailure::TimedOut,
        }
    }
}

/// What a joiner that is already in a branch says about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct MergeRequest {
    pub session: SessionId,
    /// The branch's rank, which the host's must exceed.
    pub rank: Rank,
    /// How many members are waiting to come over, the joiner included.
    pub party: u8,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Request<'a> {
    /// Ties answers to this request.
    pub serial: u8,
    /// Rises with each admission, so that a seat with this number was given to this very request.
    pub attempt: u32,
    pub limits: SharedLimits,
    pub device: Option<DeviceId>,
    pub preference: HostPreference,
    pub merge: Option<MergeRequest>,
    pub profile: &'a [u8],
    pub data: &'a [u8],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Report {
    pub serial: u8,
    pub attempt: u32,
    /// The state of the roster that the seats below refer to.
    pub roster_at: Index,
    /// The members that the joiner has been given.
    pub known: SlotSet,
    /// Those with which it has made a round trip.
    pub reached: SlotSet,
    /// Those that its platform has given up on.
    pub failed: SlotSet,
}

/// An Answer frame is a serial and this.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Answer<'a> {
    /// Ask the host.
    Redirect(Introduce),
    /// Ask someone else, or later.
    NoHost,
    /// The host has the request, or will take it when it can.
    Wait,
    /// The Report belongs to no request that is known.
    Again,
    /// Reach these members. As many as fit follow, each as a slot, an id and an optional address.
    Reach {
        roster_at: Index,
        required: SlotSet,
        relay: bool,
    },
    Refuse(JoinFailure, &'a [u8]),
}

/// A peer to be dialled.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Introduce {
    pub id: PeerId,
    pub address: Option<Address>,
    /// Whether a relayed path will do.
    pub relay: bool,
}
