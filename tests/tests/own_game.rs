//! A game brings its own settings and actions, and gets a readable cause: from seeds, proptest and a fuzzer alike.

use std::collections::BTreeSet;
use std::time::Duration;

use arbitrary::Unstructured;
use mesh_proto::{
    DeviceId, Event, HostPreference, Identity, Limits, OnSplit, Outcome, Pacing, Security, Session, Settings,
    Timing,
};
use mesh_sim::{Action, Failure, Game, GameScenarios, Node, Scenario, Sim, Violation};
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};

const ACTIONS: [&str; 3] = ["wave", "take the sword", "jump"];

fn settings() -> Settings {
    let mut settings = Settings::new("swords/1", Security::TrustTransport);
    (settings.limits, settings.timing.drop_after) = (Limits::TINY, Duration::from_secs(3));
    (settings.rules.on_split, settings.rules.join_over_relay) = (OnSplit::Wait, true);
    settings
}

fn scenarios() -> GameScenarios {
    GameScenarios::new(&settings()).actions(ACTIONS.len() as u32)
}

/// Whoever sees the sword lying there takes it, with a write that does not check whether it still does.
#[derive(Default)]
struct Swords {
    holders: BTreeSet<Node>,
}

impl Game for Swords {
    fn act(&mut self, _: Node, session: &mut Session<'static>, action: u32) {
        if ACTIONS[action as usize] == "take the sword" && session.get("sword").is_none() {
            let _ = session.set("sword", b"mine");
        }
    }

    fn name_action(&self, action: u32) -> Option<String> {
        Some(ACTIONS[action as usize].into())
    }

    fn on_event(&mut self, node: Node, _: &mut Session<'static>, event: &Event<'_>) {
        if let Event::WriteResolved { outcome: Outcome::Confirmed, .. } = event {
            self.holders.insert(node);
        }
    }

    fn check(sim: &Sim<Self>) -> Result<(), Violation> {
        match &Vec::from_iter(sim.game().holders.iter().copied())[..] {
            holders @ [_, _, ..] => Err(Violation::new(holders, format!("{} hold the sword", holders.len()))),
            _ => Ok(()),
        }
    }
}

#[track_caller]
fn assert_names_the_race(failure: &Failure) {
    let (scenario, report) = (failure.scenario(), failure.to_string());
    let takes = scenario.steps.iter().filter(|step| matches!(step.action, Action::Act(_, 1)));
    assert!(takes.count() == 2 && scenario.steps.len() <= 3 && scenario.nodes <= 3, "{report}");
    assert_eq!(format!("{:?}", scenario.settings()), format!("{:?}", settings()));
    assert!(report.lines().next().unwrap().ends_with("2 hold the sword"), "{report}");
    assert_eq!(report.matches("acts: take the sword").count(), 2, "{report}");
    assert!(failure.before().last().unwrap().1.contains("WriteResolved"), "{report}");
    assert!(failure.before().len() <= 16 && report.contains("host: node "), "{report}");

    let saved: Scenario = report.split_once("The scenario:").unwrap().1.parse().unwrap();
    assert_eq!(saved.run_with(Swords::default(), &settings()).violations[0], *failure.violation());
    assert_eq!(saved.with_settings(&settings()), *scenario);
}

#[test]
fn seeds_find_a_race_between_two_actions() {
    assert_names_the_race(&scenarios().check(0..100, Swords::default).unwrap_err());
}

#[test]
fn proptest_finds_it() {
    let config = Config { max_shrink_iters: 2000, rng_seed: RngSeed::Fixed(1), ..Config::default() };
    let mut runner = TestRunner::new(Config { failure_persistence: None, ..config });

    let result = runner.run(&scenarios(), |scenario| Ok(scenario.check(Swords::default)?));

    let Err(TestError::Fail(cause, smallest)) = result else { panic!("it was not found") };
    let failure = smallest.check(Swords::default).unwrap_err();
    assert!(cause.message().starts_with(&failure.to_string()), "{cause}");
    assert_names_the_race(&failure);
}

#[test]
fn a_fuzzers_bytes_find_it() {
    let mut random = fastrand::Rng::with_seed(1);
    let failure = (0..300).find_map(|_| {
        let bytes: Vec<u8> = (0..120).map(|_| random.u8(..)).collect();
        scenarios().arbitrary(&mut Unstructured::new(&bytes)).unwrap().check(Swords::default).err()
    });
    assert_names_the_race(&failure.unwrap().shrink(Swords::default));
}

#[test]
fn a_panic_is_a_failure_and_does_not_shrink_into_another() {
    /// Any jump is a bug, and so is a wave, which shrinking would otherwise prefer.
    struct Fragile;

    impl Game for Fragile {
        fn act(&mut self, node: Node, _: &mut Session<'static>, action: u32) {
            panic!("{node} cannot {}", ACTIONS[action as usize]);
        }
    }

    let scenario: Scenario = "mesh-scenario 1\nafter 1s harass\nafter 1s act 3 2".parse().unwrap();
    let failure = scenario.with_settings(&settings()).check(|| Fragile).unwrap_err().shrink(|| Fragile);

    assert_eq!(failure.violation().detail, "a panic: node 0 cannot jump");
    assert_eq!(failure.scenario().steps.len(), 1);
}

/// Requires that every node runs under the given settings.
struct Inspector(Settings);

impl Game for Inspector {
    fn on_tick(&mut self, _: Node, session: &mut Session<'static>) {
        let (limits, own) = (session.limits(), &self.0.limits);
        assert_eq!(
            (limits.members, limits.keys, limits.datagram_bytes),
            (own.members, own.keys, own.datagram_bytes)
        );
        assert_eq!(*session.rules(), self.0.rules);
        assert!(session.members().all(|member| member.host_preference == HostPreference::Normal));
    }
}

fn all_guarantees_hold(seeds: std::ops::Range<u64>) {
    let changes: [fn(&mut Settings); 6] = [
        |_| {},
        |it| (it.limits, it.rules.pacing) = (Limits::HANDHELD, Pacing::Token),
        |it| (it.limits.members, it.rules.branch_after) = (2, Some(Duration::from_secs(1))),
        |it| (it.timing, it.device) = (Timing::WIFI, Some(DeviceId::new(b"mine"))),
        |it| (it.limits, it.identity) = (Limits::PUBLIC, Some(Identity::from_bytes([1; 32]))),
        |it| (it.timing, it.security) = (Timing::LOW_POWER, Security::Open),
    ];
    for change in changes {
        let mut settings = Settings::new("swords/1", Security::TrustTransport);
        settings.limits = Limits::SMALL;
        change(&mut settings);
        GameScenarios::new(&settings).check(seeds.clone(), || Inspector(settings.clone())).unwrap();
    }
}

#[test]
fn every_node_has_the_games_settings_and_the_guarantees_hold_under_them() {
    all_guarantees_hold(0..12);
}

#[test]
#[ignore = "takes a minute"]
fn the_guarantees_hold_for_more_seeds() {
    all_guarantees_hold(12..300);
}
