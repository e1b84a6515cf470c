//! Making a failing scenario as simple as it can be.

use std::iter::successors;
use std::ops::Range;
use std::time::Duration;

use super::model::{Action, MAX_NODES, Scenario, Side, Who};
use crate::{Access, SharedMedium, Weather};

impl Scenario {
    /// The simplest scenario that can be reached from this one while `fails` stays true: fewer
    /// steps, fewer nodes, default settings, calmer weather and shorter waits.
    ///
    /// Have `fails` look for the same failure, or one bug may shrink into another.
    ///
    /// ```
    /// use mesh_sim::Scenario;
    ///
    /// let splits = |scenario: &Scenario| scenario.run().rare_paths.branches > 0;
    /// let long: Scenario = "
    ///     mesh-scenario 1
    ///     drop-after 1s
    ///     after 100ms harass
    ///     after 300ms isolate 3
    ///     after 200ms stall-reader host 1s
    ///     after 3s    heal
    /// ".parse()?;
    ///
    /// assert!(long.shrink(splits).steps.len() <= 2);
    /// # Ok::<(), mesh_sim::ParseError>(())
    /// ```
    #[must_use]
    pub fn shrink(&self, mut fails: impl FnMut(&Scenario) -> bool) -> Scenario {
        let mut shrinker = Shrinker::new(self.clone());
        while shrinker.advance() {
            if fails(shrinker.current()) {
                shrinker.keep();
            }
        }
        shrinker.best
    }

    /// Every scenario that is one edit simpler, boldest first. No chain of these edits is endless.
    fn simpler(&self) -> Vec<Scenario> {
        let mut found = Vec::new();
        let mut edit = |change: &dyn Fn(&mut Scenario)| {
            let mut edited = self.clone();
            change(&mut edited);
            if edited != *self {
                found.push(edited);
            }
        };
        let (count, plain) = (self.steps.len(), Scenario::default());
        for run in runs(count) {
            edit(&|it| _ = it.steps.drain(run.clone()));
        }
        // A step that does nothing may still matter for the time that it lets pass.
        for at in 1..count {
            edit(&|it| {
                let wait = it.steps.remove(at - 1).after;
                it.steps[at - 1].after = it.steps[at - 1].after.saturating_add(wait);
            });
        }
        for nodes in 1..self.nodes.min(MAX_NODES) {
            edit(&|it| it.nodes = nodes);
        }
        edit(&|it| it.keys = plain.keys);
        edit(&|it| it.keys = it.keys.map(|keys| keys / 2));
        edit(&|it| it.screening = plain.screening);
        edit(&|it| it.start = plain.start);
        edit(&|it| it.medium = plain.medium);
        edit(&|it| it.medium = it.medium.and(Some(SharedMedium::Lan)));
        edit(&|it| it.game = plain.game);
        if !self.keeps_settings {
            edit(&|it| it.seats = plain.seats);
            edit(&|it| it.security = plain.security);
            edit(&|it| it.identities = false);
            edit(&|it| it.pacing = plain.pacing);
            edit(&|it| it.on_split = plain.on_split);
            edit(&|it| it.join_over_relay = plain.join_over_relay);
            edit(&|it| it.device_ids = plain.device_ids);
            edit(&|it| it.datagram_bytes = plain.datagram_bytes);
            edit(&|it| it.drop_after = plain.drop_after);
            edit(&|it| it.branch_after = plain.branch_after);
        }
        edit(&|it| it.trace = None);
        for weather in calmer(self.weather) {
            edit(&|it| it.weather = weather);
        }
        for (at, step) in self.steps.iter().enumerate() {
            for action in milder(step.action, self.most_nodes()) {
                edit(&|it| it.steps[at].action = action);
            }
            for after in shorter(step.after) {
                edit(&|it| it.steps[at].after = after);
            }
        }
        found
    }

    fn most_nodes(&self) -> u8 {
        let joins = self.steps.iter().filter(|step| step.action == Action::Join).count();
        (usize::from(self.nodes) + joins).clamp(1, self.node_limit().into()) as u8
    }
}

/// All of `0..count`, then its halves, its quarters, and so on down to single steps.
fn runs(count: usize) -> impl Iterator<Item = Range<usize>> {
    successors(Some(count.max(1)), |&len| (len > 1).then_some(len / 2))
        .flat_map(move |len| (0..count).step_by(len).map(move |from| from..count.min(from + len)))
}

/// Nothing, half as long, or as long with only its first digit left.
fn shorter(duration: Duration) -> [Duration; 3] {
    let round = |duration: Duration| {
        let millis = u64::try_from(duration.as_millis()).unwrap_or(u64::MAX);
        Duration::from_millis(millis - millis % 10u64.pow(millis.checked_ilog10().unwrap_or(0)))
    };
    [Duration::ZERO, round(duration / 2), round(duration)]
}

