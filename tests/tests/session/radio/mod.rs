//! Sessions on one shared channel.

mod broadcasts;
mod figures;
mod frames;
mod pace;
mod seeds;

use mesh_proto::{Limits, Pacing, Settings};
use mesh_sim::{Node, Sim, Weather};
use mesh_tests::radio::Setup;
use mesh_tests::*;

/// `N` members that have gathered on a radio, and have come to rest. They keep every event.
fn gathered<const N: usize>(setup: Setup) -> (Sim, [Node; N]) {
    let setup = Setup { members: N, ..setup };
    let mut sim = setup.channel(1, ());
    sim.keep_events();
    let (nodes, formed) = setup.form(&mut sim, 1);
    assert!(formed.is_some());
    sim.run_for(secs(2));
    (sim, std::array::from_fn(|at| nodes[at]))
}

/// `N` members of a LAN that loses nothing, of which the first `broadcasting` broadcast.
fn on_lan<const N: usize>(pacing: Pacing, broadcasting: usize) -> (Sim, [Node; N]) {
    let mut settings: Settings = settings();
    (settings.rules.pacing, settings.limits.medium_bytes) = (pacing, Limits::DEFAULT.medium_bytes);
    let (mut sim, nodes) = session_with::<N>(&settings);
    sim.set_weather(Weather::delay(ms(1)));
    let everyone = sim.local_network();
    nodes[..broadcasting].iter().for_each(|&node| sim.session_mut(node).use_broadcast(everyone).unwrap());
    sim.run_for(secs(2));
    (sim, nodes)
}

fn hears(sim: &Sim, listener: Node, sender: Node) -> bool {
    sim.session(sender).peer_stats(sim.id(listener)).is_some_and(|it| it.hears_broadcasts)
}
