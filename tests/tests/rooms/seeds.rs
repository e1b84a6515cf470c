//! Seeded fault runs behind routers.

use mesh_sim::{Node, RarePaths, Scenario, Sim, Workload};

use crate::pairs::can_be_direct;

/// Plays a scenario under the checker. The relay must not be hiding a hole that was never punched.
fn play(scenario: &Scenario) -> Result<RarePaths, String> {
    let mut sim = Sim::new(scenario.seed, Workload::new(scenario.seed));
    scenario.play(&mut sim, &scenario.settings());
    if let Some(violation) = sim.violations().first() {
        return Err(violation.to_string());
    }
    let needlessly_relayed = |&[a, b]: &[Node; 2]| {
        let routers = [a, b].map(|node| sim.router_of(node));
        sim.session(a).peer_stats(sim.id(b)).is_some_and(|stats| stats.relayed)
            && (routers[0] == routers[1] || can_be_direct(routers.map(|it| Some(sim.nat(it?).kind))))
    };
    let mut pairs = sim.members().flat_map(|a| sim.members().map(move |b| [a, b]));
    pairs.find(needlessly_relayed).map_or(Ok(sim.rare_paths()), |pair| Err(format!("{pair:?} are relayed")))
}

fn run(seeds: impl Iterator<Item = u64>) -> RarePaths {
    let (mut rare_paths, mut failures) = (RarePaths::default(), Vec::new());
    for seed in seeds {
        match play(&Scenario::behind_routers(seed)) {
            Ok(taken) => rare_paths += taken,
            Err(failure) => failures.push(format!("seed {seed}: {failure}")),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    rare_paths
}

/// Plays the scenario that a seed stood for when it found a bug.
fn replay(seed: u64) {
    let path = format!("{}/tests/rooms/scenarios/{seed}.scenario", env!("CARGO_MANIFEST_DIR"));
    play(&std::fs::read_to_string(path).unwrap().parse().unwrap()).unwrap();
}

#[test]
fn forty_seeds_break_no_guarantee() {
    let rare_paths = run(0..40);
    assert!(rare_paths.relayed > 0 && rare_paths.takeovers > 0 && rare_paths.merges > 0, "{rare_paths:?}");
}

#[test]
fn seed_32_the_host_dies_with_the_server_that_relays_its_heirs() {
    replay(32);
}

#[test]
fn seed_305_an_unsealed_member_is_renumbered_while_the_server_is_down() {
    let text = "mesh-scenario 1\nseed 305\nnodes 12\nstart room\nsecurity trust-transport\npacing token\n\
        after 5283ms crash 12\nafter 1231ms change-address 8\nafter 997ms heal";
    play(&text.parse().unwrap()).unwrap();
    replay(305);
}

#[test]
fn seed_986_a_new_link_keeps_to_the_relay_that_carried_its_handshake() {
    let text = "mesh-scenario 1\nseed 986\nnodes 3\nstart room\njoin-over-relay yes\nafter 0s join";
    play(&text.parse().unwrap()).unwrap();
    [512, 986, 1791].into_iter().for_each(replay);
}

#[test]
fn seed_1023_a_joiner_that_found_no_host_founds_a_session() {
    replay(1023);
}

#[test]
fn a_partition_leaves_out_a_server_that_is_the_seventeenth_node() {
    play(&"mesh-scenario 1\nnodes 16\nstart room\nafter 0s partition 0".parse().unwrap()).unwrap();
}

#[test]
#[ignore = "takes minutes"]
fn two_thousand_more_seeds_break_no_guarantee() {
    run(40..2040);
}