fn calmer(weather: Weather) -> [Weather; 8] {
    let calm = Scenario::default().weather;
    [
        calm,
        Weather { delay: calm.delay, ..weather },
        Weather { jitter: calm.jitter, ..weather },
        Weather { loss: calm.loss, ..weather },
        Weather { burst: calm.burst, ..weather },
        Weather { duplication: calm.duplication, ..weather },
        Weather { reordering: calm.reordering, ..weather },
        Weather { bottleneck: calm.bottleneck, ..weather },
    ]
}

fn plainer(access: Access) -> [Access; 10] {
    let plain = Access::WIRED;
    [
        Access { uplink: plain.uplink, ..access },
        Access { downlink: plain.downlink, ..access },
        Access { upload: plain.upload, ..access },
        Access { delay: plain.delay, ..access },
        Access { jitter: plain.jitter, ..access },
        Access { loss: plain.loss, ..access },
        Access { path_bytes: plain.path_bytes, ..access },
        Access { stalls: plain.stalls, ..access },
        Access { frame: plain.frame, ..access },
        Access { hitches: plain.hitches, ..access },
    ]
}

fn milder(action: Action, nodes: u8) -> Vec<Action> {
    // A number beyond the last node wraps round, and reads better as the node that it means.
    let mut plain = action;
    for who in plain.targets_mut().into_iter().flatten() {
        if let Who::Node(number) = who {
            *number %= nodes;
        }
    }
    let lasting =
        |make: fn(Who, Duration) -> Action, who, duration| shorter(duration).map(|it| make(who, it)).into();
    let mut milder: Vec<Action> = match plain {
        Action::Weather(weather) => calmer(weather).map(Action::Weather).into(),
        Action::Network(who, access) => plainer(access).map(|it| Action::Network(who, it)).into(),
        Action::Partition(side) => {
            let without_one = (0..nodes).map(|one| Side::of(side.nodes().filter(|&node| node != one)));
            let present = Side::of(side.nodes().filter(|&node| node < nodes));
            [present].into_iter().chain(without_one).map(Action::Partition).collect()
        }
        Action::Stall(who, duration) => lasting(Action::Stall, who, duration),
        Action::StallReader(who, duration) => lasting(Action::StallReader, who, duration),
        Action::Away(who, duration) => lasting(Action::Away, who, duration),
        Action::Await(who, limit) => lasting(Action::Await, who, limit),
        Action::Act(who, number) => [0, number / 2].map(|it| Action::Act(who, it)).into(),
        _ => Vec::new(),
    };
    milder.push(plain);
    milder
}

/// A greedy search that goes round the simpler scenarios until none of them fails.
#[derive(Clone, Debug)]
pub struct Shrinker {
    best: Scenario,
    /// The scenarios simpler than `best`, and how many of them are untried.
    simpler: Vec<Scenario>,
    untried: usize,
    /// The search goes on from here after a success, as the edits before it have only just been tried.
    cursor: usize,
    trying: bool,
}

impl Shrinker {
    pub(super) fn new(best: Scenario) -> Shrinker {
        let simpler = best.simpler();
        Shrinker { best, untried: simpler.len(), simpler, cursor: 0, trying: false }
    }

    /// The scenario that is on trial, or else the simplest that is known to fail.
    pub(super) fn current(&self) -> &Scenario {
        if self.trying { &self.simpler[self.cursor] } else { &self.best }
    }

    /// Notes that the current scenario fails.
    pub(super) fn keep(&mut self) {
        if self.trying {
            *self = Shrinker { cursor: self.cursor, ..Shrinker::new(self.current().clone()) };
        }
    }

    /// Puts the next scenario on trial. False if none is left.
    pub(super) fn advance(&mut self) -> bool {
        self.cursor = (self.cursor + usize::from(self.trying)) % self.simpler.len().max(1);
        self.trying = self.untried > 0;
        self.untried -= usize::from(self.trying);
        self.trying
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Step;

    #[test]
    fn only_what_the_failure_needs_is_left() {
        let second = Duration::from_secs(1);
        let crash = Step { after: second + second / 3, action: Action::Crash(Who::Host) };
        let fails = |it: &Scenario| {
            it.nodes >= 2 && it.steps.iter().any(|step| step.action == crash.action && step.after >= second)
        };
        for seed in 0..20 {
            let mut scenario = Scenario::from_seed(seed);
            scenario.steps.insert(scenario.steps.len() / 2, crash);

            let steps = vec![Step { after: second, ..crash }];
            assert_eq!(scenario.shrink(fails), Scenario { seed, nodes: 2, steps, ..Scenario::default() });
        }
    }

    #[test]
    fn a_scenario_that_needs_everything_stays_as_it_is() {
        let scenario = Scenario::from_seed(1);
        assert_eq!(scenario.shrink(|it| *it == scenario), scenario);
    }
}
