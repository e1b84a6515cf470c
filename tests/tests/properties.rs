//! Scenarios drawn by proptest. A failure is printed as a file for `mesh sim` to replay.

use mesh_sim::{Scenario, Sim, Workload};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestError, TestRunner};

/// The same cases on every run, unless `PROPTEST_RNG_SEED` asks for others.
fn runner(cases: u32) -> TestRunner {
    let mut config = ProptestConfig { cases, max_shrink_iters: 2000, ..ProptestConfig::default() };
    config.failure_persistence = None;
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    TestRunner::new(config)
}

fn holds(cases: u32, property: impl Fn(Scenario) -> Result<(), TestCaseError>) {
    match runner(cases).run(&any::<Scenario>(), property) {
        Ok(()) => {}
        Err(TestError::Fail(cause, scenario)) => panic!("{cause}\n\n{scenario}"),
        Err(TestError::Abort(cause)) => panic!("{cause}"),
    }
}

#[test]
fn no_scenario_breaks_a_guarantee() {
    holds(32, |scenario| {
        prop_assert_eq!(scenario.run().violations, []);
        Ok(())
    });
}

#[test]
fn a_saved_scenario_replays_the_same_run() {
    let outcome = |scenario: &Scenario| {
        let mut sim = Sim::new(scenario.seed, Workload::new(scenario.seed));
        scenario.play(&mut sim, &scenario.settings());
        let ledgers: Vec<u64> = sim.members().map(|node| sim.session(node).ledger_hash()).collect();
        (sim.now(), sim.traffic(), sim.rare_paths(), ledgers)
    };
    holds(6, |scenario| {
        prop_assert_eq!(outcome(&scenario.to_string().parse()?), outcome(&scenario));
        Ok(())
    });
}

#[test]
fn a_false_property_shrinks_to_a_few_steps() {
    let hosts_never_change = |scenario: Scenario| {
        prop_assert_eq!(scenario.run_with((), &scenario.settings()).rare_paths.takeovers, 0);
        Ok(())
    };

    let result = runner(32).run(&any::<Scenario>(), hosts_never_change);

    let Err(TestError::Fail(_, smallest)) = result else { panic!("no host was ever lost") };
    assert!(smallest.steps.len() <= 2 && smallest.nodes <= 4, "{smallest}");
    assert!(hosts_never_change(smallest).is_err());
}
