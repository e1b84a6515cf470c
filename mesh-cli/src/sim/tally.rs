//! The totals of a run of seeds.

use std::time::Duration;

use mesh_sim::RarePaths;

use super::trial::Trial;

/// What some runs add up to, in whatever order they ended.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub seeds: u64,
    pub failing_seeds: u64,
    pub lowest_failing: Option<u64>,
    pub violations: usize,
    pub rare_paths: RarePaths,
    pub simulated: Duration,
}

impl Tally {
    pub fn add(&mut self, seed: u64, trial: &Trial) {
        self.seeds += 1;
        self.violations += trial.failures.len();
        self.rare_paths += trial.rare_paths;
        self.simulated += trial.duration;
        if !trial.failures.is_empty() {
            self.failing_seeds += 1;
            self.lowest_failing = Some(self.lowest_failing.map_or(seed, |lowest| lowest.min(seed)));
        }
    }
}
