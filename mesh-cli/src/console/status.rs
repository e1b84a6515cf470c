//! The `status` line. Scripts rely on these names: add to them, and change none.

use std::collections::BTreeMap;
use std::fmt;

use mesh_std::world::ClientId;
use mesh_std::{Address, PeerId, PeerStats, Presence, Session, SessionId, Stats};
use serde::{Serialize, Serializer};

use crate::output::{Text, lossy};

/// Whom a line is about. It prints as a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Id {
    Member(PeerId),
    Client(ClientId),
    Server,
}

impl From<PeerId> for Id {
    fn from(id: PeerId) -> Id {
        Id::Member(id)
    }
}

impl From<ClientId> for Id {
    fn from(id: ClientId) -> Id {
        Id::Client(id)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Id::Member(id) => id.fmt(f),
            Id::Client(id) => id.fmt(f),
            Id::Server => f.write_str("server"),
        }
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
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
    #[serde(flatten)]
    pub share: Option<Share>,
    pub traffic: Traffic,
}

/// What one of a world's several servers has.
#[derive(Serialize)]
pub struct Share {
    pub zones: usize,
    pub clients: usize,
    pub servers: usize,
    pub serving: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metrics: Option<std::net::SocketAddr>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slot: Option<usize>,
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
    pub hears_broadcasts: bool,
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

impl From<PeerStats> for Link {
    fn from(link: PeerStats) -> Link {
        Link {
            address: link.address.map(Text),
            relayed: link.relayed,
            rtt_ms: link.rtt.as_micros() as f64 / 1e3,
            jitter_ms: link.jitter.as_micros() as f64 / 1e3,
            loss: link.loss,
            bytes_sent: link.bytes_sent,
            bytes_received: link.bytes_received,
            queued_bytes: link.queued_bytes,
            peak_queued_bytes: link.peak_queued_bytes,
            hears_broadcasts: link.hears_broadcasts,
        }
    }
}

impl From<Stats> for Traffic {
    fn from(stats: Stats) -> Traffic {
        Traffic {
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
        }
    }
}

impl Character {
    /// Rounds to a tenth of a millimetre, far below the quantum, so that 1 does not print as 0.99999998.
    pub fn new(owner: Id, position: [f64; 3]) -> Character {
        Character { owner, position: position.map(|metres| (metres * 1e4).round() / 1e4) }
    }
}

impl Status {
    pub fn of(session: &Session<'_>) -> Status {
        let characters = session
            .entities()
            .filter_map(|entity| Some(Character::new(entity.owner.into(), entity.pose?.position)));
        let peers = session.members().map(|member| Peer {
            id: member.id.into(),
            name: lossy(member.profile),
            slot: Some(member.slot.index()),
            presence: presence_name(member.presence),
            link: session.peer_stats(member.id).map(Link::from),
        });
        Status {
            id: session.id().into(),
            host: session.host().map(Id::from),
            members: session.members().map(|member| member.id.into()).collect(),
            values: session.values().map(|(key, value)| (key.into(), lossy(value))).collect(),
            entities: characters.collect(),
            session: session.session_id().map(Text),
            majority: session.has_majority(),
            token: session.token_holder().map(Id::from),
            time: session.time().as_secs_f64(),
            peers: peers.collect(),
            share: None,
            traffic: session.stats().into(),
        }
    }

    /// Where this member shows the character of `owner`.
    pub fn position_of(&self, owner: Id) -> Option<[f64; 3]> {
        self.entities.iter().find(|character| character.owner == owner).map(|character| character.position)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Share { zones, servers, .. }) = self.share {
            write!(f, "servers: {servers}; zones: {zones}; ")?;
        }
        write!(f, "members: {}", self.members.len())?;
        for peer in &self.peers {
            write!(f, "; {}{}", peer.name, if self.host == Some(peer.id) { " (host)" } else { "" })?;
            if peer.link.as_ref().is_some_and(|link| link.hears_broadcasts) {
                f.write_str(" (hears broadcasts)")?;
            }
            if let Some(position) = self.position_of(peer.id) {
                write!(f, " at {position:.2?}")?;
            }
        }
        self.values.iter().try_for_each(|(key, value)| write!(f, "; {key} = {value}"))
    }
}
