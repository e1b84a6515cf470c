//! Scenarios for one game: under its settings, and with its actions among the faults.

use std::ops::Range;
use std::time::Duration;

use mesh_proto::{Screening, Security, Settings};

use super::draw::Draw;
use super::failure::Failure;
use super::model::{Action, GivenSettings, Scenario, SecurityMode, Step};
use crate::Game;
use crate::random::rng_for;

/// The longest time that a scenario's text can state.
const LONGEST: Duration = Duration::from_secs(600);

/// The scenarios that suit one game. They keep its limits, rules and timing, and have its players act.
///
/// Draw them from [seeds](Self::draw) or from a fuzzer's bytes, or use this value as a proptest strategy.
///
/// ```
/// use mesh_sim::GameScenarios;
/// use mesh_sim::proto::{Limits, Security, Settings};
///
/// let mut settings = Settings::new("karts/3", Security::Open);
/// settings.limits = Limits::TINY;
/// let scenarios = GameScenarios::new(&settings).actions(3);
///
/// assert_eq!(scenarios.draw(7).settings().limits, Limits::TINY);
/// scenarios.check(0..3, || ())?;
/// # Ok::<(), mesh_sim::Failure>(())
/// ```
#[derive(Clone, Debug)]
pub struct GameScenarios {
    settings: Settings,
    actions: u32,
}

impl GameScenarios {
    /// Scenarios in which every node has these settings, and which have faults but no actions.
    pub fn new(settings: &Settings) -> GameScenarios {
        GameScenarios { settings: settings.clone(), actions: 0 }
    }

    /// Has players do the game's own [actions](Game::act), numbered from zero to below `count`. Shrinking takes them
    /// away as it does faults, and prefers low numbers.
    #[must_use]
    pub fn actions(self, count: u32) -> GameScenarios {
        GameScenarios { actions: count, ..self }
    }

    /// The scenario that a seed stands for. That may change between releases: save the scenario to keep it.
    pub fn draw(&self, seed: u64) -> Scenario {
        let mut scenario = Scenario::draw(seed, Some(&self.settings));
        // Those that were drawn are the built-in game's.
        scenario.steps.retain(|step| !matches!(step.action, Action::Act(..)));
        let (nodes, drop_after) = (scenario.nodes, scenario.drop_after);
        let draw = &mut Draw { random: rng_for(seed, 13 << 32), nodes, drop_after };
        for _ in 0..if self.actions == 0 { 0 } else { draw.random.u8(1..8) } {
            self.insert_actions(draw, &mut scenario.steps);
        }
        scenario.with_settings(&self.settings)
    }

    /// Adds a few actions in quick succession, since a game's races are within a round trip of each other or of a fault.
    fn insert_actions(&self, draw: &mut Draw, steps: &mut Vec<Step>) {
        let first = draw.random.usize(..=steps.len());
        let (lead, action) = (draw.millis(0..1500), draw.random.u32(..self.actions));
        // They take their time from the wait of the next step, so that faults which are aimed still strike.
        let mut spare = steps.get(first).map_or(Duration::MAX, |next| next.after);
        for at in first..first + draw.random.usize(1..=4) {
            let after = if at == first { lead } else { draw.millis(0..60) }.min(spare);
            let number = if draw.one_in(2) { action } else { draw.random.u32(..self.actions) };
            steps.insert(at, Step::new(after, Action::Act(draw.who(), number)));
            spare -= after;
            if let Some(next) = steps.get_mut(at + 1) {
                next.after = spare;
            }
        }
    }

    /// The scenario that a fuzzer's bytes stand for.
    ///
    /// # Errors
    /// Those of `input`, which has none for bytes that merely run out.
    #[cfg(feature = "arbitrary")]
    pub fn arbitrary(&self, input: &mut arbitrary::Unstructured<'_>) -> arbitrary::Result<Scenario> {
        Ok(Scenario::unstructured(input, Some(self.actions))?.with_settings(&self.settings))
    }

    /// Plays each seed's scenario with a new game, and stops at the first that fails.
    ///
    /// # Errors
    /// That failure, [shrunk](Failure::shrink).
    pub fn check<G: Game>(&self, seeds: Range<u64>, mut new_game: impl FnMut() -> G) -> Result<(), Failure> {
        let outcome = seeds.into_iter().try_for_each(|seed| self.draw(seed).check(&mut new_game));
        outcome.map_err(|failure| failure.shrink(new_game))
    }
}

impl Scenario {
    /// This scenario for a game with these settings: [`Self::settings`] gives them, every node has them, and shrinking
    /// leaves them alone. Text does not hold all of them, so call this again on a scenario that was saved.
    #[must_use]
    pub fn with_settings(self, settings: &Settings) -> Scenario {
        let Settings { limits, rules, timing, .. } = settings;
        Scenario {
            keeps_settings: true,
            given: Some(GivenSettings(Box::new(settings.clone()))),
            nodes: self.nodes.min(limits.members),
            seats: Some(limits.members),
            keys: None,
            game: false,
            // Joiners are then the game's to answer, if its settings screen them.
            screening: Screening::Automatic,
            security: match settings.security {
                Security::Open => SecurityMode::Open,
                Security::TrustTransport => SecurityMode::TrustTransport,
                _ => SecurityMode::Key,
            },
            pacing: rules.pacing,
            on_split: rules.on_split,
            join_over_relay: rules.join_over_relay,
            identities: settings.identity.is_some(),
            device_ids: settings.device.is_some(),
            datagram_bytes: limits.datagram_bytes,
            drop_after: timing.drop_after.clamp(Duration::from_secs(1), LONGEST),
            branch_after: rules.branch_after.map(|after| after.min(LONGEST)),
            ..self
        }
    }
}
