//! What an action game needs of a session.

mod attachment;
mod blobs;
mod commands;
mod components;
mod figures;
mod limits;
mod locks;
mod motion;
mod order;
mod transactions;
mod transients;

use mesh_proto::{EntityId, Motion, Spawn};
use mesh_sim::{Node, Sim};
use mesh_tests::{action, ms, session_with};

/// `N` members 25 ms apart, in host order, with every capacity.
fn game<const N: usize>() -> (Sim, [Node; N]) {
    session_with(&action::settings())
}

/// At rest on the x axis.
fn at(x: f64) -> Spawn<'static> {
    Spawn::new(Motion::at([x, 0.0, 0.0]))
}

/// Spawns an entity, and lets everyone hear of it.
fn spawned(sim: &mut Sim, owner: Node, spawn: Spawn<'_>) -> EntityId {
    let entity = sim.session_mut(owner).spawn(spawn).unwrap();
    sim.run_for(ms(300));
    entity
}
