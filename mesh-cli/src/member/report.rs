//! The lines that a member prints. Scripts rely on these names: add to them, and change none.

use std::collections::BTreeMap;
use std::fmt;
use std::net::SocketAddr;

use mesh_std::{Address, LeaveReason, PeerId, Presence, Session, SessionId};
use serde::Serialize;

use crate::output::{Text, lossy};

pub type Id = Text<PeerId>;

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Report {
    Listening { id: Id, address: SocketAddr },
    Joined { slot: usize },
    JoinFailed { reason: &'static str, detail: String, member: Option<Id> },
    Left { reason: Text<LeaveReason> },
    MemberJoined { id: Id, name: String, slot: usize },
    MemberLeft { id: Id, name: String, reason: Text<LeaveReason> },
    Presence { id: Id, name: String, presence: &'static str },
    HostChanged { host: Id, name: String, previous: Option<Id> },
    MajorityLost,
    MajorityRegained,
    Branched,
    StateReplaced,
    MergeFailed { reason: &'static str, detail: String },
    Message { from: Id, name: String, text: String },
    LinkReset { id: Id, name: String },
    Value { key: String, value: Option<String> },
    Confirmed { key: String },
    WriteFailed { key: String, reason: &'static str },
    Turn { round: u64 },
    Appeared { owner: Id },
    Disappeared { owner: Id },
    Status(Box<Status>),
    Error { message: String },
}

impl Report {
    /// Whether a person would want a line about it.
    pub fn is_news(&self) -> bool {
        !matches!(self, Report::Turn { .. } | Report::Appeared { .. } | Report::Disappeared { .. })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Report::Listening { id, address } => write!(f, "listening on {address} as {id}"),
            Report::Joined { slot } => write!(f, "joined in slot {slot}"),
            Report::JoinFailed { detail, .. } => write!(f, "the join failed: {detail}"),
            Report::Left { reason } => write!(f, "out of the session ({reason})"),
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
            Report::Status(status) => status.fmt(f),
            Report::Error { message } => write!(f, "error: {message}"),
        }
    }
}

pub fn presence_name(presence: Presence) -> &'static str {
    match presence {
        Presence::Responsive => "responsive",
        Presence::Away => "away",
        _ => "unresponsive",
    }
}

/// All that one member knows, at one moment.
#[derive(Serialize)]
pub struct Status {
    pub id: Id,
    pub host: Option<Id>,
    /// In host order.
    pub members: Vec<Id>,
    pub values: BTreeMap<String, String>,
    pub entities: Vec<Character>,
    pub session: Option<Text<SessionId>>,
    pub majority: bool,
    pub token: Option<Id>,
    /// Session time, in seconds.
    pub time: f64,
    pub peers: Vec<Peer>,
    pub traffic: Traffic,
}

#[derive(Serialize)]
pub struct Character {
    pub owner: Id,
    pub position: [f64; 3],
}

/// A member, this one included, and the link to it if there is one.
#[derive(Serialize)]
pub struct Peer {
    pub id: Id,
    pub name: String,
    pub slot: usize,
    pub presence: &'static str,
    #[serde(flatten)]
    pub link: Option<Link>,
}

#[derive(Serialize)]
pub struct Link {
    pub address: Option<Text<Address>>,
    pub relayed: bool,
    pub rtt_ms: f64,
    pub jitter_ms: f64,
    pub loss: f32,
    pub bytes_sent: u64,
    pub bytes_received: u64,
    pub queued_bytes: usize,
    pub peak_queued_bytes: usize,
}

#[derive(Serialize)]
pub struct Traffic {
    pub datagrams_sent: u64,
    pub datagrams_received: u64,
    pub bytes_sent: u64,
    pub bytes_received: u64,
    pub relayed: u64,
    pub oversized: u64,
    pub malformed: u64,
    pub unauthenticated: u64,
    pub replayed: u64,
    pub overflowed: u64,
}

/// Rounds to a tenth of a millimetre, far below the quantum, so that 1 does not print as 0.99999998.
fn tidy(metres: f64) -> f64 {
    (metres * 1e4).round() / 1e4
}

impl Status {
    pub fn of(session: &Session<'_>) -> Status {
        let characters = session.entities().filter_map(|entity| {
            Some(Character { owner: Text(entity.owner), position: entity.pose?.position.map(tidy) })
        });
        let peers = session.members().map(|member| Peer {
            id: Text(member.id),
            name: lossy(member.profile),
            slot: member.slot.index(),
            presence: presence_name(member.presence),
            link: session.peer_stats(member.id).map(|link| Link {
                address: link.address.map(Text),
                relayed: link.relayed,
                rtt_ms: link.rtt.as_micros() as f64 / 1e3,
                jitter_ms: link.jitter.as_micros() as f64 / 1e3,
                loss: link.loss,
                bytes_sent: link.bytes_sent,
                bytes_received: link.bytes_received,
                queued_bytes: link.queued_bytes,
                peak_queued_bytes: link.peak_queued_bytes,
            }),
        });
        let stats = session.stats();
        Status {
            id: Text(session.id()),
            host: session.host().map(Text),
            members: session.members().map(|member| Text(member.id)).collect(),
            values: session.values().map(|(key, value)| (key.into(), lossy(value))).collect(),
            entities: characters.collect(),
            session: session.session_id().map(Text),
            majority: session.has_majority(),
            token: session.token_holder().map(Text),
            time: session.time().as_secs_f64(),
            peers: peers.collect(),
            traffic: Traffic {
                datagrams_sent: stats.datagrams_sent,
                datagrams_received: stats.datagrams_received,
                bytes_sent: stats.bytes_sent,
                bytes_received: stats.bytes_received,
                relayed: stats.relayed,
                oversized: stats.oversized,
                malformed: stats.malformed,
                unauthenticated: stats.unauthenticated,
                replayed: stats.replayed,
                overflowed: stats.overflowed,
            },
        }
    }

    /// Where this member shows the character of `owner`.
    pub fn position_of(&self, owner: Id) -> Option<[f64; 3]> {
        self.entities.iter().find(|character| character.owner == owner).map(|character| character.position)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "members: {}", self.members.len())?;
        for peer in &self.peers {
            write!(f, "; {}{}", peer.name, if self.host == Some(peer.id) { " (host)" } else { "" })?;
            if let Some(position) = self.position_of(peer.id) {
                write!(f, " at {position:.2?}")?;
            }
        }
        self.values.iter().try_for_each(|(key, value)| write!(f, "; {key} = {value}"))
    }
}
