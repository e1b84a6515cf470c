//! Sessions and worlds with identities (G13).

mod joining;
mod lists;
mod noise;
mod seeds;
mod strangers;
mod worlds;

use mesh_proto::{Event, JoinFailure, LeaveReason, PublicIdentity, Settings};
use mesh_sim::{Node, Sim};
use mesh_tests::{Story, identified, identity, network, secs};

/// A session at rest whose members, in host order, have the identities 0 to `N` - 1.
fn party_with<const N: usize>(adjust: impl Fn(&mut Settings)) -> (Sim, [Node; N]) {
    let mut sim = network(1);
    let nodes = std::array::from_fn(|at| {
        let mut settings = identified(at as u8);
        adjust(&mut settings);
        sim.add(&settings)
    });
    sim.form_session(&nodes);
    sim.run_for(secs(1));
    (sim, nodes)
}

fn party<const N: usize>() -> (Sim, [Node; N]) {
    party_with(|_| {})
}

fn public(number: u8) -> PublicIdentity {
    identity(number).public()
}

/// How a new run of the identity of this number fares when it asks `contact`.
fn tries(sim: &mut Sim, number: u8, contact: Node) -> Result<(), JoinFailure> {
    let joiner = sim.joiner(&identified(number), contact);
    sim.outcome(joiner)
}

fn was_kicked(sim: &Sim, node: Node) -> bool {
    sim.count(node, &Event::Left { reason: LeaveReason::Kicked }) == 1
}
