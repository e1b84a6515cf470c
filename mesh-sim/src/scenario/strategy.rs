//! Scenarios for proptest.

use proptest::arbitrary::{Arbitrary, any};
use proptest::strategy::{NewTree, Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use super::model::Scenario;
use super::own_game::GameScenarios;
use super::shrink::Shrinker;

/// The strategy behind `any::<Scenario>()`. It draws as [`Scenario::from_seed`] does, and shrinks
/// as [`Scenario::shrink`] does.
///
/// Shrinking takes up to a few hundred runs, and proptest allows four for each case unless you set
/// `max_shrink_iters`.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Scenarios;

impl Arbitrary for Scenario {
    type Parameters = ();
    type Strategy = Scenarios;

    fn arbitrary_with((): ()) -> Scenarios {
        Scenarios
    }
}

impl Strategy for Scenarios {
    type Tree = Shrinker;
    type Value = Scenario;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        Ok(Shrinker::new(Scenario::from_seed(any::<u64>().new_tree(runner)?.current())))
    }
}

impl Strategy for GameScenarios {
    type Tree = Shrinker;
    type Value = Scenario;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        Ok(Shrinker::new(self.draw(any::<u64>().new_tree(runner)?.current())))
    }
}

impl ValueTree for Shrinker {
    type Value = Scenario;

    fn current(&self) -> Scenario {
        Shrinker::current(self).clone()
    }

    fn simplify(&mut self) -> bool {
        self.keep();
        self.advance()
    }

    fn complicate(&mut self) -> bool {
        self.advance()
    }
}
