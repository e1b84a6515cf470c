//! What a world's server and clients say to each other.
//!
//! The server keeps two small tables at each client, of views and of contacts. A frame carries one
//! row's current state and is repeated until it is acknowledged; the newest packet wins.

use serde::{Deserialize, Serialize};

use super::ClientId;
use crate::base::{Address, GameLimits, Limit, Limits, PeerId, SessionTime};
use crate::ledger::EntityId;
use crate::membership::JoinFailure;
use crate::motion::{Sample, Tuning, write_sample};
use crate::wire::{Kind, Packet, decode_prefix, encode};

/// The most groups that a client is in, so that a list of them fits any datagram.
pub(super) const MAX_GROUPS: u8 = 16;

/// The limits that concern both ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct ClientLimits {
    pub contacts: u8,
    pub views: u16,
    pub groups: u8,
    channels: u8,
    datagram_bytes: u16,
    message_bytes: u16,
    profile_bytes: u16,
    spawn_bytes: u16,
}

impl ClientLimits {
    pub const fn of(limits: &Limits) -> ClientLimits {
        let Limits { channels, datagram_bytes, message_bytes, profile_bytes, spawn_bytes, .. } = *limits;
        ClientLimits {
            contacts: limits.members.saturating_sub(1),
            views: limits.entities,
            groups: if limits.groups < MAX_GROUPS { limits.groups } else { MAX_GROUPS },
            channels,
            datagram_bytes,
            message_bytes,
            profile_bytes,
            spawn_bytes,
        }
    }

    /// What a server with these limits grants a client that can hold `theirs`; or what it has too little of.
    pub fn granted_to(self, theirs: ClientLimits) -> Result<ClientLimits, Limit> {
        let short = [
            (Limit::Entities, theirs.views == 0),
            (Limit::Channels, theirs.channels < self.channels),
            (Limit::DatagramBytes, theirs.datagram_bytes < self.datagram_bytes),
            (Limit::MessageBytes, theirs.message_bytes < self.message_bytes),
            (Limit::ProfileBytes, theirs.profile_bytes < self.profile_bytes),
            (Limit::SpawnBytes, theirs.spawn_bytes < self.spawn_bytes),
        ];
        if let Some(&(limit, _)) = short.iter().find(|(_, short)| *short) {
            return Err(limit);
        }
        Ok(ClientLimits {
            contacts: self.contacts.min(theirs.contacts),
            views: self.views.min(theirs.views),
            groups: self.groups.min(theirs.groups),
            ..self
        })
    }

    /// A client's limits under those that it was granted, if it can keep to them.
    pub fn applied_to(self, capacity: &Limits) -> Option<Limits> {
        let ClientLimits {
            contacts,
            views,
            groups,
            channels,
            datagram_bytes,
            message_bytes,
            profile_bytes,
            spawn_bytes,
        } = self.granted_to(ClientLimits::of(capacity)).ok()?;
        let limits = Limits {
            members: contacts + 1,
            entities: views,
            groups,
            channels,
            datagram_bytes,
            message_bytes,
            profile_bytes,
            spawn_bytes,
            ..*capacity
        };
        limits.check().is_ok().then_some(limits)
    }
}

/// The first capacity of level 2 of which a client with `theirs` has too little for a server with these `limits`.
pub(super) fn lacking(limits: &Limits, theirs: GameLimits) -> Option<Limit> {
    Limits { transients: limits.transients.min(1), attachments: limits.attachments.min(1), ..*limits }
        .beyond_game(theirs)
}

/// A client's `limits` with those of level 2 that its server has `stated`, if its `capacity` is enough.
pub(super) fn with_game(limits: Limits, capacity: &Limits, stated: GameLimits) -> Option<Limits> {
    let theirs = limits.with_game(stated);
    let (transients, attachments) =
        (theirs.transients.min(capacity.transients), theirs.attachments.min(capacity.attachments));
    lacking(&theirs, capacity.game()).is_none().then_some(Limits { transients, attachments, ..theirs })
}

/// The epoch of a component that the server has written on a client's character. No owner's is as high.
pub(super) const SERVERS_OWN: u64 = 1 << 48;

