//! What must hold in any world: events that add up to the client's state, and at rest to the server's.

use std::collections::{BTreeMap, BTreeSet};

use mesh_proto::EntityId;
use mesh_proto::world::{ClientEvent, ClientId, WorldClient};

use super::WorldSim;
use crate::Guarantee::{self, Events, G7, G8};
use crate::{Node, Violation};

type Outcome = Result<(), (Guarantee, String)>;
type Groups = BTreeMap<u32, BTreeSet<ClientId>>;

pub(super) fn require(holds: bool, guarantee: Guarantee, detail: impl FnOnce() -> String) -> Outcome {
    if holds { Ok(()) } else { Err((guarantee, detail())) }
}

/// What a game knows that goes by its client's events alone.
#[derive(Default)]
pub(super) struct Told {
    joined: bool,
    entities: BTreeMap<EntityId, Option<ClientId>>,
    groups: Groups,
}

fn groups_of(client: &WorldClient<'_>) -> Groups {
    client.groups().filter_map(|group| Some((group, client.group(group)?.collect()))).collect()
}

impl Told {
    pub fn take(&mut self, client: &WorldClient<'_>, event: &ClientEvent<'_>) -> Outcome {
        let outside = matches!(event, ClientEvent::Joined { .. } | ClientEvent::JoinFailed { .. });
        require(self.joined != outside, Events, || format!("{event:?} is out of turn"))?;
        let in_turn = match *event {
            ClientEvent::Joined { .. } | ClientEvent::Left { .. } => {
                *self = Told { joined: outside, ..Told::default() };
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

impl WorldSim {
    /// Whether every running client agrees with the server on its membership, its groups, what it sees
    /// (G8) and where that is (G7). It must, soon after things rest and faults stop.
    ///
    /// # Errors
    /// The first disagreement.
    pub fn check_rest(&self) -> Result<(), Violation> {
        self.clients().filter(|node| !self.devices[node.0].off).try_for_each(|node| {
            self.agrees(node).map_err(|(guarantee, detail)| Violation {
                at: self.now(),
                ..Violation::of(guarantee, &[node], detail)
            })
        })
    }

    fn agrees(&self, node: Node) -> Outcome {
        let (server, client) = (self.server(), self.client(node));
        let listed = server.clients().any(|id| id == client.id());
        require(if listed { client.is_connected() } else { !self.player(node).told.joined }, G8, || {
            format!("the server {} it, and it does not agree", if listed { "lists" } else { "does not list" })
        })?;

        let shown: BTreeSet<_> = server.seen_by(client.id()).collect();
        let seen: BTreeSet<_> = client.entities().map(|entity| entity.id).collect();
        require(seen == shown, G8, || format!("sees {seen:?} and is shown {shown:?}"))?;
        let characters = (client.character(), server.character(client.id()));
        require(characters.0 == characters.1, G8, || format!("its character is in doubt: {characters:?}"))?;
        for entity in client.entities() {
            let held = server.entity(entity.id);
            require(held.is_some_and(|it| (it.owner, it.data) == (entity.owner, entity.data)), G8, || {
                format!("has {entity:?} and the server {held:?}")
            })?;
            let poses =
                [client.last_update(entity.id), server.last_update(entity.id)].map(|it| Some(it?.pose));
            require(poses[0] == poses[1], G7, || {
                format!("it and the server have {} at {poses:?}", entity.id)
            })?;
        }

        let names = server.groups_of(client.id());
        let held: Groups = names.filter_map(|group| Some((group, server.group(group)?.collect()))).collect();
        let groups = groups_of(client);
        require(groups == held, G8, || format!("has groups {groups:?} and the server {held:?}"))
    }
}
