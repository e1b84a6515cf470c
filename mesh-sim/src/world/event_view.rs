//! A world as a client's game would know it from events alone, which must add up to the client's state (G8).

use std::collections::{BTreeMap, BTreeSet};

use mesh_proto::EntityId;
use mesh_proto::world::{ClientEvent, ClientId, WorldClient};

use crate::Guarantee::{self, Events, G8};

pub(super) type Outcome = Result<(), (Guarantee, String)>;
pub(super) type Groups = BTreeMap<u32, BTreeSet<ClientId>>;

pub(super) fn require(holds: bool, guarantee: Guarantee, detail: impl FnOnce() -> String) -> Outcome {
    if holds { Ok(()) } else { Err((guarantee, detail())) }
}

/// What a game knows that goes by its client's events alone.
#[derive(Default)]
pub(super) struct EventView {
    pub joined: bool,
    entities: BTreeMap<EntityId, Option<ClientId>>,
    transients: BTreeSet<EntityId>,
    groups: Groups,
}

pub(super) fn groups_of(client: &WorldClient<'_>) -> Groups {
    client.groups().filter_map(|group| Some((group, client.group(group)?.collect()))).collect()
}

impl EventView {
    pub fn apply(&mut self, client: &WorldClient<'_>, event: &ClientEvent<'_>) -> Outcome {
        let outside = matches!(event, ClientEvent::Joined { .. } | ClientEvent::JoinFailed { .. });
        require(self.joined != outside, Events, || format!("{event:?} is out of turn"))?;
        let in_turn = match *event {
            ClientEvent::Joined { .. } | ClientEvent::Left { .. } => {
                *self = EventView { joined: outside, ..EventView::default() };
                true
            }
            ClientEvent::Appeared { entity, owner, .. } => {
                self.entities.insert(entity, owner).is_none() && client.pose(entity).is_some()
            }
            ClientEvent::Disappeared { entity, owner } => self.entities.remove(&entity) == Some(owner),
            ClientEvent::OwnerChanged { entity, owner, previous } => {
                self.entities.insert(entity, owner) == Some(previous) && previous != owner
            }
            ClientEvent::Placed { entity } => self.entities.get(&entity) == Some(&Some(client.id())),
            ClientEvent::ComponentChanged { entity, .. } => self.entities.contains_key(&entity),
            ClientEvent::TransientSpawned { entity, .. } => self.transients.insert(entity),
            ClientEvent::TransientEnded { entity } => self.transients.remove(&entity),
            ClientEvent::GroupChanged { group } => {
                self.groups.remove(&group);
                self.groups.extend(client.group(group).map(|members| (group, members.collect())));
                true
            }
            _ => true,
        };
        require(in_turn, G8, || format!("{event:?} is out of turn"))
    }

    /// Whether a game that has read everything knows what its client does.
    pub fn matches(&self, client: &WorldClient<'_>) -> Outcome {
        let known = client.entities().filter(|it| self.entities.get(&it.id) == Some(&it.owner)).count();
        require(known == self.entities.len() && known == client.entities().count(), G8, || {
            format!("was told of {:?} but has {:?}", self.entities, client.entities().collect::<Vec<_>>())
        })?;
        let groups = groups_of(client);
        require(groups == self.groups, Events, || format!("was told of {:?} but has {groups:?}", self.groups))
    }
}