/// The client's capacities of level 2 trail it, and the server's trail its [`Verdict`].
#[derive(Serialize, Deserialize)]
pub(super) struct Enter<'a> {
    pub capacity: ClientLimits,
    /// Whether the client takes part in mixed-phase delivery.
    pub mixes: bool,
    pub data: &'a [u8],
}

#[derive(Serialize, Deserialize)]
pub(super) enum Verdict<'a> {
    Admitted {
        granted: ClientLimits,
        now: SessionTime,
        welcome: &'a [u8],
    },
    Refused(JoinFailure, &'a [u8]),
    Kicked(&'a [u8]),
    /// The answer to a [`Resume`], from the server that has the client now.
    Resumed {
        has_lost_messages: bool,
    },
}

/// What a client is to do about the servers of its world. The numbers tell one attempt at a handover from the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Order {
    #[default]
    Stay,
    /// Link to the server there, and ask it to resume.
    Approach(u32, Address),
    /// Send messages to that one from now on, and say when this one has all of the earlier ones.
    Switch(u32),
    /// This server has no more for the client.
    Done,
    /// To a client that is not this server's: it may yet be, or another is its server, or none is.
    Wait,
    Ask(Address),
    Unknown,
    /// This server has no lease, and cannot tell.
    Suspended,
}

/// From a server of a world that has several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Guide {
    pub order: Order,
    /// To a member: the number of its stay, whether it has been sent all that it sees, and whom to ask if this server dies.
    pub stay: u64,
    pub is_complete: bool,
    pub others: [Option<Address>; 3],
}

#[cfg(feature = "cluster")]
impl Guide {
    pub fn only(order: Order) -> Guide {
        Guide { order, ..Guide::default() }
    }
}

/// A client asks a server to go on with a stay that began elsewhere, or on another connection.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Resume {
    pub stay: u64,
    pub has_lost_messages: bool,
}

/// A client has switched and its last messages have arrived, or it cannot switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Progress {
    pub attempt: u32,
    pub has_switched: bool,
}

/// Rises whenever any entity is spawned, changes owner or is placed by the server. It therefore names
/// the entity as well as the owner that may move it (G7).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct OwnerEpoch(pub u64);

/// A View frame is a row's number and, unless the row is empty, this and one update.
#[derive(Serialize, Deserialize)]
pub(super) struct Shown<'a> {
    pub entity: EntityId,
    pub epoch: OwnerEpoch,
    pub owner: Option<ClientId>,
    /// `None` for the default.
    pub tuning: Option<Tuning>,
    pub data: &'a [u8],
}

/// A Contact frame is a row's number and, unless the row is empty, this and the groups that the two share.
#[derive(Serialize, Deserialize)]
pub(super) struct Tie {
    /// Left out once it has been acknowledged.
    pub introduction: Option<Introduction>,
    /// The row in which the other client sees the receiver's character.
    pub watches: Option<u16>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Introduction {
    pub id: PeerId,
    pub address: Option<Address>,
    pub key: [u8; 16],
}

/// Writes a frame of `head` and then each of `groups`.
pub(super) fn put_with_groups<T: Serialize>(
    packet: &mut Packet<'_>,
    kind: Kind,
    head: &T,
    mut groups: impl Iterator<Item = u32>,
) -> bool {
    let body = packet.body();
    let len = encode(head, body)
        .and_then(|at| groups.try_fold(at, |at, group| Some(at + encode(&group, &mut body[at..])?)));
    packet.finish(kind, len)
}

/// A client's groups, or those that two share.
pub(super) type GroupList = heapless::Vec<u32, { MAX_GROUPS as usize }, u8>;

pub(super) fn read_groups(mut list: &[u8]) -> Option<GroupList> {
    let mut groups = GroupList::new();
    while !list.is_empty() {
        let group;
        (group, list) = decode_prefix(list)?;
        groups.push(group).ok()?;
    }
    Some(groups)
}

/// Writes a frame of `head` and then one update.
pub(super) fn put_with_sample<T: Serialize>(
    packet: &mut Packet<'_>,
    kind: Kind,
    head: &T,
    sample: &Sample,
    now: SessionTime,
) -> bool {
    let body = packet.body();
    let len = encode(head, body).and_then(|at| Some(at + write_sample(sample, now, &mut body[at..])?));
    packet.finish(kind, len)
}
