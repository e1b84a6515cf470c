//! The session as a game would know it from events alone, which must be coherent and end up true.

use std::collections::{BTreeMap, BTreeSet};

use mesh_proto::{EntityId, Event, PeerId, Session};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct EventView {
    joined: bool,
    host: Option<PeerId>,
    members: BTreeSet<PeerId>,
    values: BTreeMap<String, Vec<u8>>,
    owners: BTreeMap<EntityId, PeerId>,
}

impl EventView {
    /// Takes the next event, or says why it cannot follow the earlier ones.
    pub fn apply(&mut self, me: PeerId, event: &Event<'_>) -> Result<(), &'static str> {
        let known = |id: PeerId| id == me || self.members.contains(&id);
        let (sound, otherwise) = match *event {
            Event::Joined { .. } => (!std::mem::replace(&mut self.joined, true), "joined twice"),
            Event::Left { .. } | Event::JoinFailed { .. } => {
                *self = EventView::default();
                return Ok(());
            }
            Event::MemberJoined { member, .. } => {
                (self.joined && self.members.insert(member), "already a member")
            }
            Event::MemberLeft { member, .. } => (self.members.remove(&member), "not a member"),
            Event::Message { from: member, .. }
            | Event::ProfileChanged { member, .. }
            | Event::PresenceChanged { member, .. }
            | Event::TransientSpawned { owner: member, .. }
            | Event::CommandReceived { from: member, .. }
            | Event::EntityRequested { member, .. }
            | Event::BlobOffered { from: member, .. }
            | Event::LinkReset { member } => (known(member), "not a member"),
            Event::HostChanged { host, previous } => {
                (known(host) && self.host.replace(host) == previous, "wrong hosts")
            }
            Event::ValueChanged { key, value: Some(value) } => {
                self.values.insert(key.into(), value.into());
                return Ok(());
            }
            Event::ValueChanged { key, value: None } => (self.values.remove(key).is_some(), "no such key"),
            Event::EntitySpawned { entity, owner, .. } => (
                known(owner) && self.owners.insert(entity, owner).is_none(),
                "exists already, or has an unknown owner",
            ),
            Event::ComponentChanged { entity, .. } => (self.owners.contains_key(&entity), "no such entity"),
            Event::OwnerChanged { entity, owner, previous } => {
                (known(owner) && self.owners.insert(entity, owner) == Some(previous), "wrong owners")
            }
            Event::EntityDespawned { entity, owner } => {
                (self.owners.remove(&entity) == Some(owner), "wrong owner")
            }
            _ => return Ok(()),
        };
        if sound { Ok(()) } else { Err(otherwise) }
    }

    /// The view that a member's getters give.
    pub fn of(session: &Session<'_>) -> EventView {
        EventView {
            joined: true,
            host: session.host(),
            members: session.members().map(|member| member.id).filter(|&id| id != session.id()).collect(),
            values: session.values().map(|(key, value)| (key.into(), value.into())).collect(),
            owners: session.entities().map(|entity| (entity.id, entity.owner)).collect(),
        }
    }
}
