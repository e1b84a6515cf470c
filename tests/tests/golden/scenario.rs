//! A scenario file with every word of format 1. It is never recorded anew: users have such files.

use std::time::Duration;

use mesh_proto::{OnSplit, Pacing};
use mesh_sim::Action::*;
use mesh_sim::Who::{Host, Node, TokenHolder};
use mesh_sim::{Scenario, SecurityMode, Side, Start, Step, Weather};
use mesh_tests::{ms, secs};

#[test]
fn a_scenario_saved_in_format_1_opens_whole_and_plays() {
    let mut meant = Scenario::default();
    (meant.seed, meant.nodes, meant.start, meant.security) = (7, 5, Start::Gather, SecurityMode::Open);
    (meant.pacing, meant.on_split) = (Pacing::Token, OnSplit::Wait);
    (meant.join_over_relay, meant.device_ids, meant.datagram_bytes) = (true, true, 512);
    meant.drop_after = ms(2500);
    meant.weather = Weather::delay(ms(25)).jitter(Duration::from_micros(500)).loss(0.05).burst(3.0);
    meant.weather = meant.weather.duplication(0.1).reordering(0.2).bottleneck(64_000, 4096);
    meant.steps.push(Step::new(Duration::ZERO, Weather(Weather::delay(ms(1)))));
    let actions = [
        Cut(Node(0), Host),
        CutOneWay(TokenHolder, Node(1)),
        Isolate(Node(2)),
        Partition(Side::of([0, 1, 15])),
        Heal,
        Crash(Node(3)),
        Reboot(Node(3)),
        Stall(Node(1), ms(1500)),
        StallReader(Node(1), secs(1)),
        Away(Node(1), secs(1)),
        ChangeAddress(Node(1)),
        Join,
        Leave(Node(1)),
        Kick(Node(2)),
        HandOver(Node(3)),
        Harass,
        Act(Node(0), u32::MAX),
    ];
    meant.steps.extend(actions.map(|action| Step::new(secs(1), action)));

    let saved: Scenario = include_str!("fixtures/format-1.scenario").parse().unwrap();

    assert_eq!(saved, meant);
    assert_eq!(saved.run().violations, []);
}
