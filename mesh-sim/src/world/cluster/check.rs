//! What must hold among the servers of a world (G14): at every moment, and at rest.

use std::collections::{BTreeMap, BTreeSet};

use mesh_proto::world::{ClusterState, WorldEntity, WorldServer};

use super::service::checkpointed;
use crate::Guarantee::{G7, G14};
use crate::world::event_view::{Outcome, require};
use crate::world::sim::WorldSim;
use crate::{Node, Violation};

impl WorldSim {
    /// The servers that run, and have something to serve.
    pub(super) fn serving(&self) -> impl Iterator<Item = (Node, &WorldServer<'static>)> + Clone {
        let servers =
            self.servers().filter(|&node| self.is_awake(node)).map(|node| (node, self.server_at(node)));
        servers.filter(|(_, it)| {
            matches!(it.cluster_state(), Some(ClusterState::Serving | ClusterState::Draining))
        })
    }

    /// Whether no entity is kept by two servers, and no zone with an entity in it is held by two. It always must be, except by
    /// a server that has yet to hear that its lease was [revoked](Self::revoke_lease).
    ///
    /// # Errors
    /// The first that is.
    pub fn check_cluster(&mut self) -> Result<(), Violation> {
        for node in self.servers().filter(|&node| self.is_awake(node)).collect::<Vec<_>>() {
            self.server_at_mut(node);
        }
        let servers = self.serving().filter(|&(node, _)| !self.service.is_revoked(node));
        let fault =
            |nodes: &[Node], detail| Err(Violation { at: self.now(), ..Violation::of(G14, nodes, detail) });
        let mut keepers = BTreeMap::new();
        for (node, server) in servers.clone() {
            for WorldEntity { id, pose, .. } in server.entities() {
                let place = pose.position.map(|axis| axis as f32);
                let holders: Vec<_> =
                    servers.clone().filter(|(_, it)| it.holds(place)).map(|(node, _)| node).collect();
                if let Some(other) = keepers.insert(id, node) {
                    return fault(&[other, node], format!("both keep {id}"));
                } else if holders.len() > 1 {
                    return fault(&holders, format!("all hold the zone of {place:?}"));
                }
            }
        }
        Ok(())
    }

    /// Whether the servers agree with each other and with the store, as they must soon after things rest and faults stop.
    ///
    /// # Errors
    /// The first disagreement.
    pub fn check_cluster_rest(&self) -> Result<(), Violation> {
        let kept: BTreeSet<_> =
            self.serving().flat_map(|(_, it)| it.entities()).map(|it| it.id.to_string()).collect();
        let stored: BTreeSet<_> = checkpointed(self.store()).map(str::to_owned).collect();
        self.serving().try_for_each(|(node, server)| {
            let is_stored = require(kept == stored, G14, || {
                format!("the servers keep {kept:?} and the store has {stored:?}")
            });
            let outcome = is_stored.and_then(|()| self.agrees_with_others(node, server));
            outcome.map_err(|(guarantee, detail)| Violation {
                at: self.now(),
                ..Violation::of(guarantee, &[node], detail)
            })
        })
    }

    fn agrees_with_others(&self, node: Node, server: &WorldServer<'_>) -> Outcome {
        let others = self.serving().filter(|&(other, _)| other != node).map(|(_, it)| it);
        let groups = |it: &WorldServer<'_>, client| (client, it.groups_of(client).collect::<BTreeSet<_>>());
        let theirs: BTreeMap<_, _> =
            others.clone().flat_map(|it| it.clients().map(move |client| groups(it, client))).collect();
        let known: BTreeMap<_, _> = server.distant_clients().map(|client| groups(server, client)).collect();
        require(known == theirs, G14, || format!("it lists {known:?} and the others have {theirs:?}"))?;
        server.copies().try_for_each(|WorldEntity { id, .. }| {
            let describe = |it: &WorldServer<'_>| {
                let components: Vec<_> =
                    (0..it.limits().components).map(|at| it.component(id, at).map(<[u8]>::to_vec)).collect();
                (
                    it.entity(id).map(|it| (it.owner, it.data.to_vec())),
                    it.last_update(id).map(|it| it.pose),
                    it.parent(id),
                    components,
                )
            };
            let (copy, original) = (
                describe(server),
                others.clone().find(|it| it.entities().any(|it| it.id == id)).map(describe),
            );
            require(Some(&copy) == original.as_ref(), G7, || {
                format!("its copy of {id} is {copy:?} and the original {original:?}")
            })
        })
    }
}
