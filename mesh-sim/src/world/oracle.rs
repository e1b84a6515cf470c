//! What the seeded game knows to be true at rest, worked out without the server's grid or tables.

use mesh_proto::world::{ServerSettings, WorldEntity};

use super::event_view::require;
use super::game::{Game, id_of};
use super::sim::WorldSim;
use crate::Guarantee::{G7, G8};
use crate::{Guarantee, Node, Violation};

/// The default tuning's precision.
const QUANTUM: f64 = 0.01;

fn distance(a: [f64; 3], b: [f64; 3]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
}

impl Game {
    pub(super) fn check_rest(&self, sim: &WorldSim, settings: &ServerSettings) -> Result<(), Violation> {
        sim.check_rest()?;
        let (seated, clients) = (sim.server().clients().count(), sim.clients().count());
        if seated != clients.min(settings.clients.into()) {
            return Err(Violation::of(G8, &[], format!("only {seated} of {clients} clients are in")));
        }
        for node in sim.clients().filter(|&node| sim.client(node).is_connected()) {
            let checked = self.check_poses(sim, node).and_then(|()| self.check_sight(sim, settings, node));
            checked.map_err(|(guarantee, detail)| Violation::of(guarantee, &[node], detail))?;
        }
        self.messages.check_rest()
    }

    fn check_poses(&self, sim: &WorldSim, node: Node) -> Result<(), (Guarantee, String)> {
        sim.client(node).entities().try_for_each(|WorldEntity { id, owner, pose, .. }| {
            let walker = self.nodes[owner.map_or(0, |owner| owner.0 as usize)].walkers.get(&id);
            let truth = walker.map(|it| it.position).or(sim.server().entity(id).map(|it| it.pose.position));
            // A rider's place is quantised at each level of its stack.
            let most = if sim.server().parent(id).is_some() { 6.0 * QUANTUM } else { QUANTUM };
            require(truth.is_some_and(|truth| distance(truth, pose.position) <= most), G7, || {
                format!("shows {id} at {:?}, and it is at {truth:?}", pose.position)
            })
        })
    }

    /// A client sees all that it should or as much as it can hold, and nothing that it should not.
    fn check_sight(
        &self,
        sim: &WorldSim,
        settings: &ServerSettings,
        node: Node,
    ) -> Result<(), (Guarantee, String)> {
        let (server, client, radius) = (sim.server(), sim.client(node), f64::from(settings.view_radius));
        let eye = client.character().and_then(|own| server.entity(own)).map(|own| own.pose.position);
        let is_full = client.entities().count() == client.limits().entities.into();
        server.entities().try_for_each(|WorldEntity { id, owner, pose, .. }| {
            let own = owner == Some(id_of(node));
            let grouped =
                client.groups().filter_map(|it| client.group(it)).flatten().any(|it| Some(it) == owner);
            let range =
                if grouped { 0.0 } else { eye.map_or(f64::INFINITY, |eye| distance(eye, pose.position)) };
            let allowed = !settings.custom_rule || self.sees(id_of(node), id);
            if client.entity(id).is_some() {
                require(own || (allowed && range <= radius * 1.1 + QUANTUM), G8, || {
                    format!("sees {id} at {range}")
                })
            } else {
                let excused = is_full || !allowed || range >= radius - QUANTUM;
                require(!own && excused, G8, || format!("does not see {id} at {range}"))
            }
        })
    }
}
