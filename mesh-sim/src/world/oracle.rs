//! What the seeded game knows to be true at rest, worked out without the server's grid or tables.

use mesh_proto::EntityId;
use mesh_proto::world::{ServerSettings, WorldClient, WorldEntity};

use super::event_view::{Outcome, require};
use super::game::{Game, id_of};
use super::sim::WorldSim;
use crate::Guarantee::{G7, G8};
use crate::{Guarantee, Node, Violation};

/// The default tuning's precision.
const QUANTUM: f64 = 0.01;

pub(super) fn distance(a: [f64; 3], b: [f64; 3]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
}

impl Game {
    pub(super) fn check_rest(&self, sim: &WorldSim, settings: &ServerSettings) -> Result<(), Violation> {
        sim.check_rest()?;
        let (seated, clients) = (sim.server().clients().count(), sim.clients().count());
        if seated != clients.min(settings.clients.into()) {
            return Err(Violation::of(G8, &[], format!("only {seated} of {clients} clients are in")));
        }
        let entities: Vec<_> = sim.server().entities().collect();
        for node in sim.clients().filter(|&node| sim.client(node).is_connected()) {
            let is_allowed = |entity| !settings.custom_rule || self.sees(id_of(node), entity);
            let sight =
                || check_sight(sim.client(node), entities.iter().copied(), settings.view_radius, is_allowed);
            let checked = self.check_poses(sim, node).and_then(|()| sight());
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
}

/// A client sees all of these `entities` that it should or as much as it can hold, and nothing that it should not.
pub(super) fn check_sight<'a>(
    client: &WorldClient<'_>,
    mut entities: impl Iterator<Item = WorldEntity<'a>> + Clone,
    radius: f32,
    is_allowed: impl Fn(EntityId) -> bool,
) -> Outcome {
    let eye = entities.clone().find(|it| Some(it.id) == client.character()).map(|own| own.pose.position);
    let (radius, is_full) = (f64::from(radius), client.entities().count() == client.limits().entities.into());
    entities.try_for_each(|WorldEntity { id, owner, pose, .. }| {
        let own = owner == Some(client.id());
        let grouped = client.groups().filter_map(|it| client.group(it)).flatten().any(|it| Some(it) == owner);
        let range = if grouped { 0.0 } else { eye.map_or(f64::INFINITY, |eye| distance(eye, pose.position)) };
        if client.entity(id).is_some() {
            require(own || (is_allowed(id) && range <= radius * 1.1 + QUANTUM), G8, || {
                format!("sees {id} at {range}")
            })
        } else {
            let excused = is_full || !is_allowed(id) || range >= radius - QUANTUM;
            require(!own && excused, G8, || format!("does not see {id} at {range}"))
        }
    })
}
