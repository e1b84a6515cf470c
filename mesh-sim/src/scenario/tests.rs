//! What the words of a scenario do, and that seeds use all of them.

use std::collections::BTreeSet;
use std::time::Duration;

use mesh_proto::{Event, JoinFailure, Presence};

use crate::{Node, Scenario, Sim, Workload};

fn play(lines: &str) -> Sim<Workload> {
    let scenario: Scenario = format!("mesh-scenario 1\nsecurity trust-transport\n{lines}").parse().unwrap();
    let mut sim = Sim::new(scenario.seed, Workload::new(scenario.seed));
    sim.keep_events();
    scenario.play(&mut sim, &scenario.settings());
    assert_eq!(sim.violations(), []);
    sim
}

fn crashed(sim: &Sim<Workload>) -> Vec<usize> {
    sim.nodes().filter(|&node| !sim.is_awake(node)).map(Node::index).collect()
}

fn was_told(sim: &Sim<Workload>, node: usize, is: impl Fn(&Event<'_>) -> bool) -> bool {
    sim.events(Node(node)).iter().any(|(_, event)| is(event))
}

#[test]
fn each_state_is_awaited_and_struck() {
    for (cause, state) in [
        ("stall host 2s", "claimant"),
        ("stall host 2s", "promiser"),
        ("join", "roster-holder"),
        ("join", "joiner"),
        ("join", "fetcher"),
    ] {
        let strike = format!("after 0s await {state} 2s\nafter 0s crash awaited");
        let start = "drop-after 2s\nkeys 300\nafter 1s";
        assert_eq!(crashed(&play(&format!("{start} {cause}\n{strike}"))).len(), 1, "{state}");
        assert_eq!(crashed(&play(&format!("{start} heal\n{strike}"))), [], "{state}");
    }
}

#[test]
fn a_node_crosses_into_a_partition_and_out_of_it() {
    let stranded = |steps: &str| {
        let sim = play(&format!("nodes 5\nafter 1s isolate 4\n{steps}\nafter 2s heal"));
        (0..5).filter(|&node| was_told(&sim, node, |it| *it == Event::MajorityLost)).collect::<Vec<_>>()
    };
    assert_eq!(stranded("after 0s cross 3"), [3, 4]);
    assert_eq!(stranded("after 0s cross 4"), []);
}

#[test]
fn what_a_node_has_sent_is_lost_on_its_way() {
    let heard_of_absence = |step: &str| {
        let sim =
            play(&format!("weather delay 200ms\nafter 1s away 1 1s\nafter 0s {step}\nafter 0s crash 1"));
        was_told(&sim, 0, |it| matches!(it, Event::PresenceChanged { presence: Presence::Away, .. }))
    };
    assert!(heard_of_absence("heal") && !heard_of_absence("lose-sent 1"));
}

#[test]
fn a_long_absence_is_waited_for_only_if_its_member_never_comes_back() {
    let lasts =
        |step: &str| play(&format!("nodes 3\nafter 1s away 1 60s\nafter 1s {step}\nafter 2s crash 1")).now();
    assert!(lasts("back 1") < Duration::from_secs(30) && lasts("heal") > Duration::from_secs(60));
}

#[test]
fn a_closed_or_full_session_refuses_a_newcomer() {
    let refused = |lines: &str, why| {
        let sim = play(&format!("{lines}\nafter 1s join"));
        was_told(&sim, 4, |it| matches!(it, Event::JoinFailed { reason, .. } if *reason == why))
    };
    assert!(refused("after 1s close", JoinFailure::Closed));
    assert!(!refused("after 1s close\nafter 0s open", JoinFailure::Closed));
    assert!(refused("seats 4", JoinFailure::Full));
}

#[test]
fn a_scenario_that_screens_accepts_some_and_rejects_others() {
    let sim = play("nodes 16\nscreening twice");
    let rejected = |it: &Event<'_>| matches!(it, Event::JoinFailed { reason: JoinFailure::Rejected, .. });
    assert!((0..16).any(|node| was_told(&sim, node, rejected)));
    assert!(
        (0..16)
            .any(|node| was_told(&sim, node, |it| matches!(it, Event::Joined { welcome: b"welcome", .. })))
    );
}

#[test]
fn a_large_table_is_filled_and_reaches_every_member() {
    let sim = play("keys 400");
    assert!(sim.running().all(|(_, session)| session.values().count() >= 320));
}

#[test]
fn seeds_use_every_word_and_reach_every_bound() {
    let scenarios: Vec<_> = (0..5000).map(Scenario::from_seed).collect();
    let text: String = scenarios.iter().map(Scenario::to_string).collect();
    let used: BTreeSet<_> = text.split_whitespace().collect();
    let words = "seats keys branch-after on-request once-verified twice bottleneck claimant promiser roster-holder fetcher joiner \
        awaited await cross lose-sent back close act";
    assert_eq!(words.split(' ').find(|word| !used.contains(word)), None);
    assert!(scenarios.iter().any(|it| it.nodes == 64));
    assert!(scenarios.iter().any(|it| it.keys == Some(2048)));
    assert!(scenarios.iter().any(|it| it.weather.delay == Duration::from_millis(300)));
}
