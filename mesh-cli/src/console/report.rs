//! The lines that a game prints. Scripts rely on these names: add to them, and change none.

use std::fmt;
use std::net::SocketAddr;

use mesh_std::{Fingerprint, LeaveReason, PublicIdentity};
use serde::Serialize;

use super::{Id, Status};
use crate::output::Text;

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Report {
    Listening {
        id: Id,
        address: SocketAddr,
        #[serde(flatten)]
        known: Option<Known>,
    },
    Joined {
        slot: usize,
    },
    JoinFailed {
        reason: &'static str,
        detail: String,
        member: Option<Id>,
    },
    Left {
        reason: Text<LeaveReason>,
        detail: String,
    },
    MemberJoined {
        id: Id,
        name: String,
        slot: usize,
        #[serde(flatten)]
        known: Option<Known>,
    },
    MemberLeft {
        id: Id,
        name: String,
        reason: Text<LeaveReason>,
    },
    Presence {
        id: Id,
        name: String,
        presence: &'static str,
    },
    HostChanged {
        host: Id,
        name: String,
        previous: Option<Id>,
    },
    MajorityLost,
    MajorityRegained,
    Branched,
    StateReplaced,
    MergeFailed {
        reason: &'static str,
        detail: String,
    },
    Message {
        from: Id,
        name: String,
        text: String,
    },
    LinkReset {
        id: Id,
        name: String,
    },
    Value {
        key: String,
        value: Option<String>,
    },
    Confirmed {
        key: String,
    },
    WriteFailed {
        key: String,
        reason: &'static str,
    },
    Turn {
        round: u64,
    },
    Appeared {
        owner: Id,
    },
    Disappeared {
        owner: Id,
    },
    /// One of a world's several servers has begun to serve, or has had to stop.
    Serving,
    Suspended {
        detail: String,
    },
    /// A client has come from another of them or from its checkpoint, or has gone to another.
    Arrived {
        id: Id,
        name: String,
        restored: bool,
    },
    Departed {
        id: Id,
        name: String,
    },
    /// A client has lost its server, and has another.
    Resumed,
    RoomOpened,
    /// The session's room is public.
    Listed {
        code: String,
    },
    RoomFailed {
        reason: &'static str,
        detail: String,
    },
    PortMapped {
        address: SocketAddr,
    },
    MappingFailed {
        reason: &'static str,
    },
    Bots(BotStats),
    Status(Box<Status>),
    Error {
        message: String,
    },
}

/// An identity, whole and in short.
#[derive(Clone, Copy, Serialize)]
pub struct Known {
    pub identity: Text<PublicIdentity>,
    pub fingerprint: Text<Fingerprint>,
}

impl From<PublicIdentity> for Known {
    fn from(identity: PublicIdentity) -> Known {
        Known { identity: Text(identity), fingerprint: Text(identity.fingerprint()) }
    }
}

impl Report {
    /// Whether a person would want a line about it.
    pub fn is_notable(&self) -> bool {
        !matches!(self, Report::Turn { .. } | Report::Appeared { .. } | Report::Disappeared { .. })
            && !matches!(self, Report::Arrived { .. } | Report::Departed { .. })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Report::Listening { id, address, known: Some(known) } => {
                write!(f, "listening on {address} as {id}, with the identity {}", known.fingerprint)
            }
            Report::Listening { id, address, .. } => write!(f, "listening on {address} as {id}"),
            Report::Joined { slot } => write!(f, "joined in slot {slot}"),
            Report::JoinFailed { detail, .. } => write!(f, "the join failed: {detail}"),
            Report::Left { reason, detail } if !detail.is_empty() => {
                write!(f, "out of the game ({reason}): {detail}")
            }
            Report::Left { reason, .. } => write!(f, "out of the game ({reason})"),
            Report::MemberJoined { id, name, slot, known: Some(known) } => {
                write!(f, "{name} is here, in slot {slot}, as {id}, with the identity {}", known.fingerprint)
            }
            Report::MemberJoined { name, slot, .. } => write!(f, "{name} is here, in slot {slot}"),
            Report::MemberLeft { name, reason, .. } => write!(f, "{name} is gone ({reason})"),
            Report::Presence { name, presence, .. } => write!(f, "{name} is {presence}"),
            Report::HostChanged { name, .. } => write!(f, "{name} is host"),
            Report::MajorityLost => write!(f, "too few members answer: writes wait"),
            Report::MajorityRegained => write!(f, "writes are confirmed again"),
            Report::Branched => write!(f, "going on without the others"),
            Report::StateReplaced => write!(f, "back with the others, whose state replaces ours"),
            Report::MergeFailed { detail, .. } => write!(f, "cannot merge with another branch: {detail}"),
            Report::Message { name, text, .. } => write!(f, "<{name}> {text}"),
            Report::LinkReset { name, .. } => write!(f, "messages to and from {name} may have been lost"),
            Report::Value { key, value: Some(value) } => write!(f, "{key} = {value}"),
            Report::Value { key, value: None } => write!(f, "{key} was removed"),
            Report::Confirmed { key } => write!(f, "the write to {key} is confirmed"),
            Report::WriteFailed { key, reason } => write!(f, "the write to {key} failed ({reason})"),
            Report::Turn { round } => write!(f, "turn in round {round}"),
            Report::Appeared { owner } => write!(f, "the character of {owner} appeared"),
            Report::Disappeared { owner } => write!(f, "the character of {owner} disappeared"),
            Report::Serving => write!(f, "serving a share of the world"),
            Report::Suspended { detail } => write!(f, "not serving: {detail}"),
            Report::Arrived { name, .. } => write!(f, "{name} has come to this server"),
            Report::Departed { name, .. } => write!(f, "{name} has gone to another server"),
            Report::Resumed => write!(f, "back in the world; messages may have been lost"),
            Report::RoomOpened => write!(f, "the room is open"),
            Report::Listed { code } => write!(f, "the room is public, as {code}"),
            Report::RoomFailed { detail, .. } => write!(f, "the room is not open: {detail}"),
            Report::PortMapped { address } => write!(f, "the router forwards {address}"),
            Report::MappingFailed { reason } => write!(f, "no port is forwarded ({reason})"),
            Report::Bots(BotStats { bots, connected, refused, dropped, in_view, .. }) => write!(
                f,
                "bots: {connected} of {bots} connected, {refused} refused, {dropped} dropped; each sees {in_view:.1}"
            ),
            Report::Status(status) => status.fmt(f),
            Report::Error { message } => write!(f, "error: {message}"),
        }
    }
}

/// Counts of a process's bots.
#[derive(Clone, Copy, Serialize)]
pub struct BotStats {
    pub bots: usize,
    pub connected: usize,
    pub refused: usize,
    pub dropped: usize,
    /// How often one has lost its server, and gone on with another.
    pub resumed: usize,
    /// How many others a bot sees, on average.
    pub in_view: f64,
}
