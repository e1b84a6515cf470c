//! What must hold in any world at rest: each client agrees with the server.

use std::collections::BTreeSet;

use mesh_proto::world::ClientId;

use super::event_view::{Groups, Outcome, groups_of, require};
use super::sim::{Role, WorldSim};
use crate::Guarantee::{G7, G8};
use crate::{Node, Violation};

impl WorldSim {
    /// Whether every running client agrees with its server on its membership, its groups, what it sees
    /// (G8), and where that is and with which components (G7). It must, soon after things rest and faults stop.
    ///
    /// # Errors
    /// The first disagreement.
    pub fn check_rest(&self) -> Result<(), Violation> {
        self.clients().filter(|&node| self.driver.process(node).is_on).try_for_each(|node| {
            self.agrees(node).map_err(|(guarantee, detail)| Violation {
                at: self.now(),
                ..Violation::of(guarantee, &[node], detail)
            })
        })
    }

    /// The running server that has a client.
    pub fn server_of(&self, client: ClientId) -> Option<Node> {
        let has_it = |role: &Role| matches!(role, Role::Server(it) if it.0.clients().any(|id| id == client));
        self.nodes_where(has_it).into_iter().find(|&node| self.driver.process(node).is_on)
    }

    fn agrees(&self, node: Node) -> Outcome {
        let client = self.client(node);
        let server = self.server_at(self.server_of(client.id()).unwrap_or(Self::SERVER));
        let listed = self.server_of(client.id()).is_some();
        require(
            if listed { client.is_connected() } else { !self.player(node).event_view.joined },
            G8,
            || {
                format!(
                    "the server {} it, and it does not agree",
                    if listed { "lists" } else { "does not list" }
                )
            },
        )?;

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
            for component in 0..client.limits().components {
                let values = [client.component(entity.id, component), server.component(entity.id, component)];
                require(values[0] == values[1], G7, || {
                    format!("it and the server have component {component} of {} as {values:?}", entity.id)
                })?;
            }
            let parents = [client.parent(entity.id), server.parent(entity.id)];
            require(parents[0] == parents[1], G7, || {
                format!("it and the server have {} on {parents:?}", entity.id)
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
