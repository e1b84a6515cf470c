//! Sessions are recorded, and replay exactly.

mod every_call;
mod files;
mod public_story;
mod story;

use std::convert::Infallible;

use mesh_proto::record::{Entry, Replay, ReplayError};
use mesh_sim::{Scenario, Sim, Workload};

fn open(
    bytes: &[u8],
) -> Result<Replay<impl Iterator<Item = Result<u8, Infallible>>>, ReplayError<Infallible>> {
    Replay::new(bytes.iter().copied().map(Ok))
}

/// Each entry that `is_wanted`, in words.
fn entries(bytes: &[u8], is_wanted: fn(&Entry<'_>) -> bool) -> Vec<String> {
    let (mut replay, mut entries) = (open(bytes).unwrap(), Vec::new());
    while let Some(moment) = replay.step().unwrap() {
        entries.extend(is_wanted(&moment.entry).then(|| format!("{:?}", moment.entry)));
    }
    entries
}

fn replays_exactly(scenario: Scenario) {
    let mut sim = Sim::new(scenario.seed, Workload::new(scenario.seed));
    sim.keep_recordings();
    sim.keep_events();
    scenario.play(&mut sim, &scenario.settings());

    let mut survivors = 0;
    for (node, bytes) in sim.recordings() {
        let (mut replay, mut told) = (open(&bytes).unwrap(), Vec::new());
        while let Some(moment) = replay.step().unwrap() {
            told.extend(if let Entry::Event(event) = moment.entry {
                Some(format!("{event:?}"))
            } else {
                None
            });
        }
        assert_eq!((replay.difference(), replay.is_cut()), (None, false), "{node} of\n{scenario}");
        if let Some((_, live)) = sim.running().find(|(_, live)| live.id() == replay.id()) {
            let again = replay.session().unwrap();
            assert_eq!((again.ledger_hash(), again.inside()), (live.ledger_hash(), live.inside()));
            assert_eq!((again.stats(), again.time()), (live.stats(), live.time()));
            assert!(again.entities().eq(live.entities()));
            assert!(sim.events(node).iter().map(|(_, event)| format!("{event:?}")).eq(told));
            survivors += 1;
        }
    }
    assert_eq!(survivors, sim.running().count());
}

fn all_replay_exactly(seeds: std::ops::Range<u64>) {
    for seed in seeds {
        let draw = [
            Scenario::from_seed,
            Scenario::on_shared_medium,
            Scenario::behind_routers,
            Scenario::with_identities,
        ][seed as usize % 4];
        let mut scenario = draw(seed);
        scenario.nodes = scenario.nodes.min(5);
        scenario.game |= seed % 3 == 0;
        replays_exactly(scenario);
    }
}

#[test]
fn every_node_of_a_run_with_faults_replays_to_the_same_events_and_state() {
    all_replay_exactly(0..8);
}

#[test]
#[ignore = "takes minutes"]
fn and_so_for_more_seeds() {
    all_replay_exactly(8..120);
}
