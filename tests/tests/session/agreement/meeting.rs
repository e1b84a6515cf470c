//! Members that are far apart still become one session.

use mesh_sim::{Game, Scenario, Sim, Workload};
use mesh_tests::{Story, secs};

fn ends_as_one_session<G: Game>(game: G, scenario: &str) {
    let scenario: Scenario = format!("mesh-scenario 1\n{scenario}").parse().unwrap();
    let mut sim = Sim::new(scenario.seed, game);
    scenario.play(&mut sim, &scenario.settings());

    let nodes: Vec<_> = sim.nodes().collect();
    let united = sim.unite(&nodes, secs(120)).is_some();
    assert!(united, "{:?}", nodes.iter().map(|&node| sim.roster(node)).collect::<Vec<_>>());
    sim.finish();
}

#[test]
fn a_far_member_that_moves_while_it_is_cut_off_from_the_host_is_seated_again() {
    ends_as_one_session(
        (),
        "seed 2578
        nodes 3
        security trust-transport
        pacing token
        drop-after 2s
        weather delay 200ms jitter 2ms reordering 20%
        after 0ms cut 2 host
        after 1s  change-address 2",
    );
}

#[test]
fn devices_that_gather_over_slow_links_become_one_session() {
    ends_as_one_session(
        Workload::new(0),
        "nodes 4
        start gather
        weather delay 260ms",
    );
}
